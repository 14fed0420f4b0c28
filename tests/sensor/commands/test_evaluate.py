import re

import pytest

from models.bundle import save_bundle
from models.recipes.options import Options
from models.training import fit_recipe
from sensor.cli import main
from tests.models.samples import as_lines, made_table, write_lines


@pytest.fixture
def evaluate(tmp_path, capsys):
    def run(recipe, lines):
        save_bundle(fit_recipe(recipe, made_table(), Options()), tmp_path / "model")
        table = write_lines(tmp_path / "rows.csv", lines)
        words = [str(table), "--model", str(tmp_path / "model"), "--report", str(tmp_path / "page.html")]
        assert main(["evaluate", *words]) == 0
        return re.sub(" +", " ", capsys.readouterr().out), (tmp_path / "page.html").read_text()

    return run


def test_figures_by_hand(evaluate):
    """Of 100 rows, 10 that look normal are labelled imap: each costs 4, and is four tiers off."""
    lines = as_lines(made_table({"normal": 60, "neptune": 30}, seed=1))
    lines += [line.replace("normal", "imap") for line in as_lines(made_table({"normal": 10}), header=False)]
    text, page = evaluate("rf-nra", lines)
    for figure in (
        "tier accuracy 0.9000",
        "attacks flagged 0.7500",
        "false alarms 0.0000",
        "average cost 0.4000",
    ):
        assert figure in text
    assert f"tier macro-F1 {(120 / 130 + 1 + 0) / 3:.4f}" in text
    assert "\n 4 0.1000\n" in text
    assert page.count("<img") == 2


def test_a_table_of_normal_and_anomaly_gets_no_tier_figures(evaluate):
    text, _ = evaluate(
        "rf-nra",
        [line.replace("smurf", "anomaly") for line in as_lines(made_table({"normal": 9, "smurf": 9}))],
    )
    assert "attacks flagged 1.0000" in text
    assert "accuracy" not in text


@pytest.mark.parametrize("label", ["normal", "smurf"])
def test_a_table_of_one_label_leaves_out_what_cannot_be_measured(evaluate, label):
    text, _ = evaluate("best", as_lines(made_table({label: 20}, seed=1)))
    assert ("SRS: false alarms" in text, "SRS: attacks flagged" in text) == (
        label == "normal",
        label != "normal",
    )
    assert "ROC-AUC" not in text
