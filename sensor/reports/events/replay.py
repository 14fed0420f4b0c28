"""`--report`: the page of a replay, gathered while its events pass on to the sinks."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from threading import Event as Flag

from sensor.capture.files import FileSource
from sensor.capture.streams import STANDARD_INPUT
from sensor.errors import SensorError, UsageError
from sensor.events.envelope import Entry, without_flows
from sensor.log import log
from sensor.reports.events.history import History
from sensor.reports.events.page import events_page
from sensor.reports.publish import check_destination
from sensor.settings import Settings, is_file_target

_MOST_CAPTURES_NAMED = 8  # each alert's command repeats them


class ReplayReport:
    def __init__(
        self, page: Path, paths: Sequence[str], source: FileSource, settings: Settings, stop: Flag
    ) -> None:
        check_destination(page, *map(Path, source.paths))
        files = [target for target in settings.output.by_name().values() if is_file_target(target.to)]
        if any(Path(target.to).resolve() == page.resolve() for target in files):
            raise UsageError(f"{page} is given for both the events and the report")
        in_json = (
            target.to
            for target in files
            if (settings.output.format if target.format == "auto" else target.format) in ("auto", "json")
        )
        self._events_file = next(in_json, None)
        self._page, self._paths, self._source, self._stop = page, paths, source, stop
        self._history, self._is_whole = History(), False
        self._notes: list[str] = []

    def watching(self, batches: Iterable[list[Entry]]) -> Iterator[list[Entry]]:
        for events in batches:
            try:
                for event in () if self._notes else without_flows(events):
                    self._history.add(event, self._events_file)
            except SensorError as full:  # the sinks must still get everything
                self._notes.append(f"Later events are left out: {full}.")
            yield events
        self._is_whole = not self._stop.is_set()

    def write(self) -> None:
        # A page that says "no incidents" of a capture that could not be read would mislead.
        if not self._history.watches or (self._source.failures and not self._has_packets()):
            return
        if not self._is_whole:
            self._notes.append("The replay was stopped before the end of its input.")
        if self._source.failures:
            self._notes.append("Part of the input could not be read; the sensor's log says which.")
        captures = (
            [] if STANDARD_INPUT in self._paths or len(self._paths) > _MOST_CAPTURES_NAMED else self._paths
        )
        self._page.write_bytes(events_page(self._history, self._paths, self._notes, captures))
        if sys.stderr.isatty():
            log().info(f"wrote {self._page}")

    def _has_packets(self) -> bool:
        watches = self._history.watches.values()
        return any(watch.readings.health(watch.starts).totals.get("packets") for watch in watches)
