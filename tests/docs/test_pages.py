"""The manual's links, and its examples other than commands."""

import re

import numpy as np
import pytest

from models.bundle import load_bundle
from models.ontology import ONTOLOGY, Ontology
from sensor.settings import load_settings
from sensor.training.labels import read_labels
from tests.docs.manual import FENCE, PAGES, block_with, blocks
from tests.models.samples import made_table
from tests.support import ROOT


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[\w+\]\(docs/(\S+)\)", PAGES[ROOT / "README.md"], re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))


def test_no_block_is_of_a_kind_that_no_test_reads():
    kinds = [kind for text in PAGES.values() for kind, _ in FENCE.findall(text)]
    assert set(kinds) == {"", "sh", "toml", "python", "turtle", "yaml", "text"}
    # Output and a diagram; Dask's settings; the queries that tests/packaging/test_siem.py runs.
    assert [kinds.count(kind) for kind in ("", "yaml", "text", "python", "turtle")] == [3, 1, 2, 2, 1]


@pytest.mark.parametrize("example", blocks("toml"), ids=lambda example: example.split()[0])
def test_toml_loads(example, tmp_path):
    (path := tmp_path / "example.toml").write_text(example)
    if example.startswith("[[attack]]"):
        assert [attack.type for attack in read_labels(path)] == ["guess_ssh"]
    else:
        assert load_settings(path, {}) != load_settings(None, {})


def test_the_python_examples_agree_on_a_forest(reader, monkeypatch):
    reader.shell("sensor train KDDTrain+.txt --output kdd.bundle --recipe rf-nra --export kdd.joblib")
    monkeypatch.chdir(reader.folder)
    columns = load_bundle(reader.folder / "kdd.bundle").columns
    table = made_table({"neptune": 9}, seed=3)
    names = {"matrix": table.matrix[:, [table.columns.index(name) for name in columns]].astype(float)}
    for example in blocks("python"):
        exec(example, names)
    assert names["probabilities"].max(axis=1).min() > 0.5
    np.testing.assert_allclose(names["verdicts"].probabilities, names["probabilities"], atol=1e-4)


def test_the_turtle_example_adds_a_type(tmp_path):
    (path := tmp_path / "edited.ttl").write_text(ONTOLOGY.read_text() + block_with("turtle", "gre_flood"))
    knowledge = Ontology(path)
    label = knowledge.label(knowledge.resolve("Mirai-greip_flood"))
    assert (label.attack_type, label.attack_class, label.tier.name) == ("gre_flood", "dos", "HIGH_RISK")
