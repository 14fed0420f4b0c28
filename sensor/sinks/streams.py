"""Destinations that take lines: standard output and files."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from sensor.disk import append_whole, write_all
from sensor.events.envelope import Entry, FlowLines, one_by_one
from sensor.sinks.formats import as_json
from sensor.sinks.routes import Route


def _lines(route: Route, events: Sequence[Entry]) -> bytes:
    if route.render is as_json:
        return b"".join(
            each.text if isinstance(each, FlowLines) else as_json(each) + b"\n" for each in events
        )
    return b"\n".join([*map(route.render, one_by_one(events)), b""])


class StandardOutput:
    may_recover = False

    def __init__(self, is_live: bool) -> None:
        # Python aborts at exit while a thread is stuck in the stream, as it is when a reader has stalled.
        self._is_direct = is_live and not sys.stdout.isatty()

    def send(self, events: Sequence[Entry], route: Route) -> None:
        if self._is_direct:
            write_all(sys.stdout.fileno(), _lines(route, events))
        else:  # as text, since a progress bar replaces the stream to keep these lines above itself
            sys.stdout.write(_lines(route, events).decode())
            sys.stdout.flush()

    def close(self) -> None:
        pass


class AppendedFile:
    """Follows rotation by name. The daemon holds events back while the disk is full."""

    def __init__(self, path: Path, is_live: bool) -> None:
        self._path, self.may_recover = path, is_live
        self._file = self._path.open("ab", buffering=0)
        self._is_torn = False
        if size := os.fstat(self._file.fileno()).st_size if os.access(path, os.R_OK) else 0:
            with path.open("rb") as earlier:  # a power cut can leave half a line
                earlier.seek(size - 1)
                self._is_torn = earlier.read(1) != b"\n"

    def send(self, events: Sequence[Entry], route: Route) -> None:
        if not self._path.exists() or not os.path.samestat(os.fstat(self._file.fileno()), self._path.stat()):
            self._file, old = self._path.open("ab", buffering=0), self._file
            old.close()
        append_whole(self._file, b"\n" * self._is_torn + _lines(route, events))
        self._is_torn = False

    def close(self) -> None:
        self._file.close()
