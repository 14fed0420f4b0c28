"""TCP payload: decide whether it is text, and feed it to the line reader in order, each byte once."""

from features.flow import BINARY, CUT, ENCRYPTED, NO_PAYLOAD, READ
from features.jit import Bytes, Record, helper
from features.octets import copy_bytes, u8, u32
from features.payload.lines import FIRST_NEGOTIATION, TELNET_COMMAND, read_chunk
from features.payload.session import (
    BYTE_CAP,
    FINISHED,
    HELD_BYTES,
    HTTP,
    SessionPool,
    close_session,
    open_session,
)
from features.protocols import sequence_distance

_SSH_BANNER = int.from_bytes(b"SSH-")
_SAMPLE_BYTES = 32
# Text may follow a binary preamble, as a shell follows its loader.
SECOND_LOOKS = 8
_WORD = 0xFFFFFFFF


@helper
def _is_encrypted(payload: Bytes) -> bool:
    if len(payload) < 5:
        return False
    is_tls = 20 <= u8(payload, 0) <= 23 and u8(payload, 1) == 3 and u8(payload, 2) <= 4
    return is_tls or u32(payload, 0) == _SSH_BANNER


@helper
def _is_telnet(payload: Bytes) -> bool:
    return len(payload) >= 3 and u8(payload, 0) == TELNET_COMMAND > u8(payload, 1) >= FIRST_NEGOTIATION


@helper
def is_text(payload: Bytes) -> bool:
    odd = 0
    for at in range(min(len(payload), _SAMPLE_BYTES)):
        byte = u8(payload, at)
        odd += 1 if byte >= 127 else 4 if byte < 32 and byte not in (7, 8, 9, 10, 13, 27) else 0
    return 8 * odd < min(len(payload), _SAMPLE_BYTES)


@helper
def _classify(pool: SessionPool, flow: Record, payload: Bytes, size: int) -> None:
    if len(payload) < min(size, 5):
        flow["payload"] = CUT
    elif _is_encrypted(payload):
        flow["payload"] = ENCRYPTED
    elif _is_telnet(payload) or (is_text(payload) and (flow["payload"] == NO_PAYLOAD or size >= 3)):
        flow["session"] = open_session(pool)
        flow["payload"] = READ if flow["session"] else CUT
        if flow["session"]:
            pool.sessions[flow["session"]]["has_login"] = _is_telnet(payload)
    else:
        flow["payload"] = BINARY


@helper
def _read_in_order(pool: SessionPool, flow: Record, direction: int, chunk: Bytes, sequence: int) -> None:
    """Read whatever of `chunk` is new. A hole before it is given up on."""
    session, stream = pool.sessions[flow["session"]], pool.streams[flow["session"], direction]
    ahead = sequence_distance(stream["expected"], sequence)
    if ahead + len(chunk) <= 0 or session["kind"] == FINISHED:
        return
    if ahead > 0:
        flow["payload"], stream["line"], stream["mode"] = CUT, 0, 0
    stream["expected"] = (sequence + len(chunk)) & _WORD
    chunk = chunk[max(-ahead, 0) :]
    if _is_encrypted(chunk):  # after STARTTLS or CONNECT
        flow["payload"], session["kind"] = ENCRYPTED, FINISHED
        return
    room = BYTE_CAP - session["scanned"]
    read_chunk(flow, session, stream, direction, pool.lines[flow["session"], direction], chunk[:room])
    if session["scanned"] >= BYTE_CAP:
        flow["payload"], session["kind"] = CUT, FINISHED


@helper
def _hold(stream: Record, held: Bytes, payload: Bytes, sequence: int) -> bool:
    """Keep a segment that came ahead of a hole, if it fits onto what is already kept."""
    if not stream["held"]:
        stream["held_sequence"] = sequence
    place = sequence_distance(stream["held_sequence"], sequence)
    if not 0 <= place <= stream["held"] or place + len(payload) > HELD_BYTES:
        return False
    copy_bytes(payload, 0, held, place, len(payload))
    stream["held"] = max(stream["held"], place + len(payload))
    return True


@helper
def _read_held(pool: SessionPool, flow: Record, direction: int) -> None:
    stream = pool.streams[flow["session"], direction]
    chunk, stream["held"] = pool.held[flow["session"], direction, : stream["held"]], 0
    if len(chunk):
        _read_in_order(pool, flow, direction, chunk, stream["held_sequence"])


@helper
def finish_session(pool: SessionPool, flow: Record) -> None:
    for direction in range(2):
        _read_held(pool, flow, direction)
    close_session(pool, flow)


@helper
def scan_segment(
    pool: SessionPool, flow: Record, direction: int, payload: Bytes, size: int, sequence: int, expected: int
) -> None:
    """`size` is the payload's on the wire; `expected` is the sequence number that this side was at."""
    if not flow["session"]:
        _classify(pool, flow, payload, size)
        if not flow["session"]:
            return
    session, stream = pool.sessions[flow["session"]], pool.streams[flow["session"], direction]
    if not stream["has_started"]:
        stream["has_started"], stream["expected"] = 1, expected
    if len(payload) < size:
        flow["payload"] = CUT
    ahead = sequence_distance(stream["expected"], sequence)
    if session["kind"] == HTTP and direction != session["client"] and ahead > 0:
        stream["expected"], ahead = sequence, 0  # only status lines are read, so holes do not matter
    if ahead > 0 and len(payload) == size:
        if _hold(stream, pool.held[flow["session"], direction], payload, sequence):
            return
        ahead = sequence_distance(stream["held_sequence"], sequence)
    if ahead > 0:
        _read_held(pool, flow, direction)
    _read_in_order(pool, flow, direction, payload, sequence)
    if stream["held"] and sequence_distance(stream["expected"], stream["held_sequence"]) <= 0:
        _read_held(pool, flow, direction)
    if session["kind"] == FINISHED:
        close_session(pool, flow)


@helper
def note_acknowledgement(pool: SessionPool, flow: Record, direction: int, acknowledged: int) -> None:
    """A hole that the receiver has acknowledged was lost by the capture, and will never be resent."""
    stream = pool.streams[flow["session"], direction]
    if stream["held"] and sequence_distance(stream["held_sequence"], acknowledged) > 0:
        _read_held(pool, flow, direction)
