"""Community ID, version 1: the flow hash that Zeek, Suricata and Wireshark share."""

from binascii import b2a_base64
from hashlib import sha1

import numpy as np

from features.addresses import is_ipv4
from features.jit import Bytes, Integers, Records
from features.protocols import ICMP, ICMP6, has_ports, icmp_counterpart, is_icmp

_END = np.dtype([("high", ">i8"), ("low", ">i8"), ("port", ">u2")])
_HASHES_PORTS = np.array([has_ports(protocol) or is_icmp(protocol) for protocol in range(256)])
# By protocol and ICMP type: messages that have no answer keep the order of their ends.
_IS_ONE_WAY = np.zeros((256, 256), np.bool_)
for _protocol in (ICMP, ICMP6):
    _IS_ONE_WAY[_protocol] = [icmp_counterpart(_protocol, kind) < 0 for kind in range(256)]
# What is hashed: a seed of 0, two addresses, the protocol, a byte of 0 and two ports.
_LONGEST = 40
_IPV4_PLACES = np.r_[0:2, 14:18, 30:40]
_DIGEST_BYTES, _DIGITS = 20, 28


def community_digests(protocols: Records, highs: Integers, lows: Integers, ports: Records) -> Bytes:
    """One for each flow, given as a row of two ends. ICMP's ports are its type and counterpart, or code."""
    ends = np.empty(ports.shape, _END)
    ends["high"], ends["low"], ends["port"] = highs, lows, ports
    keys = ends.view(f"S{_END.itemsize}")
    swaps = (keys[:, 0] > keys[:, 1]) & ~_IS_ONE_WAY[protocols, ports[:, 0] & 0xFF]
    keys[swaps] = keys[swaps, ::-1]
    octets = ends.view(np.uint8).reshape(-1, 2, _END.itemsize)
    messages = np.zeros((len(ends), _LONGEST), np.uint8)
    messages[:, 2:34], messages[:, 34] = octets[:, :, :16].reshape(-1, 32), protocols
    messages[:, 36:] = octets[:, :, 16:].reshape(-1, 4)
    is_short = is_ipv4(highs, lows).all(axis=1)
    messages[is_short, : len(_IPV4_PLACES)] = messages[is_short][:, _IPV4_PLACES]
    sizes = np.where(is_short, len(_IPV4_PLACES), _LONGEST) - 4 * ~_HASHES_PORTS[protocols]
    digests = np.empty((len(ends), _DIGEST_BYTES), np.uint8)
    for size in set(sizes.tolist()):
        alike = np.ascontiguousarray(messages[sizes == size, :size]).view(f"V{size}").ravel().tolist()
        joined = b"".join([sha1(message, usedforsecurity=False).digest() for message in alike])
        digests[sizes == size] = np.frombuffer(joined, np.uint8).reshape(-1, _DIGEST_BYTES)
    return digests


def community_ids(digests: Bytes) -> Bytes:
    """A row of ASCII codes for each digest."""
    # With a byte added each digest is a whole number of digits, the last of which stands for the padding.
    padded = np.zeros((len(digests), _DIGEST_BYTES + 1), np.uint8)
    padded[:, :-1] = digests
    letters = np.empty((len(digests), 2 + _DIGITS), np.uint8)
    letters[:, 2:] = np.frombuffer(b2a_base64(padded.data, newline=False), np.uint8).reshape(-1, _DIGITS)
    letters[:, (0, 1, -1)] = tuple(b"1:=")
    return letters
