import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.columns import BY_NAME
from models.decisions import decide
from models.errors import ModelError
from models.fitting import assemble, fit_forest
from models.ontology import ontology
from models.scorer import Scorer
from models.tiers import Tier
from tests.models.samples import made_table


def flat(verdicts):
    return np.column_stack([part for part in verdicts if part is not None])


def test_a_rows_result_does_not_depend_on_its_batch(any_bundle, mixed_table):
    # Shuffled within columns, so that the rows fall between the labels and their sums are untidy.
    matrix = np.random.default_rng(0).permuted(np.tile(mixed_table.matrix, (3, 1)), axis=0).astype(float)
    scorer = Scorer(any_bundle, mixed_table.columns)
    pieces = np.split(matrix, [0, 1, 2, 17, 33, 162, 1200])
    assert (
        np.concatenate([flat(scorer.score(piece)) for piece in pieces]) == flat(scorer.score(matrix))
    ).all()


def test_columns_are_found_by_name(any_bundle, mixed_table):
    forward = Scorer(any_bundle, mixed_table.columns).score(mixed_table.matrix)
    backward = Scorer(any_bundle, mixed_table.columns[::-1]).score(mixed_table.matrix[:, ::-1])
    assert (flat(forward) == flat(backward)).all()


@given(values=st.lists(st.floats(), min_size=1, max_size=7))
def test_any_numbers_give_verdicts_in_range(any_bundle, values):
    scorer = Scorer(any_bundle, any_bundle.columns)
    verdicts = scorer.score(np.resize(values, (3, len(any_bundle.columns))))
    if scorer.labels:
        assert verdicts.probabilities.min() >= 0
        assert verdicts.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    if verdicts.srs is not None:
        parts = np.array([*verdicts[1:4], verdicts.srs / 100])
        assert 0 <= parts.min() <= parts.max() <= 1


def test_every_label_can_be_explained(any_bundle, mixed_table):
    scorer, row = Scorer(any_bundle, mixed_table.columns), mixed_table.matrix[mixed_table.is_attack][0]
    named = [scorer.weightiest_columns(row, label) for label in (None, *range(len(scorer.labels)))]
    assert any(named)
    assert all(len(names) <= 3 and set(names) <= set(any_bundle.columns) for names in named)


def test_missing_columns_are_named():
    table = made_table()
    bundle = assemble("x", classifier=fit_forest(table.matrix, table.columns, table.per_row(table.spellings)))
    with pytest.raises(ModelError, match=r"lacks: 'duration', 'service'$"):
        Scorer(bundle, [name for name in table.columns if name not in ("duration", "service")])


def test_a_bundle_survives_a_change_of_vocabulary(monkeypatch):
    column = BY_NAME["flag"]
    rows = np.array([[column.categories.index(name), 1.0] for name in ("SF", "S0") * 10])
    stage = fit_forest(rows, ["flag", "land"], ["normal", "syn_flood"] * 10, trees=3)
    monkeypatch.setitem(BY_NAME, "flag", column._replace(categories=("S0", "NEW", "SF")))
    scorer = Scorer(assemble("x", classifier=stage), ["flag", "land"])
    assert [label.name for label in scorer.labels] == ["normal", "syn_flood"]
    assert scorer.score(np.array([[0.0, 1], [2, 1]])).probabilities.tolist() == [[0, 1], [1, 0]]
    assert scorer.weightiest_columns(np.array([0.0, 1]), 1) == ["flag"]


def test_row_weights_reach_the_forest():
    weights = np.tile([1.0, 9.0], 200)
    stage = fit_forest(np.ones((400, 1)), ["land"], ["normal", "beacon"] * 200, weights)
    assert Scorer(assemble("x", classifier=stage), ["land"]).score(np.ones((1, 1))).probabilities[
        0
    ] == pytest.approx([0.1, 0.9], abs=0.02)  # each tree sees a bootstrap sample


def test_the_tier_sums_its_types_and_the_type_lies_in_it():
    labels = [ontology().label(name) for name in ("normal", "syn_flood", "udp_flood")]
    decisions = decide(labels, np.array([[0.4, 0.25, 0.35]], np.float32))
    assert (decisions.tiers[0], decisions.labels[0]) == (Tier.HIGH_RISK, 2)
    assert decisions.confidence[0] == pytest.approx(0.6)
