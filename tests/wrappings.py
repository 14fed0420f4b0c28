"""Every link type and tunnel, as its link number and a function that wraps an IP packet."""

import struct

from tests.packets import MACS, ethernet, ip, udp_datagram

_hex = bytes.fromhex


def outer(protocol, payload):
    return ethernet(ip(protocol, payload, "192.0.2.1", "192.0.2.2"))


def _over_udp(port, payload):
    return outer(17, udp_datagram((50000, port), payload))


def _typed(packet):
    return ethernet(packet)[12:]


def _ppp(packet):
    return (b"\x00\x21" if packet[0] >> 4 == 4 else b"\x00\x57") + packet


def _wireless(packet):
    return _hex("0801 0000") + MACS + MACS[:6] + _hex("0000 aaaa03000000") + _typed(packet)


WRAPPINGS = {
    "ethernet": (1, ethernet),
    "qinq": (1, lambda packet: MACS + _hex("88a8 0001 8100 0002") + _typed(packet)),
    "snap": (1, lambda packet: MACS + _hex("0100 aaaa03000000") + _typed(packet)),
    "vn-tag": (1, lambda packet: MACS + _hex("8926 00000000") + _typed(packet)),
    "backbone bridge": (1, lambda packet: MACS + _hex("88e7 00000001") + ethernet(packet)),
    "fabric path": (1, lambda packet: MACS + _hex("8903 0060") + ethernet(packet)),
    "mpls": (1, lambda packet: MACS + _hex("8847 00010040 00020140") + packet),
    "pseudowire": (1, lambda packet: MACS + _hex("8847 00020140 00000000") + ethernet(packet)),
    "pppoe": (1, lambda packet: MACS + _hex("8864 1100 0001 0100") + _ppp(packet)),
    "ip in ip": (1, lambda packet: outer(4 if packet[0] >> 4 == 4 else 41, packet)),
    "gre": (1, lambda packet: outer(47, _hex("b000") + _typed(packet)[:2] + bytes(12) + packet)),
    "gre bridge": (1, lambda packet: outer(47, _hex("2000 6558 00000001") + ethernet(packet))),
    "erspan 1": (1, lambda packet: outer(47, _hex("0000 88be") + ethernet(packet))),
    "erspan 2": (1, lambda packet: outer(47, _hex("1000 88be 00000001 10") + bytes(7) + ethernet(packet))),
    "erspan 3": (1, lambda packet: outer(47, _hex("0000 22eb 20") + bytes(11) + ethernet(packet))),
    "vxlan": (1, lambda packet: _over_udp(4789, _hex("08000000 00000100") + ethernet(packet))),
    "geneve": (1, lambda packet: _over_udp(6081, _hex("0100 6558") + bytes(8) + ethernet(packet))),
    "gtp": (1, lambda packet: _over_udp(2152, _hex("34ff 0100 00000001 00000085 01000100") + packet)),
    "loopback": (0, lambda packet: _hex("02000000") + packet),
    "ppp": (9, lambda packet: _hex("ff03") + _ppp(packet)),
    "compressed ppp": (9, lambda packet: _ppp(packet)[1:]),
    "raw": (101, bytes),
    "cisco hdlc": (104, lambda packet: _hex("0f00") + _typed(packet)),
    "cooked": (113, lambda packet: _hex("0000 0001 0006") + bytes(8) + _typed(packet)),
    "cooked 2": (276, lambda packet: _typed(packet)[:2] + _hex("0000 00000001 0001") + bytes(10) + packet),
    "nflog": (239, lambda p: _hex("02000000 0500 0a00 00000000") + struct.pack("<HH", len(p) + 4, 9) + p),
    "802.11": (105, _wireless),
    "ppi": (192, lambda packet: _hex("0000 0800 69000000") + _wireless(packet)),
    "radiotap": (127, lambda packet: _hex("0000 0800 00000000") + _wireless(packet)),
}
