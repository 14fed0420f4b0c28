"""Files that are compressed, by their ending."""

import sys
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

_MODULES = {
    ".gz": "gzip",
    ".bz2": "bz2",
    ".xz": "lzma",
    ".zst": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
}
COMPRESSED_ENDINGS = tuple(_MODULES)


def plain_ending(path: Path) -> str:
    """`.csv` for `flows.CSV` and for `flows.csv.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _MODULES else path).suffix.lower()


def through_codec(file: BinaryIO, path: Path, mode: str) -> BinaryIO:
    """`file` as plain bytes. Closing the result of a compressed file leaves `file` open."""
    module = _MODULES.get(path.suffix.lower())
    return import_module(module).open(file, mode) if module else file
