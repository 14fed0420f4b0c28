"""A replay, from the paths of its captures to its exit status."""

from collections.abc import Sequence
from pathlib import Path
from threading import Event as Flag

from sensor.capacity import capacity_for
from sensor.capture.files import FileSource
from sensor.delivery import Producer, deliver
from sensor.pipeline import Pipeline, chosen_bundle
from sensor.settings import Settings
from sensor.signals import stop_on_signal
from sensor.sinks.outputs import Outputs


def watch(settings: Settings, paths: Sequence[str], page: Path | None = None) -> int:
    """Replay `paths`, with none of a daemon's state, and report on `page`. Returns the exit status."""
    capacity, bundle = capacity_for(settings.memory_mb), chosen_bundle(settings.model)
    with stop_on_signal() as stop:
        source = FileSource(paths, stop)
        source.refuse_as_output(list(settings.output.by_name()))
        return replay(Pipeline(source, stop, settings, bundle, capacity), source, settings, paths, page, stop)


def replay(
    pipeline: Producer, source: FileSource, settings: Settings, paths: Sequence[str],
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
