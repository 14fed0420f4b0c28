"""A narrow baseline of the site's own must not turn ordinary traffic into anomalies."""

import pytest

from sensor.pipeline import chosen_bundle
from sensor.settings import Model
from tests.lab import ordinary, talk
from tests.lab.scene import Scene
from tests.support import replay, run_sensor, with_action


@pytest.fixture(scope="module")
def sunday(tmp_path_factory):
    """A baseline that has seen nothing but short polls."""
    scene, folder = Scene("sunday"), tmp_path_factory.mktemp("sunday")
    host, server = scene.inside(), scene.outside()
    for start in scene.times(0, 2500, 30, 0.3):
        scene.exchange(start, host, server, 123, talk.rounds(scene, 1, (48, 48), (48, 48)))
    capture = scene.write(folder / "sunday.pcap")
    assert run_sensor("baseline", "--pcap", capture, "--output", folder / "baseline").status == 0
    model = Model(baseline=str(folder / "baseline"))
    return {"settings": {"model.baseline": model.baseline}, "bundle": chosen_bundle(model)}


def test_mondays_ordinary_traffic_is_an_anomaly_only_without_the_veto(sunday, tmp_path, monkeypatch):
    scene = Scene("monday")
    host, server = scene.inside(), scene.outside()
    ordinary.browse(scene, 0, host)
    for start in scene.times(0, 60, 20, 0.5):
        scene.connect(start, host, server, 443, talk.tls(scene, 3))
    capture = scene.write(tmp_path / "monday.pcap")
    assert not with_action(replay(capture, **sunday), "alert")
    monkeypatch.setattr("sensor.risk.second_opinion._HIGH_SRS", 0)
    alerts = with_action(replay(capture, **sunday), "alert")
    assert {alert["sensor"]["attack"]["type"] for alert in alerts} == {"anomaly"}


def test_the_sites_baseline_still_finds_what_the_shipped_one_only_rates_high(sunday, tmp_path):
    scene = Scene("odd")
    host, server = scene.inside(), scene.outside()
    for start in scene.times(0, 60, 20, 0.5):
        scene.knock(start, host, server, 443, repeats=[number / 1000 for number in range(1, 100)])
    capture = scene.write(tmp_path / "odd.pcap")
    [alert] = with_action(replay(capture, **sunday), "alert")
    assert (alert["sensor"]["attack"]["type"], alert["sensor"]["detector"]) == ("anomaly", "anrad")
    assert not with_action(replay(capture), "alert")
