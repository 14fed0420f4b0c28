"""How a task's output gets from a worker to the command, with little of it in memory on either side.

Output is packed into parcels. The last one travels as the task's result, and any before it wait in a file
on the command's machine. Each attempt at a task has its own file, so a killed worker's output is never read.
"""

import gc
import pickle
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from threading import Event, Lock
from typing import Any, NamedTuple
from uuid import uuid4

from models.errors import ModelError
from sensor.compression import zstd
from sensor.errors import SensorError
from sensor.log import Message, held_back, log

# It is given a flag that asks it to end early.
Task = Callable[[Event], Iterable[Any]]
PARCEL_BYTES = 1 << 20
# The log and the limits on BLAS's threads belong to the whole process.
_ONE_AT_A_TIME = Lock()


class Receipt(NamedTuple):
    attempt: str
    parcels_sent: int
    last_parcel: bytes
    messages: list[Message]
    failure: Exception | None


class Depot(NamedTuple):
    """The folder where parcels wait for their turn."""

    folder: Path

    def store(self, attempt: str, parcel: bytes) -> None:
        try:
            with (self.folder / attempt).open("ab") as file:
                pickle.dump(parcel, file)
        except OSError as error:
            raise SensorError(
                f"cannot keep the workers' output in {self.folder}: {error.strerror}; set TMPDIR"
            ) from error

    def unpack(self, receipt: Receipt) -> Iterator[Any]:
        """What the task yielded, logged and raised, as if it had run here."""
        if receipt.parcels_sent:
            with (self.folder / receipt.attempt).open("rb") as file:
                for _ in range(receipt.parcels_sent):
                    yield from _contents(pickle.load(file))
            (self.folder / receipt.attempt).unlink()
        yield from _contents(receipt.last_parcel)
        for level, text in receipt.messages:
            getattr(log(), level)(text)
        if receipt.failure:
            raise receipt.failure


def _parcel(pickles: list[bytes]) -> bytes:
    return zstd.compress(pickle.dumps(pickles), level=1)


def _contents(parcel: bytes) -> Iterator[Any]:
    return map(pickle.loads, pickle.loads(zstd.decompress(parcel)))


def perform(
    task: Task, send: Callable[[str, bytes], None], is_wanted: Callable[[], bool] = lambda: True
) -> Receipt:
    """Runs in the worker."""
    gc.set_threshold(100_000)  # as the command line does
    attempt, stop, sent, size, failure = uuid4().hex, Event(), 0, 0, None
    pickles: list[bytes] = []
    with _ONE_AT_A_TIME, held_back() as messages:
        try:
            for item in task(stop):
                if not is_wanted():
                    raise SensorError("the command has given this task up")
                pickles.append(pickle.dumps(item, pickle.HIGHEST_PROTOCOL))
                size += len(pickles[-1])
                if size >= PARCEL_BYTES:
                    send(attempt, _parcel(pickles))
                    pickles, sent, size = [], sent + 1, 0
        except (SensorError, ModelError) as error:
            failure = error
    return Receipt(attempt, sent, _parcel(pickles), messages, failure)
