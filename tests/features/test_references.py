"""Agreement with Zeek's and CICFlowMeter's own output on public captures."""

import csv
from collections import defaultdict

import pytest
from scapy.layers.inet import IP, TCP
from scapy.utils import rdpcap

from features.columns.cic import CIC
from tests.packets import EPOCH, picked, rows_of
from tests.support import flow_rows

ENDS = ("src_ip", "src_port", "dst_ip", "dst_port", "ip_proto")
AMOUNTS = {
    "Total Fwd Packets": "orig_pkts",
    "Total Backward Packets": "resp_pkts",
    "src_bytes": "orig_bytes",
    "dst_bytes": "resp_bytes",
}
SCTP = 132


def zeek_rows(log):
    lines = log.read_text().splitlines()
    names = next(line for line in lines if line.startswith("#fields")).split("\t")[1:]
    for cells in csv.DictReader((line for line in lines if line[0] != "#"), names, delimiter="\t"):
        ends = (cells["id.orig_h"], int(cells["id.orig_p"]), cells["id.resp_h"], int(cells["id.resp_p"]))
        row = dict(zip(ENDS, (*ends, int(cells["ip_proto"])), strict=True))
        row |= {ours: None if cells[name] == "-" else int(cells[name]) for ours, name in AMOUNTS.items()}
        if cells["proto"] == "unknown_transport":  # Zeek does not measure their payload
            row["src_bytes"] = row["dst_bytes"] = None
        # KDD has no SHR or RSTRH, and calls all but TCP SF.
        state = {"SHR": "OTH", "RSTRH": "OTH"}.get(cells["conn_state"], cells["conn_state"])
        yield row | {"flag": state if cells["proto"] == "tcp" else "SF"}


def by_ends(rows):
    groups = defaultdict(list)
    for row in rows:
        if row["ip_proto"] == SCTP:  # Zeek does not read its ports
            row = row | {"src_port": 0, "dst_port": 0}
        groups[picked(row, *ENDS)].append(row)
    return groups


def test_flows_states_and_bytes_agree_with_zeek(data):
    logs, compared, joined = sorted((data / "captures/reference/zeek").glob("*.conn.log")), 0, 0
    for log in logs:
        (capture,) = log.parent.glob(log.name.replace(".conn.log", ".pcap*"))
        ours, theirs = by_ends(flow_rows(capture)), by_ends(zeek_rows(log))
        assert ours.keys() == theirs.keys(), log.name
        for ends, expected in theirs.items():
            if "half-duplex" in log.name and len(expected) == 2:
                # Seeing no answer, Zeek ends the connection at its first pause of 5 s as a failed attempt.
                expected = [expected[1] | {name: sum(row[name] for row in expected) for name in AMOUNTS}]
                joined += 1
            for row, other in zip(ours[ends], expected, strict=True):
                # Zeek leaves out the bytes of a flow with one packet.
                known = {name: value for name, value in other.items() if value is not None}
                assert {name: row[name] for name in known} == known, log.name
                compared += 1
    assert (len(logs), compared, joined) == (31, 183, 5)


def cic_rows(path):
    """Both files have CICIDS2017's columns in its order, under other spellings."""
    names = [column.name for column in CIC[1:]]
    with path.open() as file:
        for cells in list(csv.reader(file))[1:]:
            ends = (cells[1], int(cells[2]), cells[3], int(cells[4]))
            yield ends, dict(zip(names, map(float, cells[7:-1]), strict=True))


def until_first_fin(capture):
    """CICFlowMeter ends a flow there. The rest of the close becomes a second flow, which we never make."""
    finished = set()
    for packet in rdpcap(str(capture)):
        ends = frozenset([(packet[IP].src, packet.sport), (packet[IP].dst, packet.dport)])
        if ends not in finished:
            yield float(packet.time - EPOCH), packet.original
        if TCP in packet and packet[TCP].flags.F:
            finished.add(ends)


def compared_with(data, name):
    """Pairs of our row and theirs, for the first of their rows on each connection."""
    folder = data / "captures/reference/cicflowmeter"
    ours = {picked(row, *ENDS[:4]): row for row in rows_of(until_first_fin(folder / f"{name}.pcap"))}
    theirs = cic_rows(folder / f"{name}.cicflowmeter.csv")
    return [(ours.pop(ends), row) for ends, row in theirs if ends in ours]


def differing(ours, theirs, tolerance):
    return {name for name in theirs if ours[name] != pytest.approx(theirs[name], rel=tolerance)}


def named(*parts):
    return {column.name for column in CIC if any(part in column.name for part in parts)}


def test_cic_columns_agree_with_the_mended_cicflowmeter(data):
    ((ours, theirs),) = compared_with(data, "Latria-Kure_sample")
    # A spreadsheet has rounded the file's large numbers to three digits.
    rounded = {name for name, value in theirs.items() if value >= 1e7}
    assert differing(ours, theirs, 3e-3).isdisjoint(rounded)
    # It looks for a direction's PSH in the first packet only, and divides by the 2 gaps, not the 3 subflows.
    assert differing(ours, theirs, 1e-8) - rounded == named("PSH Flags", "Subflow")
    assert ours["Fwd PSH Flags"] + ours["Bwd PSH Flags"] == theirs["PSH Flag Count"]
    assert ours["Subflow Fwd Bytes"] == theirs["Total Length of Fwd Packets"] // 3


def test_cic_columns_agree_with_the_cicflowmeter_of_2018(data):
    pairs = compared_with(data, "ahlashkari_test")
    assert len(pairs) == 48
    # It reads flags from the first packet only and under the wrong names, never finds a bulk or a second
    # subflow, and keeps the last backward window.
    broken = named("Flag", "Bulk", "Subflow", "Init_Win_bytes_backward")
    for ours, theirs in pairs:
        # It counts the first packet, an empty SYN, twice in the sizes, and rounds the ratio down.
        packets = ours["Total Fwd Packets"] + ours["Total Backward Packets"]
        mean = ours["Packet Length Mean"] * packets / (packets + 1)
        variance = (
            ours["Packet Length Variance"] * (packets - 1) / packets + mean**2 * (packets + 1) / packets**2
        )
        ours |= {"Packet Length Mean": mean, "Down/Up Ratio": int(ours["Down/Up Ratio"])}
        ours |= {"Packet Length Variance": variance, "Packet Length Std": variance**0.5}
        assert differing(ours, theirs, 1e-9) - broken == set()
