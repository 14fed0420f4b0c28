"""A progress bar on standard error, when that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sensor.log import printable

if TYPE_CHECKING:
    from sensor.capture.frames import Source


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Yields `advance(amount)`. Without a total, the bar only shows that work goes on."""
    if not sys.stderr.isatty():
        yield lambda _amount: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    console = Console(stderr=True, soft_wrap=True)  # a line broken to fit would be no event any more
    # Output bound for a file or a pipe must not be drawn into the terminal above the bar.
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(printable(description), total=total)
        yield lambda amount: bar.advance(task, amount)


@contextmanager
def reading_progress(description: str, source: "Source") -> Iterator[Callable[[], None]]:
    """Yields a function that moves the bar to where the source has got."""
    shown = 0

    def catch_up() -> None:
        nonlocal shown
        before, shown = shown, source.bytes_read
        advance(shown - before)

    with progress(description, source.total_bytes) as advance:
        yield catch_up
