"""Training and baselines from a user's own captures."""

import pytest

from models.bundle import load_bundle
from tests.lab import attacks, ordinary
from tests.lab.scene import Scene
from tests.support import run_sensor, with_action


def recording(path, seed):
    scene = Scene(seed)
    attacker, victim = scene.inside(), scene.inside()
    ordinary.browse(scene, 0, scene.inside(), 5)
    attacks.guess_ftp(scene, 10, attacker, victim, gap=1)
    scene.write(path)
    return attacker, victim


@pytest.fixture
def folder(tmp_path):
    entries = []
    (tmp_path / "captures").mkdir()
    for seed in range(4):
        attacker, victim = recording(tmp_path / f"captures/{seed}.pcap", seed)
        entries.append(
            f'[[attack]]\ncapture = "{seed}.pcap"\ntype = "FTP-Patator"\nattackers = ["{attacker}"]\n'
            f'victims = ["{victim}"]\nstart = 2026-03-01T10:00:00+01:00\n'
        )
    (tmp_path / "labels.toml").write_text("\n".join(entries))
    return tmp_path


def train(folder):
    return run_sensor(
        "train", "--pcap", "captures", "--labels", "labels.toml", "--output", "own.bundle", cwd=folder
    )


def test_a_model_trained_on_labelled_captures_finds_the_attack_in_another(folder):
    assert train(folder).status == 0
    assert [label.name for label in load_bundle(folder / "own.bundle").labels] == ["normal", "guess_ftp"]
    attacker, _ = recording(folder / "new.pcap", 99)
    (alert,) = with_action(
        run_sensor("--pcap", folder / "new.pcap", "--model", folder / "own.bundle").events, "alert"
    )
    assert alert["source"]["ip"] == str(attacker)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("attackers", "atackers", "the nearest is 'attack.attackers'"),
        ("FTP-Patator", "guess_fpt", "did you mean 'guess_ftp'"),
        ("0.pcap", "7.pcap", "names a capture that was not given: 7.pcap"),
        ("+01:00", "", "a time needs its zone"),
        ("2026-03-01", "2027-03-01", "no flow matches the labels"),
    ],
)
def test_a_wrong_labels_file_is_explained(folder, old, new, message):
    labels = folder / "labels.toml"
    labels.write_text(labels.read_text().replace(old, new))
    run = train(folder)
    assert run.status
    assert message in run.stderr
    assert not (folder / "own.bundle").exists()


def test_a_baseline_learned_from_captures_replaces_the_shipped_one(tmp_path):
    def site(seed):
        scene = Scene("site")
        ordinary.database(scene, 0, scene.inside())
        for start in scene.times(seed, 300, 1):
            scene.connect(start, scene.subnet + 5, scene.subnet + 6, 7000)
        return scene.write(tmp_path / f"{seed}.pcap")

    def mean_score(*options):
        flows = with_action(run_sensor("--pcap", site(50), "--flows", *options).events, "flow")
        return sum(flow["event"]["risk_score_norm"] for flow in flows) / len(flows)

    assert run_sensor("baseline", "--pcap", site(0), "--output", tmp_path / "site.baseline").status == 0
    assert load_bundle(tmp_path / "site.baseline").labels == ()
    assert mean_score("--baseline", tmp_path / "site.baseline") != mean_score()
