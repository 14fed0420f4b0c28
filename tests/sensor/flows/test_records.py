from random import Random

import numpy as np
import pytest

from features.flow import END_REASONS, STILL_OPEN
from tests.packets import Connection, assembled, fragments, stamp_us, tcp, timed, udp, udp_datagram


def busy_network():
    random, packets = Random(1), []
    for number in range(300):
        start = random.randrange(6000) / 100
        connection = Connection(random.choice((21, 80)), 1024 + number, start=start).open()
        for _ in range(random.randrange(6)):
            start += random.choice((0.1, 3, 40))
            connection.client(b"GET /etc HTTP/1.1\r\n\r\n", at=start).server(b"HTTP/1.1 404 No\r\n\r\n")
        packets += (connection.close() if number % 3 else connection).packets
        packets += timed([tcp("S", ports=(7, number), seq=number)], start)
        pieces = fragments(17, udp_datagram((9, number), bytes(40)), 16, ident=number)
        packets += timed(pieces[: 2 + number % 2], start)
    return sorted(packets, key=lambda packet: packet[0])


def seconds(records, field="time_us"):
    return ((records[field] - stamp_us(0)) / 1e6).tolist()


def endings(flows):
    return [END_REASONS[reason] for reason in flows["end_reason"]]


@pytest.fixture(scope="module")
def stream():
    return assembled([*busy_network(), (5000, b"")], datagrams=100)[0]


def test_records_are_ordered_by_time_and_then_by_flow(stream):
    order = stream.flows[["time_us", "number"]].tolist()
    assert order == sorted(set(order))


def test_first_records_leave_a_second_after_the_start_and_in_start_order(stream):
    firsts = stream.flows[stream.flows["records"] == 0]
    assert firsts["number"].tolist() == list(range(900))
    assert set((firsts["time_us"] - firsts["start_us"]).tolist()) == {1_000_000}


def test_deltas_add_up_to_totals_and_each_flow_ends_once(stream):
    flows, is_final = stream.flows, stream.flows["end_reason"] != STILL_OPEN
    assert sorted(flows["number"][is_final]) == list(range(900))
    totals = {
        "new_packets": stream.sides["packets"].sum(axis=1),
        "new_bytes": stream.sides["ip_bytes"].sum(axis=1),
        "new_http_requests": flows["http_requests"],
        "new_http_errors": flows["http_errors"],
    }
    for delta, total in totals.items():
        sums = np.bincount(flows["number"], flows[delta])
        assert sums.any()
        assert (sums[flows["number"][is_final]] == total[is_final]).all()


@pytest.mark.parametrize("room", [{}, {"flows": 20, "sessions": 3, "datagrams": 2}], ids=["roomy", "full"])
def test_records_do_not_depend_on_batch_size_or_hash_seed(room):
    packets = busy_network()
    expected, counters = assembled(packets, seed=0, **room)
    assert bool(counters["evicted_flows"]) == bool(counters["unscanned_flows"]) == bool(room)
    for seed, frames, records in ((1, 1, 1), (2, 7, 1000), (3, 1000, 3)):
        actual, _ = assembled(packets, seed=seed, batch_frames=frames, batch_records=records, **room)
        assert np.array_equal(actual.flows, expected.flows)
        assert np.array_equal(actual.sides, expected.sides)


def test_an_active_flow_gives_checkpoints_at_growing_intervals():
    flows = assembled(timed([udp()] * 401, gap=0.25))[0].flows
    assert seconds(flows) == [1, 3, 7, 15, 31, 61, 91, 100]
    assert endings(flows) == ["open"] * 7 + ["end_of_input"]


@pytest.mark.parametrize(
    ("packets", "ends_at", "reason"),
    [
        (timed([tcp("S")]), 20, "idle"),
        (timed([udp()]), 60, "idle"),
        (Connection().open().packets, 300.02, "idle"),
        (Connection(22).open().packets, 3600.02, "idle"),
        (Connection().open().close().packets, 5.05, "closed"),
        (Connection().open().server(flags="R").packets, 5.03, "closed"),
    ],
)
def test_a_silent_flow_expires_on_time_while_another_is_busy(packets, ends_at, reason):
    flows = assembled(packets + timed([udp(ports=(1, 2))] * 2000, start=0.5, gap=2))[0].flows
    silent = flows[flows["number"] == 0]
    assert (seconds(silent), endings(silent)) == ([1, ends_at], ["open", reason])


def test_frames_that_are_no_packets_still_move_time():
    flows = assembled([(0, udp()), (100, b"")])[0].flows
    assert (seconds(flows), endings(flows)) == ([1, 60], ["open", "idle"])


def test_a_full_table_evicts_unanswered_flows_first_and_still_reports_them():
    flood = timed([tcp("S", ports=(port, 443)) for port in range(1000)], start=2, gap=0.001)
    quiet = Connection().open().client(at=4).packets
    records, counters = assembled(quiet[:3] + flood + quiet[3:], flows=32)
    is_final = records.flows["end_reason"] != STILL_OPEN
    assert (counters["flows"], counters["evicted_flows"], counters["open_flows"]) == (1001, 969, 0)
    assert records.flows["number"][is_final][:969].tolist() == list(range(1, 970))
    assert records.sides["packets"][is_final & (records.flows["number"] == 0)].tolist() == [[3, 1]]


def test_a_table_full_of_answered_flows_evicts_the_idle_and_keeps_the_busy():
    busy = Connection(443).open()
    for tenth in range(1, 1000):
        busy.client(at=tenth / 10)
    idle = [packet for n in range(1, 100) for packet in Connection(80, 2000 + n, start=n).open().packets]
    flows = assembled(sorted(busy.packets + idle), flows=64)[0].flows
    evicted = flows["number"][flows["end_reason"] == END_REASONS.index("evicted")]
    assert evicted.tolist() == list(range(1, 37))


def test_a_closed_connection_soon_frees_its_payload_scanner():
    connections = [Connection(80, 2000 + n, start=1.5 * n).open().talk(">hello").close() for n in range(5)]
    _, counters = assembled([packet for each in connections for packet in each.packets], sessions=1)
    assert counters["unscanned_flows"] == 0
