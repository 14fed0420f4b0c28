"""Tunnels: given a decoded packet, find the frame or packet that it carries."""

from features.jit import Bytes, Record, helper
from features.octets import u8, u16
from features.protocols import UDP
from sensor.decode.links import ERSPAN2, ETHERNET, NO_LAYER, RAW_IP

_IP_IN_IP, _IPV6_IN_IP, _GRE = 4, 41, 47
_VXLAN_PORT, _LINUX_VXLAN_PORT, _GENEVE_PORT, _GTP_USER_PORT = 4789, 8472, 6081, 2152
_GRE_CHECKSUM, _GRE_KEY, _GRE_SEQUENCE, _GRE_ROUTING_OR_VERSION = 0x8000, 0x2000, 0x1000, 0x4007


@helper
def _inside_gre(frame: Bytes, at: int) -> tuple[int, int]:
    flags, layer = u16(frame, at), u16(frame, at + 2)
    if flags & _GRE_ROUTING_OR_VERSION:
        return at, NO_LAYER
    if layer == ERSPAN2 and not flags & _GRE_SEQUENCE:  # ERSPAN type I has no header of its own
        layer = ETHERNET
    options = (flags & _GRE_CHECKSUM != 0) + (flags & _GRE_KEY != 0) + (flags & _GRE_SEQUENCE != 0)
    return at + 4 + 4 * options, layer


@helper
def _inside_gtp(frame: Bytes, at: int, end: int) -> tuple[int, int]:
    flags = u8(frame, at)
    if flags & 0xF0 != 0x30 or u8(frame, at + 1) != 0xFF:  # version 1, carrying a user's packet
        return at, NO_LAYER
    at += 12 if flags & 0x07 else 8
    while flags & 0x04 and at < end and u8(frame, at - 1) and u8(frame, at):
        at += 4 * u8(frame, at)
    return at, RAW_IP


@helper
def inside_tunnel(frame: Bytes, packet: Record) -> tuple[int, int]:
    """Where the inner layer starts and which it is; NO_LAYER if the packet is no tunnel."""
    at, protocol, port = packet["payload_at"], packet["protocol"], packet["destination_port"]
    if packet["payload_captured"] < 8:
        return at, NO_LAYER
    if protocol == UDP:
        if port in (_VXLAN_PORT, _LINUX_VXLAN_PORT) and u8(frame, at) & 0x08:
            return at + 8, ETHERNET
        if port == _GENEVE_PORT and u8(frame, at) >> 6 == 0:
            return at + 8 + 4 * (u8(frame, at) & 0x3F), u16(frame, at + 2)
        if port == _GTP_USER_PORT:
            return _inside_gtp(frame, at, at + packet["payload_captured"])
    if protocol == _GRE:
        return _inside_gre(frame, at)
    return at, RAW_IP if protocol in (_IP_IN_IP, _IPV6_IN_IP) else NO_LAYER
