import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from models.metrics import CONTEST_CLASSES, Confusion, average_cost, threshold_at


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=40))
def test_the_measures_are_scikit_learns(pairs):
    truth, answers = np.array(pairs).T
    ours = Confusion.of("abcdef", truth, answers)
    expected = precision_recall_fscore_support(truth, answers, average="macro", zero_division=0)[:3]
    assert [ours.macro(ours.precision), ours.macro(ours.recall), ours.macro_f1] == pytest.approx(expected)
    assert ours.accuracy == pytest.approx(accuracy_score(truth, answers))
    assert ours.distances() == pytest.approx(np.bincount(abs(truth - answers), minlength=6) / len(pairs))


def test_rates_of_the_rep_papers_k2_table():
    # Table IV gives the counts, and Table II these rates, cut to three places.
    counts = [
        [131568, 534, 7, 798, 207], [2, 1451, 0, 5, 25], [0, 0, 353, 10, 5],
        [0, 1, 0, 17, 3], [2, 272, 183, 40, 32484],
    ]  # fmt: skip
    confusion = Confusion(("dos", "probe", "r2l", "u2r", "normal"), np.array(counts))
    assert confusion.recall == pytest.approx([0.988, 0.978, 0.959, 0.810, 0.985], abs=0.001)
    assert confusion.false_positive_rate == pytest.approx([0, 0.005, 0.001, 0.005, 0.002], abs=0.001)


def test_the_contest_winners_answers_cost_what_was_published():
    counts = [
        [60262, 243, 78, 4, 6], [511, 3471, 184, 0, 0], [5299, 1328, 223226, 0, 0],
        [168, 20, 0, 30, 10], [14527, 294, 0, 8, 1360],
    ]  # fmt: skip
    assert average_cost(Confusion(CONTEST_CLASSES, np.array(counts))) == pytest.approx(0.2331, abs=5e-5)


def test_a_threshold_never_exceeds_its_rate_even_with_ties():
    assert threshold_at(np.arange(100), 0.05) == 94
    assert threshold_at(np.repeat([1, 2], [90, 10]), 0.05) == 2
