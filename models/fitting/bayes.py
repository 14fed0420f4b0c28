"""Fitting a Bayesian network, with Cooper and Herskovits's K2 search for its structure."""

from collections.abc import Sequence
from math import prod

import numpy as np
from scipy.special import gammaln
from sklearn.tree import DecisionTreeClassifier

from models.fitting.flatten import LEAF
from models.stages.bayes import BayesNet, Binning
from models.stages.inputs import Input

_MOST_BINS = 16
_PSEUDO_COUNT = 0.5


def _cuts(wanted: Input, values: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A bin per category and one for unknown ones; for a number, the cuts that gain most information."""
    if wanted.categories:
        return np.arange(len(wanted.categories)) + 0.5
    splitter = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=_MOST_BINS, min_impurity_decrease=1e-5, random_state=0
    )
    tree = splitter.fit(values[:, None], targets).tree_
    return np.sort(tree.threshold[tree.children_left != LEAF])


def fit_binning(inputs: Sequence[Input], rows: np.ndarray, targets: np.ndarray) -> Binning:
    found = [_cuts(wanted, values, targets) for wanted, values in zip(inputs, rows.T, strict=True)]
    cuts = np.zeros((len(inputs), max(1, *map(len, found))), np.float32)
    for padded, own in zip(cuts, found, strict=True):
        padded[: len(own)] = own
    return Binning(cuts, np.array([len(own) + 1 for own in found], np.uint32))


def k2_score(counts: np.ndarray) -> float:
    """The logarithm of K2's g, for `counts` of [a node's values, its parents' configurations]."""
    values = len(counts)
    return float((gammaln(values) - gammaln(counts.sum(axis=0) + values)).sum() + gammaln(counts + 1).sum())


class _Counter:
    def __init__(self, bins: np.ndarray, sizes: np.ndarray, targets: np.ndarray, classes: int) -> None:
        self._bins, self._sizes = np.ascontiguousarray(bins.T), sizes.tolist()
        self._targets, self._classes = targets, classes

    def count(self, family: list[int]) -> np.ndarray:
        """[the first member's bins, the other members' bins and the class]."""
        cells = np.zeros(len(self._targets), np.int64)
        for member in family:
            cells *= self._sizes[member]
            cells += self._bins[member]
        size = prod(self._sizes[member] for member in family) * self._classes
        counts = np.bincount(cells * self._classes + self._targets, minlength=size)
        return counts.reshape(self._sizes[family[0]], -1)


def _search(counter: _Counter, node: int, most_parents: int) -> list[int]:
    """The node, then the earlier nodes that K2 adds, one at a time, for as long as its score rises."""
    family, score = [node], k2_score(counter.count([node]))
    while len(family) <= most_parents:
        trials = [
            (k2_score(counter.count([*family, other])), other) for other in range(node) if other not in family
        ]
        if not trials or max(trials)[0] <= score + 1e-6:
            break
        score, parent = max(trials)
        family.append(parent)
    return family


def fit_bayes_net(
    inputs: Sequence[Input], rows: np.ndarray, targets: np.ndarray, classes: int, most_parents: int
) -> BayesNet:
    """`most_parents` is besides the class, so 0 gives naive Bayes. The inputs' order is K2's node order."""
    binning = fit_binning(inputs, rows, targets)
    counter = _Counter(binning.apply(rows), binning.sizes, targets, classes)
    families, strides = np.zeros((2, len(inputs), most_parents + 1), np.uint32)
    tables = []
    for node in range(len(inputs)):
        family = _search(counter, node, most_parents)
        sizes = binning.sizes[family].tolist()
        families[node, : len(family)] = family
        strides[node, : len(family)] = [prod(sizes[member + 1 :]) for member in range(len(family))]
        counts = counter.count(family) + _PSEUDO_COUNT
        tables.append(np.log(counts / counts.sum(axis=0)).reshape(-1, classes))
    prior = np.bincount(targets, minlength=classes) + _PSEUDO_COUNT
    return BayesNet(
        binning=binning,
        families=families,
        strides=strides,
        offsets=np.cumsum([0, *map(len, tables[:-1])]).astype(np.uint32),
        log_prior=np.log(prior / prior.sum()).astype(np.float32),
        log_table=np.concatenate(tables).astype(np.float32),
    )
