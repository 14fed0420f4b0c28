"""Capture files that are read each by itself, as if by a sensor of its own."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from hashlib import blake2b
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple, Protocol

from sensor.assembly import filter_for
from sensor.capture.files import FileSource
from sensor.capture.streams import STANDARD_INPUT
from sensor.errors import UsageError, WorkersLost
from sensor.log import log
from sensor.parallel.workers import Workers
from sensor.settings import Settings
from sensor.signals import stop_on_signal

_HEAD_BYTES = 4096


class Capture(NamedTuple):
    path: str  # absolute, since workers have other working folders
    # Tells it from the others of a run, and does not change when the archive is moved.
    key: str
    # What this machine saw of the file, or None if it could not be read.
    size: int | None
    head: bytes


class Reader(Protocol):
    @property
    def source(self) -> FileSource: ...

    def __iter__(self) -> Iterator[Any]:
        """Something for each batch, if only None. It must be picklable."""


OpenReader = Callable[[Capture, Event], Reader]


class _Step(NamedTuple):
    content: Any
    bytes_read: int
    failures: int | None = None  # given by a capture's last step


def _look_at(path: str) -> tuple[int | None, bytes]:
    with suppress(OSError), Path(path).open("rb") as file:
        return Path(path).stat().st_size, file.read(_HEAD_BYTES)
    return None, b""


def _can_be_read_again(path: str) -> bool:
    with suppress(OSError):
        return Path(path).is_file() or not Path(path).exists()
    return True  # a missing or forbidden file is reported when its turn comes


def _steps(open_reader: OpenReader, capture: Capture, stop: Event) -> Iterator[_Step]:
    if capture.size is not None:
        size, head = _look_at(capture.path)
        # It may have grown since.
        if size is None or size < capture.size or _digest(head[: capture.size]) != capture.head:
            sees = "cannot read this file" if size is None else "has another file under this name"
            log().error(
                f"{capture.path}: the worker {sees}; every worker needs the captures at the same paths"
            )
            yield _Step(None, 0, 1)
            return
    reader = open_reader(capture, stop)
    for content in reader:
        yield _Step(content, reader.source.bytes_read)
    yield _Step(None, reader.source.bytes_read, reader.source.failures)


def _digest(head: bytes) -> bytes:
    """The bytes themselves are packets, which must not travel."""
    return blake2b(head, digest_size=16).digest()


class IndependentCaptures(FileSource):
    """Finds the files and counts bytes and failures as a FileSource does, but workers do the reading."""

    def __init__(self, paths: Sequence[str], stop: Event) -> None:
        super().__init__(paths, stop)
        self.stop = stop
        for path in self.paths:
            if path == STANDARD_INPUT or not _can_be_read_again(path):
                what = "standard input" if path == STANDARD_INPUT else f"{path}, which is no ordinary file"
                raise UsageError(f"--jobs and --cluster need files; workers cannot read {what}")

    def _captures(self) -> Iterator[Capture]:
        seen: Counter[str] = Counter()
        for path in self.paths:
            name = Path(path).name
            seen[name] += 1
            size, head = _look_at(path)
            yield Capture(str(Path(path).absolute()), f"{name!a} {seen[name]}", size, _digest(head))

    def read(self, open_reader: OpenReader, workers: Workers) -> Generator[Any, None, None]:
        """All that the readers yield, file by file. An early end is logged, and keeps what came before."""
        tasks = [partial(_steps, open_reader, capture) for capture in self._captures()]
        finished = bytes_before = 0
        try:
            with closing(workers.stream(tasks, self.stop)) as steps:
                for step in steps:
                    self.bytes_read = bytes_before + step.bytes_read
                    if step.failures is not None:
                        self.failures += step.failures
                        finished, bytes_before = finished + 1, self.bytes_read
                    if step.content is not None:
                        yield step.content
        except KeyboardInterrupt:
            self.stop.set()
        except WorkersLost as error:
            self.failures += 1
            log().error(str(error))
        if finished < len(tasks):
            log().warning(
                f"stopped before {self.paths[finished]}, capture {finished + 1:,} of {len(tasks):,}"
            )


@contextmanager
def reading_each(
    paths: Sequence[str],
    open_reader: OpenReader,
    workers: Workers,
    settings: Settings,
    outputs: Sequence[str],
) -> Iterator[tuple[IndependentCaptures, Iterator[Any]]]:
    """For a command that writes as it reads. A wrong call is refused before any output is opened."""
    filter_for(settings.capture.filter)
    with stop_on_signal() as stop:
        captures = IndependentCaptures(paths, stop)
        captures.refuse_as_output(outputs)
        with workers, closing(captures.read(open_reader, workers)) as contents:
            yield captures, contents
