"""Which frames a selection finds and saves. The expected ones are listed by hand, or are Wireshark's."""

import subprocess
from contextlib import closing
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scapy.utils import RawPcapReader

from sensor.capture.files import FileSource
from sensor.packets.lookup import look_up
from sensor.packets.saving import PcapWriter
from sensor.packets.search import search
from sensor.packets.selection import Selection, Traffic, incident_selection, wireshark_filter
from tests import packets as p
from tests.packets import CLIENT, CLIENT6, SERVER, SERVER6
from tests.support import ROOT, need_programs, replay, with_action
from tests.wrappings import WRAPPINGS

DEMO = ROOT / "sensor/demo.pcap.xz"
DNS = Selection((Traffic((CLIENT, SERVER), 17, (53,)),))


def found_in(path, selection, output, examples=()):
    with closing(PcapWriter(output)) as writer:
        return search(FileSource([str(path)], Event(), 64), selection, examples, writer)


def chosen(capture, selection):
    """The link type and frames of the saved file, as Scapy reads it."""
    with p.saved(capture) as path:
        if not found_in(path, selection, output := path.with_name("out")).chosen.packets:
            return None, []
        with RawPcapReader(str(output)) as reader:
            return reader.linktype, [frame for frame, _ in reader]


def listed(path, *options):
    fields = ["-Tfields", "-eframe.time_epoch", "-eframe.len", "-eip.id", "-etcp.seq_raw"]
    lines = subprocess.check_output(["tshark", "-nr", path, *options, *fields], text=True, timeout=120)
    return lines.splitlines()


@pytest.mark.parametrize("hosts", [(CLIENT, SERVER), (CLIENT6, SERVER6)])
@pytest.mark.parametrize("name", WRAPPINGS)
def test_frames_are_found_in_every_link_and_tunnel_and_saved_unchanged(name, hosts):
    link, wrap = WRAPPINGS[name]
    ways = [(hosts, (999, 53)), (hosts, (999, 54)), (hosts[::-1], (53, 999)), (hosts[:1] * 2, (999, 53))]
    frames = [wrap(p.ip(17, p.udp_datagram(ports, b"question"), *ends)) for ends, ports in ways]
    selection = Selection((Traffic(hosts, 17, (53,)),))
    assert chosen(p.pcap(p.timed(frames), link), selection) == (link, frames[::2])


@pytest.mark.parametrize("hosts", [(CLIENT, SERVER), (CLIENT6, SERVER6)])
def test_later_fragments_follow_the_first(hosts):
    def pieces(port, ident):
        datagram = p.udp_datagram((999, port), bytes(100))
        return p.fragments(17, datagram, 40, source=hosts[0], target=hosts[1], ident=ident)

    wanted = pieces(53, 1) + pieces(53, 3)[::-1]
    capture = p.timed(wanted[:1] + pieces(54, 2) + wanted[1:])
    assert chosen(capture, Selection((Traffic(hosts, 17, (53,)),)))[1] == wanted


def test_fragments_of_a_tunnel_are_found_by_what_it_carries():
    def pieces(port, ident):
        inner = p.ip(17, p.udp_datagram((999, port), bytes(100)))
        return p.fragments(4, inner, 48, source="192.0.2.1", target="192.0.2.2", ident=ident)

    assert chosen(p.timed(pieces(54, 1) + pieces(53, 2)), DNS)[1] == pieces(53, 2)


def test_both_bounds_of_time_are_inside():
    frames = [p.udp(ports=(999, 53), ident=number) for number in range(5)]
    selection = Selection(DNS.traffic, p.stamp_us(1), p.stamp_us(3))
    assert chosen(p.timed(frames, gap=1), selection)[1] == frames[1:4]


def test_several_link_types_are_saved_as_ethernet():
    packet, links = p.udp(ports=(999, 53))[14:], ("radiotap", "cooked", "ethernet", "raw")
    blocks = [p.packet_block(1, WRAPPINGS[name][1](packet), number) for number, name in enumerate(links)]
    capture = p.section(*(WRAPPINGS[name][0] for name in links)) + blocks[0] * 99 + b"".join(blocks)
    blank = bytes(12) + b"\x08\x00" + packet
    assert chosen(capture, DNS) == (1, [blank] * 101 + [p.ethernet(packet), blank])


@given(st.sampled_from(sorted(WRAPPINGS.keys() - {"802.11", "ppi", "radiotap"})), st.data())
def test_a_cut_and_damaged_frame_is_saved_as_it_is_or_not_at_all(name, data):
    link, wrap = WRAPPINGS[name]
    frame = bytearray(wrap(p.udp(b"question", ports=(999, 53))[14:]))
    frame[data.draw(st.integers(0, len(frame) - 1))] = data.draw(st.integers(0, 255))
    cut = bytes(frame[: data.draw(st.integers(1, len(frame)))])
    assert chosen(p.pcap([(0, cut)], link), DNS)[1] in ([], [cut])


def test_the_sample_is_bounded_and_reaches_the_example_flow(tmp_path):
    frames = [p.udp(ports=(port, 53)) for port in (1000, 2000, 3000) for _ in range(250)]
    with p.saved(p.timed(frames)) as path:
        found = found_in(path, DNS, tmp_path / "out", (Traffic((CLIENT, SERVER), 17, (3000, 53)),))
    assert found.chosen.packets == 750
    assert [found.sample.count(frame) for frame in frames[::250]] == [200, 0, 100]


def selections_of(path):
    events = replay(path)
    for ending in with_action(events, "resolved"):
        yield ending, incident_selection(*look_up(ending["sensor"]["incident"]["id"], events))


def test_each_stage_of_the_demo_gets_its_own_traffic():
    pair = ("172.16.8.66", "172.16.8.10")
    assert {end["sensor"]["attack"]["type"]: each.traffic for end, each in selections_of(DEMO)} == {
        "port_scan": (Traffic(pair[:1], 1), Traffic(pair)),  # the sweep is of the same incident
        "syn_flood": (Traffic(pair, 6),),
        "guess_password": (Traffic(pair, 6, (23,)),),
        "guessed_login": (Traffic(pair, 6, (23,)),),
        "reverse_shell": (Traffic(pair, 6, (4444,)),),
    }


@pytest.mark.parametrize(
    "name", ["dns_tunnel/*iodine.pcap", "guess_ssh/*.pcapng", "port_scan/*udp*", "reflection/*fragmented*"]
)
def test_the_filter_shows_in_wireshark_what_is_saved(data, tmp_path, name):
    need_programs("tshark")
    path = min((data / "captures/attacks").glob(name))
    ((ending, selection),) = selections_of(path)
    found = found_in(path, selection, tmp_path / "out")
    assert found.chosen.packets >= ending["sensor"]["incident"]["packets"]
    # One capture has a stray tunnel packet, of which Wireshark also matches the outer addresses.
    theirs, ours = listed(path, "-Y", f"{wireshark_filter(selection)} and not gre"), listed(tmp_path / "out")
    assert [line[:17] + line[20:] for line in ours] == [line[:17] + line[20:] for line in theirs]  # to the µs


def test_the_filter_holds_for_ipv6_tunnels_and_several_alerts(tmp_path):
    need_programs("tshark")
    pieces = p.fragments(17, p.udp_datagram((999, 7), bytes(100)), 40, source=CLIENT6, target=SERVER6)
    ssh, web = (p.tcp("S", ports=(999, port)) for port in (22, 80))
    wanted = [*pieces, ssh, WRAPPINGS["vxlan"][1](ssh[14:])]
    others = [web, p.icmp(3, 1, ssh[14:], "10.0.0.9", CLIENT), p.tcp("S", b"", CLIENT6, SERVER6)]
    selection = Selection((Traffic((SERVER6,), 17), Traffic((CLIENT, SERVER), 6, (22,))), 0, p.stamp_us(0.07))
    with p.saved(p.timed(wanted + others + [ssh])) as path:
        assert chosen(path.read_bytes(), selection)[1] == wanted
        assert listed(path, "-Y", wireshark_filter(selection)) == listed(path)[: len(wanted)]
