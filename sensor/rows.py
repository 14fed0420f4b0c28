"""Frames as rows of features: the part of the path that replay, live capture and training share."""

from collections.abc import Iterator, Sequence
from threading import Event

import numpy as np

from features.columns import COLUMNS
from features.columns.behaviour import CONTEXT
from features.columns.column import Column
from features.extractor import Extractor, Rows
from features.flow import FlowBatch
from sensor.assembly import Assembler, Delivery
from sensor.capacity import Capacity, capacity_for
from sensor.capture.files import FileSource
from sensor.settings import Settings
from sensor.threads import ahead

_QUEUED_BATCHES = 2
_LARGE_BLOCK = 16 << 20


def extractor_for(capacity: Capacity, long_window: int, only_ends: bool, seed: int | None) -> Extractor:
    return Extractor(
        flows=capacity.flows, subjects=capacity.subjects, window_flows=capacity.window_flows,
        long_window=long_window, only_ends=only_ends, seed=seed,
    )  # fmt: skip


def described(assembler: Assembler, extractor: Extractor, stop: Event) -> Iterator[tuple[Delivery, Rows]]:
    """Extraction has a thread of its own: in a flood it is a third of all the work."""
    # Once a large block has been freed, glibc stops handing every batch's pages back to the kernel.
    np.empty(_LARGE_BLOCK, np.uint8)

    def extracted() -> Iterator[tuple[Delivery, Rows]]:
        for delivery in assembler.deliveries():
            yield delivery, extractor.extract(delivery.records)

    return ahead(extracted(), _QUEUED_BATCHES, "features", stop)


class CaptureRows:
    """The rows that the live sensor would score or, if asked, one for every flow's end."""

    def __init__(
        self,
        paths: Sequence[str],
        settings: Settings,
        stop: Event,
        only_ends: bool = False,
        columns: Sequence[Column] = COLUMNS,
    ) -> None:
        capacity = capacity_for(settings.memory_mb)._replace(batch_records=4096, queued_batches=2)
        if set(columns).isdisjoint(CONTEXT):
            capacity = capacity._replace(subjects=0)
        self.source, self._stop = FileSource(paths, stop), stop
        self.assembler = Assembler(self.source, stop, capacity, settings.capture.filter)
        self._extractor = extractor_for(capacity, settings.model.long_window, only_ends, None)

    def __iter__(self) -> Iterator[tuple[FlowBatch, Rows]]:
        for delivery, rows in described(self.assembler, self._extractor, self._stop):
            yield delivery.records, rows
