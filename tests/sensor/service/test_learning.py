from pathlib import Path
from threading import Event

import numpy as np
from msgspec.structs import replace

from features.columns import NAMES
from models.bundle import load_bundle, save_bundle
from sensor.capacity import capacity_for
from sensor.capture.files import FileSource
from sensor.pipeline import Pipeline
from sensor.service import fitting
from sensor.service.learning import PERIODS_KEPT, ROWS_PER_PERIOD, Learner, sample_files, store_sample
from sensor.settings import Settings
from tests.lab import attacks
from tests.lab.hosts import wait_until
from tests.lab.scene import Scene
from tests.sensor.service.samples import write_samples
from tests.support import default_bundle


def test_even_the_first_flows_of_a_later_incident_are_left_out(tmp_path):
    scene = Scene(1)
    attacker, victim, user = scene.inside(), scene.inside(), scene.inside()
    for number in range(5):  # too little to alert on, in the period before the scan
        scene.connect(10 + number, attacker, victim, 7777)
        scene.connect(10 + number, user, victim, 8888)
    attacks.port_scan(scene, 200, attacker, victim, gap=0.01)
    scene.write(tmp_path / "scan.pcap")
    source, learner = FileSource([str(tmp_path / "scan.pcap")], Event()), Learner(tmp_path, print)
    pipeline = Pipeline(
        source, Event(), Settings(), default_bundle(), capacity_for(32)._replace(batch_records=1)
    )
    for number, _ in enumerate(pipeline.scored(), 1):
        learner.draw(pipeline.scoring.latest)
        learner.attend(pipeline.scoring.casebook.findings, 0 if number == 10 else 3600)
    assert pipeline.scoring.casebook.findings
    learner.attend((), 0)
    [sample] = wait_until(lambda: sample_files(tmp_path), "the sample")
    assert fitting.read_sample(sample)[:, NAMES.index("Destination Port")].tolist() == [8888] * 5


def test_only_the_last_week_is_kept(tmp_path):
    write_samples(tmp_path, PERIODS_KEPT + 3, rows=1)
    assert [int(path.stem) for path in sample_files(tmp_path)] == list(range(3, PERIODS_KEPT + 3))


def test_one_odd_period_moves_the_baseline_only_a_little(tmp_path):
    write_samples(tmp_path, 23)
    assert fitting.fit_site(tmp_path) is None
    write_samples(tmp_path, 1)
    before = load_bundle(path := fitting.fit_site(tmp_path))
    save_bundle(replace(before, anrad=replace(before.anrad, threshold=10.0)), path)
    store_sample(tmp_path, np.full((ROWS_PER_PERIOD, len(NAMES)), 1023, np.float32))
    after = load_bundle(fitting.fit_site(tmp_path)).anrad
    assert after.threshold == 11.0
    # It counts for 200 of 2,600 rows, and lies at most log2(1024) from any mean.
    assert np.abs(after.baseline.scale.centres - before.anrad.baseline.scale.centres).max() < 1.0


def test_a_sample_of_format_1_is_read_by_column_name(monkeypatch):
    monkeypatch.setattr(fitting, "EXTRACTOR_VERSION", 1)
    rows = fitting.read_sample(Path(__file__).with_name("format1") / "sample.npz")
    assert rows[:, [NAMES.index("duration"), NAMES.index("src_bytes")]].tolist() == [[2, 100], [3, 200]]
    assert rows.sum() == 305


def test_a_damaged_sample_is_passed_over(tmp_path):
    write_samples(tmp_path, 1)
    [path] = sample_files(tmp_path)
    path.write_bytes(path.read_bytes()[:500])
    assert fitting.read_sample(path) is None
