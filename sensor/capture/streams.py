"""Open a capture as a stream of bytes: a file or a pipe, compressed or not."""

import bz2
import gzip
import io
import lzma
import os
import select
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Event
from typing import Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STANDARD_INPUT = "-"
DECOMPRESSION_ERRORS = (lzma.LZMAError, zlib.error, zstd.ZstdError)
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zX": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"BZh": bz2.open,
}
_POLL_S = 0.2


class RawInput(io.RawIOBase):
    """Counts what it reads, and ends early when told to stop, even on a pipe that stays silent."""

    def __init__(self, file: io.FileIO, stop: Event) -> None:
        self._file, self._stop = file, stop
        self._may_block = os.name == "posix" and not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        self.bytes_read = 0
        self._peeked = b""

    def readable(self) -> bool:
        return True

    def is_dry(self) -> bool:
        """Whether this is a pipe with nothing in it just now."""
        return self._may_block and not select.select([self._file], [], [], 0)[0]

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


@contextmanager
def open_capture(path: str, stop: Event) -> Iterator[tuple[RawInput, Callable[[memoryview], int]]]:
    """The input, and a function that reads at most once, so what precedes an error is always delivered."""
    with ExitStack() as stack:
        is_piped = path == STANDARD_INPUT
        raw = RawInput(stack.enter_context(io.FileIO(0 if is_piped else path, closefd=not is_piped)), stop)
        magic = raw.peek_magic()
        for signature, decompressor in _DECOMPRESSORS.items():
            if magic.startswith(signature):
                yield raw, stack.enter_context(decompressor(io.BufferedReader(raw))).readinto1
                return
        yield raw, raw.readinto
