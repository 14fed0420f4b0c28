"""From probabilities over labels to one answer per row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.labels import Label
from models.tiers import Tier


class Decisions(NamedTuple):
    tiers: np.ndarray
    confidence: np.ndarray  # the probability of that tier
    labels: np.ndarray  # the index of the likeliest label within it, so that type and tier never disagree


def tier_probabilities(labels: Sequence[Label], probabilities: np.ndarray) -> np.ndarray:
    """float32 [rows, tiers]."""
    sums = np.zeros((len(Tier), len(probabilities)), np.float32)
    for label, column in zip(labels, probabilities.T, strict=True):
        sums[label.tier] += column
    return sums.T


def decide(labels: Sequence[Label], probabilities: np.ndarray) -> Decisions:
    by_tier = tier_probabilities(labels, probabilities)
    tiers = by_tier.argmax(axis=1)
    within = np.array([label.tier for label in labels]) == tiers[:, None]
    return Decisions(
        tiers, by_tier.max(axis=1).clip(max=1), np.where(within, probabilities, -1).argmax(axis=1)
    )
