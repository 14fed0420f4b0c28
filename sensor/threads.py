"""Stages that run side by side."""

import queue
from collections.abc import Iterator
from threading import Event, Thread
from typing import TypeVar

Item = TypeVar("Item")


class _End:
    def __init__(self, failure: BaseException | None) -> None:
        self.failure = failure


def ahead(items: Iterator[Item], depth: int, name: str, stop: Event) -> Iterator[Item]:
    """Make the items in a thread, at most `depth` + 1 ahead of the one in use.

    A failure there is raised here, after all that came before it. If the caller gives up, `stop` is set,
    and that must bring the items to an end.
    """
    waiting: queue.Queue[Item | _End] = queue.Queue(depth)

    def run() -> None:
        try:
            for item in items:
                waiting.put(item)
        except BaseException as failure:
            waiting.put(_End(failure))
        else:
            waiting.put(_End(None))

    thread, item = Thread(target=run, name=name, daemon=True), None
    thread.start()
    try:
        while not isinstance(item := waiting.get(), _End):
            yield item
    finally:
        while not isinstance(item, _End):  # the thread may be waiting for room
            stop.set()
            item = waiting.get()
        thread.join()
    if item.failure:
        raise item.failure
