"""The papers' measures. A ratio with nothing under it is NaN."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

CONTEST_CLASSES = ("normal", "probe", "dos", "u2r", "r2l")
# KDD Cup 99's cost of each answer (column) for each true class (row).
CONTEST_COSTS = np.array(
    [[0, 1, 2, 2, 2], [1, 0, 2, 2, 2], [2, 1, 0, 2, 2], [3, 2, 2, 0, 2], [4, 2, 2, 2, 0]]
)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)


class Confusion(NamedTuple):
    names: tuple[str, ...]
    counts: np.ndarray  # [truth, answer]

    @classmethod
    def of(cls, names: Sequence[str], truth: np.ndarray, answers: np.ndarray) -> "Confusion":
        """`truth` and `answers` index `names`."""
        if not len(truth):
            return cls(tuple(names), np.zeros((len(names), len(names)), np.int64))
        # One label too many keeps scikit-learn from warning when there is a single name.
        counts = confusion_matrix(truth.astype(int), answers.astype(int), labels=np.arange(len(names) + 1))
        return cls(tuple(names), counts[:-1, :-1])

    @property
    def support(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @property
    def accuracy(self) -> float:
        return float(_ratio(self.counts.trace(), self.counts.sum()))

    @property
    def precision(self) -> np.ndarray:
        return _ratio(self.counts.diagonal(), self.counts.sum(axis=0))

    @property
    def recall(self) -> np.ndarray:
        return _ratio(self.counts.diagonal(), self.support)

    @property
    def f1(self) -> np.ndarray:
        return _ratio(2 * self.counts.diagonal(), self.support + self.counts.sum(axis=0))

    @property
    def false_positive_rate(self) -> np.ndarray:
        return _ratio(self.counts.sum(axis=0) - self.counts.diagonal(), self.counts.sum() - self.support)

    def macro(self, per_name: np.ndarray) -> float:
        """The mean over the names that occur as truth or answer, with NaN as 0, as scikit-learn has it."""
        occurs = self.support + self.counts.sum(axis=0) > 0
        return float(_ratio(np.nansum(per_name[occurs]), occurs.sum()))

    @property
    def macro_f1(self) -> float:
        return self.macro(self.f1)

    def distances(self) -> np.ndarray:
        """For ordered names: the share of rows whose answer is 0, 1, 2... places from the truth."""
        places = np.arange(len(self.names))
        rows = np.bincount(np.abs(places[:, None] - places).ravel(), self.counts.ravel())
        return _ratio(rows, rows.sum())


def detection(is_attack: np.ndarray, flagged: np.ndarray) -> Confusion:
    return Confusion.of(("benign", "attack"), is_attack, flagged)


def average_cost(contest: Confusion) -> float:
    return float((contest.counts * CONTEST_COSTS).sum() / contest.counts.sum())


def auc(positive: np.ndarray, scores: np.ndarray) -> float:
    return float(roc_auc_score(positive, scores)) if positive.any() and not positive.all() else np.nan


def roc(positive: np.ndarray, scores: np.ndarray, most_points: int = 400) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates, thinned for drawing."""
    false, true, _ = roc_curve(positive, scores)
    kept = np.unique(np.searchsorted(false + true, np.linspace(0, 2, most_points)).clip(max=len(false) - 1))
    return false[kept], true[kept]


def threshold_at(benign_scores: np.ndarray, false_positive_rate: float) -> float:
    """The lowest score that no more than this share of benign rows exceed."""
    if not len(benign_scores):
        return np.nan
    return float(np.sort(benign_scores)[::-1][int(len(benign_scores) * false_positive_rate)])
