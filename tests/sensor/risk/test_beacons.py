"""A beacon rises to CRITICAL by its host's own conduct, and by nothing else."""

import pytest

from features.protocols import ACK, RST
from tests.lab import talk
from tests.lab.scene import Scene
from tests.support import replay, with_action


def beacon_events(path, scan_at, is_scanner=True, ipv6=False, **options):
    """Three hours of check-ins, one a minute, and one scan."""
    scene = Scene("beacons", ipv6)
    host, neighbour, controller = scene.inside(), scene.inside(), scene.outside()
    for start in scene.times(4000, 180, 60, 0.1):
        scene.connect(start, host, controller, 80, talk.request(scene, "/in", controller, talk.FALSE_BROWSER))
    for port in range(1, 200):
        ends = (host, neighbour) if is_scanner else (neighbour, host)
        scene.knock(scan_at + port / 100, *ends, port, answer=RST | ACK)
    events = with_action(replay(scene.write(path / "scene.pcap"), **options), "alert", "resolved")
    return [event for event in events if event["sensor"]["attack"]["type"] == "beacon"]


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
