"""Destinations that take lines: standard output and files."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, Protocol

from sensor.events.envelope import Event
from sensor.sinks.formats import Renderer


class Destination(Protocol):
    # Whether a failed `send` is worth trying again.
    may_recover: bool

    def send(self, events: Sequence[Event]) -> None:
        """Raises OSError if not all were sent."""

    def close(self) -> None: ...


def _lines(render: Renderer, events: Sequence[Event]) -> bytes:
    return b"\n".join([*map(render, events), b""])


class StandardOutput:
    may_recover = False

    def __init__(self, render: Renderer) -> None:
        self._render = render

    def send(self, events: Sequence[Event]) -> None:
        # As text, since a progress bar replaces the stream to keep these lines above itself.
        sys.stdout.write(_lines(self._render, events).decode())
        sys.stdout.flush()

    def close(self) -> None:
        pass


class AppendedFile:
    """Follows rotation by name, and leaves no half line behind when the disk is full."""

    may_recover = False

    def __init__(self, path: Path, render: Renderer) -> None:
        self._path, self._render = path, render
        self._file = self._open()

    def _open(self) -> BinaryIO:
        return self._path.open("ab", buffering=0)

    def send(self, events: Sequence[Event]) -> None:
        status = os.fstat(self._file.fileno())
        if not self._path.exists() or not os.path.samestat(status, self._path.stat()):
            self._file, old = self._open(), self._file
            old.close()
            status = os.fstat(self._file.fileno())
        rest = memoryview(_lines(self._render, events))
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            if self._path.is_file():
                self._file.truncate(status.st_size)
            raise

    def close(self) -> None:
        self._file.close()
