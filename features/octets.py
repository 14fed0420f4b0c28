"""Reading and copying raw bytes. Callers check the length first.

Indexes are cast to unsigned: Numba then drops its test for negative ones, and LLVM merges the loads.
"""

import numpy as np

from features.jit import Bytes, Records, helper


@helper
def u8(data: Bytes, at: int) -> int:
    return int(np.int64(data[np.uint64(at)]))


@helper
def u16(data: Bytes, at: int) -> int:
    return u8(data, at) << 8 | u8(data, at + 1)


@helper
def u32(data: Bytes, at: int) -> int:
    return u16(data, at) << 16 | u16(data, at + 2)


@helper
def i64(data: Bytes, at: int) -> int:
    return u32(data, at) << 32 | u32(data, at + 4)


@helper
def u16_ordered(data: Bytes, at: int, big_endian: bool) -> int:
    return u16(data, at) if big_endian else u8(data, at) | u8(data, at + 1) << 8


@helper
def u32_ordered(data: Bytes, at: int, big_endian: bool) -> int:
    if big_endian:
        return u32(data, at)
    return u8(data, at) | u8(data, at + 1) << 8 | u8(data, at + 2) << 16 | u8(data, at + 3) << 24


@helper
def copy_bytes(source: Bytes, source_at: int, target: Bytes, target_at: int, count: int) -> None:
    """Slice assignment would allocate, in case the two overlap."""
    for index in range(count):
        target[np.uint64(target_at + index)] = source[np.uint64(source_at + index)]


@helper
def mix(digest: int, value: int) -> int:
    """One step of an unseeded digest, for telling contents apart; tables use their own seeded hash."""
    digest = (digest ^ value) * 0x2545F4914F6CDD1D
    return digest ^ (digest >> 29)


def copied(records: Records) -> Records:
    """NumPy copies structured arrays field by field, which is many times slower than bytes."""
    return records.view(np.uint8).copy().view(records.dtype)
