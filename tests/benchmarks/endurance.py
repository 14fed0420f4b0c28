"""A long flood, and a long time."""

import re
import subprocess
from pathlib import Path

from features.protocols import ACK, RST
from tests.benchmarks import workloads
from tests.benchmarks.timing import compare, replay
from tests.lab import talk
from tests.lab.public import public_captures
from tests.lab.scene import BACK, Scene
from tests.support import SENSOR, parse_events, run_sensor, with_action

_DAY_S = 86_400


def resident_mb(process):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


def flood(_data, folder, runs):
    scene, capture = Scene("hidden"), folder / "flood.pcap"
    scanner, scanned, listener, victim = (scene.inside() for _ in range(4))
    for port in range(1, 101):
        scene.knock(20 + port / 2, scanner, scanned, port, answer=RST | ACK)
    scene.connect(50, victim, listener, 4444, talk.shell(BACK), end="open")
    parts = workloads.spoofed_syns(folder / "syns.pcap", 10_000_000), scene.write(folder / "hidden.pcap")
    subprocess.run(["mergecap", "-F", "pcap", "-w", capture, *parts], check=True)
    tenth = workloads.spoofed_syns(parts[0], 1_000_000)
    ours = {"1,000,000": replay(tenth), "10,000,000": replay(capture)}
    compare("SYNs from new sources; the larger flood hides a scan and a shell", ours, folder, runs)
    for alert in with_action(run_sensor("--pcap", capture).events, "alert"):
        print(f"  {alert['message']}")


def week(data, folder, _runs):
    """One process reads day after day of ordinary traffic and attacks, on ever new addresses."""
    attacks = [capture.path for capture in public_captures(data, "attacks") if capture.packets < 3000]
    sources, events = workloads.real_traffic(data) + attacks, folder / "events.json"
    print("\na week with changing hosts, 4,000,000 packets a day")
    with subprocess.Popen([*SENSOR, "--pcap", "-", "--output", events], stdin=subprocess.PIPE) as sensor:
        for day in range(7):
            when = {"first_copy": 9000 * day, "start_s": day * _DAY_S, "spread_s": _DAY_S - 3600}
            capture = workloads.overlay(sources, folder / "day.pcap", 4_000_000, **when)
            subprocess.run(["cat", capture], stdout=sensor.stdin, check=True)
            print(f"  after day {day + 1}: {resident_mb(sensor):.0f} MB", flush=True)
    print(f"  {parse_events(events.read_text().splitlines()[-1])[0]['message']}")
