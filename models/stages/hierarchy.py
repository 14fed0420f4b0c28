"""The hierarchy: attack or not, then the class, then the type or, when that is unsure, the severity."""

import numpy as np
from msgspec import Struct

from models.stages.bayes import BayesNet
from models.stages.checks import require, require_fit, require_weights
from models.stages.classifier import Classifier, normalise
from models.stages.trees import Trees


class Level(Struct, frozen=True, eq=False):
    """One decision: a vote of one or more models, each weighed per answer."""

    answers: tuple[str, ...]
    members: tuple[Trees | BayesNet, ...]
    weights: np.ndarray  # float32 [members, answers]

    def __post_init__(self) -> None:
        require(self.members, "a level has no model")
        require_weights(self.weights, len(self.members), len(self.answers))
        for member in self.members:
            require_fit("a level's model", member, self.members[0].input_count, len(self.answers))

    def predict(self, rows: np.ndarray) -> np.ndarray:
        votes = np.zeros((len(rows), len(self.answers)), np.float32)
        for member, weights in zip(self.members, self.weights, strict=True):
            votes += member.predict(rows) * weights
        normalise(votes, np.ones(len(self.answers), np.float32))
        return votes

    def credits(self, rows: np.ndarray, answer: int) -> np.ndarray:
        return self.members[0].credits(rows, answer)


class Hierarchy(Classifier, frozen=True, eq=False, kw_only=True, tag="hierarchy"):
    """The labels are `normal`, then for each class its types and one label per severity."""

    detector: Level  # normal, attack
    classes: Level
    types: tuple[Level, ...]  # one per class
    severities: Level
    # For each class, the place of each of its types' severity among `severities.answers`.
    type_severities: tuple[tuple[int, ...], ...]
    # A type stands if its chance, times that of its severity by the severity model, reaches this.
    least_sureness: float

    def __post_init__(self) -> None:
        for level in (self.detector, self.classes, self.severities, *self.types):
            require(level.members[0].input_count == len(self.inputs), "a level does not fit the inputs")
        severities, counts = len(self.severities.answers), [len(level.answers) for level in self.types]
        require(len(self.detector.answers) == 2, "the detector needs two answers")
        require(len(self.types) == len(self.classes.answers), "a class has no type model")
        require(
            len(self.labels) == 1 + sum(counts) + severities * len(counts), "the levels do not fit the labels"
        )
        require(counts == list(map(len, self.type_severities)), "a type has no severity")
        require(all(0 <= s < severities for of in self.type_severities for s in of), "a severity is unknown")

    def predict(self, rows: np.ndarray) -> np.ndarray:
        detected, classes = self.detector.predict(rows), self.classes.predict(rows)
        severities = self.severities.predict(rows)
        parts = [detected[:, :1]]
        for index, (level, own_severities) in enumerate(zip(self.types, self.type_severities, strict=True)):
            types = level.predict(rows)
            sure = (types * severities[:, own_severities]).max(axis=1, keepdims=True) >= self.least_sureness
            share = detected[:, 1:] * classes[:, index : index + 1]
            parts += [share * sure * types, share * ~sure * severities]
        return np.concatenate(parts, axis=1)

    def credits(self, rows: np.ndarray, label: int) -> np.ndarray:
        attack_class = self.labels[label].attack_class
        if attack_class not in self.classes.answers:
            return self.detector.credits(rows, 0)
        return self.detector.credits(rows, 1) + self.classes.credits(
            rows, self.classes.answers.index(attack_class)
        )
