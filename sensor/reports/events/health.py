"""What a sensor read and what it missed, from counters that begin anew with each process."""

from array import array
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

# The first two are work done, and the rest are losses.
COUNTERS = {
    "packets": "Packets read",
    "flows": "Flows finished",
    "dropped": "Packets dropped because the sensor was behind",
    "undecodable": "Packets that could not be decoded",
    "evicted_flows": "Flows ended early by a full table",
    "unscanned_flows": "Flows whose payload was not scanned",
    "evicted_subjects": "Counts of recent activity given up by a full table",
    "evicted_cases": "Cases given up by a full table",
    "forgotten_hosts": "Host histories given up by a full table",
    "lost_events": "Events that were not delivered",
}
_DROPPED = list(COUNTERS).index("dropped")
# Live counters come at a steady pace, so this many missing in a row mean that part of the log is.
_MISSED_READINGS = 5


class Health(NamedTuple):
    totals: dict[str, int]  # empty without a `stats` event
    drops: list[tuple[float, float, int]]  # from, until, packets
    silences: list[tuple[float, float]]


class Readings:
    """As plain arrays, since a month has 43,200 at the usual pace and may have sixty times that."""

    def __init__(self) -> None:
        self._times, self._counts = array("d"), array("d")

    def add(self, time: float, stats: Mapping[str, int | dict[str, int]]) -> None:
        self._times.append(time)
        counts = [stats.get(name, 0) for name in COUNTERS]
        self._counts.extend([count if isinstance(count, int) else sum(count.values()) for count in counts])

    def health(self, starts: Sequence[tuple[float, bool]]) -> Health:
        if not self._times:
            return Health({}, [], [])
        counts = np.array(self._counts).reshape(-1, len(COUNTERS))
        order = np.lexsort((counts[:, 0], np.array(self._times)))
        times, counts = np.array(self._times)[order], counts[order]
        # Run 0 is the one whose start is not in the log.
        began, is_live = map(np.array, zip((times[0], True), *sorted(starts), strict=True))
        runs = np.searchsorted(began[1:], times, "right")
        gains = np.diff(counts, axis=0, prepend=0)
        # A replay has one reading, and replays may overlap in time.
        is_first = (np.diff(runs, prepend=-1) > 0) | (gains[:, 0] < 0) | ~is_live[runs]
        gains = np.where(is_first[:, None], counts, gains.clip(0))
        if runs[0] == 0 and len(times) > 1:
            gains[0] = 0  # counted before the log begins
        since = np.maximum(np.r_[began[runs[0]], times[:-1]], began[runs])
        drops = [
            (since[row].item(), times[row].item(), int(gains[row, _DROPPED]))
            for row in np.flatnonzero(gains[:, _DROPPED])
        ]
        pauses, silences = (times - since)[~is_first], []
        if len(pauses):
            is_silent = ~is_first & (times - since > _MISSED_READINGS * np.median(pauses))
            silences = list(zip(since[is_silent].tolist(), times[is_silent].tolist(), strict=True))
        return Health(dict(zip(COUNTERS, map(int, gains.sum(0)), strict=True)), drops, silences)
