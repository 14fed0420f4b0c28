"""Community ID, version 1: the flow hash that Zeek, Suricata and Wireshark share."""

import struct
from binascii import b2a_base64
from hashlib import sha1

from features.protocols import has_ports, icmp_counterpart, is_icmp

_TAIL = struct.Struct(">BxHH")


def community_id(
    source: bytes, destination: bytes, protocol: int, source_port: int, destination_port: int
) -> str:
    """For ICMP the ports are the type and its counterpart, or the type and code if it has none."""
    icmp = is_icmp(protocol)
    one_way = icmp and icmp_counterpart(protocol, source_port) < 0
    if not one_way and (source, source_port) > (destination, destination_port):
        source, destination = destination, source
        source_port, destination_port = destination_port, source_port
    tail = _TAIL.pack(protocol, source_port, destination_port)
    seeded = b"\0\0" + source + destination + (tail if icmp or has_ports(protocol) else tail[:2])
    return "1:" + b2a_base64(sha1(seeded, usedforsecurity=False).digest(), newline=False).decode()
