"""KDD's two sliding windows over recent flows: the last 2 seconds, and the last so many flows.

Each keeps a tally per host, per service and per pairing, so a flow costs the same however full it is.
"""

from typing import NamedTuple

import numpy as np

from features.flow import SECOND
from features.jit import Record, Records, helper
from features.keyed import (
    BYTES_PER_SLOT,
    NO_SLOT,
    Key,
    KeyedTable,
    digest_of,
    expect,
    expect_removal,
    find,
    insert,
    keyed_table,
    remove,
)
from features.states import RESET_ERROR, SYN_ERROR

TIME_WINDOW_US = 2 * SECOND
DEFAULT_LONG_WINDOW = 100
# The data sets' 2-second counts stop here, and a model fitted on them has seen no more.
MOST_COUNTED = 511

SHORT, LONG = 0, 1
_HOST, _SERVICE, _HOST_SERVICE, _HOST_SOURCE_PORT = range(4)
_KINDS = 4

_TALLY = np.dtype([(name, "i4", 2) for name in ("flows", "syn_errors", "reset_errors", "distinct")])
_MEMBER = np.dtype([("start_us", "i8"), ("tallies", "i4", _KINDS), ("error", "i8")])
_STATE = np.dtype([("entered", "i8"), ("left", "i8", 2), ("long_length", "i8")])
BYTES_PER_MEMBER = _MEMBER.itemsize + 3 * (_TALLY.itemsize + BYTES_PER_SLOT)

# What a flow saw in one window when it entered, kept for its later records.
VIEW = np.dtype(
    [
        (name, "i4")
        for name in (
            "host_flows", "host_syn_errors", "host_reset_errors", "host_services", "same_service",
            "same_source_port", "service_flows", "service_syn_errors", "service_reset_errors",
            "service_hosts",
        )
    ]
)  # fmt: skip


class Windows(NamedTuple):
    keys: KeyedTable
    tallies: Records
    members: Records  # a ring that both windows share
    state: Records


def windows(long_length: int, most_members: int, seed: int | None) -> Windows:
    """Past `most_members` flows in 2 seconds, the short window holds only the latest."""
    members = max(most_members, long_length) + 1
    slots = 3 * members + 256  # services are few
    state = np.zeros(1, _STATE)
    state["long_length"] = long_length
    return Windows(keyed_table(slots, seed), np.zeros(slots, _TALLY), np.zeros(members, _MEMBER), state)


@helper
def _count(tallies: Records, member: Record, window: int, step: int) -> None:
    slots = member["tallies"]
    for kind in range(_KINDS):
        tallies[slots[kind]]["flows"][window] += step
    # The pairing's first flow brings the host a service and the service a host; its last takes them away.
    changes = tallies[slots[_HOST_SERVICE]]["flows"][window] == (1 if step > 0 else 0)
    for kind in (_HOST, _SERVICE):
        tally = tallies[slots[kind]]
        tally["distinct"][window] += step * changes
        tally["syn_errors"][window] += step * (member["error"] == SYN_ERROR)
        tally["reset_errors"][window] += step * (member["error"] == RESET_ERROR)


@helper
def _leave(recent: Windows, window: int) -> None:
    left = recent.state[0]["left"]
    member = recent.members[left[window] % len(recent.members)]
    left[window] += 1
    for slot in recent.members[(left[window] + 1) % len(recent.members)]["tallies"]:
        expect_removal(recent.keys, slot)
    _count(recent.tallies, member, window, -1)
    for kind in range(_KINDS):
        slot = np.int64(member["tallies"][kind])
        if not recent.tallies[slot]["flows"][SHORT] and not recent.tallies[slot]["flows"][LONG]:
            remove(recent.keys, int(slot))


@helper
def _is_overdue(state: Record, members: Records, window: int, now: int) -> bool:
    held = state["entered"] - state["left"][window]
    if window == LONG:
        return held >= state["long_length"]
    if held == 0 or held >= len(members) - 1:
        return held > 0
    return now - members[state["left"][SHORT] % len(members)]["start_us"] > TIME_WINDOW_US


@helper
def _look(tallies: Records, member: Record, window: int, view: Record) -> None:
    slots = member["tallies"]
    host, service = tallies[slots[_HOST]], tallies[slots[_SERVICE]]
    view["host_flows"], view["service_flows"] = host["flows"][window], service["flows"][window]
    view["host_services"], view["service_hosts"] = host["distinct"][window], service["distinct"][window]
    view["host_syn_errors"] = host["syn_errors"][window]
    view["host_reset_errors"] = host["reset_errors"][window]
    view["service_syn_errors"] = service["syn_errors"][window]
    view["service_reset_errors"] = service["reset_errors"][window]
    view["same_service"] = tallies[slots[_HOST_SERVICE]]["flows"][window]
    view["same_source_port"] = tallies[slots[_HOST_SOURCE_PORT]]["flows"][window]


@helper
def _tally_key(kind: int, originator: Record, responder: Record, service: int) -> Key:
    if kind == _SERVICE:
        return kind, 0, 0, service, 0
    detail = service if kind == _HOST_SERVICE else int(np.int64(originator["port"]))
    return kind, responder["address_high"], responder["address_low"], 0 if kind == _HOST else detail, 0


@helper
def expect_windows(recent: Windows, sides: Records, service: int) -> None:
    for kind in range(_KINDS):
        expect(recent.keys, digest_of(recent.keys, _tally_key(kind, sides[0], sides[1], service)))


@helper
def enter_windows(
    recent: Windows, flow: Record, sides: Records, service: int, error: int, views: Records
) -> None:
    """Add a flow to both windows, and write what it sees there into `views`."""
    state = recent.state[0]
    for window in range(2):
        while _is_overdue(state, recent.members, window, flow["start_us"]):
            _leave(recent, window)
    member = recent.members[state["entered"] % len(recent.members)]
    state["entered"] += 1
    member["start_us"], member["error"] = flow["start_us"], error
    for kind in range(_KINDS):
        key = _tally_key(kind, sides[0], sides[1], service)
        slot = find(recent.keys, key)
        member["tallies"][kind] = insert(recent.keys, key) if slot == NO_SLOT else slot
    for window in range(2):
        _count(recent.tallies, member, window, 1)
        _look(recent.tallies, member, window, views[window])
