"""Evidence capture: from an alert on, keep some of its incident's packets.

The scoring loop begins and ends recordings. The capture thread fills them, through a tap that is there
only while one is open.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from sensor.assembly import Assembler
from sensor.capture.frames import NO_TIME, FrameBatch, tick
from sensor.events.envelope import Entry, Event, without_flows
from sensor.events.shape import typed
from sensor.packets.matching import Matcher
from sensor.packets.saving import RECORD_OVERHEAD, records_of
from sensor.packets.selection import Selection, alert_traffic
from sensor.service.evidence_store import EvidenceStore, file_name
from sensor.settings import Evidence

# Each one open is compared with every packet.
MOST_RECORDINGS = 32
# No file takes more than this share of the cap, so one incident cannot push out all the others.
_FILES_IN_CAP = 8
_COUNTERS = (
    "evidence_files", "evidence_packets", "lost_evidence_packets", "removed_evidence_files",
    "evidence_failures",
)  # fmt: skip


def load_kernels() -> None:
    nothing = tick(NO_TIME)
    Matcher([]).match(nothing)
    records_of(nothing._replace(frames=nothing.frames[:0]))


@dataclass
class _Recording:
    path: Path
    selection: Selection
    severity: int
    # Only the capture thread changes these.
    packets_left: int
    bytes_left: int


def _record(
    store: EvidenceStore, matcher: Matcher, recordings: Sequence[_Recording], batch: FrameBatch
) -> None:
    bits = matcher.match(batch)
    wanted = int(np.bitwise_or.reduce(bits))
    for number, recording in enumerate(recordings):
        if wanted >> number & 1 and recording.packets_left:
            frames = batch.frames[np.flatnonzero(bits >> number & 1)[: recording.packets_left]]
            fitting = frames[np.cumsum(frames["captured"] + RECORD_OVERHEAD) <= recording.bytes_left]
            records = records_of(FrameBatch(batch.data, fitting))
            recording.bytes_left -= len(records)
            recording.packets_left -= len(frames) if len(fitting) == len(frames) else recording.packets_left
            store.append(recording.path, records, len(fitting))


class Recorder:
    def __init__(self, assembler: Assembler, settings: Evidence) -> None:
        self._assembler, self._settings = assembler, Evidence()
        self._store: EvidenceStore | None = None
        self._recordings: dict[str, _Recording] = {}  # by incident, oldest first
        self._unrecorded = 0
        if settings.dir:
            load_kernels()
        self.configure(settings)

    def configure(self, settings: Evidence) -> None:
        """Recordings go on, with the limits that they began with, unless the folder or its cap changes."""
        if (settings.dir, settings.disk_mb) != (self._settings.dir, self._settings.disk_mb):
            self._adopt({})
            if settings.dir:
                self._store = self._store or EvidenceStore()
                self._store.configure(Path(settings.dir).absolute(), settings.disk_mb << 20)
        self._settings = settings

    def counters(self) -> dict[str, int]:
        """There are none until evidence capture has been on."""
        if not self._store:
            return {}
        counts = self._store.counts()
        return {name: counts[name] for name in _COUNTERS} | {"unrecorded_alerts": self._unrecorded}

    def note(self, events: Iterable[Entry]) -> None:
        """Give each alert its file, and end the recordings that are full or whose incident is over."""
        if not self._settings.dir:
            return
        recordings = {incident: each for incident, each in self._recordings.items() if each.packets_left}
        for event in without_flows(events):
            action = event["event"]["action"]
            if action == "resolved":
                recordings.pop(event["sensor"]["incident"]["id"], None)
            elif action == "alert":
                self._unrecorded += not self._begin(event, recordings)
        if recordings != self._recordings:
            self._adopt(recordings)

    def close(self) -> None:
        if self._store:
            self._store.close()

    def _begin(self, alert: Event, recordings: dict[str, _Recording]) -> bool:
        assert self._store
        settings, incident, severity = (
            self._settings,
            alert["sensor"]["incident"]["id"],
            alert["event"]["severity"],
        )
        # When a tier rises, the new alert takes over. Otherwise the oldest of the lowest tier makes way.
        yields = incident
        if incident not in recordings and len(recordings) == MOST_RECORDINGS:
            yields = min(recordings, key=lambda other: recordings[other].severity)
            if recordings[yields].severity > severity:
                return False
        path = Path(settings.dir, file_name(alert["@timestamp"], alert["event"]["id"])).absolute()
        selection = Selection((alert_traffic(typed(alert)),))
        if not self._store.create(path):
            return False
        recordings.pop(yields, None)
        room = (settings.disk_mb << 20) // _FILES_IN_CAP
        recordings[incident] = _Recording(path, selection, severity, settings.packets, room)
        alert["sensor"]["evidence"] = {"file": str(path)}
        return True

    def _adopt(self, recordings: dict[str, _Recording]) -> None:
        self._recordings, current = recordings, list(recordings.values())
        if current and self._store:
            matcher = Matcher([recording.selection for recording in current])
            self._assembler.tap = partial(_record, self._store, matcher, current)
        else:
            self._assembler.tap = None
