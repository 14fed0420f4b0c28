"""Reduce each row's probabilities, risk score and the expert rules to one judgement."""

from collections.abc import Iterable, Sequence

import numpy as np

from features.columns import NAMES
from features.jit import Floats, Integers, Record, Records, helper, kernel
from models.bundle import Bundle
from models.labels import Label
from models.rules import Rule
from models.scorer import Verdicts
from models.stages.inputs import require_columns
from models.tiers import Tier
from sensor.risk.beacons import corroborated, is_lone_beacon

DETECTORS = ("forest", "anrad", "rule")
FOREST, ANRAD, RULE = range(len(DETECTORS))
NO_LABEL = -1
# At an SRS of 100 the forest's threshold is this much lower than at 50 or less.
SRS_RELIEF = 0.1
_TIERS = len(Tier)

JUDGEMENT = np.dtype(
    [
        ("label", "i4"),  # what the row is evidence of, if anything
        ("rule", "i4"),  # a rule's label that counts instead, if the incident that it follows is open
        ("detector", "i4"),
        ("tier", "i4"),  # the likeliest, however weakly
        ("confidence", "f4"),
        ("srs", "f4"),
    ]
)
# A rule holds when all of its consecutive conditions do.
_CONDITION = np.dtype([("label", "i8"), ("column", "i8"), ("least", "f8"), ("most", "f8"), ("is_last", "i8")])


@helper
def _ruling(row: Floats, conditions: Records) -> int:
    holds = True
    for condition in conditions:
        holds &= condition["least"] <= row[condition["column"]] <= condition["most"]
        if condition["is_last"]:
            if holds:
                return condition["label"]
            holds = True
    return NO_LABEL


@helper
def _is_ready(row: Floats, prerequisites: Records, label: int) -> bool:
    first = end = 0
    for condition in prerequisites:
        first += condition["label"] < label
        end += condition["label"] <= label
    return first == end or _ruling(row, prerequisites[first:end]) == label


@helper
def _weigh(judgement: Record, shares: np.ndarray, tiers: Integers, sums: Floats, threshold: float) -> None:
    for tier in range(_TIERS):
        sums[tier] = 0.0
    for label in range(len(shares)):
        sums[tiers[label]] += shares[label]
    tier = 1
    for other in range(2, _TIERS):
        tier = other if sums[other] > sums[tier] else tier
    judgement["tier"] = tier if sums[tier] > sums[0] else 0
    judgement["confidence"] = min(sums[judgement["tier"]], 1.0)
    # Doubt about which tier it is does not make a flow safe, but a tier needs most of the attack votes.
    attack = 1.0 - sums[0]
    if len(shares) and attack >= threshold and sums[tier] > attack / 2:
        for label in range(len(shares)):
            if tiers[label] == tier and (
                judgement["label"] < 0 or shares[label] > shares[judgement["label"]]
            ):
                judgement["label"] = label


@kernel
def _judge(
    matrix: Floats,
    probabilities: np.ndarray,
    srs: np.ndarray,
    tiers: Integers,
    rules: Records,
    prerequisites: Records,
    threshold: float,
    anomalous_srs: float,
    sums: Floats,
    judgements: Records,
) -> None:
    for row in range(len(matrix)):
        judgement = judgements[row]
        judgement["label"], judgement["detector"], judgement["srs"] = NO_LABEL, FOREST, srs[row]
        relief = SRS_RELIEF * max(srs[row] - 50, 0) / 50
        _weigh(judgement, probabilities[row], tiers, sums, threshold - relief)
        if judgement["label"] != NO_LABEL and not _is_ready(matrix[row], prerequisites, judgement["label"]):
            judgement["label"] = NO_LABEL
        if judgement["tier"] == 0 and srs[row] > anomalous_srs:
            judgement["label"], judgement["detector"] = len(tiers) - 1, ANRAD
            judgement["confidence"] = srs[row] / 100
        judgement["rule"] = _ruling(matrix[row], rules)


def _conditions(numbered_rules: Iterable[tuple[int, Rule]]) -> Records:
    rows = []
    for number, rule in numbered_rules:
        require_columns([test.column for test in rule.conditions], NAMES)
        for place, test in enumerate(rule.conditions, 1):
            rows.append(
                (number, NAMES.index(test.column), test.least, test.most, place == len(rule.conditions))
            )
    return np.array(rows, _CONDITION)


class Judge:
    """Its labels are the forest's, those of the rules, a beacon with other evidence, then `anomaly`."""

    def __init__(self, bundle: Bundle, threshold: float) -> None:
        ruled = tuple(rule.label for rule in bundle.rules)
        raised = tuple(map(corroborated, filter(is_lone_beacon, bundle.labels)))
        self.labels: Sequence[Label] = (*bundle.labels, *ruled, *raised, bundle.anomaly_label)
        self.follows = {len(bundle.labels) + place: rule.follows for place, rule in enumerate(bundle.rules)}
        self._tiers = np.array([label.tier for label in self.labels], np.int64)
        self._rules = _conditions(enumerate(bundle.rules, len(bundle.labels)))
        self._prerequisites = _conditions(
            (number, rule)
            for number, label in enumerate(bundle.labels)
            for rule in bundle.prerequisites
            if rule.label == label
        )
        self._threshold = threshold

    def judge(self, matrix: Floats, verdicts: Verdicts, anomalous_srs: float | None) -> Records:
        srs = np.zeros(len(matrix), np.float32) if verdicts.srs is None else verdicts.srs
        judgements = np.empty(len(matrix), JUDGEMENT)
        _judge(
            matrix, verdicts.probabilities, srs, self._tiers, self._rules, self._prerequisites,
            self._threshold, 100.0 if anomalous_srs is None else anomalous_srs, np.empty(_TIERS), judgements,
        )  # fmt: skip
        return judgements
