"""Turns the stream of flow records into rows of named columns."""

from typing import NamedTuple

import numpy as np

from features.cic import fill_cic
from features.columns import COLUMNS, ROW
from features.context import Context, context, expect_context, fill_context, note_silent_end
from features.flow import ORIGINATOR, RESPONDER, STILL_OPEN, FlowBatch
from features.jit import Floats, Integers, Records, kernel, prefetch
from features.kdd import fill_basic, fill_content, fill_windows, service_of
from features.shape import fill_shape
from features.states import error_class, state_so_far
from features.windows import LONG, SHORT, VIEW, Windows, enter_windows, expect_windows, windows

BYTES_PER_FLOW = 2 * VIEW.itemsize + 1
_LOOK_AHEAD = 5


class Rows(NamedTuple):
    matrix: Floats  # a column for each of COLUMNS
    records: Integers  # which record of the batch each row describes


@kernel
def _extract(
    batch: FlowBatch,
    only_ends: bool,
    recent: Windows,
    known: Context,
    views: Records,
    held_open: np.ndarray,
    rows: Records,
    described: Integers,
) -> int:
    count, foreseen, has_context = 0, 0, known.keys.state[0]["capacity"] > 0
    for index in range(len(batch.flows)):
        later = min(index + 2 * _LOOK_AHEAD, len(batch.flows) - 1)
        prefetch(batch.flows, later)
        for side in range(2):
            prefetch(batch.sides[later], side)
        coming = min(index + _LOOK_AHEAD, later)
        flow, sides = batch.flows[coming], batch.sides[coming]
        if flow["new_packets"] or only_ends:
            for window in range(2):
                prefetch(views[flow["slot"]], window)
            if has_context:
                expect_context(known, flow, sides, foreseen)
                foreseen += 1
            if not flow["records"]:
                expect_windows(recent, sides, service_of(flow, sides[ORIGINATOR], sides[RESPONDER]))
        flow, sides = batch.flows[index], batch.sides[index]
        slot, originator, responder = flow["slot"], sides[ORIGINATOR], sides[RESPONDER]
        was_open = flow["records"] > 0 and held_open[slot]
        is_wanted = flow["end_reason"] != STILL_OPEN if only_ends else flow["new_packets"] > 0
        if not flow["new_packets"] and not is_wanted:
            if was_open:
                note_silent_end(known, flow, sides)
            continue
        row, described[count] = rows[count], index
        if is_wanted:  # or else the next row takes its place
            count += 1
            prefetch(rows, count)
        fill_basic(row, flow, originator, responder)
        if not flow["records"]:
            error = error_class(state_so_far(flow, originator, responder))
            enter_windows(recent, flow, sides, int(row["service"]), error, views[slot])
        if is_wanted:
            fill_content(row, flow)
            fill_windows(row, views[slot, SHORT], views[slot, LONG])
            fill_cic(row, flow, originator, responder)
            fill_shape(row, flow, sides)
        held_open[slot] = has_context and fill_context(row, known, flow, sides, was_open)
    return count


class Extractor:
    """Must see every record of one flow table, in order.

    A record gets a row if it brings new packets; with `only_ends`, if it is its flow's last.
    With no `subjects`, the columns about hosts stay 0, which saves most of the work.
    """

    def __init__(
        self,
        *,
        flows: int,
        subjects: int,
        window_flows: int,
        long_window: int,
        only_ends: bool = False,
        seed: int | None = None,
    ) -> None:
        self._only_ends = only_ends
        self._recent = windows(long_window, window_flows, seed)
        self._known = context(subjects, seed)
        self._views = np.zeros((flows, 2), VIEW)
        self._held_open = np.zeros(flows, np.bool_)
        self._new_matrix = np.empty if subjects else np.zeros

    @property
    def evicted_subjects(self) -> int:
        return int(self._known.keys.state["evicted"][0])

    def extract(self, batch: FlowBatch) -> Rows:
        matrix = self._new_matrix((len(batch.flows), len(COLUMNS)))
        described = np.empty(len(batch.flows), np.int64)
        count = _extract(
            batch, self._only_ends, self._recent, self._known, self._views, self._held_open,
            matrix.view(ROW).reshape(-1), described,
        )  # fmt: skip
        return Rows(matrix[:count], described[:count])
