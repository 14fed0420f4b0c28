"""Captures as rows of features, for the commands that do not score them."""

from collections.abc import Iterator, Sequence
from threading import Event

from features.columns import COLUMNS
from features.columns.behaviour import CONTEXT
from features.columns.column import Column
from features.extractor import Rows
from features.flow import FlowBatch
from sensor.assembly import Assembler
from sensor.capacity import capacity_for
from sensor.capture.files import FileSource
from sensor.scoring import extractor_for
from sensor.settings import Settings


class CaptureRows:
    """The rows that the live sensor would score and, if asked, one for every flow's end."""

    def __init__(
        self,
        paths: Sequence[str],
        settings: Settings,
        stop: Event,
        describes_every_end: bool = False,
        columns: Sequence[Column] = COLUMNS,
    ) -> None:
        capacity = capacity_for(settings.memory_mb)._replace(batch_records=4096, queued_batches=2)
        if set(columns).isdisjoint(CONTEXT):
            capacity = capacity._replace(subjects=0)
        self.source = FileSource(paths, stop)
        self.assembler = Assembler(self.source, stop, capacity, settings.capture.filter)
        self._extractor = extractor_for(capacity, settings.model.long_window, describes_every_end, None)

    def __iter__(self) -> Iterator[tuple[FlowBatch, Rows]]:
        for delivery in self.assembler.deliveries():
            yield delivery.records, self._extractor.extract(delivery.records)
