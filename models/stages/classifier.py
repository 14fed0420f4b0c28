"""What every classifying stage offers, and the plainest one: a forest."""

import numpy as np
from msgspec import Struct

from features.jit import kernel
from models.labels import Label
from models.stages.checks import require_fit, require_weights
from models.stages.inputs import Input
from models.stages.trees import Trees


@kernel
def normalise(scores: np.ndarray, weights: np.ndarray) -> None:
    """Weigh each column, then make each row sum to 1."""
    for row in range(len(scores)):
        total = np.float32(0)
        for label in range(len(weights)):
            scores[row, label] *= weights[label]
            total += scores[row, label]
        total = max(total, np.float32(1e-30))
        for label in range(len(weights)):
            scores[row, label] /= total


class Classifier(Struct, frozen=True, eq=False, kw_only=True):
    inputs: tuple[Input, ...]
    labels: tuple[Label, ...]

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Probabilities: float32 [rows, labels]."""
        raise NotImplementedError

    def credits(self, rows: np.ndarray, label: int) -> np.ndarray:
        """For the first row, how much each input speaks for the label."""
        raise NotImplementedError


class Forest(Classifier, frozen=True, eq=False, kw_only=True, tag="forest"):
    """One tree or many, whose mean is weighed by the cost of missing each label."""

    trees: Trees
    decision_weights: np.ndarray  # float32 [labels]

    def __post_init__(self) -> None:
        require_fit("the forest", self.trees, len(self.inputs), len(self.labels))
        require_weights(self.decision_weights, len(self.labels))

    def predict(self, rows: np.ndarray) -> np.ndarray:
        scores = self.trees.predict(rows)
        normalise(scores, self.decision_weights)
        return scores

    def credits(self, rows: np.ndarray, label: int) -> np.ndarray:
        return self.trees.credits(rows, label)
