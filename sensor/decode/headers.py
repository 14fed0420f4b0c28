"""IP and transport headers. Each reader leaves the packet's payload fields describing what follows it.

Sizes come from the IP header, so Ethernet padding is not payload and a short snap length changes nothing.
"""

from features.addresses import IPV4_MAPPED
from features.jit import Bytes, Record, helper
from features.octets import i64, u8, u16, u32
from features.protocols import SCTP, TCP, UDP, icmp_counterpart, is_icmp
from sensor.decode.packet import (
    BAD_IP_HEADER,
    BAD_TRANSPORT_HEADER,
    CUT_IP_HEADER,
    CUT_TRANSPORT_HEADER,
    DECODED,
    FRAGMENT,
)

_HOP_BY_HOP, _ROUTING, _FRAGMENT_HEADER, _AUTHENTICATION, _DESTINATION_OPTIONS = 0, 43, 44, 51, 60


@helper
def _skip(packet: Record, size: int) -> None:
    packet["payload_at"] += size
    packet["payload_bytes"] -= size
    packet["payload_captured"] = max(packet["payload_captured"] - size, 0)


@helper
def read_ip(frame: Bytes, at: int, wire_end: int, packet: Record) -> int:
    if at + 20 > len(frame):
        return CUT_IP_HEADER
    version = u8(frame, at) >> 4
    if version == 4:
        header, total = (u8(frame, at) & 0xF) * 4, u16(frame, at + 2)
        packet["source_high"] = packet["destination_high"] = 0
        packet["source_low"] = IPV4_MAPPED | u32(frame, at + 12)
        packet["destination_low"] = IPV4_MAPPED | u32(frame, at + 16)
        packet["protocol"], packet["ip_id"] = u8(frame, at + 9), u16(frame, at + 4)
        fragment = u16(frame, at + 6)
    elif version == 6:
        if at + 40 > len(frame):
            return CUT_IP_HEADER
        header, total = 40, u16(frame, at + 4)
        # Only what can be offloaded may leave its length out. Any other packet is just empty.
        if total or u8(frame, at + 6) not in (TCP, UDP, _HOP_BY_HOP):
            total += header
        packet["source_high"], packet["source_low"] = i64(frame, at + 8), i64(frame, at + 16)
        packet["destination_high"], packet["destination_low"] = i64(frame, at + 24), i64(frame, at + 32)
        packet["protocol"], packet["ip_id"] = u8(frame, at + 6), 0
        fragment = 0
    else:
        return BAD_IP_HEADER
    if total == 0:  # segmentation offload leaves the length for the card to fill in
        total = wire_end - at
    if header < 20 or total < header:
        return BAD_IP_HEADER
    packet["is_ipv6"], packet["ip_bytes"] = version == 6, total
    packet["payload_at"], packet["payload_bytes"] = at, total
    packet["payload_captured"] = min(total, len(frame) - at)
    _skip(packet, header)
    packet["fragment_offset"], packet["more_fragments"] = (fragment & 0x1FFF) * 8, fragment & 0x2000 != 0
    return FRAGMENT if fragment & 0x3FFF else DECODED


@helper
def skip_extensions(frame: Bytes, packet: Record) -> int:
    while packet["protocol"] == _AUTHENTICATION or (
        packet["is_ipv6"]
        and packet["protocol"] in (_HOP_BY_HOP, _ROUTING, _FRAGMENT_HEADER, _DESTINATION_OPTIONS)
    ):
        at, kind = packet["payload_at"], packet["protocol"]
        if packet["payload_captured"] < 8:
            return CUT_IP_HEADER
        units = 0 if kind == _FRAGMENT_HEADER else u8(frame, at + 1)
        size = 8 + units * (4 if kind == _AUTHENTICATION else 8)
        if size > packet["payload_bytes"]:
            return BAD_IP_HEADER
        packet["protocol"] = u8(frame, at)
        _skip(packet, size)
        if kind == _FRAGMENT_HEADER and u16(frame, at + 2) & 0xFFF9:
            packet["fragment_offset"], packet["ip_id"] = u16(frame, at + 2) & 0xFFF8, u32(frame, at + 4)
            packet["more_fragments"] = u8(frame, at + 3) & 1 != 0
            return FRAGMENT
    return DECODED


@helper
def clear_transport(packet: Record) -> None:
    packet["source_port"] = packet["destination_port"] = packet["window"] = packet["checksum"] = 0
    packet["sequence"] = packet["acknowledgement"] = packet["flags"] = packet["header_bytes"] = 0


@helper
def read_transport(frame: Bytes, packet: Record) -> int:
    """Any other protocol is a plain flow: no ports, and all of it payload."""
    at, protocol = packet["payload_at"], packet["protocol"]
    clear_transport(packet)
    if protocol not in (TCP, UDP, SCTP) and not is_icmp(protocol):
        return DECODED
    header = 20 if protocol == TCP else 12 if protocol == SCTP else 8
    if packet["payload_bytes"] < header:
        return BAD_TRANSPORT_HEADER
    if packet["payload_captured"] < (16 if protocol == TCP else 8):
        return CUT_TRANSPORT_HEADER
    packet["source_port"], packet["destination_port"] = u16(frame, at), u16(frame, at + 2)
    if protocol == TCP:
        header = (u8(frame, at + 12) >> 4) * 4
        if header < 20 or header > packet["payload_bytes"]:
            return BAD_TRANSPORT_HEADER
        packet["sequence"], packet["acknowledgement"] = u32(frame, at + 4), u32(frame, at + 8)
        packet["flags"], packet["window"] = u8(frame, at + 13), u16(frame, at + 14)
    elif protocol == UDP:
        packet["checksum"] = u16(frame, at + 6)
        if header <= u16(frame, at + 4) < packet["payload_bytes"]:
            packet["payload_bytes"] = u16(frame, at + 4)
            packet["payload_captured"] = min(packet["payload_captured"], packet["payload_bytes"])
    elif protocol != SCTP:
        counterpart = icmp_counterpart(protocol, u8(frame, at))
        packet["source_port"] = u8(frame, at)
        packet["destination_port"] = counterpart if counterpart >= 0 else u8(frame, at + 1)
        packet["checksum"], packet["sequence"] = u16(frame, at + 2), u32(frame, at + 4)
    packet["header_bytes"] = header
    _skip(packet, header)
    return DECODED
