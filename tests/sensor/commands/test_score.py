import csv

import pytest

from models.bundle import save_bundle
from models.recipes.options import Options
from models.training import fit_recipe
from sensor.cli import main
from tests.models.samples import CIC_NAMES, as_lines, made_table, write_lines


def score(tmp_path, lines, recipe="rep", trained_on=None, output="out.csv"):
    save_bundle(fit_recipe(recipe, trained_on or made_table(), Options()), tmp_path / "model")
    table = write_lines(tmp_path / "rows.csv", lines)
    return main(["score", str(table), "--model", str(tmp_path / "model"), "--output", str(tmp_path / output)])


def written(tmp_path):
    return list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))


@pytest.mark.parametrize(
    ("recipe", "counts", "columns"),
    [
        ("best", None, "tier confidence attack_class attack_type severity srs risk_category"),
        ("best", {"normal": 50}, "srs risk_category"),
        ("hierarchy", None, "tier confidence attack_class attack_type severity"),
        ("rf-nra", None, "tier confidence attack_class"),
        ("k2", None, "tier confidence attack_class"),
    ],
)
def test_the_columns_are_those_that_the_bundle_gives(recipe, counts, columns, tmp_path):
    lines = as_lines(made_table({"neptune": 1}, seed=1), header=False, labels=False)
    assert score(tmp_path, lines, recipe, counts and made_table(counts)) == 0
    (row,) = written(tmp_path)
    assert list(row) == columns.split()
    expected = {"tier": "HIGH_RISK", "attack_class": "dos", "attack_type": "neptune", "severity": "high"}
    assert all(row[name] == value for name, value in expected.items() if name in row)


def test_rows_keep_their_order_across_blocks_and_labels_are_not_read(tmp_path):
    table = made_table().take(slice(547))
    lines = [f"{line},nonsense" for line in as_lines(table, header=False, labels=False)]
    assert score(tmp_path, lines * 100, "rf-nra") == 0
    assert [row["tier"] for row in written(tmp_path)] == [
        table.labels[code].tier.name for code in table.codes
    ] * 100


def test_rows_before_a_bad_line_are_kept(tmp_path, capsys):
    lines = as_lines(made_table(), header=False) * 20
    assert score(tmp_path, [*lines[:9000], "oops", *lines[9000:]]) == 1
    assert (
        "line 9001 has 1 cells, and the table has 42 columns; rows scored before it: 9,000"
        in capsys.readouterr().err
    )
    assert len(written(tmp_path)) == 9000


def test_missing_columns_are_named_before_the_output_is_touched(tmp_path, capsys):
    (tmp_path / "out.csv").write_text("precious")
    assert score(tmp_path, as_lines(made_table(columns=CIC_NAMES))) == 1
    assert "lacks: 'duration', 'protocol_type'" in capsys.readouterr().err
    assert (tmp_path / "out.csv").read_text() == "precious"


def test_the_input_is_never_overwritten(tmp_path):
    lines = as_lines(made_table())
    assert score(tmp_path, lines, output="rows.csv") == 2
    assert (tmp_path / "rows.csv").read_text().splitlines() == lines


def test_a_damaged_bundle_is_refused(tmp_path, capsys):
    table = str(write_lines(tmp_path / "rows.csv", as_lines(made_table())))
    assert main(["score", table, "--model", table, "--output", "-"]) == 1
    assert "is damaged, or is not a model bundle" in capsys.readouterr().err
