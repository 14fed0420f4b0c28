"""Packets and payload bytes, in each direction of each flow, against Wireshark's dissectors."""

import asyncio
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from tests import wireshark
from tests.lab.public import public_captures
from tests.support import flow_rows, need_programs

# For each direction that differs: how many packets and bytes we count beyond Wireshark.
KNOWN = {
    # Four datagrams lack their last fragment. Wireshark drops them; we count what came.
    "gtpu.pcap": [(4, 4 * 1440)],
    # A last fragment whose start is missing is, for us, a flow without ports.
    "ipv6_fragments.pcap": [(1, 3238)],
    # Six PPPoE headers claim 6 bytes too few. Wireshark believes them, and we the IP header.
    "pppoe_qinq.pcap": [(0, 36)],
    # Frames were stored shorter than their IP length; the sequence numbers show that IP is right.
    "ntop_telnet.pcap": [(0, 126)],
    "tklab-tud_reference_telnet.pcap": [(0, 28)],
}


@pytest.fixture(scope="module")
def options():
    need_programs("tshark", "mergecap", "capinfos")
    return wireshark.options()


def surplus(rows, frames):
    ours, theirs = (
        wireshark.our_totals(rows),
        wireshark.their_totals(filter(None, map(wireshark.packet_of, frames))),
    )
    pairs = [(ours.get(way, [0, 0]), theirs.get(way, [0, 0])) for way in ours.keys() | theirs.keys()]
    return [(one[0] - other[0], one[1] - other[1]) for one, other in pairs if one != other]


def test_every_format_agrees_with_tshark_in_flows_and_times(data, options):
    captures = public_captures(data, "formats")
    assert len(captures) == 49
    for capture in captures:
        rows, frames = flow_rows(capture.path), wireshark.dissect(capture.path, options)
        assert surplus(rows, frames) == KNOWN.get(capture.path.name, []), capture.path.name
        first_stamps = {}
        for packet in filter(None, map(wireshark.packet_of, frames)):
            first_stamps.setdefault(packet.way, packet.stamp)
        starts = {}
        for row in rows:
            starts.setdefault(frozenset(wireshark.ways_of(row)), row["start"])
        for ways, start in starts.items():
            stamp = next((stamp for way, stamp in first_stamps.items() if way in ways), "")
            # Simple packet blocks have no time, and one file has stamps in the year 586524.
            if stamp and float(stamp) < 1e11:
                since = timedelta(microseconds=int(stamp.replace(".", "")) // 1000)
                assert start == datetime(1970, 1, 1, tzinfo=UTC) + since, capture.path.name


def joined(paths, folder):
    """Starting tshark takes longer than reading a capture, so it reads them all as one."""
    subprocess.run(["mergecap", "-a", "-I", "none", "-w", folder / "all.pcapng", *paths], check=True)
    return folder / "all.pcapng"


def packet_counts(data):
    paths = [capture.path for capture in public_captures(data, "benign")]
    lines = subprocess.check_output(["capinfos", "-TrcM", *paths], text=True).splitlines()
    return {path: int(line.split("\t")[1]) for path, line in zip(paths, lines, strict=True)}


def test_every_benign_capture_agrees_with_tshark(data, options, tmp_path):
    counts = packet_counts(data)
    frames = iter(wireshark.dissect(joined(counts, tmp_path), options))
    for path, count in counts.items():
        assert surplus(flow_rows(path), islice(frames, count)) == KNOWN.get(path.name, []), path.name
    assert (len(counts), next(frames, None)) == (309, None)


def test_the_smallest_benign_captures_agree_with_pyshark(data, options, tmp_path):
    """PyShark reads a few hundred packets a second, which is too slow for them all."""
    pyshark = pytest.importorskip("pyshark")
    counts = packet_counts(data)
    paths, packets = sorted(counts, key=counts.get)[:60], []
    with (
        closing(asyncio.new_event_loop()) as loop,
        pyshark.FileCapture(
            joined(paths, tmp_path), display_filter="(tcp or udp) and not (icmp or icmpv6)",
            custom_parameters=options, eventloop=loop,
        ) as capture,
    ):  # fmt: skip
        for packet in capture:
            network = [layer for layer in packet.layers if layer.layer_name in ("ip", "ipv6")][-1]
            last = [layer for layer in packet.layers if layer.layer_name in ("tcp", "udp")][-1]
            way = (last.layer_name, str(network.src), int(last.srcport), str(network.dst), int(last.dstport))
            size = int(last.len) if last.layer_name == "tcp" else int(last.length) - 8
            packets.append(wireshark.Packet("", way, size))
    rows = [row for path in paths for row in flow_rows(path) if row["ip_proto"] in (6, 17)]
    assert len(packets) > 500
    assert wireshark.our_totals(rows) == wireshark.their_totals(packets)
