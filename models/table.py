"""Rows in memory, for training and evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.labels import Label
from models.stages.inputs import require_columns
from models.tiers import Tier


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    matrix: np.ndarray  # float32 [rows, columns]; categories as the scorer takes them
    labels: tuple[Label, ...]
    # Each row's label as its file spelled it, which tells apart the tools behind one type.
    spellings: tuple[str, ...]
    codes: np.ndarray  # [rows], into `labels` and `spellings`

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: np.ndarray) -> "Table":
        return replace(self, matrix=self.matrix[rows], codes=self.codes[rows])

    def narrow(self, columns: Sequence[str]) -> "Table":
        require_columns(columns, self.columns)
        matrix = self.matrix.take([self.columns.index(name) for name in columns], axis=1)
        return replace(self, columns=tuple(columns), matrix=matrix)

    def per_row(self, values: Sequence[object]) -> np.ndarray:
        """Spread one value per label over the rows."""
        return np.array(values)[self.codes]

    @property
    def tiers(self) -> np.ndarray:
        return self.per_row([label.tier for label in self.labels])

    @property
    def is_attack(self) -> np.ndarray:
        return self.tiers != Tier.SAFE

    def split(self, first_share: float, seed: int) -> tuple["Table", "Table"]:
        """At random, as the papers do."""
        order = np.random.default_rng(seed).permutation(len(self))
        first, second = np.split(order, [round(len(self) * first_share)])
        return self.take(first), self.take(second)

    def row_keys(self) -> np.ndarray:
        """One comparable value per row, equal where all the features are."""
        rows = np.ascontiguousarray(self.matrix)
        return rows.view(np.dtype((np.void, rows.strides[0]))).ravel()

    def distinct(self) -> "Table":
        """Without repeats of the same features under the same label."""
        _, features = np.unique(self.row_keys(), return_inverse=True)
        _, firsts = np.unique(features * len(self.labels) + self.codes, return_index=True)
        return self.take(np.sort(firsts))
