"""The default model on generated scenes that it was not trained on."""

import pytest

from models.ontology import ontology
from tests.benchmarks.detection import warning_time
from tests.lab import attacks
from tests.lab.scene import BACK, Opaque, Scene
from tests.support import replay, with_action


@pytest.mark.parametrize("ipv6", [False, True], ids=["IPv4", "IPv6"])
@pytest.mark.parametrize(
    "attack",
    [*attacks.LEARNED, attacks.reverse_shell, attacks.bind_shell],
    ids=lambda attack: attack.__name__,
)
def test_most_scenes_of_each_family_alert_at_its_tier(tmp_path, attack, ipv6):
    found = 0
    for seed in range(3):
        scene = Scene(f"unseen {seed}", ipv6)
        attack(scene, 0, scene.inside(), scene.anywhere())
        alerts = with_action(replay(scene.write(tmp_path / "scene.pcap")), "alert")
        found += {alert["sensor"]["tier"] for alert in alerts} == {
            ontology().label(scene.attacks[0].type).tier.name
        }
    assert found >= 2


@pytest.mark.parametrize("number", range(10))
def test_a_campaign_escalates_before_its_last_stage(tmp_path, number):
    assert warning_time(tmp_path / "campaign.pcap", number) > 0


def attacks_among_answers(path, devices, searches, pause):
    """Each device answers each search thrice, from a port of its own."""
    scene = Scene("answers")
    searcher, senders = scene.subnet + 1, [scene.subnet + 2 + number for number in range(devices)]
    for search in range(searches):
        port = scene.port()
        for sender in senders:
            moment, ports = search * pause + scene.random.uniform(0, 0.1), (scene.port(), port)
            for _ in range(3):
                scene.datagram(moment, sender, searcher, ports, Opaque(scene.count(300, 1400), b"HTTP"), BACK)
    return [alert["sensor"]["attack"] for alert in with_action(replay(scene.write(path)), "alert")]


@pytest.mark.parametrize(("devices", "searches", "pause"), [(200, 2, 30), (2, 60, 10)])
def test_answers_to_searches_for_devices_are_no_attack(tmp_path, devices, searches, pause):
    assert attacks_among_answers(tmp_path / "scene.pcap", devices, searches, pause) == []


def test_such_answers_at_the_volume_of_a_flood_are_one(tmp_path):
    assert "dos" in {
        attack["class"] for attack in attacks_among_answers(tmp_path / "scene.pcap", 200, 50, 0.1)
    }
