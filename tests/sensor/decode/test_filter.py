import subprocess
from threading import Event

import pytest

from sensor.capture.files import FileSource
from sensor.capture.frames import LINK_FILTERED
from sensor.decode.filter import Filter
from sensor.errors import UsageError
from tests.packets import CLIENT6, SERVER6, assembled, fragment, icmp, pcap, saved, tcp, timed, udp
from tests.support import need_programs
from tests.wrappings import WRAPPINGS

PACKETS = [
    frame[14:]
    for frame in (
        tcp("S"), tcp("SA", ports=(80, 40000)), tcp("PA", b"GET /", options=bytes(12)), udp(bytes(300)),
        udp(b"x", "192.168.1.1", "224.0.0.251", (5353, 5353)), icmp(8), icmp(3, 3), udp(ports=(1, 53)),
        tcp("S", b"", CLIENT6, SERVER6, (40000, 22)), icmp(128, 0, b"", CLIENT6, SERVER6),
        fragment(17, bytes(16), 8, False),
    )
]  # fmt: skip
EXPRESSIONS = [
    "tcp", "not port 80", "udp portrange 50-6000", "net 192.168.0.0/16 or ip6", f"src host {CLIENT6}",
    "tcp[tcpflags] & (tcp-syn|tcp-ack) == tcp-syn", "tcp[((tcp[12] & 0xf0) >> 2):4] = 0x47455420",
    "icmp[icmptype] != icmp-echo", "ip[6:2] & 0x1fff != 0", "ip multicast", "ip6 protochain 6",
    "ip[2:2] * 3 / 2 - ip[9] > 50", "(ip[2:2] % ip[9]) ^ 1 = 5", "udp or ip[2:2] / ip[1] = 0",
    "(-ip[9] | 1) << 1 >= 0xfffffff0", "udp[200] = 0",
]  # fmt: skip


def ours(path, expression):
    only, kept = Filter(expression), []
    for batch in FileSource([str(path)], Event()).batches():
        only.apply(batch)
        kept += (batch.frames["time_us"][batch.frames["link"] != LINK_FILTERED] // 10**6).tolist()
    return kept


def tcpdumps(path, expression):
    need_programs("tcpdump")
    # Through standard input, since tcpdump gives up root's right to open the file.
    with path.open("rb") as file:
        text = subprocess.check_output(["tcpdump", "-nqttr", "-", expression], stdin=file, text=True)
    return [int(float(line.split()[0])) for line in text.splitlines()]


def wrapped(name):
    link, wrap = WRAPPINGS[name]
    return saved(pcap(timed(map(wrap, PACKETS), gap=1), link))


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_a_filter_keeps_what_tcpdump_keeps(expression):
    for name in ("ethernet", "cooked", "cooked 2", "raw"):
        with wrapped(name) as path:
            expected = tcpdumps(path, expression)
            assert ours(path, expression) == expected
            assert 0 < len(expected) < len(PACKETS)


@pytest.mark.parametrize("expression", ["tcp port 80", "greater 100", "ip6", "ether src 2:0:0:0:0:1 and udp"])
def test_a_filter_sees_through_vlan_tags_as_it_does_live(expression):
    with wrapped("ethernet") as plain, wrapped("qinq") as tagged:
        assert ours(tagged, expression) == tcpdumps(plain, expression) != []


@pytest.mark.parametrize("expression", ["vlan 1", "vlan 2", "vlan 1 and vlan 2 and udp", "not vlan"])
def test_a_filter_that_names_vlan_sees_the_tags(expression):
    for name in ("ethernet", "qinq"):
        with wrapped(name) as path:
            assert ours(path, expression) == tcpdumps(path, expression)


def test_filtered_packets_are_counted_and_make_no_flow():
    _, counters = assembled(timed([tcp("S"), udp(), udp()]), only="tcp")
    assert (counters["packets"], counters["filtered"], counters["flows"]) == (3, 2, 1)


def test_a_wrong_filter_is_refused_with_its_cause():
    with pytest.raises(UsageError, match=r"'port http and' cannot be used: .*syntax error"):
        Filter("port http and")
    with wrapped("raw") as path, pytest.raises(UsageError, match="without an Ethernet header"):
        ours(path, "ether host 2:0:0:0:0:1")
