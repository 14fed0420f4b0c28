"""The program's own log, on standard error. Events never come this way."""

import os
import sys
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

_JOURNAL_PRIORITIES = {"info": "<6>", "warning": "<4>", "error": "<3>"}
Message = tuple[str, str]  # level, text
_holders: list[list[Message]] = []


def printable(text: str) -> str:
    """Escape whatever a terminal would act on rather than show."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _goes_to_journal() -> bool:
    named = os.environ.get("JOURNAL_STREAM")
    return named is not None and named == f"{os.fstat(2).st_dev}:{os.fstat(2).st_ino}"


@contextmanager
def held_back() -> Iterator[list[Message]]:
    """Gathers the messages of all threads unwritten, so that a worker can send them to the user."""
    _holders.append([])
    try:
        yield _holders[-1]
    finally:
        _holders.pop()


def _render(_logger: object, level: str, entry: MutableMapping[str, Any]) -> str:
    label = "" if level == "info" else f"{level}: "
    prefix = _JOURNAL_PRIORITIES[level] if _goes_to_journal() else "sensor: "
    return printable(f"{prefix}{label}{entry['event']}")


class _StandardError:
    """Looks the stream up for each line, since a progress bar replaces it to keep lines apart."""

    def _write(self, line: str) -> None:
        # In one write, since several threads log; and a log that cannot be written must end nothing.
        with suppress(OSError):
            print(f"{line}\n", end="", file=sys.stderr, flush=True)

    info = warning = error = _write


@cache
def log() -> Any:
    # Imported on the first message: a clean run has none, and starts a tenth of a second sooner.
    import structlog

    def hold(_logger: object, level: str, entry: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
        if _holders:
            _holders[-1].append((level, entry["event"]))
            raise structlog.DropEvent
        return entry

    return structlog.wrap_logger(_StandardError(), processors=[hold, _render])
