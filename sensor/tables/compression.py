"""Files that are compressed, by their ending."""

import bz2
import gzip
import lzma
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
READ_FAULTS = (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError)
COMPRESSED_ENDINGS = tuple(_OPENERS)


def plain_ending(path: Path) -> str:
    """`.csv` for `flows.CSV` and for `flows.csv.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


def through_codec(file: BinaryIO, path: Path, mode: str) -> BinaryIO:
    """`file` as plain bytes. Closing the result of a compressed file leaves `file` open."""
    opener = _OPENERS.get(path.suffix.lower())
    return opener(file, mode) if opener else file
