"""The table of cases, and when each one opens, is reported on, ends or has to make room."""

from typing import NamedTuple

import numpy as np

from features import keyed
from features.flow import SECOND
from features.jit import Record, Records, helper
from features.keyed import KeyedTable
from sensor.risk.cases import CASE
from sensor.timers import Timers, move_timer, next_slot, start_timer, stop_timer, timers

NO_NEWS, OPENED, WIDENED, ONGOING, CLOSED = range(5)
_UNDECIDED = 0  # the chain of cases that have not alerted, least recent first
_UNDECIDED_US = 2 * 3600 * SECOND
# A slow attack stays one incident: the silence that ends it grows with its own pauses.
_PAUSES_OF_QUIET, _LONGEST_QUIET_US = 4, 6 * 3600 * SECOND

_STATE = np.dtype(
    [(name, "i8") for name in ("record", "row", "serial", "quiet_us", "ongoing_us", "strays", "evicted")]
)


class Docket(NamedTuple):
    keys: KeyedTable
    pending: Timers
    cases: Records  # one more than there are slots; the last stays blank
    state: Records


def new_docket(cases: int, seed: int | None) -> Docket:
    keys = keyed.keyed_table(cases, seed)
    return Docket(keys, timers(cases), np.zeros(cases + 1, CASE), np.zeros(1, _STATE))


@helper
def _due(case: Record, state: Record) -> tuple[int, int]:
    """When the case ends if nothing more happens, and when it is next to be looked at."""
    if not case["is_open"]:
        return case["last_us"] + _UNDECIDED_US, case["last_us"] + _UNDECIDED_US
    quiet = max(state["quiet_us"], min(_PAUSES_OF_QUIET * case["longest_gap_us"], _LONGEST_QUIET_US))
    end = case["last_us"] + quiet
    return end, min(end, case["reported_us"] + state["ongoing_us"])


@helper
def drop_case(docket: Docket, slot: int) -> int:
    stop_timer(docket.pending, slot)
    keyed.remove(docket.keys, slot)
    docket.cases[slot]["serial"] *= -1  # its flows no longer match
    return CLOSED if docket.cases[slot]["is_open"] else NO_NEWS


@helper
def review_case(docket: Docket, slot: int, now: int) -> int:
    case, state = docket.cases[slot], docket.state[0]
    if _due(case, state)[0] <= now:
        if not (case["is_open"] and case["open_flows"]):
            return drop_case(docket, slot)
        case["last_us"] = now
    is_report_due = case["is_open"] and case["reported_us"] + state["ongoing_us"] <= now
    if is_report_due:
        case["reported_us"] = now
    move_timer(docket.pending, slot, _due(case, state)[1])
    return ONGOING if is_report_due else NO_NEWS


@helper
def begin_case(docket: Docket, key: keyed.Key, flow: Record, attacker: Record, victim: Record) -> int:
    slot, state = keyed.insert(docket.keys, key), docket.state[0]
    docket.cases[slot] = docket.cases[-1]
    state["serial"] += 1
    case = docket.cases[slot]
    case["serial"], case["first_us"], case["last_us"] = state["serial"], flow["start_us"], flow["time_us"]
    case["attacker"][0], case["attacker"][1] = attacker["address_high"], attacker["address_low"]
    case["victim"][0], case["victim"][1] = victim["address_high"], victim["address_low"]
    start_timer(docket.pending, slot, flow["time_us"] + _UNDECIDED_US, state["serial"])
    return slot


@helper
def keep_undecided(docket: Docket, slot: int) -> None:
    keyed.append_to_chain(docket.keys, slot, _UNDECIDED)


@helper
def open_case(docket: Docket, slot: int, label: int, now: int) -> None:
    case = docket.cases[slot]
    case["is_open"], case["label"], case["reported_us"] = 1, label, now
    keyed.unchain(docket.keys, slot)
    move_timer(docket.pending, slot, _due(case, docket.state[0])[1])


@helper
def eviction_choice(docket: Docket) -> int:
    # Undecided cases keep a share of the room, or no new attack could ever gather its evidence.
    is_crowded = 4 * keyed.chain_length(docket.keys, _UNDECIDED) > len(docket.cases)
    return keyed.oldest_in_chain(docket.keys, _UNDECIDED) if is_crowded else next_slot(docket.pending)


def reopen_case(docket: Docket, key: keyed.Key, saved: Record) -> Record | None:
    if keyed.is_full(docket.keys):
        return None
    with np.errstate(over="ignore"):  # the hash wraps round
        slot = keyed.insert(docket.keys, key)
    state = docket.state[0]
    state["serial"] += 1
    docket.cases[slot] = saved
    case = docket.cases[slot]
    case["serial"], case["open_flows"] = state["serial"], 0
    start_timer(docket.pending, slot, _due(case, state)[1], case["serial"])
    return case
