import struct

import pytest

from tests.packets import (
    CLIENT,
    CLIENT6,
    MACS,
    SERVER,
    SERVER6,
    Connection,
    assembled,
    ethernet,
    icmp,
    ip,
    pcap,
    picked,
    row_of,
    rows_of,
    sizes,
    tcp,
    tcp_segment,
    timed,
    udp,
    udp_datagram,
)
from tests.wrappings import WRAPPINGS, outer

INNER = ip(6, tcp_segment((40000, 80), "PA", b"hello"))
INNER6 = ip(6, tcp_segment((40000, 80), "PA", b"hello"), CLIENT6, SERVER6)
ENDS = ("src_ip", "src_port", "dst_ip", "dst_port", "ip_proto", "src_bytes")


@pytest.mark.parametrize("name", WRAPPINGS)
def test_links_and_tunnels_give_the_inner_flow(name):
    link, wrap = WRAPPINGS[name]
    rows = rows_of(pcap(timed([wrap(INNER), wrap(INNER6)]), link))
    assert [picked(row, *ENDS) for row in rows] == [
        (CLIENT, 40000, SERVER, 80, 6, 5),
        (CLIENT6, 40000, SERVER6, 80, 6, 5),
    ]


def test_a_tunnel_port_that_carries_no_packet_is_a_flow_itself():
    row = row_of(timed([udp(b"\x08" * 40, ports=(40000, 4789))]))
    assert picked(row, *ENDS) == (CLIENT, 40000, SERVER, 4789, 17, 40)


def test_tunnels_are_opened_eight_deep_and_no_deeper():
    packet, protocols = INNER, []
    for _ in range(10):
        packet = outer(4, packet)[14:]
        protocols.append(row_of(timed([ethernet(packet)]))["ip_proto"])
    assert protocols == [6] * 8 + [4] * 2


def test_the_vlan_is_the_outermost_tag_without_its_priority():
    records, _ = assembled(timed([MACS + bytes.fromhex("88a8 e064 8100 00c8 0800") + INNER]))
    assert records.flows["vlan"].tolist() == [100]


def test_ipv6_extension_headers_are_skipped():
    hop_by_hop, routing = bytes([43, 0]) + bytes(6), bytes([44, 2]) + bytes(22)
    whole_fragment, authentication = bytes([51, 0]) + bytes(6), bytes([60, 4]) + bytes(22)
    chain = hop_by_hop + routing + whole_fragment + authentication + bytes([17, 1]) + bytes(14)
    packet = ip(0, chain + udp_datagram((40000, 53), b"abc"), CLIENT6, SERVER6)
    assert picked(row_of(timed([ethernet(packet)])), *ENDS) == (CLIENT6, 40000, SERVER6, 53, 17, 3)


def test_ipv4_options_are_not_payload():
    packet = b"\x46" + ip(17, b"\x01" * 4 + udp_datagram((40000, 53), b"abc"))[1:]
    assert picked(row_of(timed([ethernet(packet)])), *ENDS) == (CLIENT, 40000, SERVER, 53, 17, 3)


@pytest.mark.parametrize(
    "frame", [tcp("A"), udp(), icmp(8), ethernet(ip(89, b"")), ethernet(ip(59, b"", CLIENT6, SERVER6))]
)
def test_ethernet_padding_is_not_payload(frame):
    row = row_of(timed([frame.ljust(60, b"\0")]))
    assert picked(row, "src_bytes", "Total Length of Fwd Packets", "payload") == (0, 0, "none")


def test_a_snap_length_that_keeps_the_headers_changes_no_size_or_time():
    packets = Connection().open().client(bytes(700)).server(bytes(1400)).close().packets
    whole, cut = row_of(packets), row_of(pcap(packets, snap=54))
    assert sizes(cut) == (5, 3, 700, 1400)
    assert {name: cut[name] for name in whole if cut[name] != whole[name]} == {"payload": "cut"}


def test_wrong_checksums_from_offloading_are_accepted():
    frame = bytearray(tcp("PA", b"hello"))
    frame[24:26] = frame[50:52] = b"\xde\xad"
    assert sizes(row_of(timed([bytes(frame)]))) == (1, 0, 5, 0)


@pytest.mark.parametrize(("hosts", "length_at"), [((CLIENT, SERVER), 16), ((CLIENT6, SERVER6), 18)])
@pytest.mark.parametrize("snap", [96, 262144])
def test_an_offloaded_packet_with_length_0_has_its_frames_length(hosts, length_at, snap):
    frame = bytearray(tcp("PA", b"", *hosts) + bytes(100_000))
    frame[length_at : length_at + 2] = bytes(2)
    assert row_of(pcap(timed([bytes(frame)]), snap=snap))["src_bytes"] == 100_000


def test_every_ip_protocol_gives_a_flow_even_of_one_packet():
    sctp = ethernet(ip(132, struct.pack(">HH8x", 5000, 2905) + bytes(16)))
    frames = [tcp("S"), udp(b"ab"), icmp(8, 0, b"abc"), icmp(3, 1), sctp, ethernet(ip(50, bytes(24)))]
    names = ("ip_proto", "src_port", "dst_port", "src_bytes")
    assert [picked(row, *names) for row in rows_of(timed(frames))] == [
        (6, 40000, 80, 0), (17, 40000, 9999, 2), (1, 8, 0, 3), (1, 3, 1, 0), (132, 5000, 2905, 16),
        (50, 0, 0, 24),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("reason", "frame"),
    [
        ("cut_link_header", MACS),
        ("cut_ip_header", tcp("S")[:30]),
        ("cut_ip_header", tcp("S", b"", CLIENT6, SERVER6)[:50]),
        ("cut_transport_header", tcp("S")[:40]),
        ("bad_ip_header", MACS + b"\x08\x00\x55" + INNER[1:]),
        ("bad_ip_header", ethernet(b"\x44" + INNER[1:])),
        ("bad_transport_header", ethernet(ip(17, bytes(7)))),
        ("bad_transport_header", ethernet(ip(6, bytes(20)))),
        ("too_many_layers", MACS + b"\x81\x00\x00\x01" * 20 + b"\x08\x00" + INNER),
    ],
)
def test_undecodable_packets_are_counted_by_reason(reason, frame):
    _, counters = assembled(timed([frame, MACS + b"\x08\x06" + bytes(28), udp()]))
    assert {name: count for name, count in counters["undecodable"].items() if count} == {reason: 1}
    assert picked(counters, "packets", "not_ip", "flows") == (3, 1, 1)


def test_an_unknown_link_type_is_named_and_counted(capsys):
    _, counters = assembled(pcap(timed([INNER, INNER]), link=189))
    assert counters["undecodable"]["unknown_link"] == 2
    assert capsys.readouterr().err.count("link type 189 is not supported") == 1
