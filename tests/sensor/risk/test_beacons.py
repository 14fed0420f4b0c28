"""A beacon rises to CRITICAL by its host's own conduct, and by nothing else."""

import re
import shutil
from threading import Event

import pytest
from scapy.all import rdpcap, wrpcap

from features.protocols import ACK, RST
from sensor.capacity import capacity_for
from sensor.capture.files import FileSource
from sensor.capture.neighbours import Neighbours
from sensor.cli import main
from sensor.pipeline import Pipeline
from sensor.service.memory import Memory
from sensor.service.state import StateFolder
from sensor.settings import Settings
from tests.lab import talk
from tests.lab.logs import as_lines
from tests.lab.scene import Scene
from tests.support import default_bundle, replay, with_action


def beacon_capture(path, scan_at, is_scanner=True, ipv6=False):
    """Three hours of check-ins, one a minute, and one scan."""
    scene = Scene("beacons", ipv6)
    host, neighbour, controller = scene.inside(), scene.inside(), scene.outside()
    for start in scene.times(4000, 180, 60, 0.1):
        scene.connect(start, host, controller, 80, talk.request(scene, "/in", controller, talk.FALSE_BROWSER))
    for port in range(1, 200):
        ends = (host, neighbour) if is_scanner else (neighbour, host)
        scene.knock(scan_at + port / 100, *ends, port, answer=RST | ACK)
    return scene.write(path / "scene.pcap")


def of_beacon(events):
    events = with_action(events, "alert", "resolved")
    return [event for event in events if event["sensor"]["attack"]["type"] == "beacon"]


def beacon_events(path, scan_at, is_scanner=True, ipv6=False, **options):
    return of_beacon(replay(beacon_capture(path, scan_at, is_scanner, ipv6), **options))


def tiers(events):
    return [event["sensor"]["tier"] for event in events]


@pytest.mark.parametrize("ipv6", [False, True])
@pytest.mark.parametrize("scan_at", [0, 7000], ids=["scan first", "beacon first"])
def test_a_beacon_whose_host_scans_rises_within_its_incident_and_stays(tmp_path, scan_at, ipv6):
    events = _, raised, resolved = beacon_events(tmp_path, scan_at, ipv6=ipv6)
    assert tiers(events) == ["MODERATE_RISK", "CRITICAL", "CRITICAL"]
    assert len({event["sensor"]["incident"]["id"] for event in events}) == 1
    assert raised["event"]["reason"].endswith("and is also behind port_scan")
    assert resolved["sensor"]["end_reason"] == "end_of_input"


def test_being_scanned_is_no_evidence(tmp_path):
    assert tiers(beacon_events(tmp_path, 7000, is_scanner=False)) == ["MODERATE_RISK"] * 2


def test_a_scan_of_days_ago_is_no_evidence(tmp_path):
    assert tiers(beacon_events(tmp_path, -100_000)) == ["MODERATE_RISK"] * 2


@pytest.mark.parametrize(("allowed", "expected"), [("port_scan", ["MODERATE_RISK"] * 2), ("beacon", [])])
def test_what_is_allowed_raises_nothing(tmp_path, allowed, expected):
    settings = {"allow": [{"type": allowed, "reason": "ours"}]}
    assert tiers(beacon_events(tmp_path, 7000, settings=settings)) == expected


def test_a_raised_beacon_is_one_incident_to_the_report_and_to_inspect(tmp_path, capsys):
    capture, log, page = beacon_capture(tmp_path, 7000), tmp_path / "events.json", tmp_path / "page.html"
    log.write_bytes(as_lines(events := replay(capture)))
    assert main(["report", str(log), "--output", str(page)]) == 0
    assert "2 incidents, up to CRITICAL" in page.read_text()
    incident = of_beacon(events)[0]["sensor"]["incident"]["id"]
    assert main(["inspect", incident, "--events", str(log), "--pcap", str(capture)]) == 0
    shown = capsys.readouterr().out
    assert re.findall(r"(\w+) beacon: ", shown) == ["MODERATE_RISK", "CRITICAL"]
    assert shown.count("[[allow]]") == 1


@pytest.mark.parametrize("restart_s", [6000, 7020, 9000], ids=["before the scan", "before the rise", "after"])
def test_a_beacon_rises_once_whenever_the_sensor_restarts(tmp_path, restart_s):
    packets, events = rdpcap(str(beacon_capture(tmp_path, 7000))), []
    scan_began = next(packet.time for packet in packets if packet.dport == 1)
    for number in range(2):
        part = [packet for packet in packets if (packet.time > scan_began - 7000 + restart_s) == number]
        wrpcap(str(tmp_path / "part.pcap"), part)
        source = FileSource([str(tmp_path / "part.pcap")], Event())
        pipeline = Pipeline(source, Event(), Settings(), default_bundle(), capacity_for(16))
        folder = tmp_path / "state"
        memory = Memory(
            pipeline,
            Neighbours(),
            StateFolder(shutil.copytree(folder, tmp_path / "copy") if number else folder),
        )
        pipeline.now_us = pipeline.stamp_us = int(part[0].time * 10**6)
        events += [*memory.restore(), *(event for scored in pipeline.scored() for event in scored)]
        memory.save()
    assert tiers(of_beacon(events)) == ["MODERATE_RISK", "CRITICAL"]
    assert len({event["sensor"]["incident"]["id"] for event in of_beacon(events)}) == 1
