"""IP reassembly, in any order. Where fragments overlap, the first to arrive wins."""

from typing import NamedTuple

import numpy as np

from features.flow import SECOND
from features.jit import Bytes, Record, Records, helper
from features.keyed import (
    NO_SLOT,
    KeyedTable,
    append_to_chain,
    find,
    insert,
    is_full,
    keyed_table,
    oldest_in_chain,
    remove,
)
from features.octets import copy_bytes, u8
from sensor.decode.packet import PACKET

LARGEST_DATAGRAM = 65535
PATIENCE_US = 3 * SECOND
_UNITS = 8192  # fragments are placed in units of 8 bytes
_BY_AGE = 0
_UNKNOWN = -1

_PROGRESS = np.dtype(
    [
        ("total", "i8"),
        ("furthest", "i8"),
        ("units", "i8"),
        ("readable", "i8"),  # where a short snap length first cut a fragment
        ("wrong", "i8"),
        ("is_repeat", "i8"),  # so far only a copy of the datagram that was just completed
        ("seen", "i8", _UNITS // 64),
    ]
)


class Reassembly(NamedTuple):
    keys: KeyedTable
    progress: Records
    headers: Records  # each datagram's first fragment to arrive
    contents: Bytes


def reassembly(datagrams: int, seed: int | None) -> Reassembly:
    progress, headers = np.zeros(datagrams, _PROGRESS), np.zeros(datagrams, PACKET)
    return Reassembly(keyed_table(datagrams, seed), progress, headers, np.zeros((datagrams, 65536), np.uint8))


@helper
def _restart(progress: Record, is_repeat: bool) -> None:
    progress["total"], progress["readable"], progress["is_repeat"] = _UNKNOWN, LARGEST_DATAGRAM, is_repeat
    progress["furthest"] = progress["units"] = progress["wrong"] = 0
    for word in range(_UNITS // 64):
        progress["seen"][word] = 0


@helper
def _has_unit(progress: Record, unit: int) -> bool:
    return (progress["seen"][unit >> 6] >> (unit & 63)) & 1 != 0


@helper
def _store(progress: Record, content: Bytes, piece: Bytes, start: int, end: int) -> bool:
    """Returns whether the piece contradicts an earlier one."""
    contradicts = False
    for unit in range(start >> 3, (end + 7) >> 3):
        is_new = not _has_unit(progress, unit)
        for at in range(unit << 3, min((unit + 1) << 3, end, start + len(piece))):
            if u8(content, at) != u8(piece, at - start):
                if is_new:
                    content[at], progress["is_repeat"] = piece[at - start], 0
                else:
                    contradicts = True
        progress["seen"][unit >> 6] |= 1 << (unit & 63)
        progress["units"] += is_new
    return contradicts


@helper
def add_fragment(store: Reassembly, piece: Bytes, packet: Record) -> int:
    """Returns the datagram's slot if it is now complete. The store must not be full."""
    identity = np.int64(packet["ip_id"]) << 8 | (0 if packet["is_ipv6"] else np.int64(packet["protocol"]))
    high, low = packet["destination_high"], packet["destination_low"]
    key = (packet["source_high"], packet["source_low"], high, low, int(identity))
    slot = find(store.keys, key)
    start = int(np.int64(packet["fragment_offset"]))
    if slot == NO_SLOT:
        slot = insert(store.keys, key)
        _restart(store.progress[slot], False)
    if not store.progress[slot]["units"]:
        append_to_chain(store.keys, slot, _BY_AGE)
        store.headers[slot] = packet
    elif start == 0:  # in IPv6, only this fragment names the protocol reliably
        store.headers[slot]["protocol"] = packet["protocol"]
    progress, end = store.progress[slot], start + packet["payload_bytes"]
    is_wrong = end + packet["ip_bytes"] - packet["payload_bytes"] > LARGEST_DATAGRAM
    end = min(end, LARGEST_DATAGRAM)
    if packet["more_fragments"]:
        is_wrong |= packet["payload_bytes"] % 8 != 0 or 0 <= progress["total"] < end
    else:
        is_wrong |= end < progress["furthest"] or 0 <= progress["total"] < end
        progress["total"] = end
    if len(piece) < packet["payload_bytes"]:
        progress["readable"] = min(progress["readable"], start + len(piece))
    progress["furthest"] = max(progress["furthest"], end)
    units_before = progress["units"]
    is_wrong |= _store(progress, store.contents[slot], piece, start, end)
    # An exact copy is only a mirrored packet.
    is_wrong |= 0 < progress["units"] - units_before < ((end + 7) >> 3) - (start >> 3)
    progress["wrong"] += is_wrong
    is_complete = progress["total"] != _UNKNOWN and progress["units"] == (progress["furthest"] + 7) >> 3
    return slot if is_complete else NO_SLOT


@helper
def take_datagram(store: Reassembly, slot: int, buffer: Bytes, packet: Record) -> None:
    """Describe the datagram in `packet`, and copy as much of it as has no hole to the start of `buffer`."""
    progress, header = store.progress[slot], store.headers[slot]
    units = 0
    while units < _UNITS and _has_unit(progress, units):
        units += 1
    size = progress["furthest"]
    packet["source_high"], packet["source_low"] = header["source_high"], header["source_low"]
    packet["destination_high"] = header["destination_high"]
    packet["destination_low"] = header["destination_low"]
    packet["protocol"], packet["is_ipv6"], packet["ip_id"] = (
        header["protocol"],
        header["is_ipv6"],
        header["ip_id"],
    )
    packet["vlan"], packet["interface"] = header["vlan"], header["interface"]
    packet["ip_bytes"] = header["ip_bytes"] - header["payload_bytes"] + size
    packet["payload_at"], packet["payload_bytes"] = 0, size
    packet["payload_captured"] = min(8 * units, size, progress["readable"])
    packet["wrong_fragments"] = min(progress["wrong"], 0xFFFF)
    copy_bytes(store.contents[slot], 0, buffer, 0, packet["payload_captured"])
    # The slot stays, so that late copies of these fragments are known for what they are.
    _restart(progress, True)


@helper
def abandoned_datagram(store: Reassembly, now: int, is_last_call: bool) -> int:
    """The slot of an incomplete datagram that can wait no longer. The caller takes and removes it."""
    while store.keys.state[0]["size"]:
        slot = oldest_in_chain(store.keys, _BY_AGE)
        if not (is_last_call or is_full(store.keys) or now - store.headers[slot]["time_us"] > PATIENCE_US):
            break
        if not store.progress[slot]["is_repeat"]:
            return slot
        remove(store.keys, slot)
    return NO_SLOT
