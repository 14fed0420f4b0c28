"""Captures written out as a table of features."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TYPE_CHECKING, TypeAlias

import pyarrow as pa

from features.columns import SETS
from sensor.capture.files import FileSource
from sensor.feature_tables import FeatureTable
from sensor.log import log
from sensor.progress import reading_progress
from sensor.rows import CaptureRows
from sensor.settings import Settings
from sensor.tables.writer import TableWriter

if TYPE_CHECKING:
    from sensor.parallel.captures import Capture

_EVICTED = "evicted_flows"
Piece: TypeAlias = pa.RecordBatch | Counter[str] | None


class FinishedFlows:
    """Yields the rows of each batch, if it has any, and last the counts of what went wrong."""

    def __init__(self, settings: Settings, column_set: str, paths: Sequence[str], stop: Event) -> None:
        self._table = FeatureTable(SETS[column_set])
        self._rows = CaptureRows(paths, settings, stop, only_ends=True, columns=SETS[column_set])
        self.source = self._rows.source

    @classmethod
    def of_one(cls, settings: Settings, column_set: str, capture: "Capture", stop: Event) -> "FinishedFlows":
        return cls(settings, column_set, [capture.path], stop)

    def __iter__(self) -> Iterator[Piece]:
        for batch, extracted in self._rows:
            yield self._table.finished_flows(batch, extracted)
        counters = self._rows.assembler.counters()
        yield Counter(counters["undecodable"] | {_EVICTED: counters[_EVICTED]})


def write_flows(pieces: Iterable[Piece], source: FileSource, writer: TableWriter) -> None:
    faults: Counter[str] = Counter()
    # Encoding a batch takes about as long as making the next, and releases the GIL.
    with writer, ThreadPoolExecutor(1) as thread, reading_progress("reading", source) as catch_up:
        written = thread.submit(lambda: None)
        for piece in pieces:
            if isinstance(piece, Counter):
                faults += piece
            elif piece:
                written.result()
                written = thread.submit(writer.write, piece)
            catch_up()
        written.result()
    evicted = faults.pop(_EVICTED, 0)
    for reason, count in faults.items():
        log().warning(f"packets in no flow ({reason.replace('_', ' ')}): {count:,}")
    if evicted:
        log().warning(f"flows ended early for lack of room: {evicted:,}; raise memory_mb")
