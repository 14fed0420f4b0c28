"""Ending cleanly on SIGTERM and Ctrl-C."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any

ENDING = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def handling(handler: Any, *numbers: signal.Signals) -> Iterator[None]:
    before = [signal.signal(number, handler) for number in numbers]
    try:
        yield
    finally:
        for number, old in zip(numbers, before, strict=True):
            signal.signal(number, old)


@contextmanager
def stop_on_signal() -> Iterator[Event]:
    """The first signal sets the flag, so that everything is flushed. A second ends the process at once."""
    stop = Event()

    def handle(_number: int, _frame: object) -> None:
        stop.set()
        for number in ENDING:
            signal.signal(number, signal.SIG_DFL)

    with handling(handle, *ENDING):
        yield stop
