"""The `best` classifier: one forest detects, an anomaly layer doubts its acquittals, another forest names."""

import numpy as np

from features.jit import kernel
from models.stages.baseline import Baseline
from models.stages.checks import require, require_fit, require_weights
from models.stages.classifier import Classifier, normalise
from models.stages.trees import Trees


@kernel
def _combine(
    suspicion: np.ndarray, distances: np.ndarray, reach: float, names: np.ndarray, scores: np.ndarray
) -> None:
    for row in range(len(scores)):
        ordinary = max(1.0 - suspicion[row, 0], 0.0) * np.exp(-((distances[row] / reach) ** 2))
        scores[row, 0] = ordinary
        for label in range(names.shape[1]):
            scores[row, label + 1] = (1.0 - ordinary) * names[row, label]


class Layered(Classifier, frozen=True, eq=False, kw_only=True, tag="layered"):
    """The first label is `normal`. Both forests read the baseline's scaled rows."""

    baseline: Baseline
    # The distance from the baseline that divides the chance of `normal` by e.
    reach: float
    detector: Trees  # the chance of an attack
    # Fitted on attacks alone, so that it has an opinion on a row that only the anomaly layer suspects.
    namer: Trees
    decision_weights: np.ndarray  # float32 [labels]

    def __post_init__(self) -> None:
        require(len(self.baseline.modes) == len(self.inputs), "the baseline does not fit the inputs")
        require(self.reach > 0, "the reach is not positive")
        require_fit("the detector", self.detector, len(self.inputs), 1)
        require_fit("the namer", self.namer, len(self.inputs), len(self.labels) - 1)
        require_weights(self.decision_weights, len(self.labels))

    def predict(self, rows: np.ndarray) -> np.ndarray:
        scaled = self.baseline.scale.apply(rows)
        scores = np.empty((len(rows), len(self.labels)), np.float32)
        _, distances = self.baseline.nearest(scaled)
        _combine(self.detector.predict(scaled), distances, self.reach, self.namer.predict(scaled), scores)
        normalise(scores, self.decision_weights)
        return scores

    def credits(self, rows: np.ndarray, label: int) -> np.ndarray:
        scaled = self.baseline.scale.apply(rows)
        for_attack = self.detector.credits(scaled, 0)
        return for_attack + self.namer.credits(scaled, label - 1) if label else -for_attack
