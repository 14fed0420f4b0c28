from types import SimpleNamespace

import numpy as np
import pytest

from features.columns import NAMES
from models.ontology import ontology
from models.rules import Rule
from models.scorer import Verdicts
from models.tiers import Tier
from sensor.risk.judge import DETECTORS, NO_LABEL, Judge

TYPES = ("normal", "host_sweep", "port_scan", "web_scan", "syn_flood")


def judged(probabilities, srs=30, **columns):
    labels = tuple(map(ontology().label, TYPES))
    judge = Judge(
        SimpleNamespace(
            labels=labels,
            rules=ontology().rules(),
            prerequisites=[Rule(labels[1], tests) for tests in ontology().evidence("host_sweep")],
            anomaly_label=ontology().label("anomaly"),
        ),
        0.8,
    )
    row = np.array([[columns.get(name, 0.0) for name in NAMES]], np.float64)
    verdicts = Verdicts(np.array([probabilities], np.float32), srs=np.array([srs], np.float32))
    (judgement,) = judge.judge(row, verdicts, 70.0)
    label, rule = (
        None if judgement[field] == NO_LABEL else judge.labels[judgement[field]].name
        for field in ("label", "rule")
    )
    return SimpleNamespace(
        label=label,
        rule=rule,
        tier=Tier(judgement["tier"]),
        confidence=judgement["confidence"],
        detector=DETECTORS[judgement["detector"]],
    )


def test_types_are_summed_into_tiers_and_the_type_is_of_that_tier():
    result = judged([0.05, 0, 0.3, 0.25, 0.4])
    assert (result.label, result.tier) == ("port_scan", Tier.MODERATE_RISK)
    assert result.confidence == pytest.approx(0.55)


def test_a_likely_attack_below_the_threshold_has_a_tier_but_is_no_evidence():
    result = judged([0.25, 0, 0, 0, 0.75])
    assert (result.label, result.tier) == (None, Tier.HIGH_RISK)


def test_a_high_risk_score_lowers_the_threshold():
    assert judged([0.25, 0, 0, 0, 0.75], srs=70).label is None  # the threshold is 0.76 here
    assert judged([0.25, 0, 0, 0, 0.75], srs=80).label == "syn_flood"  # and 0.74 here


def test_votes_split_among_tiers_are_no_evidence():
    assert judged([0, 0.3, 0.3, 0, 0.4]).label is None


def test_a_high_score_that_the_forest_calls_safe_is_an_anomaly():
    result = judged([1, 0, 0, 0, 0], srs=75)
    assert (result.label, result.detector, result.tier) == ("anomaly", "anrad", Tier.SAFE)
    assert judged([1, 0, 0, 0, 0], srs=69).label is None


def test_a_type_is_evidence_only_where_one_of_its_prerequisites_holds():
    assert judged([0, 1, 0, 0, 0], subnet_hosts_2h=15).label is None
    assert judged([0, 1, 0, 0, 0], subnet_hosts_2h=16).label == "host_sweep"
    assert judged([0, 1, 0, 0, 0], service_hosts_2m=40).label == "host_sweep"


def test_a_rule_needs_all_of_its_conditions():
    assert judged([1, 0, 0, 0, 0], originator_shell=1).rule is None
    assert judged([1, 0, 0, 0, 0], originator_shell=1, root_shell=1).rule == "reverse_shell"
