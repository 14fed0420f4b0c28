"""What several parts do with files: list a folder, append to a file, and spare an input."""

import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import BinaryIO

from sensor.errors import UsageError


def files_under(top: str, on_error: Callable[[OSError], None]) -> list[str]:
    """At any depth and in order, without hidden ones. `on_error` hears of each unreadable folder."""
    files: list[str] = []
    for folder, folders, names in os.walk(top, onerror=on_error):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += (str(Path(folder, name)) for name in names if not name.startswith("."))
    return sorted(files)


def refuse_overwriting(inputs: Collection[str], outputs: Iterable[str]) -> None:
    for output in filter(os.path.isfile, outputs):
        if any(Path(output).samefile(path) for path in filter(os.path.isfile, inputs)):
            raise UsageError(f"{output} is both an input and the output")


def write_all(descriptor: int, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def append_whole(file: BinaryIO, content: bytes) -> None:
    """All of it or, as when the disk is full, nothing."""
    size = os.fstat(file.fileno()).st_size
    try:
        write_all(file.fileno(), content)
    except OSError:
        if os.fstat(file.fileno()).st_size > size:
            file.truncate(size)
        raise
