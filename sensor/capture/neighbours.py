"""Which device holds each on-link address, and what it calls itself: from ARP, NDP, DHCP and its traffic."""

from typing import NamedTuple

import numpy as np

from features import keyed
from features.addresses import IPV4_MAPPED, address_words
from features.flow import SECOND
from features.jit import Bytes, Integers, Record, Records, helper
from features.keyed import NO_SLOT, KeyedTable
from features.octets import copy_bytes, u8, u16, u32
from features.protocols import ICMP6, UDP
from sensor.log import printable
from sensor.networks import is_inside

MOST_ENTRIES = 16_384
# Without DHCP's word, an address changes hands only once its holder has been silent this long.
# Otherwise one forged ARP reply would wipe a host's tier.
HANDOVER_US = 30 * SECOND
_ADDRESS, _DEVICE = 1, 2  # the two kinds of key
_ARP, _DHCP_SERVER, _DHCP_COOKIE = 0x0806, 67, 0x63825363
_PAD, _HOST_NAME, _MESSAGE_TYPE, _END, _ACK = 0, 12, 53, 255, 5
_LONGEST_NAME = 63
_ENTRY = np.dtype(
    [("mac", "i8"), ("rival", "i8"), ("heard_us", "i8"), ("length", "i8"), ("name", "u1", _LONGEST_NAME + 1)]
)


class NeighbourTable(NamedTuple):
    keys: KeyedTable
    entries: Records
    changes: Integers  # how often an address has got a holder


@helper
def _mac(frame: Bytes, at: int) -> int:
    return u16(frame, at) << 32 | u32(frame, at + 2)


@helper
def _claim(table: NeighbourTable, high: int, low: int, mac: int, now: int, is_granted: bool) -> None:
    if high == 0 and low in (0, IPV4_MAPPED):  # it has no address yet
        return
    slot, is_new = keyed.recall(table.keys, (high, low, 0, 0, _ADDRESS))
    entry = table.entries[slot]
    if is_new or (mac != entry["mac"] and (is_granted or now - entry["heard_us"] > HANDOVER_US)):
        entry["mac"], entry["rival"] = mac, 0
        table.changes[0] += 1
    if mac == entry["mac"]:
        entry["heard_us"] = now
    else:
        entry["rival"] = mac


@helper
def _note_dhcp(table: NeighbourTable, message: Bytes, now: int) -> None:
    if len(message) < 240 or u32(message, 236) != _DHCP_COOKIE or u8(message, 2) != 6:
        return
    mac, is_request, at = _mac(message, 28), u8(message, 0) == 1, 240
    while at + 2 < len(message) and u8(message, at) != _END:
        option, size = u8(message, at), min(u8(message, at + 1), len(message) - at - 2)
        if option == _HOST_NAME and is_request:
            entry = table.entries[keyed.recall(table.keys, (0, mac, 0, 0, _DEVICE))[0]]
            entry["length"] = min(size, _LONGEST_NAME)
            copy_bytes(message, at + 2, entry["name"], 0, entry["length"])
        elif option == _MESSAGE_TYPE and not is_request and u8(message, at + 2) == _ACK:
            _claim(table, 0, IPV4_MAPPED | u32(message, 16), mac, now, True)
        at += 1 if option == _PAD else 2 + size


@helper
def note_arp(table: NeighbourTable, frame: Bytes, at: int, now: int) -> None:
    """`at` is where the link headers of a frame without IP end."""
    if at >= 14 and at + 28 <= len(frame) and u16(frame, at - 2) == _ARP and u16(frame, at + 4) == 0x0604:
        _claim(table, 0, IPV4_MAPPED | u32(frame, at + 14), _mac(frame, at + 8), now, False)


@helper
def note_packet(
    table: NeighbourTable, on_link: Integers, frame: Bytes, packet: Record, is_incoming: bool, now: int
) -> None:
    """`frame` is Ethernet, and `packet` describes it up to the transport header's end."""
    high, low, mac = packet["source_high"], packet["source_low"], _mac(frame, 6)
    if packet["protocol"] == UDP and _DHCP_SERVER in (packet["source_port"], packet["destination_port"]):
        _note_dhcp(
            table, frame[packet["payload_at"] : packet["payload_at"] + packet["payload_captured"]], now
        )
    if not is_incoming:
        return
    is_claim = packet["protocol"] == ICMP6 and 133 <= packet["source_port"] <= 136
    slot = keyed.find(table.keys, (high, low, 0, 0, _ADDRESS))
    if slot != NO_SLOT:
        # Any other sender is a router that passes the packet on.
        is_claim |= mac in (table.entries[slot]["mac"], table.entries[slot]["rival"])
    else:
        is_claim |= is_inside(on_link, high, low)
    if is_claim:
        _claim(table, high, low, mac, now, False)


class Device(NamedTuple):
    mac: str  # as Elastic Common Schema writes it
    name: str | None


class Neighbours:
    """The capture thread writes the table. Others only search it, and never follow its links."""

    def __init__(self) -> None:
        self.table = NeighbourTable(
            keyed.keyed_table(MOST_ENTRIES), np.zeros(MOST_ENTRIES, _ENTRY), np.zeros(1, np.int64)
        )

    @property
    def changes(self) -> int:
        return int(self.table.changes[0])

    def _entry(self, high: int, low: int, kind: int) -> Record:
        keys = self.table.keys.entries["key"][: self.table.keys.state["ever_used"][0]]
        slots = [
            slot for slot in np.flatnonzero(keys[:, 1] == low) if keys[slot, ::4].tolist() == [high, kind]
        ]
        return self.table.entries[slots[0]] if slots else None

    def device(self, address: str) -> Device | None:
        holder = self._entry(*address_words(address), _ADDRESS)
        if holder is None or not (mac := int(holder["mac"])):
            return None
        named = self._entry(0, mac, _DEVICE)
        name = b"" if named is None else named["name"][: named["length"]].tobytes().rstrip(b"\0")
        return Device(
            mac.to_bytes(6).hex("-").upper(), printable(name.decode("ascii", "backslashreplace")) or None
        )
