"""Payload outside TCP: the shape of DNS queries and of echoes, and whether the rest is encrypted."""

from features.flow import BINARY, CUT, ENCRYPTED, NO_PAYLOAD, READ
from features.jit import Bytes, Record, helper
from features.octets import mix, u8, u16, u32
from features.protocols import ESP, UDP, is_echo_reply, is_echo_request

_DNS_PORT, _DNS_HEADER = 53, 12
# Types whose answers can carry data and that hosts seldom ask for: CNAME, NULL, MX, TXT, KEY, ANY, private.
_ROOMY_TYPES = (5, 10, 15, 16, 25, 255, 65399)
_LONGEST_SUFFIX, _LONGEST_DOMAIN, _LONG_NAME = 16, 60, 150
_ARPA = int.from_bytes(b"arpa")
_QUIC_PORT, _QUIC_2 = 443, 0x6B3343CF
# Pings put a time stamp first, and a counting or repeating pattern after it.
_ECHO_STAMP, _ECHO_SAMPLE = 16, 80
_WORD = 0xFFFFFFFF


@helper
def _digest(data: Bytes, start: int, end: int, fold_case: int) -> int:
    digest = 1
    for at in range(start, end):
        digest = mix(digest, u8(data, at) | fold_case)
    return digest & _WORD


@helper
def _read_query(flow: Record, message: Bytes) -> bool:
    if len(message) < _DNS_HEADER + 5 or u8(message, 2) & 0xF8 or u16(message, 4) != 1:
        return False
    at = last = second_last = third_last = _DNS_HEADER
    longest = 0
    while 0 < u8(message, at) < 64:
        third_last, second_last, last, longest = second_last, last, at, max(longest, u8(message, at))
        at += u8(message, at) + 1
        if at + 3 > len(message):
            return False
    # Under a suffix such as co.uk, the domain has three labels.
    domain_at = third_last if at - last == 3 and last - second_last <= 4 else second_last
    is_overlong = at - domain_at > (
        _LONGEST_DOMAIN if at - _DNS_HEADER < _LONG_NAME else _LONGEST_DOMAIN // 2
    )
    if is_overlong or at - last > _LONGEST_SUFFIX:
        domain_at = at  # sent straight to a tunnel's server, with no domain: it is all data
    domain, name = _digest(message, domain_at, at, 0x20), _digest(message, _DNS_HEADER, at, 0x20)
    is_reverse = at - last == 5 and u32(message, last + 1) | 0x20202020 == _ARPA
    if not is_reverse:
        if domain != flow["dns_domain"]:
            flow["dns_new_bytes"] = flow["dns_new_names"] = 0
        if name != flow["dns_name"]:
            flow["dns_new_names"] += 1
            flow["dns_new_bytes"] += domain_at - _DNS_HEADER
        flow["dns_domain"], flow["dns_name"] = domain, name
        flow["dns_name_bytes"] += domain_at - _DNS_HEADER
        for place in range(_DNS_HEADER, domain_at):
            flow["dns_odd_bytes"] += u8(message, place) >= 127 or 48 <= u8(message, place) <= 57
    flow["dns_queries"] += 1
    flow["dns_odd_types"] += u16(message, at + 1) in _ROOMY_TYPES
    flow["dns_longest_label"] = max(flow["dns_longest_label"], longest)
    return True


@helper
def _is_pattern(payload: Bytes) -> bool:
    end = min(len(payload), _ECHO_SAMPLE)
    irregular = 0
    for at in range(_ECHO_STAMP + 1, end):
        step = (u8(payload, at) - u8(payload, at - 1)) & 0xFF
        irregular += step > 1 and u8(payload, at) != u8(payload, at - 4)
    return 4 * irregular <= max(end - _ECHO_STAMP, 8)


@helper
def _read_echo(flow: Record, side: Record, other: Record, payload: Bytes, sequence: int) -> None:
    is_reply = is_echo_reply(flow["protocol"], side["port"])
    digest = _digest(payload, min(_ECHO_STAMP, len(payload)), min(len(payload), _ECHO_SAMPLE), 0)
    if is_reply and other["packets"] and sequence == other["next_sequence"]:
        flow["echo_mismatches"] += digest != other["echo_digest"]
    if digest != side["echo_digest"] and digest != other["echo_digest"] and not _is_pattern(payload):
        flow["echo_messages"] += 1
    side["echo_digest"], side["next_sequence"] = digest, sequence


@helper
def _is_encrypted(flow: Record, side: Record, other: Record, payload: Bytes) -> bool:
    if flow["protocol"] != UDP or len(payload) < 5:
        return flow["protocol"] == ESP
    first = u8(payload, 0)
    is_dtls = 20 <= first <= 23 and u8(payload, 1) == 0xFE
    is_quic = first >= 0xC0 and u32(payload, 1) in (1, _QUIC_2)
    is_wireguard = 1 <= first <= 4 and u32(payload, 0) & 0xFFFFFF == 0 and len(payload) >= 32
    return is_dtls or is_quic or is_wireguard or side["port"] == _QUIC_PORT or other["port"] == _QUIC_PORT


@helper
def scan_datagram(
    flow: Record, side: Record, other: Record, payload: Bytes, size: int, sequence: int
) -> None:
    protocol = flow["protocol"]
    if protocol == UDP and other["port"] == _DNS_PORT and _read_query(flow, payload):
        flow["payload"] = READ
    elif is_echo_request(protocol, side["port"]) or is_echo_reply(protocol, side["port"]):
        _read_echo(flow, side, other, payload, sequence)
        flow["payload"] = READ if len(payload) == size else CUT
    elif flow["payload"] == NO_PAYLOAD:
        is_encrypted = _is_encrypted(flow, side, other, payload)
        flow["payload"] = ENCRYPTED if is_encrypted else BINARY if len(payload) == size else CUT
