"""Flow events are put together as text, so they are compared here with what the packets said."""

import base64
import datetime
import hashlib
import struct
from ipaddress import ip_address

from hypothesis import given, settings
from hypothesis import strategies as st

from tests import packets as p
from tests.support import replay, with_action

NAMES = {6: "tcp", 17: "udp", 132: "sctp"}
# ICMP has published vectors of its own; the others are extension headers and tunnels.
PLAIN = sorted(set(range(256)) - {0, 1, 4, 41, 43, 44, 47, 51, 58, 60})
IPV6 = st.ip_addresses(v=6).filter(lambda address: int(address) >> 48)  # not the forms that embed IPv4
HOSTS = st.one_of(*(st.tuples(family, family) for family in (st.ip_addresses(v=4), IPV6)))
PORTS = st.tuples(*[st.integers(0, 65_535)] * 2)
PROTOCOLS = st.sampled_from(sorted(NAMES)) | st.sampled_from(PLAIN)
FLOW = st.tuples(HOSTS, PORTS, PROTOCOLS, st.integers(0, 4095), st.integers(0, 3_000_000))
LAST_SECOND = 253_402_300_799 - 10_000  # shortly before the year 10000


def frame_of(hosts, ports, protocol, vlan):
    transport = {6: p.tcp_segment(ports, "S"), 17: p.udp_datagram(ports, b"")}
    packet = p.ip(protocol, transport.get(protocol, struct.pack(">HH8x", *ports)), *map(str, hosts))
    return p.MACS + struct.pack(">HH", 0x8100, vlan) * bool(vlan) + p.ethernet(packet)[12:], len(packet)


def community_id(hosts, ports, protocol):
    """From the specification."""
    (one, one_port), (other, other_port) = sorted(zip(hosts, ports, strict=True))
    message = bytes(2) + one.packed + other.packed + bytes([protocol, 0])
    message += struct.pack(">HH", one_port, other_port) * (protocol in NAMES)
    return "1:" + base64.b64encode(hashlib.sha1(message).digest()).decode()


def time_text(stamp_us):
    time = datetime.datetime(1970, 1, 1) + datetime.timedelta(microseconds=stamp_us)
    return time.isoformat(timespec="microseconds") + "Z"


@settings(max_examples=20)
@given(
    st.lists(FLOW, min_size=1, max_size=12, unique_by=lambda flow: frozenset(flow[0])),
    st.integers(0, LAST_SECOND * 10**6),
)
def test_each_line_is_valid_and_tells_of_its_own_packets(flows, first_us):
    """Each flow is two packets from one side. Over an hour later, all of them come again."""
    packets, expected = [], {}
    for start_us in (first_us, first_us + 3700 * 10**6):
        for place, (hosts, ports, protocol, vlan, span_us) in enumerate(flows):
            frame, size = frame_of(hosts, ports, protocol, vlan)
            packets += [(start_us + place, frame), (start_us + place + span_us, frame)]
            expected[time_text(start_us + place)] = (flows[place], size, start_us + place + span_us)
    capture = p.section(1) + b"".join(p.packet_block(*packet) for packet in sorted(packets))
    with p.saved(capture) as path:
        events = with_action(replay(path, settings={"output.flows": True, "memory_mb": 16}), "flow")
    assert sorted(event["event"]["start"] for event in events) == sorted(expected)
    assert len({event["event"]["id"] for event in events}) == len(events)
    for event in events:
        (hosts, ports, protocol, vlan, span_us), size, end_us = expected[event["event"]["start"]]
        assert (event["event"]["end"], event["event"]["duration"]) == (time_text(end_us), 1000 * span_us)
        assert event["@timestamp"] >= event["event"]["end"]
        ends = sorted((event["source"], event["destination"]), key=lambda end: -end["packets"])
        assert [(ip_address(end["ip"]), end.get("port"), end["packets"], end["bytes"]) for end in ends] == [
            (host, port if protocol in NAMES else None, count, count * size)
            for host, port, count in zip(hosts, ports, (2, 0), strict=True)
        ]
        network = {
            "community_id": community_id(hosts, ports, protocol),
            "type": f"ipv{hosts[0].version}",
            "iana_number": str(protocol),
            "transport": NAMES.get(protocol),
            "vlan": {"id": str(vlan)} if vlan else None,
            "packets": 2,
            "bytes": 2 * size,
        }
        assert event["network"] == {name: value for name, value in network.items() if value is not None}
