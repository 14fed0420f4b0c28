"""What a packet means for its connection: handshake and close, and which of its bytes are new."""

import numpy as np

from features.flow import NEITHER
from features.jit import Bytes, Record, helper
from features.octets import i64, mix
from features.protocols import ACK, FIN, RST, SYN, sequence_distance

# A jump in sequence numbers up to this size is data that the capture missed; a larger one is noise.
_PLAUSIBLE_GAP = 1 << 24
# A copy from a mirror port or a second interface follows its original within this time.
MIRROR_US = 500
# A bridge and a VLAN each add a copy on `any`. More in a row are a sender that repeats itself.
MOST_COPIES = 3
_WORD = 0xFFFFFFFF


@helper
def is_closed(flow: Record, side: Record, other: Record) -> bool:
    return flow["reset_by"] != NEITHER or side["flags_seen"] & other["flags_seen"] & FIN != 0


@helper
def reuses_ports(flow: Record, side: Record, other: Record, packet: Record) -> bool:
    """Whether this packet opens a new connection with the addresses and ports of an old one."""
    if packet["flags"] & (SYN | RST) != SYN or not side["packets"] + other["packets"]:
        return False
    if not packet["flags"] & ACK and flow["is_established"] and is_closed(flow, side, other):
        return True
    if side["flags_seen"] & SYN:
        # A server may choose a new number for each SYN-ACK until the handshake is done.
        is_settled = not packet["flags"] & ACK or flow["is_established"]
        return packet["sequence"] != side["syn_sequence"] and is_settled
    if packet["flags"] & ACK:
        return False
    # A SYN may be overtaken by its SYN-ACK, and both ends may open at once.
    return not other["flags_seen"] & SYN or side["packets"] > 0 or is_closed(flow, side, other)


@helper
def first_sequence(packet: Record) -> int:
    """The number of the segment's first byte of payload."""
    return (packet["sequence"] + (packet["flags"] & SYN != 0)) & _WORD


@helper
def expected_sequence(side: Record, start: int) -> int:
    """Where the side's payload should go on, when a segment from it begins at `start`."""
    if not side["has_sequence"]:
        return start
    expected = int(np.int64(side["next_sequence"]))
    # A keep-alive is numbered one too low, and is often the first that a capture sees of a connection.
    has_only_idled = not side["payload_packets"] and not side["flags_seen"] & SYN
    return start if has_only_idled and sequence_distance(expected, start) == 1 else expected


@helper
def _count_segment(side: Record, packet: Record) -> None:
    """KDD's bytes are the span of sequence numbers, so resent ones count once and missed ones count."""
    flags, size = packet["flags"], packet["payload_bytes"]
    start = first_sequence(packet)
    if not side["has_sequence"] or (flags & SYN and not side["payload_packets"]):
        side["has_sequence"], side["next_sequence"] = True, start
    if not size and not flags & FIN:
        return
    ahead = sequence_distance(expected_sequence(side, start), start)
    if abs(ahead) > _PLAUSIBLE_GAP:
        side["next_sequence"], ahead = start, 0
    elif ahead < -side["unique_bytes"] and size > 1 and not side["flags_seen"] & SYN:
        side["unique_bytes"] = -ahead  # from before the first byte seen; one byte would be a keep-alive
    if ahead + size > 0:
        side["unique_bytes"] += ahead + size
        side["next_sequence"] = (start + size) & _WORD


@helper
def follow_tcp(flow: Record, side: Record, other: Record, direction: int, packet: Record) -> None:
    flags = packet["flags"]
    if flags & RST:
        if flow["reset_by"] == NEITHER:
            flow["reset_by"] = direction
        side["flags_seen"] |= RST
        return
    _count_segment(side, packet)
    if flags & SYN:
        side["syn_sequence"] = packet["sequence"]
        if flags & ACK and not side["flags_seen"] & SYN:
            flow["reset_by"] = NEITHER  # refused at first, and accepted on a retry
    elif flags & ACK and other["packets"] and other["flags_seen"] != RST:
        flow["is_established"] = True
    step = sequence_distance(side["acknowledged"], packet["acknowledgement"])
    side["advances"] += side["flags_seen"] & ACK != 0 and 0 < step <= _PLAUSIBLE_GAP
    side["acknowledged"] = packet["acknowledgement"]
    side["flags_seen"] |= flags
    side["last_window"] = packet["window"]


@helper
def follow_datagram(flow: Record, side: Record, other: Record, packet: Record, payload: Bytes) -> bool:
    """Returns whether the datagram is new, rather than a mirrored copy of one of the last two."""
    digest = mix(packet["payload_bytes"] << 32 | packet["checksum"] << 16, packet["ip_id"])
    if len(payload) >= 8:
        digest = mix(mix(digest, i64(payload, 0)), i64(payload, len(payload) - 8))
    digest &= _WORD
    is_repeated = digest == side["recent"] & _WORD or digest == (side["recent"] >> 32) & _WORD
    is_copy = is_repeated and packet["time_us"] - side["last_us"] <= MIRROR_US
    side["copies"] = min(side["copies"] + 1, MOST_COPIES + 2) if is_copy else 0
    if 0 < side["copies"] <= MOST_COPIES:
        return False
    if side["copies"] == MOST_COPIES + 1:
        side["unique_bytes"] += MOST_COPIES * packet["payload_bytes"]
    side["recent"] = side["recent"] << 32 | digest
    side["unique_bytes"] += packet["payload_bytes"]
    flow["is_established"] = other["packets"] > 0
    return True
