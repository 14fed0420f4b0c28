"""One timer per slot of a table, in a heap ordered by due time and then by a tie-breaking number."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from features.jit import Integers, helper, prefetch

NEVER = (1 << 63) - 1
_DUE, _ORDER, _SLOT = range(3)
_CHILDREN = 4
BYTES_PER_TIMER = 28


class Timers(NamedTuple):
    heap: Integers  # a row per timer
    places: NDArray[np.int32]  # each slot's row
    size: Integers


def timers(capacity: int) -> Timers:
    return Timers(np.zeros((capacity, 3), np.int64), np.zeros(capacity, np.int32), np.zeros(1, np.int64))


@helper
def _is_before(heap: Integers, row: int, due: int, order: int) -> bool:
    """Without a branch, since no processor can guess which of two timers is the earlier."""
    return heap[row, _DUE] - (heap[row, _ORDER] < order) < due


@helper
def _earlier(heap: Integers, row: int, other: int) -> int:
    return other + (row - other) * _is_before(heap, row, heap[other, _DUE], heap[other, _ORDER])


@helper
def _settle(pending: Timers, row: int, due: int, order: int, slot: int) -> None:
    """Fill the empty `row` with this timer, moving others up or down as needed."""
    heap, size = pending.heap, pending.size[0]
    rises = row > 0 and not _is_before(heap, (row - 1) >> 2, due, order)
    while row > 0 if rises else _CHILDREN * row + 1 < size:
        other = (row - 1) >> 2
        if not rises:
            first, last = _CHILDREN * row + 1, size - 1
            for grandchild in range(0, _CHILDREN * _CHILDREN + 1, 2):
                prefetch(heap, _CHILDREN * first + 1 + grandchild)
            other = _earlier(
                heap,
                _earlier(heap, first, min(first + 1, last)),
                _earlier(heap, min(first + 2, last), min(first + 3, last)),
            )
        if _is_before(heap, other, due, order) == rises:
            break
        for field in range(3):
            heap[row, field] = heap[other, field]
        pending.places[heap[row, _SLOT]] = row
        row = other
    heap[row, _DUE], heap[row, _ORDER], heap[row, _SLOT] = due, order, slot
    pending.places[slot] = row


@helper
def start_timer(pending: Timers, slot: int, due: int, order: int) -> None:
    pending.size[0] += 1
    _settle(pending, pending.size[0] - 1, due, order, slot)


@helper
def move_timer(pending: Timers, slot: int, due: int) -> None:
    row = int(np.int64(pending.places[slot]))
    _settle(pending, row, due, pending.heap[row, _ORDER], slot)


@helper
def stop_timer(pending: Timers, slot: int) -> None:
    pending.size[0] -= 1
    row, last = int(np.int64(pending.places[slot])), pending.heap[pending.size[0]]
    if row < pending.size[0]:
        _settle(pending, row, last[_DUE], last[_ORDER], last[_SLOT])


@helper
def next_due(pending: Timers) -> int:
    return pending.heap[0, _DUE] if pending.size[0] else NEVER


@helper
def next_slot(pending: Timers) -> int:
    return pending.heap[0, _SLOT]
