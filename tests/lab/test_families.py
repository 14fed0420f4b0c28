"""The default model on generated scenes that it was not trained on."""

import pytest

from models.ontology import ontology
from tests.benchmarks.detection import warning_time
from tests.lab import attacks
from tests.lab.scene import Scene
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
