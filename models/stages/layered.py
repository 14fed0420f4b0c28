"""The `best` classifier: a forest detects, an anomaly layer doubts its acquittals, another forest names."""

import numpy as np

from features.jit import kernel
from models.decisions import tier_probabilities
from models.stages.baseline import Baseline
from models.stages.checks import require, require_fit, require_weights
from models.stages.classifier import Classifier, normalise
from models.stages.trees import Trees


@kernel
def _doubt(suspicion: np.ndarray, distances: np.ndarray, reach: float) -> None:
    for row in range(len(suspicion)):
        suspicion[row] = 1.0 - max(1.0 - suspicion[row], 0.0) * np.exp(-((distances[row] / reach) ** 2))


class Layered(Classifier, frozen=True, eq=False, kw_only=True, tag="layered"):
    """The first label is `normal`. Both forests read the baseline's scaled rows."""

    baseline: Baseline
    # The distance from the baseline that divides the chance of `normal` by e.
    reach: float
    detector: Trees  # the chance of an attack
    # The suspicion above which a row is an attack.
    threshold: float
    # Fitted on attacks alone, so that it has an opinion on a row that only the anomaly layer suspects.
    namer: Trees
    costs: np.ndarray  # float32 [attack labels]

    def __post_init__(self) -> None:
        require(len(self.baseline.modes) == len(self.inputs), "the baseline does not fit the inputs")
        require(self.reach > 0 and 0 < self.threshold < 1, "the reach or the threshold is out of range")
        require_fit("the detector", self.detector, len(self.inputs), 1)
        require_fit("the namer", self.namer, len(self.inputs), len(self.labels) - 1)
        require_weights(self.costs, len(self.labels) - 1)

    def suspicion(self, scaled: np.ndarray) -> np.ndarray:
        suspicion = self.detector.predict(scaled).reshape(-1)
        _doubt(suspicion, self.baseline.nearest(scaled)[1], self.reach)
        return suspicion

    def predict(self, rows: np.ndarray) -> np.ndarray:
        scaled = self.baseline.scale.apply(rows)
        suspicion, names = self.suspicion(scaled), self.namer.predict(scaled)
        normalise(names, self.costs)
        scores = np.empty((len(rows), len(self.labels)), np.float32)
        scores[:, 1:] = names * (suspicion * (1 - self.threshold))[:, None]
        # SAFE ties with the likeliest tier of attack just at the threshold, so doubt about which attack
        # a row is never acquits it.
        likeliest = tier_probabilities(self.labels[1:], names).max(axis=1)
        scores[:, 0] = likeliest * (1 - suspicion) * self.threshold
        normalise(scores, np.ones(len(self.labels), np.float32))
        return scores

    def credits(self, rows: np.ndarray, label: int) -> np.ndarray:
        scaled = self.baseline.scale.apply(rows)
        for_attack = self.detector.credits(scaled, 0)
        return for_attack + self.namer.credits(scaled, label - 1) if label else -for_attack
