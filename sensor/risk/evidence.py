"""Gather judgements into cases. Compiled, so that a flood costs Python nothing until there is news."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from features import keyed
from features.flow import RESPONDER, SECOND, STILL_OPEN, FlowBatch, source_side
from features.jit import Integers, Record, Records, helper, kernel
from features.keyed import NO_SLOT
from features.shape import went_ahead
from sensor.networks import is_inside
from sensor.risk.allow import is_allowed
from sensor.risk.cases import BY_ATTACKER, STRANGER_PROBES, add_evidence, case_key, member_place
from sensor.risk.docket import (
    NO_NEWS,
    OPENED,
    WIDENED,
    Docket,
    begin_case,
    drop_case,
    eviction_choice,
    keep_undecided,
    new_docket,
    open_case,
    reopen_case,
    review_case,
)
from sensor.risk.judge import NO_LABEL, RULE
from sensor.timers import next_due, next_slot

# What is kept of each open flow.
_FLOW = np.dtype([("serial", "i8"), ("case", "i4"), ("tier", "i4"), ("srs", "f4")], align=True)
# A record's standing, which is its flow's last if it was not scored.
STANDING = np.dtype([("tier", "i4"), ("srs", "f4")])


class News(NamedTuple):
    kind: int
    case: Record  # valid until the next news
    time_us: int
    record: int  # how many of the batch's records come before this news or cause it
    row: int  # the row that caused it, if one did


@helper
def _attacker_side(kind: Record, sides: Records) -> int:
    return RESPONDER if kind["responder_attacks"] else source_side(sides)


@helper
def _apply_rule(docket: Docket, kinds: Records, judgement: Record, sides: Records) -> None:
    kind = kinds[judgement["rule"]]
    if kind["follows"]:
        attacker = _attacker_side(kind, sides)
        slot = keyed.find(docket.keys, case_key(kind["follows"], BY_ATTACKER, 0, sides[attacker], sides[0]))
        if slot == NO_SLOT or not docket.cases[slot]["is_open"]:
            return
        if member_place(docket.cases[slot], sides[1 - attacker]) < 0:
            return
    judgement["label"], judgement["detector"], judgement["confidence"] = judgement["rule"], RULE, 1.0
    judgement["tier"] = kind["tier"]


@helper
def _is_corroborated(docket: Docket, kind: Record, sides: Records) -> bool:
    attacker = _attacker_side(kind, sides)
    slot = keyed.find(
        docket.keys, case_key(kind["tier"], kind["keyed_by"], 0, sides[attacker], sides[1 - attacker])
    )
    return slot != NO_SLOT and docket.cases[slot]["is_corroborated"] > 0


@helper
def _raised(docket: Docket, kinds: Records, label: int, sides: Records) -> int:
    higher = kinds[label]["raised_to"]
    if higher and (
        _is_corroborated(docket, kinds[label], sides) or _is_corroborated(docket, kinds[higher], sides)
    ):
        return higher
    return label


@helper
def _link(cases: Records, kept: Record, flow: Record, sides: Records, slot: int) -> None:
    """Keep the totals of the flow's case. `slot` is the case that this record speaks for, if any."""
    case = cases[kept["case"]]
    is_linked = kept["serial"] > 0 and case["serial"] == kept["serial"]
    if slot != NO_SLOT and not (is_linked and slot == kept["case"]):
        case["open_flows"] -= is_linked
        case, is_linked = cases[slot], True
        kept["case"], kept["serial"] = slot, case["serial"]
        case["flows"] += 1
        case["open_flows"] += 1
        case["packets"] += sides[0]["packets"] + sides[1]["packets"] - flow["new_packets"]
        case["bytes"] += sides[0]["ip_bytes"] + sides[1]["ip_bytes"] - flow["new_bytes"]
    if is_linked:
        case["packets"] += flow["new_packets"]
        case["bytes"] += flow["new_bytes"]
        case["open_flows"] -= flow["end_reason"] != STILL_OPEN


@helper
def _accuse(docket: Docket, slot: int, kind: Record, label: int, flow: Record, sides: Records) -> int:
    case, attacker = docket.cases[slot], _attacker_side(kind, sides)
    is_wider = add_evidence(case, kind, flow, sides[attacker], sides[1 - attacker])
    if case["is_open"]:
        return WIDENED if is_wider else NO_NEWS
    # Half a record's grace, since evidence starts to fade at once.
    if case["evidence"] < max(case["needed"], kind["least"]) - 0.5:
        keep_undecided(docket, slot)
        return NO_NEWS
    open_case(docket, slot, label, flow["time_us"])
    return OPENED


@kernel
def _gather(
    batch: FlowBatch,
    described: Integers,
    judgements: Records,
    until_us: int,
    docket: Docket,
    kinds: Records,
    inside: Integers,
    allowed: Records,
    open_flows: Records,
    standings: Records,
) -> tuple[int, int, int]:
    """Go on from the state's record until there is news: its kind, the case's slot, and the time."""
    state = docket.state[0]
    while True:
        is_over = state["record"] == len(batch.flows)
        now = until_us if is_over else batch.flows[state["record"]]["time_us"]
        if next_due(docket.pending) <= now:
            slot, now = next_slot(docket.pending), next_due(docket.pending)
            news = review_case(docket, slot, now)
        elif is_over:
            return NO_NEWS, NO_SLOT, now
        elif keyed.is_full(docket.keys):
            slot = eviction_choice(docket)
            news = drop_case(docket, slot)
            state["evicted"] += 1
        else:
            flow, sides = batch.flows[state["record"]], batch.sides[state["record"]]
            kept, slot, news, label = open_flows[flow["slot"]], NO_SLOT, NO_NEWS, NO_LABEL
            if not flow["records"]:
                kept["serial"] = 0
            if state["row"] < len(described) and described[state["row"]] == state["record"]:
                judgement = judgements[state["row"]]
                state["row"] += 1
                if judgement["rule"] != NO_LABEL:
                    _apply_rule(docket, kinds, judgement, sides)
                kept["tier"], kept["srs"], label = judgement["tier"], judgement["srs"], judgement["label"]
            is_stray = not flow["records"] and not went_ahead(flow, sides)
            source = sides[source_side(sides)]
            is_stray = is_stray and not is_inside(inside, source["address_high"], source["address_low"])
            if label != NO_LABEL:
                label = _raised(docket, kinds, label, sides)
                kind = kinds[label]
                side = _attacker_side(kind, sides)
                if not (is_stray and kind["is_anomaly"]) and not is_allowed(
                    allowed, flow, sides, side, label
                ):
                    key = case_key(
                        kind["tier"], kind["keyed_by"], kind["is_anomaly"], sides[side], sides[1 - side]
                    )
                    slot = keyed.find(docket.keys, key)
                    if slot == NO_SLOT:
                        slot = begin_case(docket, key, flow, sides[side], sides[1 - side])
                        is_background = kind["is_probe"] and is_stray
                        docket.cases[slot]["needed"] = STRANGER_PROBES if is_background else 0
                    news = _accuse(docket, slot, kind, label, flow, sides)
            state["strays"] += is_stray and (slot == NO_SLOT or not docket.cases[slot]["is_open"])
            _link(docket.cases, kept, flow, sides, slot)
            standings[state["record"]]["tier"], standings[state["record"]]["srs"] = kept["tier"], kept["srs"]
            state["record"] += 1
        if news != NO_NEWS:
            return news, slot, now


class Evidence:
    """`kinds`, `inside` and `allowed` may be replaced between batches: no case's key depends on them."""

    def __init__(
        self, flows: int, cases: int, quiet_s: int, ongoing_s: int, kinds: Records, inside: Integers,
        allowed: Records, seed: int | None,
    ) -> None:  # fmt: skip
        self._docket = new_docket(cases, seed)
        self._state = self._docket.state[0]
        self.set_times(quiet_s, ongoing_s)
        self.kinds, self.inside, self.allowed = kinds, inside, allowed
        self._open_flows = np.zeros(flows, _FLOW)
        self.standings = np.zeros(0, STANDING)

    def set_times(self, quiet_s: int, ongoing_s: int) -> None:
        self._state["quiet_us"], self._state["ongoing_us"] = quiet_s * SECOND, ongoing_s * SECOND

    def dismiss(self, case: Record) -> None:
        """End a case now, without news."""
        drop_case(self._docket, int(np.flatnonzero(self._docket.cases["serial"] == case["serial"])[0]))

    def dismiss_undecided(self, host: tuple[int, int]) -> None:
        cases = self._docket.cases
        is_party = (cases["attacker"] == host).all(1) | (cases["victim"] == host).all(1)
        for slot in np.flatnonzero(is_party & (cases["serial"] > 0) & (cases["is_open"] == 0)).tolist():
            drop_case(self._docket, slot)

    def reopen(self, key: keyed.Key, saved: Record) -> Record | None:
        """Enter an open case from an earlier process. Returns the table's own, or None if it has no room."""
        return reopen_case(self._docket, key, saved)

    def counters(self) -> dict[str, int]:
        return {
            "stray_probes": int(self._state["strays"]),
            "evicted_cases": int(self._state["evicted"]),
            "allowed": int(self.allowed["hits"].sum()),
        }

    def gather(
        self, batch: FlowBatch, described: Integers, judgements: Records, now_us: int
    ) -> Iterator[News]:
        """Also fills `standings`, as far as each piece of news says."""
        self._state["record"] = self._state["row"] = 0
        self.standings = np.zeros(len(batch.flows), STANDING)
        while True:
            kind, slot, time_us = _gather(
                batch, described, judgements, now_us, self._docket, self.kinds, self.inside, self.allowed,
                self._open_flows, self.standings,
            )  # fmt: skip
            if kind == NO_NEWS:
                return
            record, row = int(self._state["record"]), int(self._state["row"]) - 1
            yield News(kind, self._docket.cases[slot], time_us, record, row)
