"""Wireshark as an independent oracle: the innermost flow of each packet, as its dissectors see it."""

import subprocess
from collections import Counter, defaultdict
from typing import NamedTuple

# All others are switched off: they cost time, and some find IP packets inside applications.
_DISSECTORS = (
    "frame eth ethertype vlan ieee8021ad ieee8021ah cfp vntag llc mpls pwethheuristic pwethcw pwethnocw ppp "
    "ppp_hdlc pppoes chdlc sll null raw nflog wlan wlan_radio radiotap ppi ip ipv6 ipv6.hopopts ipv6.routing "
    "ipv6.fraghdr ipv6.dstopts ah tcp udp sctp icmp icmpv6 gre erspan vxlan geneve gtp"
)
FIELDS = (
    "frame.interface_id", "frame.time_epoch", "frame.protocols", "ip.src", "ip.dst", "ipv6.src", "ipv6.dst",
    "tcp.srcport", "tcp.dstport", "tcp.len", "udp.srcport", "udp.dstport", "udp.length", "ip.flags.mf",
    "ip.frag_offset", "ip.reassembled.length", "ipv6.fraghdr.more", "ipv6.fraghdr.offset",
    "ipv6.reassembled.length",
)  # fmt: skip


class Packet(NamedTuple):
    stamp: str
    # Transport (`tcp`, `udp` or `other`), source, its port, destination, its port.
    way: tuple
    payload: int


def _run(*command):
    return subprocess.run(command, capture_output=True, check=True, text=True, timeout=200).stdout


def options():
    known = [line.split("\t")[2] for line in _run("tshark", "-G", "protocols").splitlines()]
    unwanted = sorted(set(known) - set(_DISSECTORS.split()))
    settings = ("tcp.analyze_sequence_numbers:FALSE", "tcp.desegment_tcp_streams:FALSE")
    return [
        "-n",
        *(word for name in unwanted for word in ("--disable-protocol", name)),
        *(word for setting in settings for word in ("-o", setting)),
    ]


def packet_of(cells):
    """None for a frame without IP, and for a fragment that does not complete its datagram."""
    values = {name: cell.split(",") if cell else [] for name, cell in zip(FIELDS, cells, strict=True)}
    fragments = sum(
        more == "1" or offset != "0"
        for names in (("ip.flags.mf", "ip.frag_offset"), ("ipv6.fraghdr.more", "ipv6.fraghdr.offset"))
        for more, offset in zip(*map(values.get, names), strict=False)
    )
    if fragments > len(values["ip.reassembled.length"] + values["ipv6.reassembled.length"]):
        return None
    seen, way, payload = Counter(), None, 0
    for layer in values["frame.protocols"][0].split(":"):
        if layer in ("icmp", "icmpv6"):  # the packet that an error quotes is not traffic
            break
        place = seen[layer]
        seen[layer] += 1
        if layer in ("ip", "ipv6") and place < len(values[f"{layer}.dst"]):
            way, payload = ("other", values[f"{layer}.src"][place], 0, values[f"{layer}.dst"][place], 0), 0
        elif layer in ("tcp", "udp"):
            sizes = values["tcp.len" if layer == "tcp" else "udp.length"]
            if place >= len(sizes):
                return None
            ports = [int(values[f"{layer}.{end}port"][place]) for end in ("src", "dst")]
            way = (layer, way[1], ports[0], way[3], ports[1])
            payload = int(sizes[place]) - 8 * (layer == "udp")
    return way and Packet(cells[1], way, payload)


def dissect(path, tshark_options):
    """The cells of FIELDS for each frame."""
    fields = [word for name in FIELDS for word in ("-e", name)]
    text = _run("tshark", "-r", path, *tshark_options, "-T", "fields", *fields)
    return [line.split("\t") for line in text.splitlines()]


def their_totals(packets):
    """Packets and payload bytes in each direction between two endpoints."""
    totals = defaultdict(lambda: [0, 0])
    for packet in packets:
        totals[packet.way][0] += 1
        totals[packet.way][1] += packet.payload
    return dict(totals)


def ways_of(row):
    kind = {6: "tcp", 17: "udp"}.get(row["ip_proto"], "other")
    ends = [(row[f"{end}_ip"], row[f"{end}_port"] * (kind != "other")) for end in ("src", "dst")]
    return (kind, *ends[0], *ends[1]), (kind, *ends[1], *ends[0])


def our_totals(rows):
    """The same from feature rows. Wireshark has a payload size only for TCP and UDP."""
    totals = defaultdict(lambda: [0, 0])
    for row in rows:
        for way, packets, side in zip(ways_of(row), ("Fwd", "Backward"), ("Fwd", "Bwd"), strict=True):
            if row[f"Total {packets} Packets"]:
                totals[way][0] += row[f"Total {packets} Packets"]
                totals[way][1] += row[f"Total Length of {side} Packets"] * (way[0] != "other")
    return dict(totals)
