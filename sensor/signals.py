"""Ending cleanly on SIGTERM and Ctrl-C."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

_ENDING = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stop_on_signal() -> Iterator[Event]:
    """The first signal sets the flag, so that everything is flushed. A second ends the process at once."""
    stop = Event()

    def handle(_number: int, _frame: object) -> None:
        stop.set()
        for number in _ENDING:
            signal.signal(number, signal.SIG_DFL)

    before = [signal.signal(number, handle) for number in _ENDING]
    try:
        yield stop
    finally:
        for number, handler in zip(_ENDING, before, strict=True):
            signal.signal(number, handler)
