"""Link layers: walk from the start of a frame, or of a tunnel's payload, to the IP header.

A layer is named by its EtherType; those that have none get numbers above 0xFFFF.
"""

from features.jit import Bytes, helper
from features.octets import u8, u16, u16_ordered
from sensor.capture import frames
from sensor.decode.packet import CUT_LINK_HEADER, DECODED, NOT_IP, TOO_MANY_LAYERS

IPV4, IPV6, ETHERNET, PPP, ERSPAN2, ERSPAN3 = 0x0800, 0x86DD, 0x6558, 0x880B, 0x88BE, 0x22EB
VLAN_TAGS = (0x8100, 0x88A8, 0x9100)
_MPLS, _MPLS_MULTICAST, _PPPOE = 0x8847, 0x8848, 0x8864
_BACKBONE_BRIDGE, _FABRIC_PATH, _VN_TAG = 0x88E7, 0x8903, 0x8926
RAW_IP, _COOKED, _COOKED2, _LOOPBACK, _NFLOG, _CISCO_HDLC, NO_LAYER, _CUT = range(0x10000, 0x10008)
_LONGEST_802_3 = 1500
_NFLOG_PAYLOAD = 9
MOST_LAYERS = 16


@helper
def first_layer(link: int) -> int:
    if link == frames.LINK_ETHERNET:
        return ETHERNET
    if link in (frames.LINK_RAW, frames.LINK_IPV4, frames.LINK_IPV6):
        return RAW_IP
    if link in (frames.LINK_RAW_OLD, frames.LINK_RAW_OPENBSD):
        return RAW_IP
    if link in (frames.LINK_COOKED, frames.LINK_COOKED2):
        return _COOKED if link == frames.LINK_COOKED else _COOKED2
    if link in (frames.LINK_NULL, frames.LINK_LOOP):
        return _LOOPBACK
    if link in (frames.LINK_PPP, frames.LINK_PPP_HDLC):
        return PPP
    if link == frames.LINK_CISCO_HDLC:
        return _CISCO_HDLC
    return _NFLOG if link == frames.LINK_NFLOG else NO_LAYER


@helper
def _typed_header(frame: Bytes, at: int, size: int, type_at: int) -> tuple[int, int]:
    if at + size > len(frame):
        return at, _CUT
    return at + size, u16(frame, at + type_at)


@helper
def _after_ppp(frame: Bytes, at: int) -> tuple[int, int]:
    if at + 4 > len(frame):
        return at, _CUT
    if u16(frame, at) == 0xFF03:
        at += 2
    # An odd first byte is a protocol number that was compressed to one byte.
    size = 1 if u8(frame, at) & 1 else 2
    protocol = u8(frame, at) if size == 1 else u16(frame, at)
    if protocol in (0x21, 0x57):
        return at + size, RAW_IP
    return at + size, _MPLS if protocol == 0x0281 else NO_LAYER


@helper
def _after_mpls(frame: Bytes, at: int) -> tuple[int, int]:
    if at + 5 > len(frame):
        return at, _CUT
    if not u8(frame, at + 2) & 1:
        return at + 4, _MPLS
    # Labels do not name their payload. A zero nibble is the control word of an Ethernet pseudowire.
    nibble = u8(frame, at + 4) >> 4
    if nibble in (4, 6):
        return at + 4, RAW_IP
    return at + (8 if nibble == 0 else 4), ETHERNET


@helper
def _after_nflog(frame: Bytes, at: int) -> tuple[int, int]:
    at += 4
    while at + 4 <= len(frame):
        # Attributes are in the writer's byte order, and every type is below 256.
        big_endian = u8(frame, at + 2) == 0
        if u16_ordered(frame, at + 2, big_endian) == _NFLOG_PAYLOAD:
            return at + 4, RAW_IP
        at += max((u16_ordered(frame, at, big_endian) + 3) & ~3, 4)
    return at, NO_LAYER


@helper
def _next_layer(frame: Bytes, at: int, layer: int) -> tuple[int, int]:
    if layer in VLAN_TAGS or layer == _CISCO_HDLC:
        return _typed_header(frame, at, 4, 2)
    if layer in (_COOKED, _COOKED2):
        return _typed_header(frame, at, 16, 14) if layer == _COOKED else _typed_header(frame, at, 20, 0)
    if layer in (_MPLS, _MPLS_MULTICAST):
        return _after_mpls(frame, at)
    if layer == PPP:
        return _after_ppp(frame, at)
    if layer == _NFLOG:
        return _after_nflog(frame, at)
    if layer == _VN_TAG:
        return _typed_header(frame, at, 6, 4)
    if layer == _PPPOE:
        return at + 6, PPP
    if layer == _LOOPBACK:
        return at + 4, RAW_IP
    if layer in (_BACKBONE_BRIDGE, _FABRIC_PATH, ERSPAN2):
        return at + (2 if layer == _FABRIC_PATH else 4 if layer == _BACKBONE_BRIDGE else 8), ETHERNET
    if layer == ERSPAN3 and at + 12 <= len(frame):
        return at + 12 + 8 * (u8(frame, at + 11) & 1), ETHERNET
    if layer <= _LONGEST_802_3 and at + 8 <= len(frame) and u16(frame, at) == 0xAAAA:
        return _typed_header(frame, at, 8, 6)
    return at, NO_LAYER


@helper
def find_ip(frame: Bytes, at: int, layer: int) -> tuple[int, int, int]:
    """The outcome, where the IP header starts, and the outermost VLAN or 0."""
    vlan = 0
    for _ in range(MOST_LAYERS):
        if layer == ETHERNET:
            at, layer = _typed_header(frame, at, 14, 12)
        if layer in (IPV4, IPV6, RAW_IP):
            return DECODED, at, vlan
        if layer in (NO_LAYER, _CUT):
            return NOT_IP if layer == NO_LAYER else CUT_LINK_HEADER, at, vlan
        if layer in VLAN_TAGS and not vlan and at + 2 <= len(frame):
            vlan = u16(frame, at) & 0x0FFF
        if layer != ETHERNET:
            at, layer = _next_layer(frame, at, layer)
    return TOO_MANY_LAYERS, at, vlan
