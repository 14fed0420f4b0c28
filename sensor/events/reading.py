"""Read events back from files as they lie on a disk: rotated, compressed, overlapping, torn."""

import codecs
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from threading import Event as Flag
from typing import Any

import msgspec

from sensor.capture.streams import STANDARD_INPUT, open_capture
from sensor.compression import READ_ERRORS
from sensor.disk import files_under
from sensor.errors import SensorError
from sensor.events.envelope import Event
from sensor.events.shape import typed

LONGEST_LINE = 1 << 16  # an event has at most 2,048 bytes
_FLOW = b'"action":"flow"'
_START = b'{"@timestamp"'
_OPENING = re.compile(rb'\{\s*"')
_OURS = re.compile(rb'\{"@timestamp"|"dataset": ?"sensor"')
_LINES_PER_ADVANCE = 1 << 14
_NEEDS_JSON = "which leaves out most fields; have the sensor write --format json"
_OTHER_FORMATS = {
    rb".*\}\r\{": "its lines end in a carriage return alone; save it with line feeds",
    rb".*CEF:0\|sensor\|": f"it is CEF, {_NEEDS_JSON}",
    rb".*\d\d:\d\d:\d\d (\x1b\[[\d;]+m)?(start|alert|tier|stats|flow) ": f"it is text, {_NEEDS_JSON}",
    rb"\s*(\[\s*(\{|$)|\{\s*$)": "it needs one event on each line, as 'jq -c' writes them",
    rb"[\xd4\x4d][\xc3\x3c]\xb2\xa1|\xa1\xb2|\r\r\n": "it is a capture; try 'sensor --pcap' with --report",
}


class _Stream(io.RawIOBase):
    def __init__(self, read: Callable[[Any], int]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._read(buffer)


def _lines(read: Callable[[Any], int]) -> Iterable[bytes]:
    """A line that is too long comes in pieces, so no input can fill the memory."""
    stream = io.BufferedReader(_Stream(read), 1 << 18)
    if stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):  # PowerShell's redirection
        text = io.TextIOWrapper(stream, "utf-16", "replace")
        return map(str.encode, iter(partial(text.readline, LONGEST_LINE), ""))
    return iter(partial(stream.readline, LONGEST_LINE), b"")


def _event_in(line: bytes) -> Event | str:
    """Or what is wrong with it. Whatever precedes the JSON, such as a syslog header, is passed over."""
    if not (opening := _OPENING.search(line)):
        return "no JSON"
    try:
        event = msgspec.json.decode(line[opening.start() :])
        typed(event)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        return str(error)[:200]
    return event


class _Skipped:
    def __init__(self) -> None:
        self.count, self.first_number, self.first_line, self._why = 0, 0, b"", ""

    def add(self, number: int, line: bytes, why: str) -> None:
        if not self.count:
            self.first_number, self.first_line, self._why = number, line, why
        self.count += 1

    def __str__(self) -> str:
        lines = "line" if self.count == 1 else f"{self.count:,} lines, the first being line"
        return f"skipped {lines} {self.first_number:,}: {self._why}"


class EventFiles:
    """Files, folders or `-`. Reading never stops at a fault: see `notes` and `failures` afterwards."""

    def __init__(self, paths: Sequence[str | Path]) -> None:
        self.current = ""  # the file that the latest event came from
        self.notes: list[str] = []  # what was skipped, though no whole event can have been lost
        self.failures: list[str] = []  # what could not be read; the exit status should be 1
        self.files: list[str] = []
        self._found_in_folders: set[str] = set()
        for path in map(str, paths):
            if path != STANDARD_INPUT and Path(path).is_dir():
                found = files_under(path, lambda error: self._fail(error.filename, error))
                found = list(filter(os.path.isfile, found))  # a pipe might never end
                self._found_in_folders.update(found)
                self.files += found
            elif path == STANDARD_INPUT or Path(path).exists():
                self.files.append(path)
            else:
                raise SensorError(f"{path}: no such file or folder")
        self.files = list(dict.fromkeys(self.files))

    def _fail(self, path: str, error: Exception) -> None:
        self.failures.append(f"{path}: {getattr(error, 'strerror', None) or error}")

    @property
    def total_bytes(self) -> int | None:
        is_known = all(Path(file).is_file() for file in self.files)
        return sum(Path(file).stat().st_size for file in self.files) if is_known else None

    def events(self, advance: Callable[[float], None] = lambda _amount: None) -> Iterator[Event]:
        """In the files' order, and each once, without flows. All pass `shape.typed`."""
        seen: set[int] = set()
        for file in self.files:
            self.current = file
            try:
                for event in self._events_of_file(advance):
                    if event["event"]["action"] == "flow":
                        continue
                    if (key := hash((event["observer"]["name"], event["event"]["id"]))) not in seen:
                        seen.add(key)
                        yield event
            except EOFError:
                self.failures.append(f"{self.current}: the compressed file is cut short")
            except READ_ERRORS as error:
                self._fail(file, error)

    def _events_of_file(self, advance: Callable[[float], None]) -> Iterator[Event]:
        damaged, foreign, has_events, shown = _Skipped(), _Skipped(), False, 0
        with open_capture(self.current, Flag()) as filler:
            for number, line in enumerate(_lines(filler.fill), 1):
                if not number % _LINES_PER_ADVANCE:
                    advance(filler.raw.bytes_read - shown)
                    shown = filler.raw.bytes_read
                # Flows can outnumber the rest by thousands, and are not even parsed.
                if line.find(_FLOW) >= 0 and line[-1] == 10 and line.rfind(_START) <= line.find(_START):
                    has_events = True
                elif isinstance(event := _event_in(line), dict):
                    has_events = True
                    yield event
                elif not line.endswith(b"\n") and has_events and len(line) < LONGEST_LINE and line.strip():
                    self.notes.append(f"{self.current}: skipped the last line, which is cut short")
                elif _OURS.search(line):
                    damaged.add(number, line, f"a damaged event ({event})")
                    # What is appended to a torn log continues its last line.
                    if line[-1] == 10 and isinstance(event := _event_in(line[line.rfind(_START) :]), dict):
                        has_events = True
                        yield event
                elif line.strip():
                    foreign.add(number, line, "not an event")
            advance(filler.raw.bytes_read - shown)
        if has_events:
            for skipped, texts in ((damaged, self.failures), (foreign, self.notes)):
                if skipped.count:
                    texts.append(f"{self.current}: {skipped}")
        elif damaged.count or foreign.count:
            self._refuse(min((damaged, foreign), key=lambda kind: kind.first_number or float("inf")))

    def _refuse(self, skipped: _Skipped) -> None:
        start = skipped.first_line.removeprefix(codecs.BOM_UTF8)[:1024]
        why = next((why for pattern, why in _OTHER_FORMATS.items() if re.match(pattern, start)), "")
        # A folder of logs may hold other things too, such as evidence or an earlier report.
        is_stray = self.current in self._found_in_folders and _NEEDS_JSON not in why
        problem = f"{self.current}: no events read; {why or 'no line is a whole event in JSON'}"
        if is_stray:
            self.notes.append(f"{self.current}: skipped, since it holds no events")
        else:
            self.failures.append(problem)
