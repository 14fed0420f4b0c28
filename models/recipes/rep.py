"""REP: one tree, grown on two thirds of the rows and cut back by reduced-error pruning on the rest."""

from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from models.fitting.flatten import LEAF, GrownTree, flatten
from models.fitting.forest import number_classes
from models.fitting.inputs import learn_inputs
from models.recipes.options import Options
from models.stages.classifier import Forest
from models.table import Table


class Pruned(NamedTuple):
    stage: Forest
    grown_nodes: int


def prune(tree: GrownTree, pruning_counts: np.ndarray) -> GrownTree:
    """Make a leaf of every node whose subtree errs on the pruning rows at least as often as it would alone.

    `pruning_counts` is [nodes, classes]. Working upwards gives the smallest tree with the fewest errors.
    """
    left = tree.left.copy()
    errors = pruning_counts.sum(axis=1) - pruning_counts[np.arange(len(left)), tree.values.argmax(axis=1)]
    # scikit-learn numbers a node before its children.
    for node in np.flatnonzero(left != LEAF)[::-1]:
        below = errors[left[node]] + errors[tree.right[node]]
        if errors[node] <= below:
            left[node] = LEAF
        else:
            errors[node] = below
    return tree._replace(left=left)


def _counts(
    estimator: DecisionTreeClassifier, rows: np.ndarray, targets: np.ndarray, width: int
) -> np.ndarray:
    """How many rows of each class pass through each node."""
    tree = estimator.tree_
    counts = np.zeros((tree.node_count, width), np.int64)
    np.add.at(counts, (tree.apply(rows), targets), 1)
    for node in np.flatnonzero(tree.children_left != LEAF)[::-1]:
        counts[node] = counts[tree.children_left[node]] + counts[tree.children_right[node]]
    return counts


def grow_and_prune(table: Table, options: Options) -> Pruned:
    inputs, rows = learn_inputs(table.matrix, table.columns)
    labels, targets = number_classes(table)
    order = np.random.default_rng(options.seed).permutation(len(rows))
    pruning, growing = np.split(order, [len(rows) // 3])
    estimator = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=options.seed)
    estimator.fit(rows[growing], targets[growing])
    grown = _counts(estimator, rows[growing], targets[growing], len(labels))
    tree = GrownTree.of(estimator, grown / grown.sum(axis=1, keepdims=True))
    tree = prune(tree, _counts(estimator, rows[pruning], targets[pruning], len(labels)))
    weights = np.ones(len(labels), np.float32)
    stage = Forest(inputs=inputs, labels=labels, trees=flatten([tree], len(inputs)), decision_weights=weights)
    return Pruned(stage, estimator.tree_.node_count)


def fit(table: Table, options: Options) -> Forest:
    return grow_and_prune(table, options).stage
