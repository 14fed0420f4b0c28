"""Decision trees as flat arrays, and the one walker for forests, single trees and isolation forests."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from features.jit import Record, Records, helper, kernel
from models.stages.checks import require, require_array

# `link` is the left child's place in its tree, then the input's number. The right child follows the left.
# A leaf links to itself with an infinite threshold, so a row that has arrived needs no branch to stay.
NODE = np.dtype([("threshold", np.float32), ("link", np.uint32)])
INPUT_BITS = 10
MOST_INPUTS = 1 << INPUT_BITS
MOST_NODES = 1 << (32 - INPUT_BITS)

_LANES = 16  # rows that descend together, so that the processor overlaps their loads
_TILE = 128  # rows that visit one tree before the next, while both stay in the cache


@helper
def _descend(node: Record, rows: np.ndarray, row: int) -> np.uint32:
    link = node["link"]
    goes_right = rows[np.uint64(row), np.uint32(link & (MOST_INPUTS - 1))] > node["threshold"]
    return np.uint32((link >> INPUT_BITS) + goes_right)


@kernel
def _walk(
    nodes: Records,
    starts: np.ndarray,
    outcomes: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    places: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add each tree's leaf to `totals`. `rows` and `totals` hold a multiple of _LANES rows."""
    for tile in range(0, len(rows), _TILE):
        for tree in range(len(starts) - 1):
            tree_nodes, tree_outcomes = nodes[starts[tree] :], outcomes[starts[tree] :]
            for first in range(tile, min(tile + _TILE, len(rows)), _LANES):
                for lane in range(_LANES):
                    places[lane] = _descend(tree_nodes[0], rows, first + lane)
                moved = 1
                while moved:
                    for lane in range(_LANES):
                        places[lane] = _descend(tree_nodes[places[lane]], rows, first + lane)
                    moved = 0
                    for lane in range(_LANES):
                        place = places[lane]
                        places[lane] = following = _descend(tree_nodes[place], rows, first + lane)
                        moved |= place ^ following
                for lane in range(_LANES):
                    outcome, row = tree_outcomes[places[lane]], np.uint64(first + lane)
                    for label in range(values.shape[1]):
                        totals[row, label] += values[outcome, label]


@kernel
def _expect(nodes: Records, starts: np.ndarray, right_shares: np.ndarray, expected: np.ndarray) -> None:
    """Fill in each inner node of `expected` with the mean of the leaves below it."""
    for tree in range(len(starts) - 1):
        for place in range(starts[tree + 1] - 1, starts[tree] - 1, -1):
            left = starts[tree] + (nodes[place]["link"] >> INPUT_BITS)
            if left != place:
                expected[place] = expected[left] + right_shares[place] * (expected[left + 1] - expected[left])


@kernel
def _credit(
    nodes: Records, starts: np.ndarray, expected: np.ndarray, rows: np.ndarray, credits: np.ndarray
) -> None:
    for start in starts[:-1]:
        place, following = np.int64(-1), np.int64(start)
        while following != place:
            place, following = following, start + _descend(nodes[following], rows, 0)
            credits[nodes[place]["link"] & (MOST_INPUTS - 1)] += expected[following] - expected[place]


class Trees(Struct, frozen=True, eq=False, dict=True, tag="trees"):
    input_count: int
    nodes: np.ndarray  # uint32 [nodes, 2], read as NODE
    starts: np.ndarray  # int64 [trees + 1]: each tree's root, then the end
    outcomes: np.ndarray  # uint32 [nodes]: a leaf's row in `values`
    values: np.ndarray  # float32 [distinct leaves, width]
    right_shares: np.ndarray  # float32 [nodes]: of the training weight at a node, what went right

    def __post_init__(self) -> None:
        require_array("nodes", self.nodes, np.uint32, None, 2)
        count = len(self.nodes)
        require_array("starts", self.starts, np.int64, None)
        require_array("outcomes", self.outcomes, np.uint32, count)
        require_array("values", self.values, np.float32, None, None)
        require_array("right_shares", self.right_shares, np.float32, count)
        require(0 <= self.values.min() <= self.values.max() <= 1e6, "a leaf's value is out of range")
        require(self.outcomes.max() < len(self.values), "a leaf has no value")
        require(0 < self.input_count <= MOST_INPUTS, "the number of inputs is out of range")
        in_order = (
            self.starts[0] == 0 and self.starts[-1] == count and (self.starts[1:] > self.starts[:-1]).all()
        )
        require(in_order, "the trees' starts are out of order")
        for start, end in zip(self.starts[:-1], self.starts[1:], strict=True):
            tree = self._records[start:end]
            left, own = tree["link"] >> INPUT_BITS, np.arange(len(tree), dtype=np.uint32)
            # Every step goes forward within the tree or stays at a leaf, so every walk ends.
            sound = ((left > own) & (left < len(tree) - 1)) | ((left == own) & (tree["threshold"] == np.inf))
            require(sound.all(), "a node's children are out of place")
            require((tree["link"] & (MOST_INPUTS - 1)).max() < self.input_count, "a node reads no input")

    @cached_property
    def _records(self) -> Records:
        return self.nodes.view(NODE).reshape(-1)

    @cached_property
    def _expected(self) -> dict[int, np.ndarray]:
        return {}

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The mean over the trees of each row's leaf: float32 [rows, width]."""
        count = len(rows)
        require(rows.shape[1] == self.input_count, "the rows do not fit the trees")
        if count % _LANES:
            rows = np.concatenate([rows, np.zeros((-count % _LANES, self.input_count), np.float32)])
        totals = np.zeros((len(rows), self.width), np.float32)
        _walk(
            self._records, self.starts, self.outcomes, self.values, rows, np.empty(_LANES, np.uint32), totals
        )
        totals /= np.float32(len(self.starts) - 1)
        return totals[:count]

    def credits(self, rows: np.ndarray, output: int) -> np.ndarray:
        """How far the splits on each input moved one output, along the first row's paths."""
        require(len(rows) and rows.shape[1] == self.input_count, "the rows do not fit the trees")
        if output not in self._expected:
            self._expected[output] = self.values[:, output][self.outcomes]
            _expect(self._records, self.starts, self.right_shares, self._expected[output])
        credits = np.zeros(self.input_count)
        _credit(self._records, self.starts, self._expected[output], rows, credits)
        return credits / (len(self.starts) - 1)
