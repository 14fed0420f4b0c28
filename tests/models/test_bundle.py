import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from models.bundle import load_bundle, save_bundle, with_baseline
from models.errors import ModelError
from models.recipes.options import Options
from models.scorer import Scorer
from models.training import fit_recipe
from sensor.tables.loading import load_table
from tests.models.samples import made_table

# Saved by the first release. Never make these again: every later release must read them alike.
FORMAT_1 = Path(__file__).with_name("format1")
STORED = ("best", "hierarchy", "k2", "rep")


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repacked(path, members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_saving_and_loading_changes_nothing(any_bundle, mixed_table, tmp_path):
    save_bundle(any_bundle, tmp_path / "a")
    loaded = load_bundle(tmp_path / "a")
    save_bundle(loaded, tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert (loaded.version, loaded.labels) == (any_bundle.version, any_bundle.labels)
    assert replace(loaded, name="other").version != loaded.version
    before, after = (
        Scorer(own, mixed_table.columns).score(mixed_table.matrix) for own in (any_bundle, loaded)
    )
    np.testing.assert_equal(tuple(before), tuple(after))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


def test_the_same_rows_give_the_same_bundle_on_any_number_of_cores(any_bundle, mixed_table):
    assert fit_recipe(any_bundle.name, mixed_table, Options(jobs=2)).version == any_bundle.version


@pytest.mark.parametrize("name", STORED)
def test_format_1_still_gives_its_answers(name):
    bundle, expected = (
        load_bundle(FORMAT_1 / f"{name}.bundle"),
        json.loads((FORMAT_1 / "answers.json").read_text())[name],
    )
    table, _ = load_table([FORMAT_1 / "rows.csv"])
    verdicts = Scorer(bundle, table.columns).score(table.matrix)
    assert (bundle.version, [label.name for label in bundle.labels]) == (
        expected["version"],
        expected["labels"],
    )
    assert (bundle.sources, bundle.long_window) == (("made-up rows",), 255)
    np.testing.assert_allclose(verdicts.probabilities, expected["probabilities"], atol=1e-4)
    if bundle.anrad:
        np.testing.assert_allclose(verdicts.srs, expected["srs"], atol=1e-3)


def test_loading_and_scoring_import_nothing_heavy():
    program = f"""
import sys, numpy, pathlib
from models.bundle import load_bundle
from models.scorer import Scorer
bundle = load_bundle(pathlib.Path({str(FORMAT_1 / "best.bundle")!r}))
Scorer(bundle, bundle.columns).score(numpy.zeros((0, len(bundle.columns))))
print([name for name in ("sklearn", "rdflib", "pyarrow", "scipy.special") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


def test_damage_to_the_file_is_refused_or_harmless(tmp_path):
    whole, random, refused = (FORMAT_1 / "rep.bundle").read_bytes(), np.random.default_rng(0), 0
    version = load_bundle(FORMAT_1 / "rep.bundle").version
    for place in range(0, len(whole), 3):
        flipped = whole[:place] + bytes([whole[place] ^ random.integers(1, 256)]) + whole[place + 1 :]
        (tmp_path / "x").write_bytes(flipped if place % 30 else whole[:place])
        try:
            assert load_bundle(tmp_path / "x").version == version
        except ModelError:
            refused += 1
    assert refused > len(whole) / 4


@pytest.mark.parametrize("name", STORED)
def test_wrong_arrays_under_a_sound_checksum_are_refused_or_stay_in_bounds(name, tmp_path):
    members, random, outcomes = members_of(FORMAT_1 / f"{name}.bundle"), np.random.default_rng(0), set()
    table, _ = load_table([FORMAT_1 / "rows.csv"])
    for member in sorted(members.keys() - {"manifest.json"}):
        for value in (0, 1 << 10, 0x7FC00000, 0xFFFFFFFF):
            words = np.frombuffer(members[member], np.uint32).copy()
            words[random.integers(len(words))] = value
            try:
                bundle = load_bundle(repacked(tmp_path / "x", members | {member: words.tobytes()}))
            except ModelError:
                outcomes.add("refused")
            else:
                assert np.isfinite(Scorer(bundle, table.columns).score(table.matrix).probabilities).all()
                outcomes.add("scored")
    assert outcomes == {"refused", "scored"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda members: members.pop("arrays/0"), "arrays/0 is missing"),
        (lambda members: members.update({"arrays/0": b"1234"}), "cannot reshape"),
        (lambda members: members.update({"manifest.json": b'{"format": 2}'}), "format 2 .* upgrade"),
        (lambda members: members.update({"manifest.json": b'{"format": 1}'}), "missing required field"),
        (
            lambda members: members.update(
                {"manifest.json": members["manifest.json"].replace(b"<f4", b"|O")}
            ),
            "dtype",
        ),
    ],
)
def test_the_cause_is_named(change, cause, tmp_path):
    members = members_of(FORMAT_1 / "rep.bundle")
    change(members)
    with pytest.raises(ModelError, match=cause):
        load_bundle(repacked(tmp_path / "x", members))


def test_files_that_cannot_be_opened(tmp_path):
    with pytest.raises(ModelError, match="No such file"):
        load_bundle(tmp_path / "absent")
    with pytest.raises(ModelError, match="cannot write"):
        save_bundle(load_bundle(FORMAT_1 / "rep.bundle"), tmp_path / "absent" / "x")
    with pytest.raises(ModelError, match="repacked"):
        load_bundle(repacked(tmp_path / "x", members_of(FORMAT_1 / "rep.bundle"), zipfile.ZIP_DEFLATED))


def test_a_baseline_replaces_the_anrad_stage():
    model = load_bundle(FORMAT_1 / "rep.bundle")
    baseline = replace(fit_recipe("best", made_table({"normal": 50}), Options()), long_window=255)
    joined = with_baseline(model, baseline)
    assert (joined.classifier, joined.anrad) == (model.classifier, baseline.anrad)
    assert joined.version != model.version
    with pytest.raises(ModelError, match="no ANRAD stage"):
        with_baseline(baseline, model)
    with pytest.raises(ModelError, match="long window of 100"):
        with_baseline(model, replace(baseline, long_window=100))
