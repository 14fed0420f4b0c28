"""`sensor train --export`: scikit-learn's own predictions, against those of the bundle's trees."""

import joblib
import numpy as np
import pytest

from models.bundle import load_bundle
from models.scorer import Scorer
from models.stages.inputs import Selection
from sensor.cli import main
from tests.models.samples import CIC_NAMES, as_lines, made_table, write_lines


def exported(tmp_path, recipe, table):
    rows = write_lines(tmp_path / "rows.csv", as_lines(table))
    words = ["--output", str(tmp_path / "model"), "--export", str(tmp_path / "kept"), "--recipe", recipe]
    assert main(["train", str(rows), *words]) == 0
    return load_bundle(tmp_path / "model"), joblib.load(tmp_path / "kept")


def doubtful_rows(table):
    """Mixtures of two rows, on which the trees disagree."""
    from_first = np.random.default_rng(0).random(table.matrix.shape) < 0.5
    return np.where(from_first, table.matrix, table.matrix[::-1])


def test_the_exported_forest_gives_the_bundles_probabilities(tmp_path):
    table = made_table()
    bundle, estimators = exported(tmp_path, "rf-nra", table)
    matrix = doubtful_rows(table)
    expected = Scorer(bundle, table.columns).score(matrix).probabilities
    rows = Selection(bundle.classifier.inputs, table.columns)(matrix)
    assert list(estimators) == ["classifier.trees"]
    assert estimators["classifier.trees"].predict_proba(rows) == pytest.approx(expected, abs=1e-5)
    assert expected.max(axis=1).min() < 0.6
    assert b"sklearn" not in (tmp_path / "model").read_bytes()
    assert b"models." not in (tmp_path / "kept").read_bytes()


def test_best_exports_the_final_forests_and_not_the_trial_ones(tmp_path):
    table = made_table()
    bundle, estimators = exported(tmp_path, "best", table)
    stage = bundle.classifier
    rows = stage.baseline.scale.apply(Selection(stage.inputs, table.columns)(doubtful_rows(table)))
    assert list(estimators) == ["classifier.detector", "classifier.namer", "anrad.isolation"]
    attack = 1 - estimators["classifier.detector"].predict_proba(rows)[:, :1]
    assert attack == pytest.approx(stage.detector.predict(rows), abs=1e-5)
    names = estimators["classifier.namer"].predict_proba(rows)
    assert names == pytest.approx(stage.namer.predict(rows), abs=1e-5)


def test_the_exported_isolation_forest_gives_the_bundles_scores(tmp_path):
    table = made_table(columns=CIC_NAMES)
    bundle, estimators = exported(tmp_path, "anrad", table)
    stage, forest = bundle.anrad, estimators["anrad.isolation"]
    inputs = stage.inputs[: forest.n_features_in_]
    rows = stage.baseline.scale.apply(Selection(inputs, table.columns)(table.matrix))
    assert -forest.score_samples(rows) == pytest.approx(2 ** -stage.isolation.predict(rows)[:, 0], abs=1e-5)


def test_the_hierarchys_estimators_are_named_by_their_place(tmp_path):
    table = made_table()
    bundle, estimators = exported(tmp_path, "hierarchy", table)
    stage = bundle.classifier
    rows = Selection(stage.inputs, table.columns)(doubtful_rows(table))
    levels = {"detector": stage.detector, "severities": stage.severities, "types.1": stage.types[1]}
    for place, level in levels.items():
        own = estimators[f"classifier.{place}.members.0"].predict_proba(rows)
        assert own == pytest.approx(level.predict(rows), abs=1e-5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--export", "kept", "--recipe", "rep"], "no scikit-learn estimator"),
        (["--export", "./model"], "the same file"),
        (["--export", "rows.csv"], "both an input and the output"),
    ],
)
def test_an_export_that_cannot_be_is_refused_first(words, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "rows.csv", as_lines(made_table()))
    assert main(["train", "rows.csv", "--output", "model", *words]) == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]
