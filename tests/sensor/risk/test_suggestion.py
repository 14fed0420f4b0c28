"""A suggested entry, pasted into the settings, against a second replay."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensor.commands.demo import CAPTURE
from sensor.events.shape import typed
from sensor.reports.events.trial import Match, Trial
from sensor.risk.suggestion import entry_text
from sensor.settings import load_settings
from tests.lab import attacks
from tests.lab.logs import Log
from tests.lab.scene import Scene
from tests.support import replay, with_action


def alerts_of(capture, config=None):
    return with_action(replay(capture, config=config, settings={"memory_mb": 32}), "alert")


def suggested_entry(alert):
    return entry_text(typed(alert))


def pasted(folder, text):
    (folder / "sensor.toml").write_text(f"[risk]\nthreshold = 0.7\n{text}")
    return folder / "sensor.toml"


def trial(config, alerts):
    return Trial("", load_settings(config, {}).allow, map(typed, alerts))


@pytest.mark.parametrize("ipv6", [False, True], ids=["IPv4", "IPv6"])
@pytest.mark.parametrize(
    "attack",
    [*attacks.LEARNED, attacks.reverse_shell, attacks.bind_shell],
    ids=lambda attack: attack.__name__,
)
def test_the_entry_silences_its_alert_in_each_family(tmp_path, attack, ipv6):
    for seed in range(3):
        scene = Scene(f"silence {seed}", ipv6)
        attack(scene, 0, scene.inside(), scene.anywhere())
        if alerts := alerts_of(capture := scene.write(tmp_path / "scene.pcap")):
            break
    alert = alerts[-1]
    config = pasted(tmp_path, suggested_entry(alert))
    assert trial(config, [alert]).silenced == 1
    # An entry that names a victim leaves the same attack on other hosts to be reported.
    victim = alert.get("destination")
    left = [it for it in alerts_of(capture, config) if it["sensor"]["tier"] == alert["sensor"]["tier"]]
    assert not [it for it in left if not victim or it.get("destination") == victim]


def test_an_entry_silences_nothing_else_and_the_trial_foresees_that(tmp_path):
    alerts = alerts_of(CAPTURE)
    names = [alert["sensor"]["attack"]["type"] for alert in alerts]
    assert len(names) == 6
    for alert, name in zip(alerts, names, strict=True):
        config = pasted(tmp_path, suggested_entry(alert))
        assert trial(config, alerts).matches == {alert["event"]["id"]: Match(0, True)}
        gone = set(names) - {it["sensor"]["attack"]["type"] for it in alerts_of(CAPTURE, config)}
        # A login counts as guessed only during an incident of guessing.
        assert gone == {name} | ({"guessed_login"} if name == "guess_password" else set())


def test_an_entry_names_all_that_the_alert_does_and_says_what_it_leaves_open():
    alert = Log().incident(0, "alert", "guess_ssh")
    (entry,) = tomllib.loads(suggested_entry(alert))["allow"]
    assert alert["event"]["id"] in entry.pop("reason")
    assert entry == {"attacker": "10.0.0.66", "victim": "10.0.0.1", "port": 22, "type": "guess_ssh"}
    flood = suggested_entry(Log().incident(0, "alert", "syn_flood", attacker=None))
    assert flood.endswith('victim = "10.0.0.1"\ntype = "syn_flood"\n# holds for any attacker\n')


@given(st.text(min_size=1))
def test_no_type_can_add_a_key(name):
    alert = Log().incident(0, "alert", "port_scan")
    alert["sensor"]["attack"]["type"] = f'{name}"\nport = 1'
    (entry,) = tomllib.loads(suggested_entry(alert))["allow"]
    assert entry.keys() == {"reason", "attacker", "victim", "type"}


@pytest.mark.parametrize(("network", "is_silent"), [("::/0", False), ("0.0.0.0/0", True)])
def test_all_of_ipv6_allows_no_ipv4_attacker(tmp_path, network, is_silent):
    config = pasted(tmp_path, f'[[allow]]\nreason = "ours"\nattacker = "{network}"')
    assert (alerts_of(CAPTURE, config) == []) == is_silent


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('attacker = "10.0.0.66"', [True, True]),
        ('attacker = "10.0.0.64/26"\ntype = "Guess_SSH"', [None, True]),
        ('attacker = "10.0.0.1"', [None, None]),
        ('attacker = "::/0"', [None, None]),
        # The sweep's example flow matches these, and nothing is known of its other flows.
        ('victim = "10.0.0.0/24"', [False, True]),
        ("port = 22", [False, True]),
        ("port = 22\nexpires = 2026-03-01", [False, None]),
    ],
)
def test_a_trial_tells_silenced_from_perhaps(tmp_path, keys, expected):
    log = Log()
    alerts = [
        log.incident(86_399, "alert", "host_sweep", victim=None),
        log.incident(86_400, "alert", "guess_ssh"),
    ]
    matches = trial(pasted(tmp_path, f'[[allow]]\nreason = "x"\n{keys}'), alerts).matches
    assert [getattr(matches.get(alert["event"]["id"]), "is_whole", None) for alert in alerts] == expected
