"""Which flow a packet belongs to, and who opened a flow whose start was not seen."""

import numpy as np

from features.addresses import is_group
from features.flow import ORIGINATOR, RESPONDER
from features.jit import Record, helper
from features.keyed import Key
from features.protocols import ACK, SYN, TCP, UDP, icmp_counterpart, is_echo_reply, is_icmp

_SERVER, _PRIVILEGED, _REGISTERED, _EPHEMERAL, _CLIENT = range(5)
_SERVER_PORTS = (
    514, 554, 587, 631, 636, 853, 873, 993, 995, 1080, 1194, 1433, 1521, 1723, 1812, 1813, 1883, 1900, 1935,
    2049, 3128, 3268, 3306, 3389, 3478, 3702, 4500, 5060, 5061, 5222, 5223, 5228, 5353, 5355, 5432, 5672,
    5683, 5900, 5985, 6379, 6667, 8000, 8008, 8080, 8443, 8883, 8888, 9200, 11211, 27017, 47808, 51820,
)  # fmt: skip
# The lower a port's rank, the likelier that it is the server's.
_RANKS = np.full(65536, _EPHEMERAL, np.uint8)
_RANKS[:32768] = _REGISTERED
_RANKS[:1024] = _PRIVILEGED
_RANKS[1:512] = _RANKS[list(_SERVER_PORTS)] = _SERVER
_RANKS[[20, 68]] = _CLIENT  # active FTP's data port, and DHCP's client


@helper
def flow_key(packet: Record) -> Key:
    """The same for both directions. VLAN and interface are left out: a routed flow changes both."""
    source = (packet["source_high"], packet["source_low"], int(np.int64(packet["source_port"])))
    target = (
        packet["destination_high"],
        packet["destination_low"],
        int(np.int64(packet["destination_port"])),
    )
    protocol = packet["protocol"]
    one_way = is_icmp(protocol) and icmp_counterpart(protocol, packet["source_port"]) < 0
    # Without a branch, which would be guessed wrong for every other packet.
    is_after = (source[1] > target[1]) | (source[1] == target[1]) & (source[2] > target[2])
    is_after = (source[0] > target[0]) | (source[0] == target[0]) & is_after
    swaps = -np.int64(is_after & (not one_way))
    high, low = (source[0] ^ target[0]) & swaps, (source[1] ^ target[1]) & swaps
    ports = (source[2] << 16 | target[2]) ^ ((source[2] ^ target[2]) * 0x10001 & swaps)
    rest = ports << 16 | protocol << 8 | one_way << 1 | packet["is_ipv6"]
    return source[0] ^ high, source[1] ^ low, target[0] ^ high, target[1] ^ low, int(np.int64(rest))


@helper
def direction_of(packet: Record, originator: Record) -> int:
    is_forward = (
        (packet["source_low"] == originator["address_low"])
        & (packet["source_high"] == originator["address_high"])
        & (packet["source_port"] == originator["port"])
    )
    return ORIGINATOR if is_forward else RESPONDER


@helper
def first_direction(packet: Record) -> int:
    """Which side most likely sent the first packet that was seen."""
    protocol, sender, receiver = packet["protocol"], packet["source_port"], packet["destination_port"]
    if protocol == TCP and packet["flags"] & SYN:
        is_answer = packet["flags"] & ACK != 0
    elif protocol == TCP:
        is_answer = _RANKS[sender] < _RANKS[receiver]
    elif protocol == UDP:
        # Between two high ports there is no telling, and the first to send is the best guess.
        is_answer = _RANKS[sender] == _SERVER and _RANKS[receiver] != _SERVER
    else:
        is_answer = is_echo_reply(protocol, sender)
    to_group = is_group(packet["destination_high"], packet["destination_low"])
    return RESPONDER if is_answer and not to_group else ORIGINATOR
