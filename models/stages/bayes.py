"""A Bayesian network over binned inputs, in which the class is a parent of every input."""

import numpy as np
from msgspec import Struct

from features.jit import kernel
from models.stages.checks import require, require_array, require_fit
from models.stages.classifier import Classifier, normalise

_MOST_CELLS = 1 << 28


@kernel
def _bin(rows: np.ndarray, cuts: np.ndarray, sizes: np.ndarray, bins: np.ndarray) -> None:
    for row in range(len(rows)):
        for place in range(len(sizes)):
            passed = 0
            for cut in range(sizes[place] - 1):
                passed += rows[row, place] > cuts[place, cut]
            bins[row, place] = passed


@kernel
def _infer(
    bins: np.ndarray,
    families: np.ndarray,
    strides: np.ndarray,
    offsets: np.ndarray,
    log_prior: np.ndarray,
    log_table: np.ndarray,
    cells: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Leaves the last row's `cells` behind."""
    for row in range(len(bins)):
        for place in range(len(offsets)):
            cells[place] = offsets[place]
            for member in range(families.shape[1]):
                cells[place] += bins[row, families[place, member]] * strides[place, member]
        highest = -np.inf
        for label in range(len(log_prior)):
            total = log_prior[label]
            for cell in cells:
                total += log_table[cell, label]
            scores[row, label] = total
            highest = max(highest, total)
        for label in range(len(log_prior)):
            scores[row, label] = np.exp(scores[row, label] - highest)


class Binning(Struct, frozen=True, eq=False):
    cuts: np.ndarray  # float32 [inputs, most cuts], rising; a value above a cut is in the next bin
    sizes: np.ndarray  # uint32 [inputs]: the number of bins

    def __post_init__(self) -> None:
        require_array("cuts", self.cuts, np.float32, None, None)
        require_array("sizes", self.sizes, np.uint32, len(self.cuts))
        require(1 <= self.sizes.min() <= self.sizes.max() <= self.cuts.shape[1] + 1, "a bin has no cut")

    def apply(self, rows: np.ndarray) -> np.ndarray:
        require(rows.shape[1] == len(self.sizes), "the rows do not fit the bins")
        bins = np.empty(rows.shape, np.uint32)
        _bin(rows, self.cuts, self.sizes, bins)
        return bins


class BayesNet(Struct, frozen=True, eq=False, tag="bayes_net"):
    binning: Binning
    # uint32 [inputs, members]: an input and its parents, and what one bin of each adds to the input's
    # offset in `log_table`. An absent parent has the stride 0.
    families: np.ndarray
    strides: np.ndarray
    offsets: np.ndarray  # uint32 [inputs]
    log_prior: np.ndarray  # float32 [classes]
    log_table: np.ndarray  # float32 [cells, classes]: of a bin, given the parents' bins and the class

    def __post_init__(self) -> None:
        require_array("families", self.families, np.uint32, self.input_count, None)
        require_array("strides", self.strides, np.uint32, *self.families.shape)
        require_array("offsets", self.offsets, np.uint32, self.input_count)
        require_array("log_prior", self.log_prior, np.float32, None)
        require_array("log_table", self.log_table, np.float32, None, self.width)
        require(self.families.max() < self.input_count, "a parent is no input")
        last_cells = self.offsets + ((self.binning.sizes[self.families] - 1.0) * self.strides).sum(axis=1)
        require(last_cells.max() < min(len(self.log_table), _MOST_CELLS), "the table is too short")

    @property
    def input_count(self) -> int:
        return len(self.binning.sizes)

    @property
    def width(self) -> int:
        return len(self.log_prior)

    def _run(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells, scores = np.zeros(self.input_count, np.uint32), np.empty((len(rows), self.width), np.float32)
        bins = self.binning.apply(rows)
        _infer(bins, self.families, self.strides, self.offsets, self.log_prior, self.log_table, cells, scores)
        normalise(scores, np.ones(self.width, np.float32))
        return cells, scores

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self._run(rows)[1]

    def credits(self, rows: np.ndarray, output: int) -> np.ndarray:
        """For the first row, how much likelier each input's bin is under this class than under the others."""
        evidence = self.log_table[self._run(rows[:1])[0]]
        return evidence[:, output] - evidence.mean(axis=1)


class BayesClassifier(Classifier, frozen=True, eq=False, kw_only=True, tag="bayes"):
    net: BayesNet

    def __post_init__(self) -> None:
        require_fit("the network", self.net, len(self.inputs), len(self.labels))

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.net.predict(rows)

    def credits(self, rows: np.ndarray, label: int) -> np.ndarray:
        return self.net.credits(rows, label)
