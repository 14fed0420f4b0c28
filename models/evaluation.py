"""A bundle's answers for a labelled table, and the figures that follow from them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import isfinite

import numpy as np

from models.bundle import Bundle
from models.decisions import decide, tier_probabilities
from models.labels import Label
from models.metrics import CONTEST_CLASSES, Confusion, auc, average_cost, detection
from models.ontology import NORMAL, ontology
from models.scorer import Scorer
from models.table import Table
from models.tiers import Tier

_BLOCK = 65_536


def _contest_class(label: Label) -> str | None:
    return ontology().fact(label.attack_type, "contestClass") or label.attack_class


class Evaluation:
    """Which attributes mean anything depends on the bundle's stages."""

    def __init__(self, bundle: Bundle, table: Table) -> None:
        self.bundle, self.table = bundle, table
        classified, assessed = len(table) * bool(bundle.classifier), len(table) * bool(bundle.anrad)
        self.answers = np.zeros(classified, np.int32)  # into the bundle's labels
        self.by_tier = np.zeros((classified, len(Tier)), np.float32)
        self.parts = np.zeros((4, assessed), np.float32)  # D, W, A and the SRS
        scorer = Scorer(bundle, table.columns)
        for first in range(0, len(table), _BLOCK):
            block = slice(first, first + _BLOCK)
            verdicts = scorer.score(table.matrix[block])
            if bundle.classifier:
                self.answers[block] = decide(bundle.labels, verdicts.probabilities).labels
                self.by_tier[block] = tier_probabilities(bundle.labels, verdicts.probabilities)
            if bundle.anrad:
                self.parts[:, block] = verdicts[1:]
        self.srs = self.parts[3]

    def answered(self, describe: Callable[[Label], object]) -> np.ndarray:
        return np.array([describe(label) for label in self.bundle.labels])[self.answers]

    def confusion(self, names: Sequence[str], describe: Callable[[Label], str | None]) -> Confusion:
        def number(label: Label) -> int:
            return names.index(describe(label))

        return Confusion.of(
            names, self.table.per_row(list(map(number, self.table.labels))), self.answered(number)
        )

    @cached_property
    def tiers(self) -> Confusion:
        return self.confusion([tier.name for tier in Tier], lambda label: label.tier.name)

    @cached_property
    def classes(self) -> Confusion:
        # A bundle may come from a release whose ontology has other classes.
        stored = [str(label.attack_class) for label in self.bundle.labels]
        names = list(dict.fromkeys([NORMAL, *ontology().classes, *stored]))
        return self.confusion(names, lambda label: str(label.attack_class))

    @cached_property
    def contest(self) -> Confusion:
        """By the classes of KDD Cup 99's own scoring."""
        return self.confusion(CONTEST_CLASSES, _contest_class)

    @property
    def cost(self) -> float:
        return average_cost(self.contest)

    @cached_property
    def flagged(self) -> np.ndarray:
        return self.answered(lambda label: label.tier != Tier.SAFE)

    @cached_property
    def anomalous(self) -> np.ndarray:
        return self.srs > (self.bundle.anrad.threshold if self.bundle.anrad else np.inf)

    @cached_property
    def detection(self) -> Confusion:
        return detection(self.table.is_attack, self.flagged)

    @cached_property
    def anomaly_detection(self) -> Confusion:
        return detection(self.table.is_attack, self.anomalous)

    @property
    def knows_tiers(self) -> bool:
        """False for a table that calls every attack `anomaly`, as NSL-KDD's ARFF files do."""
        return {label.name for label in self.table.labels} - {NORMAL} != {self.bundle.anomaly_label.name}

    def summary(self) -> dict[str, float]:
        """The headline figures that this bundle and table allow."""
        figures: dict[str, float] = {}
        if self.bundle.classifier:
            if self.knows_tiers:
                figures |= {"tier accuracy": self.tiers.accuracy, "tier macro-F1": self.tiers.macro_f1}
                figures["class accuracy"] = self.classes.accuracy
            figures["attacks flagged"] = self.detection.recall[1]
            figures["false alarms"] = self.detection.false_positive_rate[1]
        if self.bundle.anrad:
            figures["SRS: ROC-AUC"] = auc(self.table.is_attack, self.srs)
            figures["SRS: attacks flagged"] = self.anomaly_detection.recall[1]
            figures["SRS: false alarms"] = self.anomaly_detection.false_positive_rate[1]
        return {name: float(value) for name, value in figures.items() if isfinite(value)}
