"""The program's own log, on standard error. Events never come this way."""

import os
import sys
from collections.abc import MutableMapping
from contextlib import suppress
from functools import cache
from typing import Any

_JOURNAL_PRIORITIES = {"info": "<6>", "warning": "<4>", "error": "<3>"}


def printable(text: str) -> str:
    """Escape whatever a terminal would act on rather than show."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _goes_to_journal() -> bool:
    named = os.environ.get("JOURNAL_STREAM")
    return named is not None and named == f"{os.fstat(2).st_dev}:{os.fstat(2).st_ino}"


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

    return structlog.wrap_logger(_StandardError(), processors=[_render])
