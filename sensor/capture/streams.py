"""Open a capture as a stream of bytes: a file or a pipe, compressed or not."""

import io
import os
import select
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Event
from typing import Any

from sensor.compression import READ_ERRORS, decompressor_for

STANDARD_INPUT = "-"
_POLL_S, _FILLING_S, _SILENCE_S = 0.2, 0.02, 0.002
_PIPE_BYTES = 1 << 20


class RawInput(io.RawIOBase):
    """Counts what it reads, and ends early when told to stop, even on a pipe that stays silent."""

    def __init__(self, file: io.FileIO, stop: Event) -> None:
        self._file, self._stop = file, stop
        self._may_block = os.name == "posix" and not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        self.bytes_read = 0
        self._peeked = b""
        if self._may_block and sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # not a pipe, or not allowed
                fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def readable(self) -> bool:
        return True

    def is_dry(self) -> bool:
        """Whether this is a pipe that has fallen silent."""
        return self._may_block and not select.select([self._file], [], [], _SILENCE_S)[0]

    def peek_magic(self) -> bytes:
        magic, byte = b"", bytearray(1)
        while len(magic) < 4 and self.readinto(byte):
            magic += byte
        self._peeked = magic
        return magic

    def readinto(self, buffer: Any) -> int:
        if self._peeked:
            count = min(len(buffer), len(self._peeked))
            memoryview(buffer)[:count], self._peeked = self._peeked[:count], self._peeked[count:]
            return count
        while self._may_block and not select.select([self._file], [], [], _POLL_S)[0]:
            if self._stop.is_set():
                return 0
        count = self._file.readinto(buffer) or 0
        self.bytes_read += count
        return count


class Filler:
    """Joins small reads, since each batch has a cost. What precedes an error or a silence is not held up."""

    def __init__(self, raw: RawInput, read_once: Callable[[memoryview], int]) -> None:
        self.raw, self._read_once = raw, read_once
        self._failure: Exception | None = None

    def fill(self, buffer: memoryview) -> int:
        if self._failure:
            raise self._failure
        filled = count = self._read_once(buffer)
        due = time.monotonic() + _FILLING_S
        try:
            while count and filled < len(buffer) and time.monotonic() < due and not self.raw.is_dry():
                count = self._read_once(buffer[filled:])
                filled += count
        except READ_ERRORS as error:
            self._failure = error
        return filled


def _open_at_once(path: str, flags: int) -> int:
    """Opening a named pipe would wait for its writer, deaf to `stop`. On Linux, `select` waits too."""
    if sys.platform != "linux":
        return os.open(path, flags)
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor


@contextmanager
def open_capture(path: str, stop: Event) -> Iterator[Filler]:
    with ExitStack() as stack:
        file = (
            io.FileIO(0, closefd=False) if path == STANDARD_INPUT else io.FileIO(path, opener=_open_at_once)
        )
        raw = RawInput(stack.enter_context(file), stop)
        if decompressor := decompressor_for(raw.peek_magic()):
            yield Filler(raw, stack.enter_context(decompressor(io.BufferedReader(raw))).readinto1)
        else:
            yield Filler(raw, raw.readinto)
