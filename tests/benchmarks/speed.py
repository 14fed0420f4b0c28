"""Time the sensor beside Suricata and NFStream. docs/speed.md gives the method."""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.benchmarks import commands, endurance, live, workloads
from tests.benchmarks.timing import compare, nfstream, replay, suricata
from tests.lab import ordinary
from tests.support import ROOT, SENSOR, run_sensor

_PLAIN_TEXT = (ordinary.plain_web, ordinary.logins, ordinary.file_transfers, ordinary.chat)


def against_peers(title, capture, folder, runs):
    ours = {
        "sensor": replay(capture),
        "sensor --flows": replay(capture, "--flows"),
        "sensor features": [*SENSOR, "features", "--pcap", capture, "--output", "flows.parquet"],
    }
    compare(title, suricata(capture) | nfstream(capture) | ours, folder, runs)


def headline(data, folder, runs):
    built = folder / "built.pcap"
    for packets in (100, 4_000_000):
        workloads.overlay(workloads.real_traffic(data), built, packets)
        against_peers(f"{packets:,} packets of overlaid real traffic", built, folder, runs)
    against_peers(
        "1,000,000 SYNs, each from a new source", workloads.spoofed_syns(built, 1_000_000), folder, runs
    )


def traffic(data, folder, runs):
    built, packets = folder / "built.pcap", 2_000_000

    def time(title, capture, **more):
        compare(title, suricata(capture) | {"sensor": replay(capture)} | more, folder, runs)

    time("IPv6", workloads.overlay(workloads.generated(folder, ordinary.ACTIVITIES, True), built, packets))
    time("VXLAN", workloads.overlay(workloads.real_traffic(data), built, packets, workloads.in_vxlan))
    time("DNS", workloads.overlay(workloads.real_traffic(data, is_dns=True), built, packets))
    time("plain text", workloads.overlay(workloads.generated(folder, _PLAIN_TEXT), built, packets))
    time("1,000,000 SYNs with colliding keys", workloads.colliding_syns(built, 1_000_000))
    (roomy := folder / "roomy.toml").write_text("memory_mb = 2560")
    time(
        "1,000,000 lasting flows",
        workloads.lasting_flows(built, 1_000_000),
        roomy=replay(built, "--config", roomy),
    )


def formats(data, folder, runs):
    capture = workloads.overlay(workloads.real_traffic(data), folder / "built.pcap", 2_000_000)
    subprocess.run(["editcap", "-F", "pcapng", capture, f"{capture}ng"], check=True)
    ours = {"pcap": replay(capture), "pcapng": replay(f"{capture}ng")}
    ours["standard input"] = ["sh", "-c", f'cat {capture} | "$@"', "sh", *replay("-")]
    for program, ending in (("gzip", "gz"), ("zstd", "zst")):
        subprocess.run([program, "-1", "-k", capture], check=True, capture_output=True)
        ours[program] = replay(f"{capture}.{ending}")
        ours[f"  {program} -t alone"] = [program, "-t", f"{capture}.{ending}"]
    compare("2,000,000 packets, by format", suricata(capture) | ours, folder, runs)


_PARTS = {
    part.__name__: part
    for part in (
        headline, traffic, formats, commands.sinks, commands.tables, commands.reports,
        endurance.flood, endurance.week, live.link, live.idle,
    )
}  # fmt: skip


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", nargs="*", type=Path, help="in place of those built from the public data")
    parser.add_argument("--part", action="append", choices=[*_PARTS, "all"], help="default: headline")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if missing := [name for name in ("suricata", "time") if not shutil.which(name)]:
        parser.error(f"needs the program {missing[0]}")
    parts = arguments.part or ([] if arguments.captures else ["headline"])
    if parts and "SENSOR_TEST_DATA" not in os.environ:
        parser.error("give captures, or set SENSOR_TEST_DATA")
    os.environ["PYTHONPATH"] = str(ROOT)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    run_sensor("demo", "--flows")  # compiles, if need be
    for capture in arguments.captures:
        with tempfile.TemporaryDirectory() as folder:
            against_peers(capture.name, capture.resolve(), Path(folder), arguments.runs)
    for part in _PARTS if "all" in parts else parts:
        with tempfile.TemporaryDirectory() as folder:
            _PARTS[part](Path(os.environ["SENSOR_TEST_DATA"]).resolve(), Path(folder), arguments.runs)


if __name__ == "__main__":
    main()
