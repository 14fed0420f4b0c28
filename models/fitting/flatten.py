"""From scikit-learn's fitted trees to the walker's arrays."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from models.errors import ModelError
from models.fitting.export import made_of
from models.stages.trees import INPUT_BITS, MOST_NODES, NODE, Trees

LEAF = -1


class GrownTree(NamedTuple):
    """Arrays by node, as scikit-learn keeps them. Nodes below a LEAF in `left` are ignored."""

    left: np.ndarray
    right: np.ndarray
    inputs: np.ndarray
    thresholds: np.ndarray
    weights: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, estimator: Any, values: np.ndarray) -> "GrownTree":
        tree = estimator.tree_
        return cls(
            tree.children_left,
            tree.children_right,
            tree.feature,
            tree.threshold,
            tree.weighted_n_node_samples,
            values,
        )


def _breadth_first(tree: GrownTree) -> np.ndarray:
    """Siblings become neighbours, and the busy upper levels share cache lines."""
    levels = [np.zeros(1, np.int64)]
    while len(inner := levels[-1][tree.left[levels[-1]] != LEAF]):
        levels.append(np.column_stack([tree.left[inner], tree.right[inner]]).ravel())
    return np.concatenate(levels)


def _round_down(thresholds: np.ndarray) -> np.ndarray:
    """The float32 thresholds that split float32 values exactly as these float64 ones do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def flatten(grown: Iterable[GrownTree], input_count: int) -> Trees:
    all_nodes, all_shares, all_leaves, all_values = [], [], [], []
    for tree in grown:
        order = _breadth_first(tree)
        if len(order) > MOST_NODES:
            raise ModelError(f"a tree has more than {MOST_NODES:,} nodes; train on fewer rows")
        is_leaf = tree.left[order] == LEAF
        left = np.where(is_leaf, np.arange(len(order)), 2 * np.cumsum(~is_leaf) - 1)
        nodes = np.empty(len(order), NODE)
        nodes["threshold"] = np.where(is_leaf, np.inf, _round_down(tree.thresholds[order]))
        nodes["link"] = left << INPUT_BITS | np.where(is_leaf, 0, tree.inputs[order])
        all_nodes.append(nodes)
        all_shares.append(np.where(is_leaf, 0, tree.weights[tree.right[order]] / tree.weights[order]))
        all_leaves.append(is_leaf)
        all_values.append(tree.values[order[is_leaf]].astype(np.float32))
    # Most leaves are pure, so few are distinct.
    values, leaf_outcomes = np.unique(np.concatenate(all_values), axis=0, return_inverse=True)
    outcomes = np.zeros(sum(map(len, all_nodes)), np.uint32)
    outcomes[np.concatenate(all_leaves)] = leaf_outcomes.ravel()
    return Trees(
        input_count=input_count,
        nodes=np.concatenate(all_nodes).view(np.uint32).reshape(-1, 2),
        starts=np.cumsum([0, *map(len, all_nodes)], dtype=np.int64),
        outcomes=outcomes,
        values=np.ascontiguousarray(values),
        right_shares=np.concatenate(all_shares).astype(np.float32),
    )


def flatten_classifier(estimator: Any, width: int) -> Trees:
    """A tree or forest that was fitted on targets in `range(width)`, not all of which need occur."""

    def grown(member: Any) -> GrownTree:
        values = np.zeros((member.tree_.node_count, width))
        values[:, estimator.classes_] = member.tree_.value[:, 0]
        return GrownTree.of(member, values)

    members = getattr(estimator, "estimators_", [estimator])
    return made_of(estimator, flatten(map(grown, members), estimator.n_features_in_))


def _mean_path(samples: np.ndarray) -> np.ndarray:
    """Liu, Ting and Zhou's c(n): the mean depth at which a random tree isolates one of n rows."""
    larger = np.maximum(samples, 3)
    return np.where(
        samples > 2, 2 * (np.log(larger - 1) + np.euler_gamma - (larger - 1) / larger), samples - 1
    )


def flatten_isolation(forest: Any) -> Trees:
    """An IsolationForest over all its inputs. Two to the minus the prediction is its anomaly score."""
    usual = _mean_path(np.array(forest.max_samples_))

    def grown(member: Any) -> GrownTree:
        lengths = member.tree_.compute_node_depths() - 1 + _mean_path(member.tree_.n_node_samples)
        return GrownTree.of(member, (lengths / usual)[:, None])

    return made_of(forest, flatten(map(grown, forest.estimators_), forest.n_features_in_))
