"""The pcap and pcapng formats: find the frames in a buffer that holds part of a file."""

import struct
from typing import Protocol

import numpy as np

from features.flow import SECOND
from features.jit import Bytes, Record, Records, helper, kernel
from features.octets import u16_ordered, u32_ordered
from sensor.capture.frames import LATEST_TIME_S, NO_TIME

LARGEST_RECORD = 16 << 20
MOST_INTERFACES = 4096

# Magic number: (parts of a second, size of a record's header).
_PCAP_MAGICS = {0xA1B2C3D4: (10**6, 16), 0xA1B23C4D: (10**9, 16), 0xA1B2CD34: (10**6, 24)}
_PCAP_HEADER, _MAGIC_START = 24, 0xA1B2
_SECTION, _INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 0x0A0D0D0A, 1, 2, 3, 6
_RESOLUTION_OPTION, _OFFSET_OPTION = 9, 14
_DESCRIPTION = np.dtype([("link", "i8"), ("snap_length", "i8"), ("per_second", "u8"), ("offset_s", "i8")])

# Why a kernel stopped.
_NEEDS_MORE, _AT_DESCRIPTION, _BAD_LENGTH, _BAD_INTERFACE, _ZEROS = range(5)


class DamagedCapture(Exception):
    """The message says what is wrong with the file."""


class Format(Protocol):
    def index(self, data: Bytes, at: int, frames: Records) -> tuple[int, int]:
        """Describe whole records from `at` on. Returns where they end and how many frames they gave.

        Damage raises only when nothing comes before it, so that no good frame is lost.
        """


@kernel
def _index_pcap(
    data: Bytes, at: int, frames: Records, big_endian: bool, per_second: int, header: int, link: int
) -> tuple[int, int, int]:
    count = 0
    while count < len(frames) and at + header <= len(data):
        captured = u32_ordered(data, at + 8, big_endian)
        if captured > LARGEST_RECORD - header:
            return at, count, _BAD_LENGTH
        if at + header + captured > len(data):
            break
        seconds, length = u32_ordered(data, at, big_endian), u32_ordered(data, at + 12, big_endian)
        if not captured and not length and (not seconds or seconds >> 16 == _MAGIC_START):
            return at, count, _AT_DESCRIPTION if seconds else _ZEROS
        frame = frames[count]
        part = u32_ordered(data, at + 4, big_endian)
        microseconds = part if per_second == SECOND else part // 1000
        frame["time_us"] = seconds * SECOND + microseconds
        frame["start"], frame["captured"] = at + header, captured
        frame["length"] = max(length, captured)
        frame["link"], frame["interface"] = link, 0
        at += header + captured
        count += 1
    return at, count, _NEEDS_MORE


class Pcap:
    def __init__(self, big_endian: bool) -> None:
        self._big_endian = big_endian
        self._layout: tuple[int, int, int] | None = None

    def index(self, data: Bytes, at: int, frames: Records) -> tuple[int, int]:
        if self._layout is None:
            return at + self._read_header(data[at:]), 0
        end, count, stop = _index_pcap(data, at, frames, self._big_endian, *self._layout)
        if end > at or stop == _NEEDS_MORE:
            return end, count
        if stop == _AT_DESCRIPTION:  # files joined end to end, as by `zcat *.pcap.gz`
            return at + self._read_header(data[at:]), 0
        if stop == _ZEROS:  # what a power cut leaves
            raise DamagedCapture("damaged: zeros where a packet should be")
        raise DamagedCapture(f"damaged: a packet claims more than {LARGEST_RECORD >> 20} MiB")

    def _read_header(self, rest: Bytes) -> int:
        """Returns the header's size, or 0 if it is not all there yet."""
        if len(rest) < _PCAP_HEADER:
            return 0
        magic, link = (u32_ordered(rest, at, self._big_endian) for at in (0, 20))
        if magic not in _PCAP_MAGICS:
            raise DamagedCapture("damaged: a packet has no length")
        # The upper half of the link field describes the frames' checksums.
        self._layout = (*_PCAP_MAGICS[magic], link & 0xFFFF)
        return _PCAP_HEADER


@helper
def _block_time(high: int, low: int, interface: Record) -> int:
    units, per_second = np.uint64(high << 32 | low), interface["per_second"]
    seconds = np.int64(min(units // per_second, np.uint64(2 * LATEST_TIME_S))) + interface["offset_s"]
    # The tiny addition keeps a whole number of microseconds from rounding down.
    microseconds = int(float(units % per_second) * SECOND / float(per_second) + 1e-6)
    return int(seconds) * SECOND + microseconds if 0 <= seconds < LATEST_TIME_S else NO_TIME


@helper
def _read_packet_block(block: Bytes, kind: int, big_endian: bool, interfaces: Records, frame: Record) -> int:
    header = 12 if kind == _SIMPLE_PACKET else 28
    room = len(block) - header - 4
    if room < 0:
        return _BAD_LENGTH
    number = 0
    if kind != _SIMPLE_PACKET:
        number = u32_ordered(block, 8, big_endian) if kind == _PACKET else u16_ordered(block, 8, big_endian)
    if number >= len(interfaces):
        return _BAD_INTERFACE
    interface = interfaces[number]
    length = u32_ordered(block, header - 4, big_endian)
    if kind == _SIMPLE_PACKET:
        frame["time_us"] = NO_TIME
        captured = min(length, room, interface["snap_length"])
    else:
        high, low = u32_ordered(block, 12, big_endian), u32_ordered(block, 16, big_endian)
        frame["time_us"] = _block_time(high, low, interface)
        captured = u32_ordered(block, 20, big_endian)
    frame["start"], frame["captured"], frame["length"] = header, captured, max(length, captured)
    frame["link"], frame["interface"] = interface["link"], 0
    return _BAD_LENGTH if captured > room else _NEEDS_MORE


@kernel
def _index_pcapng(
    data: Bytes, at: int, frames: Records, big_endian: bool, interfaces: Records
) -> tuple[int, int, int]:
    count = 0
    while count < len(frames) and at + 12 <= len(data):
        kind, size = u32_ordered(data, at, big_endian), u32_ordered(data, at + 4, big_endian)
        if kind in (_SECTION, _INTERFACE):
            return at, count, _AT_DESCRIPTION
        if size < 12 or size % 4 or size > LARGEST_RECORD:
            return at, count, _BAD_LENGTH
        if at + size > len(data):
            break
        if u32_ordered(data, at + size - 4, big_endian) != size:
            return at, count, _BAD_LENGTH
        if kind in (_PACKET, _SIMPLE_PACKET, _OLD_PACKET):
            stop = _read_packet_block(data[at : at + size], kind, big_endian, interfaces, frames[count])
            if stop != _NEEDS_MORE:
                return at, count, stop
            frames[count]["start"] += at
            count += 1
        at += size
    return at, count, _NEEDS_MORE


class Pcapng:
    def __init__(self) -> None:
        self._order = "<"
        self._interfaces = np.zeros(MOST_INTERFACES, _DESCRIPTION)
        self._described = 0

    def index(self, data: Bytes, at: int, frames: Records) -> tuple[int, int]:
        interfaces = self._interfaces[: self._described]
        end, count, stop = _index_pcapng(data, at, frames, self._order == ">", interfaces)
        if end > at or stop == _NEEDS_MORE:
            return end, count
        if stop == _AT_DESCRIPTION:
            return at + self._read_description(data[at:].data), 0
        if stop == _BAD_INTERFACE:
            raise DamagedCapture("damaged: a packet names an interface that the file does not describe")
        raise DamagedCapture("damaged: a block has an impossible length")

    def _read_description(self, rest: memoryview) -> int:
        """Returns the block's size, or 0 if it is not all there yet."""
        is_section = int.from_bytes(rest[:4]) == _SECTION
        if is_section:
            self._order = ">" if rest[8] == 0x1A else "<"
        (size,) = struct.unpack_from(self._order + "I", rest, 4)
        if not 20 <= size <= LARGEST_RECORD or size % 4:
            raise DamagedCapture("damaged: a block has an impossible length")
        if size > len(rest):
            return 0
        if is_section:
            self._described = 0
        else:
            self._add_interface(rest[: size - 4])
        return size

    def _add_interface(self, block: memoryview) -> None:
        if self._described == MOST_INTERFACES:
            raise DamagedCapture(f"more than {MOST_INTERFACES} interfaces in one section")
        link, snap_length = struct.unpack_from(self._order + "H2xI", block, 8)
        per_second, offset_s, at = SECOND, 0, 16
        while at + 4 <= len(block):
            code, size = struct.unpack_from(self._order + "HH", block, at)
            value = block[at + 4 : at + 4 + size]
            if code == _RESOLUTION_OPTION and len(value) == 1:
                per_second = (2 if value[0] & 0x80 else 10) ** (value[0] & 0x7F)
            elif code == _OFFSET_OPTION and len(value) == 8:
                (offset_s,) = struct.unpack(self._order + "q", value)
            at += 4 + size + -size % 4
        if per_second >= 1 << 64 or abs(offset_s) > LATEST_TIME_S:
            raise DamagedCapture("damaged: an interface has an impossible time resolution or offset")
        self._interfaces[self._described] = (link, snap_length or LARGEST_RECORD, per_second, offset_s)
        self._described += 1


def format_of(magic: bytes) -> Format:
    """The reader for a file that starts with these four bytes."""
    if int.from_bytes(magic) == _SECTION:
        return Pcapng()
    for big_endian, number in ((True, int.from_bytes(magic)), (False, int.from_bytes(magic, "little"))):
        if number in _PCAP_MAGICS:
            return Pcap(big_endian)
    raise DamagedCapture("not a pcap or pcapng capture")
