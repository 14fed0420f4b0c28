"""From generated traffic to incidents and tiers, through the whole pipeline and the default model."""

import datetime

import pytest

from features.protocols import ACK, RST
from tests.lab import attacks, ordinary, talk
from tests.lab.scene import BACK, OUT, Say, Scene
from tests.support import replay, with_action


@pytest.fixture
def scene():
    return Scene("incidents")


@pytest.fixture
def run(scene, tmp_path):
    return lambda **options: replay(scene.write(tmp_path / "scene.pcap"), **options)


def scan(scene, time, attacker, victim, ports=200, gap=0.01):
    for port in range(1, ports + 1):
        scene.knock(time + port * gap, attacker, victim, port, answer=RST | ACK)


def flood(scene, time, victim, attacker=None, packets=3000):
    for number in range(packets):
        scene.knock(time + number / 1000, attacker or scene.outside(), victim, 80)


def kinds(events):
    return [event["sensor"]["attack"]["type"] for event in with_action(events, "alert")]


def tiers(events, subject):
    return [
        e["sensor"]["tier"] for e in with_action(events, "tier") if e["sensor"]["subject"] == str(subject)
    ]


def seconds_between(first, second):
    first, second = (datetime.datetime.fromisoformat(event["@timestamp"]) for event in (first, second))
    return (second - first).total_seconds()


def test_a_scan_is_one_alert_that_names_both_hosts_and_says_why(scene, run):
    attacker, victim = scene.inside(), scene.inside()
    scan(scene, 0, attacker, victim)
    events = run()
    (alert,) = with_action(events, "alert")
    assert (alert["source"]["ip"], alert["destination"]["ip"]) == (str(attacker), str(victim))
    assert (
        alert["sensor"]["attack"] | {"class": "probe", "type": "port_scan", "severity": "medium"}
        == alert["sensor"]["attack"]
    )
    assert "100% refused" in alert["event"]["reason"]
    assert any(name.startswith("pair_ports") for name in alert["sensor"]["features"])
    anrad = alert["sensor"]["anrad"]
    fused = 100 * (0.3 * anrad["deviation"] + 0.3 * anrad["weakness"] + 0.4 * anrad["anomaly"])
    assert alert["event"]["risk_score_norm"] == pytest.approx(fused, abs=0.2)
    assert tiers(events, attacker) == tiers(events, victim) == tiers(events, "network") == ["MODERATE_RISK"]
    assert seconds_between(events[0], alert) < 2


def test_an_incident_resolves_when_quiet_and_the_tiers_fall(scene, run):
    attacker, victim = scene.inside(), scene.inside()
    scan(scene, 0, attacker, victim)
    scene.connect(5000, scene.inside(), victim, 443, talk.tls(scene))
    events = run()
    (alert,), (resolved,) = with_action(events, "alert"), with_action(events, "resolved")
    assert resolved["sensor"]["incident"]["id"] == alert["sensor"]["incident"]["id"]
    assert resolved["sensor"]["end_reason"] == "quiet"
    assert seconds_between(alert, resolved) == pytest.approx(900, abs=3)
    totals = resolved["sensor"]["incident"]
    assert 170 < totals["flows"] <= 200
    assert (totals["packets"], totals["bytes"]) == (2 * totals["flows"], 80 * totals["flows"])
    assert tiers(events, victim) == tiers(events, "network") == ["MODERATE_RISK", "SAFE"]


def test_a_slow_scan_stays_one_incident_and_is_reported_as_ongoing(scene, run):
    scan(scene, 0, scene.inside(), scene.inside(), ports=150, gap=30)
    events = run()
    assert kinds(events) == ["port_scan"]
    counts = [event["sensor"]["incident"]["flows"] for event in with_action(events, "ongoing")]
    assert len(counts) == 2
    assert counts[1] - counts[0] == pytest.approx(1800 / 30, abs=2)


def test_a_spoofed_flood_is_one_incident_and_only_its_victim_gets_a_tier(scene, run):
    victim = scene.inside()
    flood(scene, 0, victim)
    events = run()
    (alert,) = with_action(events, "alert")
    assert "source" not in alert
    assert alert["related"]["ip"] == [str(victim)]
    assert {event["sensor"]["subject"] for event in with_action(events, "tier")} == {str(victim), "network"}
    assert with_action(events, "tier")[0]["sensor"]["trend"] == "ELEVATED"


def test_a_sweep_that_turns_into_a_scan_raises_the_same_incident(scene, run):
    attacker, victim = scene.subnet + 251, scene.subnet + 7
    for host in range(1, 250):
        scene.echo(host / 100, attacker, scene.subnet + host, bytes(8), None)
    scan(scene, 60, attacker, victim)
    events = run()
    assert kinds(events) == ["host_sweep", "port_scan"]
    assert len({event["sensor"]["incident"]["id"] for event in with_action(events, "alert", "resolved")}) == 1
    assert "destination" not in with_action(events, "alert")[0]
    assert tiers(events, attacker) == ["LOW_RISK", "MODERATE_RISK"]
    assert not with_action(events, "escalation")


def test_a_reverse_shell_names_the_listener_as_attacker_and_stays_open_with_its_flow(scene, run):
    attacker, victim = scene.outside(), scene.inside()
    says = [*talk.shell(BACK), *[Say(OUT, b"", 200)] * 12]
    scene.connect(0, victim, attacker, 443, says, end="open")
    events = run()
    (alert,) = with_action(events, "alert")
    assert (alert["source"]["ip"], alert["destination"]["ip"]) == (str(attacker), str(victim))
    assert (alert["sensor"]["tier"], alert["sensor"]["detector"]) == ("COMPROMISED", "rule")
    assert [event["sensor"]["end_reason"] for event in with_action(events, "resolved")] == ["end_of_input"]


@pytest.mark.parametrize(("mistakes", "expected"), [(2, []), (30, ["guess_ftp", "guessed_login"])])
def test_a_login_counts_as_a_break_in_only_after_guessing(scene, run, mistakes, expected):
    client, server = scene.inside(), scene.inside()
    for number in range(mistakes + 1):
        scene.connect(3 * number, client, server, 21, talk.plain_login(scene, 21, [number == mistakes]))
    assert kinds(run()) == expected


@pytest.mark.parametrize(("guesses", "expected"), [(0, []), (30, ["guess_ftp", "root_shell"])])
def test_becoming_root_alerts_only_after_guessing(scene, run, guesses, expected):
    client, server = scene.inside(), scene.inside()
    for number in range(guesses):
        scene.connect(3 * number, client, server, 21, talk.plain_login(scene, 21, [False]))
    becomes_root = [Say(OUT, b"su\r\n", 2), Say(BACK, b"root@files:/# ")]
    scene.connect(200, client, server, 23, [*talk.plain_login(scene, 23, [True]), *becomes_root])
    assert kinds(run()) == expected


def test_a_victim_turned_attacker_escalates_hours_later(scene, run):
    attacker, victim = scene.inside(), scene.inside()
    scan(scene, 0, attacker, victim)
    flood(scene, 5 * 3600, scene.outside(), attacker=victim)
    escalations = with_action(run(), "escalation")
    assert [event["sensor"]["subject"] for event in escalations] == [str(victim), "network"]
    assert escalations[0]["sensor"]["steps"]["tier"] == ["SAFE", "MODERATE_RISK", "HIGH_RISK"]


def test_unrelated_attacks_do_not_escalate_except_by_the_papers_windows(scene, run):
    victim = scene.inside()
    scan(scene, 70, scene.inside(), victim)
    flood(scene, 130, victim, attacker=scene.inside())
    assert not with_action(run(), "escalation")
    by_windows = with_action(run(settings={"risk.escalation": "windows"}), "escalation")
    assert [event["sensor"]["subject"] for event in by_windows] == [str(victim), "network"]


def test_small_scans_from_the_internet_are_only_counted_but_large_ones_alert(scene, run):
    victim = scene.inside()
    for number in range(20):
        scan(scene, 100 * number, scene.outside(), victim, ports=30)
    events = run()
    assert not with_action(events, "alert", "tier")
    assert events[-1]["sensor"]["stats"]["stray_probes"] == 600
    scan(scene, 3000, scene.outside(), victim, ports=500)
    assert kinds(run()) == ["port_scan"]


def test_a_small_scan_alerts_when_it_comes_from_a_public_home_network(scene, run):
    attacker = scene.outside()
    scan(scene, 0, attacker, scene.outside(), ports=40)
    assert kinds(run(settings={"home_networks": [f"{attacker}/24"]})) == ["port_scan"]


@pytest.mark.parametrize(
    ("entry", "is_silenced"),
    [
        ({"type": "port_scan"}, True),
        ({"type": "syn_flood"}, False),
        ({"attacker": "10.9.0.0/16", "victim": "10.8.0.2"}, True),
        ({"attacker": "10.8.0.2"}, False),
        ({"port": 22}, False),
        ({"type": "port_scan", "expires": "2026-03-01"}, True),
        ({"type": "port_scan", "expires": "2026-02-28"}, False),
    ],
)
def test_the_allow_list(scene, run, entry, is_silenced):
    address = type(scene.subnet)
    scan(scene, 0, address("10.9.0.1"), address("10.8.0.2"))
    events = run(settings={"allow": [{"reason": "a test", **entry}]})
    assert kinds(events) == ([] if is_silenced else ["port_scan"])
    assert (events[-1]["sensor"]["stats"]["allowed"] > 100) == is_silenced


def test_a_flood_that_overflows_every_table_hides_neither_a_slow_scan_nor_a_shell(scene, run):
    attacker, victim = scene.inside(), scene.inside()
    flood(scene, 0, scene.inside(), packets=60_000)
    scan(scene, 0, attacker, victim, ports=60, gap=1)
    attacks.bind_shell(scene, 20, scene.inside(), scene.inside())
    events = run(flows=3000, subjects=8000, incidents=64, window_flows=100)
    assert sorted(kinds(events)) == ["bind_shell", "port_scan", "syn_flood"]
    stats = events[-1]["sensor"]["stats"]
    assert stats["flows"] == 60_061
    assert min(stats["evicted_flows"], stats["evicted_subjects"]) > 40_000


def test_more_incidents_than_there_is_room_for_are_resolved_early(scene, run):
    for number in range(12):
        scan(scene, 5 * number, scene.inside(), scene.inside(), ports=60)
    events = run(incidents=4)
    alerts, resolved = (
        {e["sensor"]["incident"]["id"] for e in with_action(events, action)}
        for action in ("alert", "resolved")
    )
    assert len(alerts) == 12
    assert resolved == alerts


def test_events_do_not_depend_on_batch_size_or_hash_seed(scene, run):
    attacker, victim = scene.inside(), scene.inside()
    ordinary.browse(scene, 0, scene.inside(), 2)
    scan(scene, 3, attacker, victim)
    flood(scene, 4, victim, attacker, 400)
    ordinary.poll(scene, 2000, scene.inside())
    options = {"settings": {"output.flows": True, "risk.ongoing_seconds": 300}, "flows": 300, "subjects": 500}
    expected = run(seed=0, **options)
    assert {"alert", "ongoing", "resolved", "tier", "escalation", "flow"} < {
        e["event"]["action"] for e in expected
    }
    assert len({event["event"]["id"] for event in expected}) == len(expected)
    for seed, frames, records in ((1, 1, 1), (2, 7, 13), (3, 4096, 5000)):
        assert run(seed=seed, batch_frames=frames, batch_records=records, **options) == expected
