"""The state of one plain-text TCP session, and the counts that every protocol shares."""

from typing import NamedTuple

import numpy as np

from features.jit import Bytes, Integers, Record, Records, helper
from features.payload.phrases import ACCESS_FILE, SYSTEM_PATH
from features.payload.words import GUEST_USER, HOST_USER

# The most bytes scanned in one flow. It also keeps every count within 16 bits.
BYTE_CAP = 60_000
LINE_BYTES = 512
HELD_BYTES = 2048
HELD_PIECES = 6

UNDECIDED, HTTP, MAIL_OR_FTP, TERMINAL, FINISHED = range(5)
NOTHING, USER_NAME, SECRET, VERDICT, ANSWER, MAIL_BODY, HEADERS, REQUEST_LINE = range(8)

SESSION = np.dtype(
    [(name, "i8") for name in ("kind", "client", "awaits", "user", "scanned", "early_replies", "request")]
    + [(name, "?") for name in ("is_root", "has_login", "is_smtp", "client_spoke", "is_form")]
    + [("headers", "i8")],
    align=True,
)
# One direction of a session.
STREAM = np.dtype(
    [(name, "i8") for name in ("has_started", "expected", "held", "held_bytes", "line", "mode")]
    + [
        ("piece_sequence", "u4", HELD_PIECES),
        ("piece_at", "i2", HELD_PIECES),
        ("piece_bytes", "i2", HELD_PIECES),
    ]
)
BYTES_PER_SESSION = SESSION.itemsize + 2 * (STREAM.itemsize + LINE_BYTES + HELD_BYTES)


class SessionPool(NamedTuple):
    """Sessions are numbered from 1. Number 0 stays blank, to clear the others with."""

    sessions: Records
    streams: Records
    lines: Bytes  # the line being put together
    held: Bytes  # segments that came ahead of a hole
    free: Integers  # how many are free, then their numbers
    refused: Integers  # times that none was free


def session_pool(size: int) -> SessionPool:
    free = np.concatenate([[size], np.arange(size, 0, -1)]).astype(np.int64)
    lines, held = (np.zeros((size + 1, 2, width), np.uint8) for width in (LINE_BYTES, HELD_BYTES))
    sessions, streams = np.zeros(size + 1, SESSION), np.zeros((size + 1, 2), STREAM)
    return SessionPool(sessions, streams, lines, held, free, np.zeros(1, np.int64))


@helper
def open_session(pool: SessionPool) -> int:
    """The session's number, or 0 if there is none left."""
    if not pool.free[0]:
        pool.refused[0] += 1
        return 0
    number = pool.free[pool.free[0]]
    pool.free[0] -= 1
    pool.sessions[number] = pool.sessions[0]
    for direction in range(2):
        pool.streams[number, direction] = pool.streams[0, 0]
    return number


@helper
def close_session(pool: SessionPool, flow: Record) -> None:
    pool.free[0] += 1
    pool.free[pool.free[0]] = flow["session"]
    flow["session"] = 0


@helper
def count_paths(flow: Record, phrases: int) -> None:
    flow["hot"] += phrases & SYSTEM_PATH != 0
    flow["access_files"] += phrases & ACCESS_FILE != 0


@helper
def count_login(flow: Record, session: Record, is_accepted: bool) -> None:
    if is_accepted:
        flow["logged_in"], flow["login_accepted"] = 1, True
        flow["guest_login"] |= session["user"] & GUEST_USER != 0
        flow["host_login"] |= session["user"] & HOST_USER != 0
        flow["root_actions"] += session["user"] & HOST_USER != 0
    else:
        flow["failed_logins"] += 1
        flow["new_failed_logins"] += 1
    session["awaits"] = session["user"] = NOTHING
