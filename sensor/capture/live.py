"""Live capture on Linux, through an AF_PACKET ring that the kernel fills block by block (TPACKET_V3)."""

import ctypes
import errno
import mmap
import select
import socket
import struct
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from threading import Event

import numpy as np

from features.flow import SECOND
from features.jit import Bytes, Records, helper, kernel
from features.octets import copy_bytes, u8, u16_ordered, u32_ordered
from sensor.capture.frames import FRAME, LINK_ETHERNET, LINK_RAW, FrameBatch, tick
from sensor.errors import SensorError, UsageError
from sensor.log import log

ANY = "any"
MOST_INTERFACES = 200
BLOCK_BYTES = 1 << 19  # room for the largest packet that GRO makes
BLOCK_TIMEOUT_MS = 100
# A packet can wait in a block that is not yet ours, so ticks stay behind the wall clock.
TICK_LAG_US = 3 * BLOCK_TIMEOUT_MS * 1000
_TICK_MS = 250

# From linux/if_packet.h, linux/if_arp.h and linux/filter.h.
_SOL_PACKET, _ADD_MEMBERSHIP, _RX_RING, _STATISTICS, _VERSION, _RESERVE = 263, 1, 5, 6, 10, 12
_TPACKET_V3, _PROMISCUOUS, _ALL_PROTOCOLS, _ATTACH_FILTER = 2, 1, 3, 26
_OURS, _HAS_VLAN, _HAS_VLAN_TYPE = 1, 0x10, 0x40
_HARDWARE_ETHERNET, _HARDWARE_LOOPBACK, _OUTGOING = 1, 772, 4
_LOAD_WORD, _JUMP_IF_EQUAL, _RETURN, _INTERFACE_FIELD = 0x20, 0x15, 0x06, 0xFFFFF008
_BIG_ENDIAN = sys.byteorder == "big"
_SMALLEST_FRAME, _TAG_BYTES, _ADDRESSES_BYTES = 80, 4, 12

_NO_PERMISSION = (
    "capturing needs the CAP_NET_RAW capability. Run with sudo; or, as a service, set "
    "AmbientCapabilities=CAP_NET_RAW; or grant only that with: sudo setpriv --reuid=$USER "
    "--regid=$(id -g) --init-groups --inh-caps=+net_raw --ambient-caps=+net_raw sensor --interface NAME"
)


@helper
def _native16(ring: Bytes, at: int) -> int:
    return u16_ordered(ring, at, _BIG_ENDIAN)


@helper
def _native32(ring: Bytes, at: int) -> int:
    return u32_ordered(ring, at, _BIG_ENDIAN)


@helper
def _restore_tag(ring: Bytes, header: int, start: int) -> None:
    """The kernel moves a frame's VLAN tag into its header. Put it back, as a file would have it."""
    copy_bytes(ring, start, ring, start - _TAG_BYTES, _ADDRESSES_BYTES)
    kind = _native16(ring, header + 36) if _native32(ring, header + 20) & _HAS_VLAN_TYPE else 0x8100
    tag = kind << 16 | _native32(ring, header + 32) & 0xFFFF
    for place in range(_TAG_BYTES):
        ring[start - _TAG_BYTES + _ADDRESSES_BYTES + place] = (tag >> (24 - 8 * place)) & 0xFF


@kernel
def _index_block(ring: Bytes, block: int, frames: Records) -> int:
    count, at = 0, block + _native32(ring, block + 16)
    for _ in range(min(_native32(ring, block + 12), len(frames))):
        header, at = at, at + _native32(ring, at)
        hardware = _native16(ring, header + 56)
        if hardware == _HARDWARE_LOOPBACK and u8(ring, header + 58) == _OUTGOING:
            continue  # it is about to come in as well
        frame = frames[count]
        count += 1
        # Other link headers, as on tun, WireGuard and PPP, are skipped: the kernel says where IP starts.
        start, skipped = header + _native16(ring, header + 24), 0
        frame["link"] = LINK_ETHERNET
        if hardware not in (_HARDWARE_ETHERNET, _HARDWARE_LOOPBACK):
            frame["link"], skipped = LINK_RAW, header + _native16(ring, header + 26) - start
        elif _native32(ring, header + 20) & _HAS_VLAN:
            _restore_tag(ring, header, start)
            skipped = -_TAG_BYTES
        frame["start"], frame["captured"] = start + skipped, max(_native32(ring, header + 12) - skipped, 0)
        frame["length"], frame["interface"] = (
            _native32(ring, header + 16) - skipped,
            _native32(ring, header + 52),
        )
        frame["time_us"] = _native32(ring, header + 4) * SECOND + _native32(ring, header + 8) // 1000
    return count


def _interface_indexes(names: Sequence[str]) -> list[int]:
    present = {name: index for index, name in socket.if_nameindex()}
    for name in names:
        if name not in present and name != ANY:
            raise UsageError(f"there is no interface '{name}'; this machine has {', '.join(present)}")
    if len(names) > MOST_INTERFACES:
        raise UsageError(f"more than {MOST_INTERFACES} interfaces; use '{ANY}'")
    return [] if ANY in names else sorted({present[name] for name in names})


def _accept_only(capture: socket.socket, indexes: Sequence[int]) -> None:
    """Have the kernel pass on packets from these interfaces only."""
    steps = [(_LOAD_WORD, 0, 0, _INTERFACE_FIELD)]
    steps += [(_JUMP_IF_EQUAL, len(indexes) - place, 0, index) for place, index in enumerate(indexes)]
    steps += [(_RETURN, 0, 0, 0), (_RETURN, 0, 0, BLOCK_BYTES)]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    capture.setsockopt(
        socket.SOL_SOCKET, _ATTACH_FILTER, struct.pack("HP", len(steps), ctypes.addressof(program))
    )


class LiveSource:
    """Several interfaces share one ring, which keeps their packets in order."""

    is_live = True
    failures = bytes_read = 0
    total_bytes: int | None = None

    def __init__(self, names: Sequence[str], stop: Event, ring_bytes: int, promiscuous: bool) -> None:
        if sys.platform != "linux":
            raise SensorError("live capture needs Linux; try: tcpdump -U -w - | sensor --pcap -")
        self._names, self._stop, self._promiscuous = names, stop, promiscuous
        self.current = ", ".join(names)
        self._indexes = _interface_indexes(names)
        self._blocks, self._dropped = max(ring_bytes // BLOCK_BYTES, 4), 0
        self._frames = np.zeros(BLOCK_BYTES // _SMALLEST_FRAME + 1, FRAME)
        try:
            # Protocol 0 receives nothing until `start`, so no packet waits while the kernels load.
            self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        except PermissionError:
            raise SensorError(_NO_PERMISSION) from None

    def start(self) -> None:
        _index_block(np.zeros(64, np.uint8), 0, self._frames)
        capture = self._socket
        if len(self._indexes) != 1:
            # Python can bind only to one named interface, but a socket made for all protocols has them all.
            capture.close()
            capture = self._socket = socket.socket(
                socket.AF_PACKET, socket.SOCK_RAW, socket.htons(_ALL_PROTOCOLS)
            )
        if len(self._indexes) > 1:
            _accept_only(capture, self._indexes)
        capture.setsockopt(_SOL_PACKET, _VERSION, _TPACKET_V3)
        capture.setsockopt(_SOL_PACKET, _RESERVE, _TAG_BYTES)
        layout = (BLOCK_BYTES, self._blocks, BLOCK_BYTES, self._blocks, BLOCK_TIMEOUT_MS, 0, 0)
        capture.setsockopt(_SOL_PACKET, _RX_RING, struct.pack("7I", *layout))
        self._ring = np.frombuffer(mmap.mmap(capture.fileno(), self._blocks * BLOCK_BYTES), np.uint8)
        for index in self._indexes if self._promiscuous else ():
            capture.setsockopt(_SOL_PACKET, _ADD_MEMBERSHIP, struct.pack("iHH8x", index, _PROMISCUOUS, 0))
        if len(self._indexes) == 1:
            capture.bind((self._names[0], _ALL_PROTOCOLS))

    def dropped(self) -> int:
        with suppress(OSError):  # reading the kernel's count resets it
            self._dropped += struct.unpack("3I", self._socket.getsockopt(_SOL_PACKET, _STATISTICS, 12))[1]
        return self._dropped

    def batches(self) -> Iterator[FrameBatch]:
        statuses = self._ring.view(np.uint32)[2 :: BLOCK_BYTES // 4]
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        block, stop_at = 0, float("inf")
        while time.monotonic() < stop_at:
            if self._stop.is_set() and stop_at == float("inf"):
                # Take no more, and wait for the kernel to hand over the block that it is filling.
                _accept_only(self._socket, [])
                stop_at = time.monotonic() + TICK_LAG_US / SECOND
            now_us = time.time_ns() // 1000
            if not statuses[block] & _OURS:
                yield tick(now_us - TICK_LAG_US)
                self._wait(poller)
            for _ in range(self._blocks):
                if not statuses[block] & _OURS:
                    break
                count = _index_block(self._ring, block * BLOCK_BYTES, self._frames)
                yield FrameBatch(self._ring, self._frames[:count])
                statuses[block], block = 0, (block + 1) % self._blocks

    def _wait(self, poller: "select.poll") -> None:
        if any(events & select.POLLERR for _, events in poller.poll(_TICK_MS)):
            code = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            if code == errno.ENETDOWN:
                log().warning(f"{self._names[0]} is down; capture resumes when it is up")
