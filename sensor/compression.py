"""The kinds of compression that files may have, told by their ending or by their first bytes."""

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

_CODECS: tuple[tuple[str, bytes, Callable[..., Any]], ...] = (
    (".gz", b"\x1f\x8b", gzip.open),  # isal is faster, but loses its last read when a file is cut short
    (".bz2", b"BZh", bz2.open),
    (".xz", b"\xfd7zX", lzma.open),
    (".zst", b"\x28\xb5\x2f\xfd", zstd.open),
)
_OPENERS = {ending: opener for ending, _, opener in _CODECS}
READ_ERRORS = (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError)
COMPRESSED_ENDINGS = tuple(_OPENERS)


def decompressor_for(first_bytes: bytes) -> Callable[..., Any] | None:
    return next((opener for _, magic, opener in _CODECS if first_bytes.startswith(magic)), None)


def plain_ending(path: Path) -> str:
    """`.csv` for `flows.CSV` and for `flows.csv.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


def through_codec(file: BinaryIO, path: Path, mode: str) -> BinaryIO:
    """`file` as plain bytes. Closing the result of a compressed file leaves `file` open."""
    opener = _OPENERS.get(path.suffix.lower())
    return opener(file, mode) if opener else file
