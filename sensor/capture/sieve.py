"""Live frames that must not count: a packet seen again on its way through, and our own events."""

from collections.abc import Iterable
from random import getrandbits
from typing import NamedTuple

import numpy as np

from features.addresses import address_words
from features.flow import SECOND
from features.jit import Bytes, Integers, Record, Records, helper, kernel
from features.octets import mix, u8
from features.protocols import ICMP, ICMP6
from sensor.capture.frames import LINK_ETHERNET
from sensor.capture.neighbours import Neighbours, NeighbourTable, note_arp, note_packet
from sensor.decode.headers import clear_transport, read_ip, read_transport, skip_extensions
from sensor.decode.links import find_ip, first_layer
from sensor.decode.packet import DECODED, FRAGMENT, NOT_IP, PACKET
from sensor.networks import EVERYWHERE, Network, network_words

# A routed packet can wait this long for ARP before it leaves.
REPEAT_US = 3 * SECOND
_SIGHTINGS = 1 << 16
_SIGHTING = np.dtype([("digest", "i8"), ("time_us", "i8"), ("place", "i8")])
_REPEATS, _OWN = range(2)
_MOST_COLLECTORS = 64


class _Memory(NamedTuple):
    sightings: Records
    scratch: Records
    counts: Integers
    salt: int


@helper
def _is_repeat(memory: _Memory, packet: Record, place: int, now: int) -> bool:
    """A place is an interface and a direction. Where a packet is seen first, it counts.

    Offloading may cut a packet up before it leaves, so outgoing ones are matched by their flow alone.
    """
    flow = mix(mix(memory.salt, packet["source_high"]), packet["source_low"])
    flow = mix(mix(flow, packet["destination_high"]), packet["destination_low"])
    flow = mix(flow, packet["source_port"] << 32 | packet["destination_port"] << 16 | packet["protocol"])
    exact = mix(flow, packet["sequence"] << 32 | packet["acknowledgement"])
    exact = mix(exact, packet["ip_id"] << 32 | packet["ip_bytes"])
    exact = mix(exact, packet["checksum"] << 16 | packet["fragment_offset"])
    sought = flow if place & 1 else exact
    seen = memory.sightings[sought & (_SIGHTINGS - 1)]
    if seen["digest"] == sought and seen["place"] != place and abs(now - seen["time_us"]) < REPEAT_US:
        return True
    for digest in (flow, exact):
        seen = memory.sightings[digest & (_SIGHTINGS - 1)]
        seen["digest"], seen["time_us"], seen["place"] = digest, now, place
    return False


@helper
def _is_own(collectors: Integers, packet: Record) -> bool:
    source = (packet["source_high"], packet["source_low"])
    destination = (packet["destination_high"], packet["destination_low"])
    is_fragment = packet["more_fragments"] or packet["fragment_offset"] > 0  # then it has no ports
    for row in collectors:
        if row[4] == packet["protocol"]:
            ours, theirs = (row[0], row[1]), (row[2], row[3])
            if (
                source == ours
                and destination == theirs
                and (is_fragment or packet["destination_port"] == row[5])
            ):
                return True
            if source == theirs and destination == ours and packet["source_port"] == row[5]:
                return True
    return False


@helper
def _read(frame: Bytes, at: int, length: int, packet: Record) -> bool:
    clear_transport(packet)
    outcome = read_ip(frame, at, length, packet)
    if outcome == DECODED:
        outcome = skip_extensions(frame, packet)
    if outcome == DECODED:
        read_transport(frame, packet)
    return outcome in (DECODED, FRAGMENT)


@helper
def _quotes_own(collectors: Integers, frame: Bytes, packet: Record, quoted: Record) -> bool:
    """A dead collector answers each event with "unreachable"."""
    kind, at = packet["source_port"], packet["payload_at"]
    if not ((packet["protocol"] == ICMP and kind == 3) or (packet["protocol"] == ICMP6 and kind == 1)):
        return False
    return _read(frame, at, len(frame), quoted) and _is_own(collectors, quoted)


@kernel
def _sift(
    data: Bytes,
    frames: Records,
    outgoing: Bytes,
    memory: _Memory,
    collectors: Integers,
    neighbours: NeighbourTable,
    on_link: Integers,
) -> int:
    kept, packet = 0, memory.scratch[0]
    for index in range(len(frames)):
        frame, is_outgoing = frames[index], u8(outgoing, index)
        content, now = data[frame["start"] : frame["start"] + frame["captured"]], frame["time_us"]
        outcome, at, _ = find_ip(content, 0, first_layer(frame["link"]))
        if outcome == NOT_IP and frame["link"] == LINK_ETHERNET:
            note_arp(neighbours, content, at, now)
        elif outcome == DECODED and _read(content, at, frame["length"], packet):
            if _is_repeat(memory, packet, frame["interface"] << 1 | is_outgoing, now):
                memory.counts[_REPEATS] += 1
                continue
            if _is_own(collectors, packet) or _quotes_own(collectors, content, packet, memory.scratch[1]):
                memory.counts[_OWN] += 1
                continue
            if frame["link"] == LINK_ETHERNET:
                note_packet(neighbours, on_link, content, packet, is_outgoing == 0, now)
        frames[kept] = frames[index]
        kept += 1
    return kept


class Sieve:
    def __init__(self) -> None:
        self._memory = _Memory(
            np.zeros(_SIGHTINGS, _SIGHTING), np.zeros(2, PACKET), np.zeros(2, np.int64), getrandbits(62)
        )
        self._collectors = np.zeros((0, 6), np.int64)
        self._routes: dict[tuple[int, ...], None] = {}
        self.neighbours = Neighbours()
        self.set_on_link(())

    def set_on_link(self, networks: Iterable[Network]) -> None:
        self._on_link = np.array([*map(network_words, networks)], np.int64).reshape(-1, len(EVERYWHERE))

    def ignore(self, ours: str, collector: str, protocol: int, port: int) -> None:
        """Called by a sink's thread before it sends anything that way."""
        words = [word for text in (ours, collector) for word in address_words(text)]
        self._routes[(*words, protocol, port)] = None
        self._collectors = np.array(list(self._routes)[-_MOST_COLLECTORS:], np.int64)

    def counters(self) -> dict[str, int]:
        return dict(zip(("repeated_packets", "own_packets"), self._memory.counts.tolist(), strict=True))

    def sift(self, data: Bytes, frames: Records, outgoing: Bytes) -> Records:
        """Moves the frames that count to the front, and returns those."""
        count = _sift(
            data, frames, outgoing, self._memory, self._collectors, self.neighbours.table, self._on_link
        )
        return frames[:count]
