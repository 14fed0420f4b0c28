"""The capture thread: frames in, batches of flow records out through a bounded queue."""

import sys
import time
from collections.abc import Callable, Iterator
from threading import Event
from typing import Any, NamedTuple

from features.flow import FlowBatch
from sensor.capacity import Capacity
from sensor.capture.frames import NO_TIME, FrameBatch, Source, tick
from sensor.decode.decoder import Decoder
from sensor.decode.filter import Filter
from sensor.decode.rare_links import unwrap_rare_links
from sensor.flows.table import FlowTable
from sensor.log import log
from sensor.threads import ahead

# How long records may wait for their batch to fill. No event depends on it.
_PATIENCE_S = 0.1
# With Python's default, the capture thread would wait 5 ms for the scoring loop after every kernel.
_SWITCH_INTERVAL_S = 0.0002


class Delivery(NamedTuple):
    records: FlowBatch
    # No later record will be older than this.
    now_us: int
    skew_us: int


def filter_for(expression: str) -> Filter | None:
    return Filter(expression) if expression.strip() else None


class Assembler:
    """Decoder and flow table, fed by one source. `only` is a capture filter, or empty."""

    def __init__(
        self, source: Source, stop: Event, capacity: Capacity, only: str, seed: int | None = None
    ) -> None:
        self.source, self._stop = source, stop
        self.filter = filter_for(only)  # may be replaced while the thread runs
        # Sees each batch of frames, after the filter. It too may be replaced.
        self.tap: Callable[[FrameBatch], None] | None = None
        self._decoder = Decoder(capacity.datagrams, seed)
        self._table = FlowTable(capacity.flows, capacity.sessions, capacity.batch_records, seed)
        self._queued_batches = capacity.queued_batches
        self._unknown_links: set[int] = set()
        self._dropped = 0
        self.first_stamp_us: int | None = None
        list(self._assemble(tick(NO_TIME)))  # loads the kernels

    def counters(self) -> dict[str, Any]:
        """May be called from any thread."""
        outcomes, flows = self._decoder.outcomes(), self._table.counters()
        packets = sum(outcomes.values())
        del outcomes["decoded"], outcomes["fragment"]
        return {
            "packets": packets,
            "flows": flows["finished"],
            "dropped": self._dropped,
            "filtered": outcomes.pop("filtered"),
            "not_ip": outcomes.pop("not_ip"),
            "undecodable": outcomes,
            "open_flows": flows["started"] - flows["finished"],
            "evicted_flows": flows["evicted"],
            "unscanned_flows": flows["unscanned"],
        }

    def deliveries(self) -> Iterator[Delivery]:
        """Runs the thread. A failure in it is raised here, after everything that was read before."""
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        self.source.start()
        # A full queue makes the thread wait. Live, the ring then fills, and the kernel counts what it drops.
        return ahead(self._run(), self._queued_batches, "capture", self._stop)

    def _run(self) -> Iterator[Delivery]:
        try:
            yield from self._read()
        finally:
            self._dropped = self.source.dropped()
            yield from self._assemble(tick(NO_TIME), is_last_call=True)
            yield self._partial()

    def _read(self) -> Iterator[Delivery]:
        due, step_us = 0.0, 0
        for batch in self.source.batches():
            if self.source.clock_step_us != step_us:
                self._decoder.expect_skew(self._decoder.skew_us + self.source.clock_step_us - step_us)
                step_us = self.source.clock_step_us
            if self.first_stamp_us is None and len(batch.frames):
                self.first_stamp_us = max(int(batch.frames[0]["time_us"]), 0)
            yield from self._assemble(batch)
            if self.first_stamp_us is not None and (time.monotonic() >= due or not len(batch.frames)):
                due, self._dropped = time.monotonic() + _PATIENCE_S, self.source.dropped()
                yield self._partial()

    def _partial(self) -> Delivery:
        return Delivery(self._table.take_records(), self._decoder.now_us, self._decoder.skew_us)

    def _assemble(self, batch: FrameBatch, is_last_call: bool = False) -> Iterator[Delivery]:
        for link in unwrap_rare_links(batch) - self._unknown_links:
            self._unknown_links.add(link)
            self.source.failures += 1
            log().error(f"{self.source.current}: link type {link} is not supported; its frames are skipped")
        if only := self.filter:
            only.apply(batch)
        if tap := self.tap:
            tap(batch)
        for packets in self._decoder.decode(batch, is_last_call):
            yield from self._full_batches(self._table.track(packets))
        if is_last_call:
            ended = packets._replace(packets=packets.packets[:0])
            yield from self._full_batches(self._table.track(ended, is_last_call=True))

    def _full_batches(self, batches: Iterator[FlowBatch]) -> Iterator[Delivery]:
        for records in batches:
            yield Delivery(records, int(records.flows[-1]["time_us"]), self._decoder.skew_us)
