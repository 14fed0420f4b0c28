import pytest

from features import EXTRACTOR_VERSION
from features.columns import NAMES
from models.bundle import load_bundle
from models.recipes import RECIPES
from models.scorer import Scorer
from sensor.cli import main
from tests.models.samples import CIC_NAMES, as_lines, made_table, write_lines


def train(tmp_path, lines, *words):
    table = write_lines(tmp_path / "rows.csv", lines)
    return main(["train", str(table), "--output", str(tmp_path / "model"), "--jobs", "1", *words])


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_gives_a_bundle_that_takes_the_sensors_columns(recipe, tmp_path, capsys):
    table = made_table(columns=CIC_NAMES) if recipe == "anrad" else made_table()
    assert train(tmp_path, as_lines(table), "--recipe", recipe) == 0
    bundle = load_bundle(tmp_path / "model")
    assert (bundle.name, bundle.sources, bundle.extractor_version) == (recipe, ("rows.csv",), None)
    assert bundle.long_window == (None if recipe == "anrad" else 255)
    assert Scorer(bundle, NAMES).labels == bundle.labels
    assert f"version {bundle.version}: 550 rows" in capsys.readouterr().out


def test_our_own_table_without_labels_becomes_a_baseline(tmp_path):
    header, *rows = as_lines(made_table({"normal": 60}), labels=False)
    assert train(tmp_path, [f"community_id,{header}", *(f"1:a=,{row}" for row in rows)], "--benign") == 0
    bundle = load_bundle(tmp_path / "model")
    assert (bundle.name, bundle.classifier) == ("best", None)
    assert (bundle.extractor_version, bundle.long_window) == (EXTRACTOR_VERSION, 100)


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["--recipe", "anrad"], 1, "lacks: 'Flow Duration'"),
        (["--recipe", "rep", "--false-alarms", "0.1"], 2, "no effect"),
        (["--output", "/no/such/folder/model"], 2, "folder does not exist"),
    ],
)
def test_failures_leave_no_bundle(words, status, cause, tmp_path, capsys):
    assert train(tmp_path, as_lines(made_table()), *words) == status
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "model").exists()
