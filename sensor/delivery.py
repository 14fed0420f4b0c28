"""Events go to the sinks, and a person sees the progress and a closing summary. Live and replay alike."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from threading import Event as Flag
from typing import Any, Protocol

from models.tiers import Tier
from sensor.capture.frames import Source
from sensor.events.envelope import Entry, Event, without_flows
from sensor.log import log
from sensor.progress import reading_progress
from sensor.sinks.formats import coloured
from sensor.sinks.outputs import Outputs
from sensor.sinks.routes import wants_colour

_HOSTS_SHOWN = 10


class Producer(Protocol):
    """A pipeline, or many of them that work on an archive."""

    @property
    def source(self) -> Source: ...

    def events(self, more_counters: Callable[[], dict[str, Any]]) -> Iterator[list[Entry]]: ...

    def peaks(self) -> list[tuple[str, Tier]]: ...


def _print_summary(pipeline: Producer, last: Event, seconds: float) -> None:
    stats = last["sensor"]["stats"]
    peaks = pipeline.peaks()
    lines = [f"\nRead {stats['packets']:,} packets in {stats['flows']:,} flows in {seconds:.1f} s."]
    lost = {"dropped": stats["dropped"], **stats["undecodable"]}
    lines += [f"  {count:,} packets: {why.replace('_', ' ')}" for why, count in lost.items() if count]
    if peaks:
        lines.append(
            f"Alerts: {stats['alerts']:,}. Escalations: {stats['escalations']:,}. Highest tier of each host:"
        )
    else:
        lines.append("No alerts: every host stayed SAFE.")
    for host, tier in peaks[:_HOSTS_SHOWN]:
        name = f"{tier.name:<13}"
        lines.append(f"  {coloured(name, tier) if wants_colour(sys.stderr) else name} {host}")
    if len(peaks) > _HOSTS_SHOWN:
        lines.append(f"  and {len(peaks) - _HOSTS_SHOWN:,} more")
    print(*lines, sep="\n", file=sys.stderr)


def deliver(pipeline: Producer, batches: Iterable[list[Entry]], outputs: Outputs, stop: Flag) -> int:
    """Hand the events to the sinks, and close those. Returns the exit status."""
    source, began = pipeline.source, time.monotonic()
    activity = f"watching {source.current}" if source.is_live else "reading"
    with reading_progress(activity, source) as catch_up, closing(outputs):
        for events in batches:
            outputs.put(events, is_ending=stop.is_set())
            if all(sink.reader_left for sink in outputs.sinks.values()):
                stop.set()
            catch_up()
        # What a daemon lost along the way was reported then, and does not make its end a failure.
        forgiven = outputs.counters()["lost_events"] if source.is_live else -1
    if sys.stderr.isatty():
        _print_summary(pipeline, without_flows(events)[-1], time.monotonic() - began)
    failed = [sink.health for sink in outputs.sinks.values() if sink.health.lost and not sink.reader_left]
    for health in failed:
        log().error(f"{health.lost:,} events were not delivered to {health.target}")
    if source.failures or (failed and outputs.counters()["lost_events"] > forgiven):
        return 1
    if any(sink.reader_left for sink in outputs.sinks.values()):
        raise BrokenPipeError
    return 0
