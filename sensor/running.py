"""Run the pipeline for a person or a service: signals, sinks, progress and the closing summary."""

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack

from sensor.capacity import capacity_for
from sensor.capture.files import FileSource
from sensor.capture.frames import Source
from sensor.events.envelope import Event
from sensor.log import log
from sensor.pipeline import Pipeline, chosen_bundle
from sensor.progress import progress
from sensor.settings import Settings
from sensor.signals import stop_on_signal
from sensor.sinks.formats import coloured
from sensor.sinks.sink import Sink, wants_colour

_HOSTS_SHOWN = 10


def _print_summary(pipeline: Pipeline, last: Event, seconds: float) -> None:
    stats, peaks = last["sensor"]["stats"], pipeline.scoring.hosts.peaks()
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


def watch(settings: Settings, paths: Sequence[str] | None) -> int:
    """Replay `paths`, or without any capture live. Returns the exit status."""
    capacity, bundle = capacity_for(settings.memory_mb), chosen_bundle(settings.model)
    with stop_on_signal() as stop, ExitStack() as stack:
        source: Source
        if paths:
            source = FileSource(paths, stop)
            source.refuse_as_output(settings.output.targets)
        else:
            from sensor.capture.live import LiveSource

            source = LiveSource(
                settings.capture.interfaces, stop, capacity.ring_bytes, settings.capture.promiscuous
            )
        sinks = [
            Sink(target, settings.output, source.is_live) for target in dict.fromkeys(settings.output.targets)
        ]
        pipeline = Pipeline(source, stop, settings, bundle, capacity)
        advance = stack.enter_context(
            progress(f"watching {source.current}" if source.is_live else "reading", source.total_bytes)
        )
        for sink in sinks:
            stack.callback(sink.close)
        began, shown = time.monotonic(), 0
        for events in pipeline.events(lambda: {"lost_events": sum(sink.lost for sink in sinks)}):
            for sink in sinks if events else ():
                sink.put(events)
            if all(sink.reader_left for sink in sinks):
                stop.set()
            advance(source.bytes_read - shown)
            shown = source.bytes_read
    if sys.stderr.isatty():
        _print_summary(pipeline, events[-1], time.monotonic() - began)
    failed = [sink for sink in sinks if sink.lost and not sink.reader_left]
    for sink in failed:
        log().error(f"{sink.lost:,} events were not delivered to {sink.target}")
    if any(sink.reader_left for sink in sinks) and not (failed or source.failures):
        raise BrokenPipeError
    return 1 if failed or source.failures else 0
