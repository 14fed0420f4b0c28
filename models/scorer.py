"""Runs a bundle on batches of rows. A row's result never depends on the batch that it is in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.bundle import Bundle
from models.stages.inputs import Selection, require_columns

# Rows per pass, so that what one kernel writes is still in the cache for the next.
_BLOCK = 1024


class Verdicts(NamedTuple):
    """All float32. The last four are None without an ANRAD stage."""

    probabilities: np.ndarray  # [rows, labels]; each row sums to 1
    deviation: np.ndarray | None = None  # 0..1
    weakness: np.ndarray | None = None  # 0..1
    anomaly: np.ndarray | None = None  # 0..1
    srs: np.ndarray | None = None  # 0..100


class Scorer:
    """Scores float64 matrices whose columns are `column_names`.

    A categorical column holds an index into its `Column.categories`; any other value is an unknown
    category. Infinity and NaN count as 0.
    """

    def __init__(self, bundle: Bundle, column_names: Sequence[str]) -> None:
        require_columns(bundle.columns, column_names)
        self.labels = bundle.labels
        self.anomaly_threshold = bundle.anrad.threshold if bundle.anrad else None
        self._classifier, self._anrad = bundle.classifier, bundle.anrad
        self._classifier_rows = Selection(bundle.classifier.inputs if bundle.classifier else (), column_names)
        self._anrad_rows = Selection(bundle.anrad.inputs if bundle.anrad else (), column_names)

    def score(self, matrix: np.ndarray) -> Verdicts:
        """An empty matrix loads every kernel that scoring and explaining need."""
        if not len(matrix):
            self.weightiest_columns(np.zeros(matrix.shape[1]), 0)
        probabilities = np.empty((len(matrix), len(self.labels)), np.float32)
        parts = np.empty((4, len(matrix)), np.float32)
        for first in range(0, max(len(matrix), 1), _BLOCK):
            block = slice(first, first + _BLOCK)
            if self._classifier:
                probabilities[block] = self._classifier.predict(self._classifier_rows(matrix[block]))
            if self._anrad:
                parts[:, block] = self._anrad.assess(self._anrad_rows(matrix[block]))
        return Verdicts(probabilities, *parts) if self._anrad else Verdicts(probabilities)

    def weightiest_columns(self, row: np.ndarray, label_index: int | None, count: int = 3) -> list[str]:
        """The columns that speak most for a label, or with None those furthest from the baseline."""
        matrix = row.reshape(1, -1)
        if label_index is not None and self._classifier:
            inputs = self._classifier.inputs
            credits = self._classifier.credits(self._classifier_rows(matrix), label_index)
        elif label_index is None and self._anrad:
            inputs = self._anrad.inputs
            credits = self._anrad.baseline.differences(self._anrad_rows(matrix))
        else:
            return []
        totals: dict[str, float] = {}
        for wanted, credit in zip(inputs, credits.tolist(), strict=False):
            totals[wanted.column] = totals.get(wanted.column, 0.0) + credit
        return [name for name in sorted(totals, key=lambda name: -totals[name])[:count] if totals[name] > 0]
