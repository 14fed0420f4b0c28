"""Lines that wait for a collector: in a folder, or in memory when there is none or its disk is full.

A position counts bytes since the spool was made. In format 1, each file is named `POSITION.v1` after
its first line, and the file `delivered` holds the position to go on from.
"""

import os
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sensor.disk import append_whole

SEGMENT_BYTES = 1 << 20
_READ_BYTES = 1 << 16


@dataclass
class _Segment:
    start: int
    size: int
    path: Path | None
    held: bytearray = field(default_factory=bytearray)

    def read(self, position: int, count: int) -> bytes:
        at = max(position - self.start, 0)
        if not self.path:
            return bytes(self.held[at : at + count])
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(at)
            return file.read(count)
        return b""


class Spool:
    """For one thread at a time."""

    def __init__(self, folder: Path | None, most_bytes: int) -> None:
        self._folder, self.most_bytes = folder, most_bytes
        self._segments: deque[_Segment] = deque()
        self._is_last_open = False
        self.delivered = self.end = 0
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            for path in sorted(folder.glob("[0-9]" * 20 + ".v1")):
                self._segments.append(_Segment(int(path.stem), path.stat().st_size, path))
                self.end = int(path.stem) + path.stat().st_size
            with suppress(OSError, ValueError):  # without it, all that is here is sent again
                self.delivered = int((folder / "delivered").read_text())
            self.end = max(self.end, self.delivered)

    def append(self, lines: bytes, is_urgent: bool) -> None:
        """Urgent lines reach the disk itself before this returns."""
        if not self._is_last_open or self._segments[-1].size >= SEGMENT_BYTES:
            path = self._folder / f"{self.end:020}.v1" if self._folder else None
            self._segments.append(_Segment(self.end, 0, path))
            self._is_last_open = True
        last = self._segments[-1]
        if last.path:
            try:
                with last.path.open("ab", buffering=0) as file:
                    append_whole(file, lines)
                    if is_urgent:
                        os.fsync(file.fileno())
            except OSError:
                self._segments.append(last := _Segment(self.end, 0, None))
        if not last.path:
            last.held += lines
        last.size += len(lines)
        self.end += len(lines)

    def read(self, position: int) -> tuple[bytes, int]:
        """Some whole lines from `position` on, and the position after them. A torn line is passed over."""
        for segment in self._segments:
            if position < segment.start + segment.size:
                content = segment.read(position, _READ_BYTES)
                if whole := content.rfind(b"\n") + 1:
                    return content[:whole], max(position, segment.start) + whole
        return b"", self.end

    def lines_after(self, position: int, in_memory_only: bool = False) -> int:
        chosen = [segment for segment in self._segments if not (in_memory_only and segment.path)]
        return sum(segment.read(position, segment.size).count(b"\n") for segment in chosen)

    def make_room(self, sent: int) -> int:
        """Drop the oldest lines while there are too many. Returns how many of those lay after `sent`."""
        lost = 0
        while len(self._segments) > 1 and self.end - self._segments[0].start > self.most_bytes:
            oldest = self._segments[0]
            lost += oldest.read(sent, oldest.size).count(b"\n")
            self.release(oldest.start + oldest.size)
        return lost

    def release(self, position: int) -> None:
        """What lies before `position` will never be read again."""
        while self._segments and self._segments[0].start + self._segments[0].size <= position:
            self._is_last_open &= len(self._segments) > 1
            if path := self._segments.popleft().path:
                with suppress(OSError):
                    path.unlink()

    def note_delivered(self, position: int) -> None:
        """The next process goes on from here."""
        if position != self.delivered and self._folder:
            with suppress(OSError):  # at worst, lines are sent twice
                (self._folder / "delivered").write_text(str(position))
        self.delivered = position
