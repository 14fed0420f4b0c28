"""TCP payload: decide whether it is text, and feed it to the line reader in order, each byte once."""

import numpy as np

from features.flow import BINARY, CUT, ENCRYPTED, NO_PAYLOAD, READ, TOTAL
from features.jit import Bytes, Record, bulky_helper, helper
from features.octets import copy_bytes, u8, u32
from features.payload.lines import FIRST_NEGOTIATION, TELNET_COMMAND, read_chunk
from features.payload.session import (
    BYTE_CAP,
    FINISHED,
    HELD_BYTES,
    HELD_PIECES,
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
_WORD, _FARTHEST = 0xFFFFFFFF, 0x7FFFFFFF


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


@bulky_helper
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
    read_chunk(
        flow, session, pool.streams[flow["session"]], direction, pool.lines[flow["session"]], chunk[:room]
    )
    if session["scanned"] >= BYTE_CAP:
        flow["payload"], session["kind"] = CUT, FINISHED


@helper
def _hold(stream: Record, held: Bytes, payload: Bytes, sequence: int) -> bool:
    """Keep a segment that came ahead of a hole, if there is room."""
    count, at = stream["held"], stream["held_bytes"] if stream["held"] else 0
    piece = count
    for other in range(count):
        place = sequence_distance(stream["piece_sequence"][other], sequence)
        if place >= 0 and place + len(payload) <= stream["piece_bytes"][other]:
            return True
        if place == stream["piece_bytes"][other] and stream["piece_at"][other] + place == at:
            piece = other
    if piece == HELD_PIECES or at + len(payload) > HELD_BYTES:
        return False
    if piece == count:
        stream["piece_sequence"][piece], stream["piece_at"][piece] = sequence, at
        stream["piece_bytes"][piece], stream["held"] = 0, count + 1
    copy_bytes(payload, 0, held, at, len(payload))
    stream["piece_bytes"][piece] += len(payload)
    stream["held_bytes"] = at + len(payload)
    return True


@bulky_helper
def _read_held(pool: SessionPool, flow: Record, direction: int, lost_until: int) -> None:
    """Read the held pieces whose turn has come, giving up on holes before `lost_until`."""
    stream = pool.streams[flow["session"], direction]
    sequences, places, sizes = stream["piece_sequence"], stream["piece_at"], stream["piece_bytes"]
    while stream["held"]:
        first, last = 0, stream["held"] - 1
        for piece in range(1, last + 1):
            if sequence_distance(sequences[first], sequences[piece]) < 0:
                first = piece
        sequence, at, size = int(np.int64(sequences[first])), places[first], sizes[first]
        if sequence_distance(stream["expected"], sequence) > 0 > sequence_distance(sequence, lost_until):
            return
        sequences[first], places[first], sizes[first] = sequences[last], places[last], sizes[last]
        stream["held"] = last
        _read_in_order(pool, flow, direction, pool.held[flow["session"], direction][at : at + size], sequence)


@bulky_helper
def finish_session(pool: SessionPool, flow: Record) -> None:
    for direction in range(2):
        _read_held(pool, flow, direction, pool.streams[flow["session"], direction]["expected"] + _FARTHEST)
    close_session(pool, flow)


@helper
def note_missed_payload(flow: Record, originator: Record, responder: Record) -> None:
    """A hole with nothing after it shows only in the number of the FIN."""
    if flow["payload"] == READ and originator["unique_bytes"] > originator["sizes"][TOTAL]:
        flow["payload"] = CUT
    if flow["payload"] == NO_PAYLOAD and originator["unique_bytes"] + responder["unique_bytes"]:
        flow["payload"] = CUT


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
    if ahead > 0:
        if len(payload) == size and _hold(stream, pool.held[flow["session"], direction], payload, sequence):
            return
        _read_held(pool, flow, direction, sequence)
    _read_in_order(pool, flow, direction, payload, sequence)
    if stream["held"]:
        _read_held(pool, flow, direction, stream["expected"])
    if session["kind"] == FINISHED:
        close_session(pool, flow)


@helper
def note_acknowledgement(pool: SessionPool, flow: Record, direction: int, acknowledged: int) -> None:
    """A hole that the receiver has acknowledged was lost by the capture, and will never be resent."""
    if pool.streams[flow["session"], direction]["held"]:
        _read_held(pool, flow, direction, int(np.int64(acknowledged)))
