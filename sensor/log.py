"""The program's own log, on standard error. Events never come this way."""

import sys
from collections.abc import MutableMapping
from functools import cache
from typing import Any


def printable(text: str) -> str:
    """Escape whatever a terminal would act on rather than show."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _render(_logger: object, level: str, entry: MutableMapping[str, Any]) -> str:
    label = "" if level == "info" else f"{level}: "
    return printable(f"sensor: {label}{entry['event']}")


class _StandardError:
    """Looks the stream up for each line, since a progress bar replaces it to keep lines apart."""

    def _write(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    info = warning = error = _write


@cache
def log() -> Any:
    # Imported on the first message: a clean run has none, and starts a tenth of a second sooner.
    import structlog

    return structlog.wrap_logger(_StandardError(), processors=[_render])
