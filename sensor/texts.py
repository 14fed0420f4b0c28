"""Whole columns as text. Arrow does the work, without the GIL and without an object per row."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from features.addresses import address_text, is_ipv4
from features.jit import Bytes, Integers

_NOTHING, _DOT = pa.scalar(""), pa.scalar(".")


def joined(*parts: pa.Array | pa.Scalar) -> pa.Array:
    """Row by row. A null adds nothing."""
    return pc.binary_join_element_wise(*parts, _NOTHING, null_handling="replace")


def decimals(numbers: np.ndarray) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def texts_of(letters: Bytes) -> pa.Array:
    """Each row of ASCII codes as one text."""
    offsets = np.arange(len(letters) + 1, dtype=np.int32) * letters.shape[1]
    return pa.StringArray.from_buffers(len(letters), pa.py_buffer(offsets), pa.py_buffer(letters))


@cache
def _two_octets() -> pa.Array:
    return pc.binary_join_element_wise(*map(decimals, np.divmod(np.arange(1 << 16), 256)), _DOT)


def addresses(highs: Integers, lows: Integers) -> pa.Array:
    halves = (_two_octets().take(lows >> shift & 0xFFFF) for shift in (16, 0))
    texts, is_long = pc.binary_join_element_wise(*halves, _DOT), ~is_ipv4(highs, lows)
    if not is_long.any():
        return texts
    long_texts = list(map(address_text, highs[is_long].tolist(), lows[is_long].tolist()))
    return pc.replace_with_mask(texts, is_long, pa.array(long_texts, pa.string()))
