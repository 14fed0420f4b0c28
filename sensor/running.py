"""Run the pipeline for a person or a service: signals, sinks, progress and the closing summary."""

import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from threading import Event as Flag
from typing import TYPE_CHECKING

from sensor.capacity import capacity_for
from sensor.capture.files import FileSource
from sensor.events.envelope import Entry, Event, without_flows
from sensor.log import log
from sensor.pipeline import Pipeline, chosen_bundle
from sensor.progress import progress
from sensor.settings import Settings
from sensor.signals import stop_on_signal
from sensor.sinks.formats import coloured
from sensor.sinks.outputs import Outputs
from sensor.sinks.routes import wants_colour

if TYPE_CHECKING:
    from sensor.parallel.replay import Archive

_HOSTS_SHOWN = 10


def _print_summary(pipeline: "Pipeline | Archive", last: Event, seconds: float) -> None:
    stats = last["sensor"]["stats"]
    peaks = (pipeline.scoring.hosts if isinstance(pipeline, Pipeline) else pipeline).peaks()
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


def deliver(
    pipeline: "Pipeline | Archive", batches: Iterable[list[Entry]], outputs: Outputs, stop: Flag
) -> int:
    """Hand the events to the sinks, and close those. Returns the exit status."""
    source, began, shown = pipeline.source, time.monotonic(), 0
    activity = f"watching {source.current}" if source.is_live else "reading"
    with progress(activity, source.total_bytes) as advance, closing(outputs):
        for events in batches:
            outputs.put(events, is_ending=stop.is_set())
            if all(sink.reader_left for sink in outputs.sinks.values()):
                stop.set()
            advance(source.bytes_read - shown)
            shown = source.bytes_read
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


def watch(settings: Settings, paths: Sequence[str], page: Path | None = None) -> int:
    """Replay `paths`, with none of a daemon's state, and report on `page`. Returns the exit status."""
    capacity, bundle = capacity_for(settings.memory_mb), chosen_bundle(settings.model)
    with stop_on_signal() as stop:
        source = FileSource(paths, stop)
        source.refuse_as_output(list(settings.output.by_name()))
        return replay(Pipeline(source, stop, settings, bundle, capacity), source, settings, paths, page, stop)


def replay(
    pipeline: "Pipeline | Archive", source: FileSource, settings: Settings, paths: Sequence[str],
    page: Path | None, stop: Flag,
) -> int:  # fmt: skip
    outputs, report = Outputs(is_live=False), None
    if page:
        from sensor.reports.events.replay import ReplayReport

        report = ReplayReport(page, paths, source, settings, stop)
    outputs.configure(settings.output)
    batches = pipeline.events(outputs.counters)
    try:
        return deliver(pipeline, report.watching(batches) if report else batches, outputs, stop)
    finally:
        if report:
            report.write()
