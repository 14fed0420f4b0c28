from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from features.payload.session import BYTE_CAP
from tests.packets import Connection, assembled, ethernet, ip, pcap, row_of, tcp, timed, udp
from tests.sessions import LOGIN, SESSIONS, SHELL, SMTP_HELLO, TLS, outcome, request, session

COMMAND = "cat /etc/passwd\r\n"
FOUND = SHELL | {"hot": 1, "num_access_files": 1}


def typed(*pieces, first_number=1000):
    """The frames of a login, of these pieces of a command, and of the close."""
    connection = Connection(first_number=first_number).open().talk(*LOGIN, *(f">{text}" for text in pieces))
    frames, login = [frame for _, frame in connection.close().packets], 3 + len(LOGIN)
    return frames[:login], frames[login:-3], frames[-3:]


@pytest.mark.parametrize("first_number", [1000, 2**32 - 40])
def test_segments_in_any_order_are_read_in_order(first_number):
    login, pieces, close = typed("cat /", "etc/p", "ass", "wd\r\n", first_number=first_number)
    for order in permutations(pieces):
        assert outcome(timed([*login, *order, *close])) == ("read", FOUND)


def test_a_key_that_is_resent_after_many_more_still_finds_its_place():
    login, pieces, close = typed(*COMMAND)
    assert outcome(timed(login + pieces[1:] + pieces[:1] + close)) == ("read", FOUND)


@given(st.lists(st.tuples(st.integers(0, 16), st.integers(1, 17)), max_size=5))
def test_overlapping_and_resent_segments_are_read_once(spans):
    login, whole, close = typed(COMMAND)
    start = 1001 + sum(len(line) - 1 for line in LOGIN if line[0] == ">")
    pieces = [tcp("P", COMMAND[at : at + size].encode(), seq=start + at) for at, size in spans]
    assert outcome(timed(login + pieces + whole + pieces + close)) == ("read", FOUND)


@pytest.mark.parametrize("name", SESSIONS)
def test_mirrored_sessions_count_once(name):
    lines, expected = SESSIONS[name]
    assert outcome([packet for packet in session(lines) for _ in range(2)]) == ("read", expected)


@pytest.mark.parametrize("is_closed", [True, False])
def test_what_follows_a_lost_segment_is_read_and_the_loss_is_shown(is_closed):
    login, pieces, close = typed("su", "\r\n", COMMAND)
    assert outcome(timed(login + pieces[1:] + close * is_closed)) == ("cut", FOUND)


def test_a_lost_last_segment_is_shown():
    login, _, close = typed(COMMAND)
    assert outcome(timed(login + close)) == ("cut", SHELL)
    assert outcome(timed(login[:3] + close)) == ("cut", {})


def test_more_than_can_be_held_behind_a_hole_is_still_read():
    login, pieces, _ = typed("x", *["\r\n" + COMMAND.rjust(400)] * 9)
    assert outcome(timed(login + pieces[1:])) == ("cut", SHELL | {"hot": 9, "num_access_files": 9})


def test_scanning_stops_at_the_byte_cap_and_says_so():
    filler = ["<" + "a line of output\r\n" * 50] * (BYTE_CAP // 900 + 1)
    assert outcome(session([*LOGIN, *filler, ">" + COMMAND])) == ("cut", SHELL)


def test_a_short_snap_length_is_shown():
    assert outcome(pcap(session([request("GET /etc/passwd")]), snap=64)) == ("cut", {})


def test_a_flow_that_finds_no_free_scanner_is_shown_as_cut():
    packets = [*Connection(1).open().talk(">hello").packets, *Connection(2, start=0.1).talk(">hello").packets]
    records, counters = assembled(packets, sessions=1)
    assert (records.flows["payload"].tolist(), counters["unscanned_flows"]) == ([1, 4], 1)


@pytest.mark.parametrize(
    ("packets", "state"),
    [
        (session([]), "none"),
        (session([">" + TLS]), "encrypted"),
        (session(["<SSH-2.0-OpenSSH_9.2\r\n", ">" + COMMAND]), "encrypted"),
        (session([*SMTP_HELLO, ">STARTTLS\r\n", "<220 Go\r\n", ">" + TLS]), "encrypted"),
        (session([request("CONNECT a:443"), "<HTTP/1.1 200 OK\r\n\r\n", ">" + TLS]), "encrypted"),
        (session([">\0\0\0\x54\xffSMB"]), "binary"),
        (timed([udp(b"\xc3\0\0\0\x01" + bytes(40))]), "encrypted"),
        (timed([ethernet(ip(50, bytes(40)))]), "encrypted"),
        (timed([udp(bytes(40))]), "binary"),
    ],
)
def test_payload_that_cannot_be_read_does_not_look_innocent(packets, state):
    assert row_of(packets)["payload"] == state
