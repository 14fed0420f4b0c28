"""Time whole processes, warm, taking turns, and print medians and ratios."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.support import SENSOR

SURICATA = ["suricata", "-c", Path(__file__).with_name("suricata.yaml"), "-S", os.devnull, "-k", "none"]
_NFSTREAM = [
    Path(sys.prefix, "nfstream/bin/python"),
    "-c",
    "import sys, nfstream\n"
    "for _ in nfstream.NFStreamer(sys.argv[1], statistical_analysis=True, n_dissections=0): pass",
]
_PEERS = ("Suricata", "NFStream")


def suricata(capture):
    return {
        f"Suricata, {mode}": [*SURICATA, "-l", ".", "-r", capture, "--runmode", mode]
        for mode in ("single", "autofp")
    }


def nfstream(capture):
    return {"NFStream": [*_NFSTREAM, capture]}


def replay(capture, *options):
    return [*SENSOR, "--pcap", capture, "--output", "events.json", *options]


def measure(command, folder):
    """Seconds, and the peak memory in MB of the largest process. It runs in a folder that is then removed."""
    (scratch := folder / "scratch").mkdir()
    # GNU time, since a child of this process would be charged with this process's own peak.
    began = time.perf_counter()
    done = subprocess.run(["time", "-f", "%M", "-o", "peak", *command], capture_output=True, cwd=scratch)
    seconds = time.perf_counter() - began
    assert done.returncode == 0, done.stderr
    peak_mb = int((scratch / "peak").read_text()) / 1024
    shutil.rmtree(scratch)
    return seconds, peak_mb


def compare(title, commands, folder, runs):
    """A peer's time is that of its fastest mode."""
    os.sync()  # or writing the capture out would compete with the first runs
    rounds = [{name: measure(command, folder) for name, command in commands.items()} for _ in range(runs)]
    seconds = {name: statistics.median(one[name][0] for one in rounds) for name in commands}
    peers = {peer: [taken for name, taken in seconds.items() if name.startswith(peer)] for peer in _PEERS}
    print(f"\n{title}")
    for name, taken in seconds.items():
        peak_mb = max(one[name][1] for one in rounds)
        ratios = "".join(f"{min(times) / taken:7.2f} x {peer}" for peer, times in peers.items() if times)
        print(f"  {name:<26} {taken:6.2f} s {peak_mb:6.0f} MB {ratios}", flush=True)
