"""Every CIC column of one connection, worked out by hand."""

import math
from statistics import mean, stdev, variance

import pytest

from features.columns.cic import CIC
from tests.packets import Connection, icmp, picked, row_of, rows_of, tcp, timed, udp

# Milliseconds, side, payload, flags.
SCRIPT = [
    (0, 0, 0, "SEC"), (10, 1, 0, "SAE"), (30, 0, 0, "A"),
    (100, 0, 100, "A"), (200, 0, 200, "A"), (300, 0, 300, "A"), (400, 0, 400, "A"), (500, 0, 1, "PAU"),
    (2000, 1, 1000, "A"), (2100, 1, 1000, "A"), (2200, 1, 1000, "A"), (2300, 1, 500, "PA"),
    (8300, 1, 10, "PAU"), (8400, 1, 10, "PAU"), (8500, 1, 10, "A"), (8600, 1, 11, "A"),
    (19_600, 0, 0, "FA"), (19_800, 1, 0, "FA"), (20_000, 0, 0, "R"),
]  # fmt: skip
SENT = [0, 0, 100, 200, 300, 400, 1, 0, 0]
RECEIVED = [0, 1000, 1000, 1000, 500, 10, 10, 10, 11, 0]


def spread(prefix, sample, scale=1):
    statistics = {"Mean": mean, "Std": stdev, "Max": max, "Min": min}
    return {f"{prefix} {name}": scale * statistic(sample) for name, statistic in statistics.items()}


EXPECTED = {
    "Destination Port": 8080,
    "Flow Duration": 20_000_000,
    "Total Fwd Packets": 9,
    "Total Backward Packets": 10,
    "Total Length of Fwd Packets": 1001,
    "Total Length of Bwd Packets": 3541,
    **spread("Fwd Packet Length", SENT),
    **spread("Bwd Packet Length", RECEIVED),
    "Flow Bytes/s": 4542 / 20,
    "Flow Packets/s": 19 / 20,
    **spread("Flow IAT", [10, 20, 70, *[100] * 10, 1500, 6000, 11_000, 200, 200], 1000),
    "Fwd IAT Total": 20_000_000,
    **spread("Fwd IAT", [30, 70, 100, 100, 100, 100, 19_100, 400], 1000),
    "Bwd IAT Total": 19_790_000,
    **spread("Bwd IAT", [1990, *[100] * 6, 6000, 11_200], 1000),
    "Fwd PSH Flags": 1,
    "Bwd PSH Flags": 3,
    "Fwd URG Flags": 1,
    "Bwd URG Flags": 2,
    "Fwd Header Length": 40 + 8 * 32,
    "Bwd Header Length": 40 + 9 * 32,
    "Fwd Packets/s": 9 / 20,
    "Bwd Packets/s": 10 / 20,
    "Min Packet Length": 0,
    "Max Packet Length": 1000,
    "Packet Length Mean": 4542 / 19,
    "Packet Length Std": stdev(SENT + RECEIVED),
    "Packet Length Variance": variance(SENT + RECEIVED),
    "FIN Flag Count": 2,
    "SYN Flag Count": 2,
    "RST Flag Count": 1,
    "PSH Flag Count": 4,
    "ACK Flag Count": 17,
    "URG Flag Count": 3,
    "CWE Flag Count": 1,
    "ECE Flag Count": 2,
    "Down/Up Ratio": 10 / 9,
    "Average Packet Size": 4542 / 19,
    "Avg Fwd Segment Size": 1001 / 9,
    "Avg Bwd Segment Size": 354.1,
    # One bulk of 0.4 s forward, and two of 0.3 s each backward.
    "Fwd Avg Bytes/Bulk": 1001,
    "Fwd Avg Packets/Bulk": 5,
    "Fwd Avg Bulk Rate": 2502,
    "Bwd Avg Bytes/Bulk": 1770,
    "Bwd Avg Packets/Bulk": 4,
    "Bwd Avg Bulk Rate": 5901,
    # Three gaps of more than a second make four subflows.
    "Subflow Fwd Packets": 2,
    "Subflow Fwd Bytes": 250,
    "Subflow Bwd Packets": 2,
    "Subflow Bwd Bytes": 885,
    "Init_Win_bytes_forward": 5000,
    "Init_Win_bytes_backward": 5010,
    "act_data_pkt_fwd": 5,
    "min_seg_size_forward": 32,
    **spread("Active", [2300, 300], 1000),
    **spread("Idle", [6000, 11_000], 1000),
}


@pytest.fixture(scope="module")
def row():
    connection = Connection(8080)
    for at, side, size, flags in SCRIPT:
        options = b"\x01" * (20 if "S" in flags else 12)
        connection.send(side, bytes(size), flags, at / 1000, window=5000 + at, options=options)
    return row_of(connection.packets)


@pytest.mark.parametrize("name", [column.name for column in CIC])
def test_every_declared_column_has_its_hand_computed_value(row, name):
    assert row[name] == pytest.approx(EXPECTED[name], rel=1e-12)


def test_smallest_sizes_come_only_from_sides_that_sent():
    names = ("Min Packet Length", "Fwd Packet Length Min", "Bwd Packet Length Min")
    question, answer = udp(bytes(30), ports=(40000, 53)), udp(bytes(70), "10.0.0.2", "10.0.0.1", (53, 40000))
    assert picked(row_of(timed([question, answer])), *names) == (30, 30, 70)
    assert picked(row_of(timed([question])), *names) == (30, 30, 0)
    assert picked(row_of(timed([answer])), *names) == (70, 0, 70)


def test_payload_from_the_other_side_breaks_a_bulk():
    row = row_of(Connection().open().talk(">a", ">b", ">c", "<x", ">d", ">e", ">f").packets)
    assert row["Fwd Avg Packets/Bulk"] == 0


def test_a_missing_window_is_minus_one():
    rows = rows_of(timed([tcp("S", window=0), udp(), icmp(8)]))
    windows = [picked(row, "Init_Win_bytes_forward", "Init_Win_bytes_backward") for row in rows]
    assert windows == [(0, -1), (-1, -1), (-1, -1)]


@pytest.mark.parametrize("packets", [[tcp("S")], [tcp("SA")], [udp(b"x")] * 5])
def test_a_flow_without_duration_has_finite_columns_and_no_rates(packets):
    row = row_of(timed(packets, gap=0))
    assert all(math.isfinite(value) for value in row.values() if isinstance(value, float))
    assert picked(row, "Flow Bytes/s", "Flow Packets/s", "Fwd Avg Bulk Rate") == (0, 0, 0)


def test_idle_time_never_exceeds_the_duration():
    row = row_of([(0, udp()), (50, udp())])
    assert picked(row, "Idle Max", "Flow Duration", "Active Max") == (50_000_000, 50_000_000, 0)
