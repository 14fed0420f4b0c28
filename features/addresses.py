"""IP addresses as two signed 64-bit words; IPv4 is mapped into ::ffff:0:0/96."""

import socket
import struct
from functools import lru_cache
from ipaddress import ip_address
from typing import Any

from features.jit import helper

IPV4_MAPPED = 0xFFFF << 32
_WORDS = struct.Struct(">qq")


@helper
def is_ipv4(high: Any, low: Any) -> Any:
    """Of one address, or of arrays."""
    return (high == 0) & (low >> 32 == 0xFFFF)


@helper
def is_group(high: int, low: int) -> bool:
    """Multicast, or the limited broadcast address."""
    if is_ipv4(high, low):
        return (low >> 28) & 0xF == 0xE or low & 0xFFFFFFFF == 0xFFFFFFFF
    return (high >> 56) & 0xFF == 0xFF


@helper
def is_private(high: int, low: int) -> bool:
    if is_ipv4(high, low):
        return (low >> 24) & 0xFF == 10 or (low >> 20) & 0xFFF == 0xAC1 or (low >> 16) & 0xFFFF == 0xC0A8
    return (high >> 57) & 0x7F == 0x7E


def packed(high: int, low: int) -> bytes:
    octets = _WORDS.pack(high, low)
    return octets[12:] if is_ipv4(high, low) else octets


def unpacked(octets: bytes) -> tuple[int, int]:
    return (0, IPV4_MAPPED | int.from_bytes(octets)) if len(octets) == 4 else _WORDS.unpack(octets)


def address_words(text: str) -> tuple[int, int]:
    return unpacked(ip_address(text).packed)


@lru_cache(maxsize=1 << 14)
def address_text(high: int, low: int) -> str:
    octets = packed(high, low)
    return socket.inet_ntop(socket.AF_INET if len(octets) == 4 else socket.AF_INET6, octets)
