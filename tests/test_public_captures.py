"""The default model on the public captures. It was trained on them: `make detection` gives honest figures."""

from tests.lab.public import public_captures
from tests.support import replay, with_action

_SETTINGS = {"memory_mb": 64}


def test_every_capture_replays_whole(data):
    for capture in public_captures(data, "benign", "attacks"):
        stats = replay(capture.path, settings=_SETTINGS)[-1]["sensor"]["stats"]
        assert stats["packets"] == capture.packets, capture.path.name
        assert stats["flows"] > 0 == stats["open_flows"], capture.path.name


def test_scans_and_syn_floods_raise_the_right_hosts_tier(data):
    expected = {"host_sweep": "LOW_RISK", "port_scan": "MODERATE_RISK", "syn_flood": "HIGH_RISK"}
    captures = [c for c in public_captures(data, "attacks") if c.family in expected and not c.is_weak]
    assert len(captures) == 16
    for capture in captures:
        events = with_action(replay(capture.path, settings=_SETTINGS), "tier")
        tiers = {event["sensor"]["subject"]: event["sensor"]["tier"] for event in events}
        hosts = capture.victims if capture.family == "syn_flood" else capture.attackers + capture.victims
        assert {tiers.get(host) for host in hosts} == {expected[capture.family]}, capture.path.name
        assert set(tiers) <= {"network", *capture.attackers, *capture.victims}, capture.path.name
