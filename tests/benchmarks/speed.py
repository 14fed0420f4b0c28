"""Time the sensor beside Suricata: whole processes, warm, taking turns. Prints medians and ratios."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks import workloads
from tests.lab.public import public_captures

_SENSOR = [sys.executable, "-m", "sensor"]
_PEER = "Suricata"


def _commands(capture, scratch):
    suricata = ["suricata", "-c", Path(__file__).with_name("suricata.yaml"), "-r", capture, "-l", scratch]
    suricata += ["-S", os.devnull, "-k", "none", "--runmode"]
    replay = [*_SENSOR, "--pcap", capture, "--output", scratch / "events.json"]
    return {
        f"{_PEER}, single": [*suricata, "single"],
        f"{_PEER}, autofp": [*suricata, "autofp"],
        "sensor": replay,
        "sensor --flows": [*replay, "--flows"],
        "sensor features": [*_SENSOR, "features", "--pcap", capture, "--output", scratch / "flows.parquet"],
    }


def _measure(command, scratch):
    """Seconds, and the peak memory in MB."""
    scratch.mkdir()
    # GNU time, since a child of this process would be charged with this process's own peak.
    began = time.perf_counter()
    subprocess.run(["time", "-f", "%M", "-o", scratch / "peak", *command], check=True, capture_output=True)
    seconds, peak_mb = time.perf_counter() - began, int((scratch / "peak").read_text()) / 1024
    shutil.rmtree(scratch)
    return seconds, peak_mb


def compare(title, capture, scratch, runs):
    commands = _commands(capture, scratch)
    rounds = [
        {name: _measure(command, scratch) for name, command in commands.items()} for _ in range(runs + 1)
    ][1:]
    seconds = {name: statistics.median(one[name][0] for one in rounds) for name in commands}
    peer = min(taken for name, taken in seconds.items() if name.startswith(_PEER))
    print(f"\n{title}")
    for name, taken in seconds.items():
        peak_mb = max(one[name][1] for one in rounds)
        print(f"  {name:<18} {taken:6.2f} s {peak_mb:6.0f} MB {peer / taken:6.2f} x {_PEER}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "captures", nargs="*", type=Path, help="default: the three built from the public data"
    )
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if missing := [name for name in ("suricata", "time") if not shutil.which(name)]:
        parser.error(f"needs the program {missing[0]}")
    if not arguments.captures and "SENSOR_TEST_DATA" not in os.environ:
        parser.error("give captures, or set SENSOR_TEST_DATA")
    with tempfile.TemporaryDirectory() as folder:
        built, scratch = Path(folder, "built.pcap"), Path(folder, "scratch")
        for capture in arguments.captures:
            compare(capture.name, capture, scratch, arguments.runs)
        if not arguments.captures:
            benign = public_captures(os.environ["SENSOR_TEST_DATA"], "benign")
            sources = [capture.path for capture in benign if capture.family != "dns_bulk"]
            for packets in (100, 4_000_000):
                workloads.overlay(sources, built, packets)
                compare(f"{packets:,} packets of overlaid real traffic", built, scratch, arguments.runs)
            workloads.spoofed_syns(built, 1_000_000)
            compare("1,000,000 SYNs, each from a new source", built, scratch, arguments.runs)


if __name__ == "__main__":
    main()
