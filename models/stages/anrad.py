"""ANRAD: deviation, weakness and anomaly, fused into a Security Risk Score."""

from bisect import bisect_right

import numpy as np
from msgspec import Struct

from features.jit import helper, kernel
from models.stages.baseline import Baseline
from models.stages.checks import require, require_array
from models.stages.inputs import Input
from models.stages.trees import Trees

RISK_CATEGORIES = ("low", "medium", "high", "critical")
RISK_BOUNDS = (25.0, 50.0, 75.0)
PAPER_WEIGHTS = (0.30, 0.30, 0.40)
WEAKNESS_COLUMNS = (
    "Total Fwd Packets",
    "Total Backward Packets",
    "SYN Flag Count",
    "RST Flag Count",
    "Down/Up Ratio",
)


def risk_category(srs: float) -> str:
    return RISK_CATEGORIES[bisect_right(RISK_BOUNDS, srs)]


@helper
def _share(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@kernel
def _fuse(
    rows: np.ndarray,
    weakness_at: int,
    distances: np.ndarray,
    path_lengths: np.ndarray,
    ranges: np.ndarray,
    weights: np.ndarray,
    parts: np.ndarray,
) -> None:
    half_distance, least_isolation, most_isolation = ranges[0], ranges[1], ranges[2]
    for row in range(len(rows)):
        deviation = distances[row] / (distances[row] + half_distance)
        isolation = np.exp2(-path_lengths[row, 0])
        anomaly = _share((isolation - least_isolation) / (most_isolation - least_isolation))
        weakness = 0.0
        if weakness_at < rows.shape[1]:
            forward, backward = rows[row, weakness_at], rows[row, weakness_at + 1]
            packets = max(forward + backward, 1.0)
            weakness = (
                _share(rows[row, weakness_at + 2] / packets)
                + _share(rows[row, weakness_at + 3] / packets)
                + _share(abs(forward - backward) / packets)
                + _share(1.0 - rows[row, weakness_at + 4])
            ) / 4
        parts[0, row], parts[1, row], parts[2, row] = deviation, weakness, anomaly
        parts[3, row] = 100 * _share(weights[0] * deviation + weights[1] * weakness + weights[2] * anomaly)


class Anrad(Struct, frozen=True, eq=False, kw_only=True, tag="anrad"):
    # The baseline's inputs, then WEAKNESS_COLUMNS if the training rows had them.
    inputs: tuple[Input, ...]
    baseline: Baseline
    # Leaves hold a path length, over the mean path length of a random tree.
    isolation: Trees
    # float32: the distance at which D is 0.5, and the isolation scores at which A is 0 and 1.
    ranges: np.ndarray
    weights: np.ndarray  # float32: of D, W and A
    threshold: float  # the SRS above which a row is anomalous

    def __post_init__(self) -> None:
        scaled = len(self.baseline.modes)
        rest = tuple(wanted.column for wanted in self.inputs[scaled:])
        require(
            len(self.inputs) >= scaled and rest in ((), WEAKNESS_COLUMNS),
            "the baseline does not fit the inputs",
        )
        require(self.isolation.input_count == scaled, "the isolation forest does not fit the baseline")
        require_array("ranges", self.ranges, np.float32, 3)
        require_array("weights", self.weights, np.float32, 3)
        require(self.ranges[0] > 0 and self.ranges[2] > self.ranges[1], "a score's range is empty")
        require(0 <= self.threshold <= 100, "the threshold is not between 0 and 100")

    def assess(self, rows: np.ndarray) -> np.ndarray:
        """float32 [4, rows]: D, W, A and the SRS."""
        require(rows.shape[1] == len(self.inputs), "the rows do not fit the inputs")
        scaled = self.baseline.scale.apply(rows)
        _, distances = self.baseline.nearest(scaled)
        parts = np.empty((4, len(rows)), np.float32)
        _fuse(
            rows, scaled.shape[1], distances, self.isolation.predict(scaled), self.ranges, self.weights, parts
        )
        return parts
