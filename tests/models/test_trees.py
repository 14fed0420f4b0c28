import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict
from sklearn.ensemble import ExtraTreesClassifier, IsolationForest, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from models.fitting.flatten import GrownTree, flatten, flatten_classifier, flatten_isolation
from models.stages.trees import INPUT_BITS, Trees


def noisy(count, seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, 6)).astype(np.float32) * 1000
    return rows, np.digitize(rows[:, 0] + rows[:, 1] + random.normal(size=count) * 500, [-900, 0, 900])


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(random_state=0),
        DecisionTreeClassifier(max_depth=1),
        RandomForestClassifier(7, class_weight="balanced", random_state=0),
        ExtraTreesClassifier(7, max_depth=9, min_samples_leaf=3, random_state=0),
    ],
)
def test_the_walker_agrees_with_scikit_learn(estimator):
    estimator.fit(*noisy(1500, 0))
    rows, _ = noisy(1003, 1)
    np.testing.assert_allclose(
        flatten_classifier(estimator, 4).predict(rows), estimator.predict_proba(rows), atol=1e-6
    )


@given(st.floats(1, 2.0**40, width=32), st.integers(1, 3))
def test_a_threshold_between_neighbouring_floats_splits_them_alike(low, steps):
    values = (np.array([low], np.float32).view(np.int32) + np.arange(-1, steps + 2, dtype=np.int32)).view(
        np.float32
    )
    estimator = DecisionTreeClassifier().fit(values[[1, -2], None], [0, 1])
    assert (
        flatten_classifier(estimator, 2).predict(values[:, None]) == estimator.predict_proba(values[:, None])
    ).all()


def test_the_isolation_score_is_scikit_learns():
    forest = IsolationForest(n_estimators=9, random_state=0).fit(noisy(700, 0)[0].round(-3))
    rows = noisy(200, 1)[0]
    np.testing.assert_allclose(
        np.exp2(-flatten_isolation(forest).predict(rows)[:, 0]), -forest.score_samples(rows), 1e-5
    )


def test_a_tree_of_one_leaf_and_a_class_that_never_occurs():
    estimator = DecisionTreeClassifier().fit(np.zeros((3, 2)), [2, 2, 2])
    assert flatten_classifier(estimator, 3).predict(np.ones((1, 2), np.float32)).tolist() == [[0, 0, 1]]


def small_tree():
    """x0 <= 5 gives 0 for six rows; else x1 <= 1 gives 0 for one row, and otherwise 1 for three."""
    return GrownTree(
        left=np.array([1, -1, 3, -1, -1]),
        right=np.array([2, -1, 4, -1, -1]),
        inputs=np.array([0, -2, 1, -2, -2]),
        thresholds=np.array([5.0, -2, 1, -2, -2]),
        weights=np.array([10.0, 6, 4, 1, 3]),
        values=np.array([[0.3], [0], [0.75], [0], [1]]),
    )


def test_credits_follow_the_path():
    credits = flatten([small_tree()], 3).credits(np.array([[9, 9, 9]], np.float32), 0)
    assert credits == pytest.approx([0.75 - 0.3, 1 - 0.75, 0])


@pytest.mark.parametrize(
    ("field", "place", "value", "fault"),
    [
        ("nodes", (2, 1), 0, "out of place"),  # a loop back to the root
        ("nodes", (2, 1), 4 << INPUT_BITS, "out of place"),  # the right child is past the end
        ("nodes", (4, 0), 0, "out of place"),  # a leaf that a row could leave
        ("nodes", (0, 1), 1 << INPUT_BITS | 3, "reads no input"),
        ("outcomes", 1, 2, "no value"),
        ("starts", 1, 9, "out of order"),
        ("values", (0, 0), np.nan, "out of range"),
    ],
)
def test_arrays_that_would_mislead_the_kernel_are_refused(field, place, value, fault):
    fields = asdict(flatten([small_tree()], 3))
    fields[field][place] = value
    with pytest.raises(ValueError, match=fault):
        Trees(**fields)
