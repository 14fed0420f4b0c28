from itertools import permutations

import pytest

from tests.packets import (
    CLIENT,
    CLIENT6,
    SERVER,
    SERVER6,
    assembled,
    fragment,
    fragments,
    picked,
    row_of,
    rows_of,
    tcp_segment,
    timed,
    udp,
    udp_datagram,
)

REQUEST = b"GET /etc/passwd HTTP/1.1\r\n\r\n"
DATAGRAM = udp_datagram((40000, 9999), bytes(range(40)))
SEEN = ("dst_port", "Total Fwd Packets", "src_bytes", "wrong_fragment")


@pytest.mark.parametrize(("source", "target"), [(CLIENT, SERVER), (CLIENT6, SERVER6)])
def test_fragments_in_any_order_are_one_packet_whose_payload_is_read(source, target):
    pieces = fragments(6, tcp_segment((40000, 80), "PA", REQUEST), 16, source=source, target=target)
    for order in permutations(pieces):
        assert picked(row_of(timed(order)), *SEEN, "num_access_files") == (80, 1, len(REQUEST), 0, 1)


def test_mirrored_fragments_count_once():
    doubled = [piece for piece in fragments(17, DATAGRAM, 16) for _ in range(2)]
    assert picked(row_of(timed(doubled, gap=1e-5)), *SEEN) == (9999, 1, 40, 0)


def test_an_identifier_may_be_used_again_at_once():
    other = udp_datagram((40000, 9999), b"x" * 30)
    row = row_of(timed(fragments(17, DATAGRAM, 16) + fragments(17, other, 16)))
    assert picked(row, *SEEN) == (9999, 2, 70, 0)


def test_where_fragments_overlap_the_first_wins():
    segment = tcp_segment((40000, 80), "PA", REQUEST)
    pieces = [fragment(6, segment[:40], 0, True), fragment(6, b"x" * 16 + segment[40:], 24, False)]
    assert picked(row_of(timed(pieces)), "wrong_fragment", "num_access_files") == (1, 1)


@pytest.mark.parametrize(
    "last",
    [fragment(17, bytes(4), 16, False), fragment(17, bytes(100), 65_528, False)],
    ids=["inside", "huge"],
)
def test_a_last_fragment_in_an_impossible_place_is_wrong(last):
    assert row_of(timed([fragment(17, DATAGRAM[:32], 0, True), last]))["wrong_fragment"] == 1


def test_a_datagram_without_its_end_still_counts_for_its_flow():
    assert picked(row_of(timed(fragments(17, DATAGRAM, 16)[:2])), *SEEN) == (9999, 1, 24, 0)


def test_a_datagram_without_its_start_is_a_flow_without_ports():
    rows = rows_of([*timed(fragments(17, DATAGRAM, 16)[1:]), (4, udp()), (9, udp())])
    assert sorted(picked(row, *SEEN) for row in rows) == [(0, 1, 48, 0), (9999, 2, 0, 0)]


def test_an_incomplete_datagram_is_not_dated_by_a_much_later_packet():
    rows = rows_of([(0, udp()), (1, fragments(17, DATAGRAM, 16)[0]), (5000, udp(ports=(1, 2)))])
    assert picked(rows[0], "Total Fwd Packets", "duration") == (2, 4)


def test_a_full_store_gives_up_on_the_oldest_and_loses_no_datagram():
    starts = [fragment(17, DATAGRAM[:16], 0, True, ident=number) for number in range(50)]
    records, _ = assembled(timed(starts + fragments(17, DATAGRAM, 16, ident=99)), datagrams=4)
    assert picked(records.sides[-1, 0], "packets", "unique_bytes") == (51, 50 * 8 + 40)
