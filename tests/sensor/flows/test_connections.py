import pytest

from tests.packets import (
    CLIENT,
    SERVER,
    Connection,
    icmp,
    picked,
    row_of,
    rows_of,
    sizes,
    tcp,
    timed,
    udp,
)


def exchange(**options):
    return Connection(**options).open().client(bytes(100)).server(bytes(300)).close().packets


@pytest.mark.parametrize("missed", range(7))
def test_direction_is_right_wherever_the_capture_starts(missed):
    assert picked(row_of(exchange()[missed:]), "src_ip", "dst_port") == (CLIENT, 80)


def test_a_syn_ack_gives_the_direction_whatever_the_ports():
    assert picked(row_of(exchange(port=50000, source_port=80)[1:]), "src_ip", "dst_port") == (CLIENT, 50000)


def test_a_syn_overtaken_by_its_answer_is_the_same_flow():
    syn, syn_ack, *rest = [frame for _, frame in exchange()]
    assert sizes(row_of(timed([syn_ack, syn, *rest]))) == (5, 3, 100, 300)


@pytest.mark.parametrize(
    ("frame", "originator"),
    [
        (udp(b"x", SERVER, CLIENT, (53, 40000)), CLIENT),
        (udp(b"x", SERVER, CLIENT, (41000, 40000)), SERVER),
        (udp(b"x", SERVER, "224.0.0.251", (5353, 40000)), SERVER),
        (icmp(0, 0, b"x", SERVER, CLIENT), CLIENT),
        (tcp("A", b"x", CLIENT, SERVER, (40000, 20)), SERVER),
    ],
)
def test_a_lone_answer_belongs_to_the_side_that_would_have_asked(frame, originator):
    assert row_of(timed([frame]))["src_ip"] == originator


@pytest.mark.parametrize("first_number", [1000, 777_777])
def test_port_reuse_after_a_close_starts_a_new_flow(first_number):
    rows = rows_of(exchange() + exchange(start=0.5, first_number=first_number))
    assert [(*sizes(row), row["end_reason"]) for row in rows] == [(5, 3, 100, 300, "closed")] * 2


def test_port_reuse_without_a_close_starts_a_new_flow():
    rows = rows_of(exchange()[:5] + exchange(start=9, first_number=777_777))
    assert [picked(row, "flag", "end_reason") for row in rows] == [("S1", "reused"), ("SF", "closed")]


def test_the_last_packets_of_a_close_start_no_new_flow():
    packets = exchange()
    row = row_of([*packets, (2, packets[-2][1]), (2.1, packets[-1][1]), (4, tcp("R"))])
    assert (*sizes(row), row["flag"]) == (7, 4, 100, 300, "SF")


def test_a_long_connection_is_one_row_with_its_end_reason():
    connection = Connection().open()
    for minute in range(1, 31):
        connection.client(b"\0", at=60 * minute)
    assert picked(row_of(connection.close().packets), "duration", "end_reason") == (1800, "closed")


def test_retries_of_a_syn_are_one_flow():
    assert sizes(row_of([(seconds, tcp("S")) for seconds in (0, 1, 3, 7, 15, 31)])) == (6, 0, 0, 0)


def test_a_refusal_and_then_an_accepted_retry_is_a_good_connection():
    refusal = [(-0.5, exchange()[0][1]), (-0.49, tcp("RA", b"", SERVER, CLIENT, (80, 40000)))]
    assert row_of(refusal + exchange())["flag"] == "SF"


@pytest.mark.parametrize("first_number", [1000, 2**32 - 150])
@pytest.mark.parametrize("order", ["012", "0012", "01212", "210", "02", "1", "2021"])
def test_kdd_bytes_count_resent_payload_once_and_missed_payload_too(order, first_number):
    connection = Connection(first_number=first_number).open()
    packets = connection.client(bytes(100)).client(bytes(100)).client(bytes(100)).close().packets
    row = row_of(packets[:3] + [packets[3 + int(place)] for place in order] + packets[6:])
    assert picked(row, "src_bytes", "Total Length of Fwd Packets") == (300, 100 * len(order))


def test_a_keep_alive_adds_no_bytes_even_as_the_first_packet():
    row = row_of(timed([tcp("A", seq=99), tcp("PA", b"hello", seq=100), tcp("A", b"\0", seq=104)]))
    assert picked(row, "src_bytes", "payload") == (5, "read")


def test_a_wild_sequence_number_adds_only_its_own_payload():
    assert row_of(timed([tcp("A", bytes(10), seq=0), tcp("A", bytes(10), seq=2**30)]))["src_bytes"] == 20


@pytest.mark.parametrize("copies", [2, 4])
def test_mirrored_packets_do_not_inflate_kdd_bytes(copies):
    datagrams = timed([udp(bytes(50)), udp(bytes(50)), icmp(8, 0, bytes(56))], start=1)
    packets = [(at + 1e-5 * copy, frame) for at, frame in exchange() + datagrams for copy in range(copies)]
    assert [picked(row, "src_bytes", "dst_bytes") for row in rows_of(packets)] == [
        (100, 300),
        (100, 0),
        (56, 0),
    ]


def test_a_flood_of_identical_datagrams_is_not_taken_for_mirroring():
    assert row_of(timed([udp(bytes(50))] * 1000, gap=1e-5))["src_bytes"] == 50_000
