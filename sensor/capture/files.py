"""Capture files, folders and standard input, read as one stream of frames."""

import os
from collections.abc import Iterator, Sequence
from itertools import cycle
from mmap import ACCESS_COPY, mmap
from pathlib import Path
from threading import Event

import numpy as np

from sensor.capture.frames import FRAME, NO_TIME, FrameBatch
from sensor.capture.pcap import LARGEST_RECORD, DamagedCapture, Format, format_of
from sensor.capture.streams import STANDARD_INPUT, open_capture
from sensor.compression import READ_ERRORS
from sensor.disk import files_under, refuse_overwriting
from sensor.log import log
from sensor.threads import ahead

# Small enough to stay in the processor's cache until it is decoded.
READ_BYTES = 1 << 20
BATCH_FRAMES = 4096
_PEEK_BYTES = 4096
_READ_AHEAD = 2
_READ_ERRORS = (DamagedCapture, *READ_ERRORS)


def _cause(error: Exception) -> str:
    if isinstance(error, EOFError):
        return "cut off: the compressed data ends early"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, DamagedCapture) else f"damaged compressed data: {error}"


class FileSource:
    is_live = False
    clock_step_us = 0

    def __init__(self, paths: Sequence[str], stop: Event, batch_frames: int = BATCH_FRAMES) -> None:
        self._stop = stop
        self._batch_frames = batch_frames
        # One for each waiting batch, one in use and one being filled. Untouched memory costs nothing.
        self._buffers = cycle(
            np.frombuffer(mmap(-1, LARGEST_RECORD + READ_BYTES, access=ACCESS_COPY), np.uint8)
            for _ in range(_READ_AHEAD + 2)
        )
        self._spare = next(self._buffers)  # no batch refers to it
        self.failures = self.bytes_read = 0
        self.paths = [file for path in paths for file in self._files_in(path)]
        self.current = ""
        sizes = [Path(path).stat().st_size if os.path.isfile(path) else None for path in self.paths]  # noqa: PTH113
        self.total_bytes = None if None in sizes else sum(filter(None, sizes))

    def refuse_as_output(self, outputs: Sequence[str]) -> None:
        refuse_overwriting(self.paths, outputs)

    def start(self) -> None:
        pass

    def dropped(self) -> int:
        return 0

    def batches(self) -> Iterator[FrameBatch]:
        """Copying and decompressing have a thread of their own."""
        for path, batch in ahead(self._named_batches(), _READ_AHEAD, "reading", self._stop):
            self.current = path
            yield batch

    def _named_batches(self) -> Iterator[tuple[str, FrameBatch]]:
        # Names do not give the order: tcpdump's cap10 sorts before cap2, and its ring starts anywhere.
        in_order = sorted(self.paths, key=self._first_time) if len(self.paths) > 1 else self.paths
        self.bytes_read = 0
        for path in in_order:
            frames_read = 0
            try:
                for batch in self._read(path, READ_BYTES):
                    frames_read += len(batch.frames)
                    yield path, batch
            except _READ_ERRORS as error:
                if not self._stop.is_set():
                    kept = f"; the {frames_read:,} packets before that were read" if frames_read else ""
                    self.fail(path, _cause(error) + kept)
            if self._stop.is_set():
                return

    def fail(self, path: str, cause: str) -> None:
        self.failures += 1
        log().error(f"{'standard input' if path == STANDARD_INPUT else path}: {cause}")

    def _files_in(self, path: str) -> list[str]:
        if path == STANDARD_INPUT or not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir may raise)
            return [path]
        files = files_under(path, lambda error: self.fail(error.filename, _cause(error)))
        if not files:
            self.fail(path, "no files in this folder")
        return files

    def _first_time(self, path: str) -> float:
        """A pipe cannot be read twice, so it goes last. A bad file is reported when its turn comes."""
        if path == STANDARD_INPUT or not os.path.isfile(path):  # noqa: PTH113
            return float("inf")
        try:
            return next((int(batch.frames[0]["time_us"]) for batch in self._read(path, _PEEK_BYTES)), NO_TIME)
        except _READ_ERRORS:
            return NO_TIME

    def _read(self, path: str, read_bytes: int) -> Iterator[FrameBatch]:
        data = self._spare
        layout: Format | None = None
        held, read_before = 0, self.bytes_read
        with open_capture(path, self._stop) as stream:
            while not self._stop.is_set() and (count := stream.fill(data[held : held + read_bytes].data)):
                held += count
                self.bytes_read = read_before + stream.raw.bytes_read
                if held < 4:
                    continue
                layout = layout or format_of(data[:4].tobytes())
                at, end = -1, 0
                while end > at:
                    at, frames = end, np.empty(self._batch_frames, FRAME)
                    end, found = layout.index(data[:held], at, frames)
                    if found:
                        if data is self._spare:
                            self._spare = next(self._buffers)
                        yield FrameBatch(data, frames[:found])
                rest, held = data[at:held], held - at
                data = self._spare
                data[:held] = rest
                if stream.raw.is_dry():
                    yield FrameBatch(data, frames[:0])
        if layout is None:
            raise DamagedCapture("not a pcap or pcapng capture" if held else "empty")
        if held:
            raise DamagedCapture("cut off in the middle of a record")
