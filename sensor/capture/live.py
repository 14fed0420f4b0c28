"""Live capture on Linux, through an AF_PACKET ring that the kernel fills block by block (TPACKET_V3)."""

import ctypes
import mmap
import select
import shlex
import socket
import struct
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from threading import Event

import numpy as np

from features.flow import SECOND
from features.jit import Bytes, Records, helper, kernel
from features.octets import copy_bytes, u8, u16_ordered, u32_ordered
from sensor.capture.frames import FRAME, LINK_ETHERNET, LINK_RAW, FrameBatch, tick
from sensor.capture.interfaces import ANY, AUTO, Survey, Watched
from sensor.capture.sieve import Sieve
from sensor.errors import SensorError
from sensor.log import log
from sensor.settings import Capture

BLOCK_BYTES = 1 << 19  # room for the largest packet that GRO makes
BLOCK_TIMEOUT_MS = 100
# A packet can wait in a block that is not yet ours, so ticks stay behind the wall clock.
TICK_LAG_US = 3 * BLOCK_TIMEOUT_MS * 1000
_TICK_MS = 250
_SURVEY_S = 1.0

# From linux/if_packet.h, linux/if_arp.h and linux/filter.h.
_SOL_PACKET, _JOIN, _LEAVE, _RX_RING, _STATISTICS, _VERSION, _RESERVE = 263, 1, 2, 5, 6, 10, 12
_TPACKET_V3, _PROMISCUOUS, _ALL_PROTOCOLS, _ATTACH_FILTER = 2, 1, 3, 26
_OURS, _HAS_VLAN, _HAS_VLAN_TYPE = 1, 0x10, 0x40
_HARDWARE_ETHERNET, _HARDWARE_LOOPBACK, _OUTGOING = 1, 772, 4
_LOAD_WORD, _JUMP_IF_EQUAL, _RETURN, _INTERFACE_FIELD = 0x20, 0x15, 0x06, 0xFFFFF008
_BIG_ENDIAN = sys.byteorder == "big"
_SMALLEST_FRAME, _TAG_BYTES, _ADDRESSES_BYTES = 80, 4, 12

_NO_PERMISSION = (
    "capturing needs the CAP_NET_RAW capability. Run with sudo; or, as a service, set "
    "AmbientCapabilities=CAP_NET_RAW; or grant only that with: sudo setpriv --reuid=$(id -u) "
    "--regid=$(id -g) --init-groups --inh-caps=+net_raw --ambient-caps=+net_raw --reset-env {program} "
    "--interface NAME"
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
def _index_block(ring: Bytes, block: int, frames: Records, outgoing: Bytes) -> int:
    count, at = 0, block + _native32(ring, block + 16)
    for _ in range(min(_native32(ring, block + 12), len(frames))):
        header, at = at, at + _native32(ring, at)
        hardware = _native16(ring, header + 56)
        if hardware == _HARDWARE_LOOPBACK and u8(ring, header + 58) == _OUTGOING:
            continue  # it is about to come in as well
        frame, outgoing[count] = frames[count], u8(ring, header + 58) == _OUTGOING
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


def _accept_only(capture: socket.socket, indexes: Collection[int] | None) -> None:
    """Have the kernel pass on packets from these interfaces only, or with None from all."""
    accept = (_RETURN, 0, 0, BLOCK_BYTES)
    steps = [(_LOAD_WORD, 0, 0, _INTERFACE_FIELD)]
    steps += [step for index in indexes or () for step in ((_JUMP_IF_EQUAL, 0, 1, index), accept)]
    steps.append(accept if indexes is None else (_RETURN, 0, 0, 0))
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    capture.setsockopt(
        socket.SOL_SOCKET, _ATTACH_FILTER, struct.pack("HP", len(steps), ctypes.addressof(program))
    )


def require_permission() -> None:
    try:
        socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0).close()  # protocol 0 receives nothing
    except PermissionError:
        # By its full path, because sudo searches a path of its own.
        program = shlex.join([sys.executable, "-m", "sensor"])
        raise SensorError(_NO_PERMISSION.format(program=program)) from None


def _wall_offset_us() -> int:
    return (time.time_ns() - time.clock_gettime_ns(time.CLOCK_BOOTTIME)) // 1000


class LiveSource:
    """All interfaces share one ring, which keeps their packets in order and outlives any of them."""

    is_live = True
    failures = bytes_read = 0
    total_bytes: int | None = None

    def __init__(self, settings: Capture, stop: Event, ring_bytes: int) -> None:
        self.settings, self._stop = settings, stop  # the settings may be replaced while it runs
        self._blocks, self._dropped = max(ring_bytes // BLOCK_BYTES, 4), 0
        self._frames = np.zeros(BLOCK_BYTES // _SMALLEST_FRAME + 1, FRAME)
        self._outgoing = np.zeros(len(self._frames), np.uint8)
        self._survey, self.sieve = Survey(), Sieve()
        self.watched = self._survey.watched(settings.interfaces)
        self.current = ", ".join(self.watched.names.values())
        self._accepted: set[int] | None = set()
        self._promiscuous: set[int] = set()
        self.clock_step_us, self._first_offset_us = 0, _wall_offset_us()
        self._frames_of(np.zeros(64, np.uint8), 0)  # loads the kernels

    def start(self) -> None:
        # Python can bind only to one named interface, but a socket made for all protocols has them all.
        capture = self._socket = socket.socket(
            socket.AF_PACKET, socket.SOCK_RAW, socket.htons(_ALL_PROTOCOLS)
        )
        _accept_only(capture, ())
        capture.setsockopt(_SOL_PACKET, _VERSION, _TPACKET_V3)
        capture.setsockopt(_SOL_PACKET, _RESERVE, _TAG_BYTES)
        layout = (BLOCK_BYTES, self._blocks, BLOCK_BYTES, self._blocks, BLOCK_TIMEOUT_MS, 0, 0)
        capture.setsockopt(_SOL_PACKET, _RX_RING, struct.pack("7I", *layout))
        self._ring = np.frombuffer(mmap.mmap(capture.fileno(), self._blocks * BLOCK_BYTES), np.uint8)
        capture.getsockopt(_SOL_PACKET, _STATISTICS, 12)  # what came before the filter is no loss
        self._first_offset_us = _wall_offset_us()
        self._follow_interfaces(None)

    def dropped(self) -> int:
        with suppress(OSError):  # reading the kernel's count resets it
            self._dropped += struct.unpack("3I", self._socket.getsockopt(_SOL_PACKET, _STATISTICS, 12))[1]
        return self._dropped

    def batches(self) -> Iterator[FrameBatch]:
        statuses = self._ring.view(np.uint32)[2 :: BLOCK_BYTES // 4]
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        block, survey_at, stop_at = 0, 0.0, float("inf")
        while (now := time.monotonic()) < stop_at or statuses[block] & _OURS:
            if stop_at == float("inf") and self._stop.is_set():
                # Take no more, and wait for the kernel to hand over the block that it is filling.
                _accept_only(self._socket, ())
                survey_at, stop_at = float("inf"), time.monotonic() + TICK_LAG_US / SECOND
            if now >= survey_at:
                survey_at = now + _SURVEY_S
                self._follow_interfaces(self.watched)
            now_us, is_ours = time.time_ns() // 1000, statuses[block] & _OURS
            if abs(_wall_offset_us() - self._first_offset_us - self.clock_step_us) > SECOND:
                self.clock_step_us = _wall_offset_us() - self._first_offset_us
            if is_ours:
                yield FrameBatch(self._ring, self._frames_of(self._ring, block * BLOCK_BYTES))
                statuses[block], block = 0, (block + 1) % self._blocks
            else:
                yield tick(now_us - TICK_LAG_US)
                poller.poll(_TICK_MS)
        self.dropped()
        self._socket.close()

    def _frames_of(self, ring: Bytes, block: int) -> Records:
        count = _index_block(ring, block, self._frames, self._outgoing)
        return self.sieve.sift(ring, self._frames[:count], self._outgoing)

    def _follow_interfaces(self, before: Watched | None) -> None:
        settings = self.settings
        watched = self._survey.watched(settings.interfaces)
        accepted = None if ANY in settings.interfaces else set(watched.names)
        promiscuous = accepted if accepted and settings.promiscuous else set()
        for index in promiscuous ^ self._promiscuous:
            with suppress(OSError):  # it has just vanished
                request = struct.pack("iHH8x", index, _PROMISCUOUS, 0)
                self._socket.setsockopt(_SOL_PACKET, _JOIN if index in promiscuous else _LEAVE, request)
        if accepted != self._accepted:
            _accept_only(self._socket, accepted)
        self.sieve.set_on_link(watched.networks)
        self.watched, self._accepted, self._promiscuous = watched, accepted, promiscuous
        up = [name for name in watched.names.values() if name not in watched.absent]
        self.current = ", ".join(up) or "no interface yet"
        for name in watched.absent:
            if not before or name not in before.absent:
                log().warning(f"{name} is down or missing; capture begins when it is up")
        # What "auto" has chosen is worth saying at the start; what was asked for by name is not.
        is_news = AUTO in settings.interfaces
        if before:
            is_news = (before.names, before.absent) != (watched.names, watched.absent)
        if is_news and accepted is not None:
            log().info(f"watching {self.current}")
