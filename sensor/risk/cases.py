"""A case: the evidence of one tier against one attacker, one victim or one pair."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from features.addresses import address_text, is_group
from features.flow import SECOND
from features.jit import Record, Records, helper
from features.keyed import Key
from models.labels import Label
from models.tiers import Tier
from sensor.risk.beacons import corroborated, is_lone_beacon

BY_ATTACKER, BY_VICTIM, BY_PAIR = range(3)
_KEYED_BY = {"attacker": BY_ATTACKER, "victim": BY_VICTIM, "pair": BY_PAIR}
# Evidence fades, so that the odd mistakes about a busy host never add up to an alert.
_FLOOD_MEMORY_S, _MEMORY_S = 30.0, 3600.0
# In a flood, so many packets weigh as much as a record: it may be all one flow.
_PACKETS_PER_RECORD = 250
# Every public address is scanned all day. From the Internet, fewer probes than this are no incident.
STRANGER_PROBES = 100
# An anomaly must persist: a burst of odd flows adds no more than one does.
_ANOMALY_SPACING_US = 10 * SECOND
_MEMBERS = 8
_NAMING_SHARE, _NAMING_WEIGHT = 0.2, 200

KIND = np.dtype(
    [(name, "i8") for name in ("tier", "keyed_by", "responder_attacks", "least", "follows")]
    + [("is_probe", "i8"), ("is_anomaly", "i8")]
    + [("raised_to", "i8")]  # the label that it has with other evidence, if not 0
)
CASE = np.dtype(
    [(name, "i8") for name in ("serial", "label", "is_open", "first_us", "last_us", "skew_us", "counted_us")]
    + [(name, "i8") for name in ("longest_gap_us", "reported_us", "flows", "open_flows", "packets", "bytes")]
    + [("attacker", "i8", 2), ("victim", "i8", 2), ("evidence", "f8"), ("needed", "f8"), ("weight", "f8")]
    + [("is_corroborated", "i8")]
    # The busiest hosts on the side that is not in the key, by Misra and Gries's method.
    + [("members", "i8", (_MEMBERS, 2)), ("weights", "f8", _MEMBERS), ("is_named", "u1", _MEMBERS)]
)


def _raised_to(label: Label, labels: Sequence[Label]) -> int:
    is_raised = is_lone_beacon(label) and corroborated(label) in labels
    return labels.index(corroborated(label)) if is_raised else 0


def kind_table(labels: Sequence[Label], follows: Mapping[int, Tier | None]) -> Records:
    """The last label is `anomaly`."""
    rows = [
        (
            label.tier, _KEYED_BY[label.keyed_by], label.attacker_side == "responder",
            1 if number in follows else label.least_records, follows.get(number) or 0,
            label.attack_class == "probe", number == len(labels) - 1, _raised_to(label, labels),
        )
        for number, label in enumerate(labels)
    ]  # fmt: skip
    return np.array(rows, KIND)


@helper
def case_key(tier: int, keyed_by: int, is_anomaly: int, attacker: Record, victim: Record) -> Key:
    has_attacker, has_victim = keyed_by != BY_VICTIM, keyed_by != BY_ATTACKER
    return (
        attacker["address_high"] * has_attacker,
        attacker["address_low"] * has_attacker,
        victim["address_high"] * has_victim,
        victim["address_low"] * has_victim,
        tier << 8 | keyed_by << 1 | is_anomaly,
    )


@helper
def member_place(case: Record, host: Record) -> int:
    for place in range(_MEMBERS):
        high, low = case["members"][place, 0], case["members"][place, 1]
        if case["weights"][place] > 0 and high == host["address_high"] and low == host["address_low"]:
            return place
    return -1


@helper
def _add_member(case: Record, host: Record, weight: float, least: int) -> bool:
    """Returns whether the host has just come to stand out enough to be named."""
    weights, place = case["weights"], member_place(case, host)
    for other in range(_MEMBERS):
        if place < 0 and weights[other] <= 0:
            place, weights[other] = other, 0.0
            case["members"][other, 0], case["members"][other, 1] = host["address_high"], host["address_low"]
    if place < 0:
        for other in range(_MEMBERS):
            weights[other] -= 0.0 if case["is_named"][other] else weight
        return False
    weights[place] += weight
    stands_out = weights[place] >= max(least / 2, min(_NAMING_SHARE * case["weight"], _NAMING_WEIGHT))
    if case["is_named"][place] or not stands_out or is_group(host["address_high"], host["address_low"]):
        return False
    case["is_named"][place] = True
    return True


@helper
def add_evidence(case: Record, kind: Record, flow: Record, attacker: Record, victim: Record) -> bool:
    """Returns whether one more host is now named."""
    now, is_flood = flow["time_us"], kind["keyed_by"] == BY_VICTIM
    gap = now - case["last_us"]
    weight = 1.0 + (flow["new_packets"] // _PACKETS_PER_RECORD if is_flood else 0)
    case["evidence"] *= math.exp(-gap / SECOND / (_FLOOD_MEMORY_S if is_flood else _MEMORY_S))
    # One flow that is never answered, such as a ping to a dead host, is odd only once.
    is_persisting = now - case["counted_us"] >= _ANOMALY_SPACING_US and (
        flow["is_established"] or not flow["records"]
    )
    if is_persisting or not kind["is_anomaly"]:
        case["evidence"], case["counted_us"] = case["evidence"] + weight, now
    case["weight"] += weight
    case["last_us"], case["skew_us"] = now, flow["skew_us"]
    case["longest_gap_us"] = max(case["longest_gap_us"], gap)
    if kind["keyed_by"] == BY_PAIR:
        return False
    return _add_member(case, attacker if is_flood else victim, weight, kind["least"])


def parties(case: Record, keyed_by: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The attackers and the victims. A side where no host stands out is empty: it is "many"."""
    named = tuple(address_text(*words) for words in case["members"][case["is_named"] > 0].tolist())
    attacker, victim = (
        () if is_group(*words) else (address_text(*words),)
        for words in (case["attacker"].tolist(), case["victim"].tolist())
    )
    return named if keyed_by == "victim" else attacker, named if keyed_by == "attacker" else victim
