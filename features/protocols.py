"""Numbers that the IP protocols define."""

import numpy as np

from features.jit import helper

ICMP, TCP, UDP, ESP, ICMP6, SCTP = 1, 6, 17, 50, 58, 132
FIN, SYN, RST, PSH, ACK, URG = 1, 2, 4, 8, 16, 32
ECHO_REQUEST, ECHO_REPLY, ECHO6_REQUEST, ECHO6_REPLY = 8, 0, 128, 129

# Messages that answer one another, as the Community ID specification lists them.
_PAIRS4 = ((8, 0), (13, 14), (15, 16), (10, 9), (17, 18))
_PAIRS6 = ((128, 129), (130, 131), (133, 134), (135, 136), (139, 140), (144, 145))
_COUNTERPARTS = np.full((2, 256), -1, np.int64)
for _row, _pairs in enumerate((_PAIRS4, _PAIRS6)):
    for _request, _reply in _pairs:
        _COUNTERPARTS[_row, _request], _COUNTERPARTS[_row, _reply] = _reply, _request


@helper
def is_icmp(protocol: int) -> bool:
    return protocol in (ICMP, ICMP6)


@helper
def has_ports(protocol: int) -> bool:
    return protocol in (TCP, UDP, SCTP)


@helper
def icmp_counterpart(protocol: int, kind: int) -> int:
    """The message type that pairs with this one, or -1."""
    return _COUNTERPARTS[1 if protocol == ICMP6 else 0, kind]


@helper
def is_echo_request(protocol: int, kind: int) -> bool:
    return (protocol == ICMP and kind == ECHO_REQUEST) or (protocol == ICMP6 and kind == ECHO6_REQUEST)


@helper
def is_echo_reply(protocol: int, kind: int) -> bool:
    return (protocol == ICMP and kind == ECHO_REPLY) or (protocol == ICMP6 and kind == ECHO6_REPLY)


@helper
def sequence_distance(earlier: int, later: int) -> int:
    """How far one TCP sequence number lies beyond another; negative if before it."""
    return ((later - earlier + 0x80000000) & 0xFFFFFFFF) - 0x80000000
