"""A replay of independent captures: one `start` event, each capture's events in turn, and one `stats`."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from threading import Event as Flag
from typing import Any, NamedTuple

from msgspec.structs import replace

from models.bundle import Bundle
from models.tiers import Tier
from sensor.capacity import capacity_for
from sensor.capture.files import FileSource
from sensor.events.envelope import Envelopes
from sensor.events.status import start_event, stats_event
from sensor.parallel.captures import Capture, reading_each
from sensor.parallel.workers import Workers
from sensor.pipeline import Pipeline, chosen_bundle, sensor_name
from sensor.running import replay
from sensor.settings import Settings


class _Began(NamedTuple):
    stamp_us: int


class _Ended(NamedTuple):
    stamp_us: int
    stats: dict[str, Any]  # what its `stats` event has under `sensor`
    peaks: list[tuple[str, Tier]]


def _is(action: str, entry: object) -> bool:
    return isinstance(entry, dict) and entry["event"]["action"] == action


class _OneCapture:
    """Runs in a worker. Yields lists of events, and in place of the first and the last what they say."""

    def __init__(self, settings: Settings, bundle: Bundle, capture: Capture, stop: Flag) -> None:
        self.source, capacity = FileSource([capture.path], stop), capacity_for(settings.memory_mb)
        self._pipeline = Pipeline(self.source, stop, settings, bundle, capacity, id_scope=capture.key)

    def __iter__(self) -> Iterator[list[Any] | _Began | _Ended]:
        pipeline = self._pipeline
        batches: Iterator[list[Any]] = pipeline.events()
        for events in batches:
            if events and _is("start", events[0]):
                del events[0]
                if pipeline.assembler.first_stamp_us is not None:
                    yield _Began(pipeline.assembler.first_stamp_us)
            last = events.pop() if events and _is("stats", events[-1]) else None
            yield events
            if last:
                yield _Ended(pipeline.stamp_us, last["sensor"], pipeline.peaks())


def _add(totals: dict[str, Any], counts: dict[str, Any]) -> None:
    for name, count in counts.items():
        if isinstance(count, dict):
            _add(totals.setdefault(name, {}), count)
        else:
            totals[name] = totals.get(name, 0) + count


class Archive:
    """Stands in for the pipeline of a plain replay."""

    def __init__(self, source: FileSource, contents: Iterable[Any], name: str, bundle: Bundle) -> None:
        self.source, self._contents, self._bundle = source, contents, bundle
        self._envelopes, self._peaks = Envelopes(name), dict[str, Tier]()

    def peaks(self) -> list[tuple[str, Tier]]:
        return sorted(self._peaks.items(), key=lambda item: -item[1])

    def _start(self, stamp_us: int) -> list[Any]:
        has_started = self._envelopes.counts["start"]
        return [] if has_started else [start_event(self._envelopes, stamp_us, self._bundle, is_live=False)]

    def events(self, more_counters: Callable[[], dict[str, Any]]) -> Iterator[list[Any]]:
        totals: dict[str, Any] = {"packets": 0, "flows": 0, "dropped": 0, "undecodable": {}}
        latest_us, tier = 0, Tier.SAFE
        for content in self._contents:
            if isinstance(content, _Began):
                yield self._start(content.stamp_us)
            elif isinstance(content, _Ended):
                _add(totals, content.stats["stats"])
                latest_us, tier = (
                    max(latest_us, content.stamp_us),
                    max(tier, Tier[content.stats["network_tier"]]),
                )
                # These have no cap, and only the summary on a terminal needs them.
                for host, peak in content.peaks if sys.stderr.isatty() else ():
                    self._peaks[host] = max(peak, self._peaks.get(host, peak))
            else:
                yield content
        self._envelopes.counts.update(alert=totals.pop("alerts", 0), escalation=totals.pop("escalations", 0))
        yield [*self._start(0), stats_event(self._envelopes, latest_us, totals | more_counters(), tier)]


def watch_each(settings: Settings, paths: Sequence[str], page: Path | None, workers: Workers) -> int:
    """Returns the exit status."""
    # Workers are sent the model and the name, so their own files and host names play no part.
    settings, bundle = replace(settings, name=sensor_name(settings)), chosen_bundle(settings.model)
    open_capture, outputs = partial(_OneCapture, settings, bundle), list(settings.output.by_name())
    with reading_each(paths, open_capture, workers, settings, outputs) as (captures, contents):
        archive = Archive(captures, contents, settings.name, bundle)
        return replay(archive, captures, settings, paths, page, captures.stop)
