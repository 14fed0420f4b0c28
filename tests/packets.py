"""Packets and capture files built byte by byte, and short ways to run the packet path on them.

A packet here is a pair of its time in seconds and its Ethernet frame. Checksums are left at 0.
"""

import struct
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np

from features.flow import FlowBatch
from sensor.assembly import Assembler
from sensor.capacity import capacity_for
from sensor.capture.files import BATCH_FRAMES, FileSource
from tests.support import flow_rows

EPOCH = 1_700_000_000
CLIENT, SERVER = "10.0.0.1", "10.0.0.2"
CLIENT6, SERVER6 = "2001:db8::1", "2001:db8::2"
MACS = bytes.fromhex("020000000002 020000000001")


def ip(protocol, payload, source=CLIENT, target=SERVER, ident=0, fragment=0):
    addresses = ip_address(source).packed + ip_address(target).packed
    if len(addresses) == 32:
        return struct.pack(">IHBB", 6 << 28, len(payload), protocol, 64) + addresses + payload
    header = struct.pack(">BxHHHBB2x", 0x45, 20 + len(payload), ident, fragment, 64, protocol)
    return header + addresses + payload


def ethernet(packet):
    return MACS + (b"\x08\x00" if packet[0] >> 4 == 4 else b"\x86\xdd") + packet


def tcp_segment(ports, flags, payload=b"", seq=0, ack=0, window=8192, options=b""):
    bits = sum(1 << "FSRPAUEC".index(flag) for flag in flags)
    numbers = (seq % 2**32, ack % 2**32, (5 + len(options) // 4) << 4, bits, window)
    return struct.pack(">HHIIBBH4x", *ports, *numbers) + options + payload


def udp_datagram(ports, payload):
    return struct.pack(">HHH2x", *ports, 8 + len(payload)) + payload


def tcp(flags, payload=b"", source=CLIENT, target=SERVER, ports=(40000, 80), **fields):
    return ethernet(ip(6, tcp_segment(ports, flags, payload, **fields), source, target))


def udp(payload=b"", source=CLIENT, target=SERVER, ports=(40000, 9999), ident=0):
    return ethernet(ip(17, udp_datagram(ports, payload), source, target, ident))


def icmp(kind, code=0, payload=b"", source=CLIENT, target=SERVER):
    return ethernet(
        ip(58 if ":" in source else 1, struct.pack(">BB6x", kind, code) + payload, source, target)
    )


def fragment(protocol, piece, offset, more, source=CLIENT, target=SERVER, ident=7):
    if ":" in source:
        return ethernet(ip(44, struct.pack(">BxHI", protocol, offset | more, ident) + piece, source, target))
    return ethernet(ip(protocol, piece, source, target, ident, more << 13 | offset // 8))


def fragments(protocol, payload, size, **fields):
    places = range(0, len(payload), size)
    return [fragment(protocol, payload[at : at + size], at, at != places[-1], **fields) for at in places]


def timed(frames, start=0, gap=0.01):
    return [(start + gap * place, frame) for place, frame in enumerate(frames)]


class Connection:
    """Collects the packets of one TCP connection, and keeps their numbers right."""

    def __init__(self, port=80, source_port=40000, client=CLIENT, server=SERVER, start=0, first_number=1000):
        self._ends = ((client, source_port), (server, port))
        self._next = [first_number, 5_000_000]
        self._now = start - 0.01
        self.packets = []

    def send(self, side, payload=b"", flags="A", at=None, **fields):
        self._now = self._now + 0.01 if at is None else at
        hosts, ports = zip(self._ends[side], self._ends[1 - side], strict=True)
        numbers = {"seq": self._next[side], "ack": self._next[1 - side] * ("A" in flags)}
        self.packets.append((self._now, tcp(flags, payload, *hosts, ports, **numbers, **fields)))
        self._next[side] += len(payload) + ("S" in flags) + ("F" in flags)
        return self

    def client(self, *arguments, **fields):
        return self.send(0, *arguments, **fields)

    def server(self, *arguments, **fields):
        return self.send(1, *arguments, **fields)

    def open(self):
        return self.client(flags="S").server(flags="SA").client()

    def close(self):
        return self.client(flags="FA").server(flags="FA").client()

    def talk(self, *lines):
        """Each line is a segment, and starts with `>` from the client or `<` from the server."""
        for line in lines:
            self.send("><".index(line[0]), line[1:].encode("latin-1"))
        return self


def stamp_us(seconds):
    return EPOCH * 10**6 + round(seconds * 10**6)


def pcap(packets, link=1, snap=262144):
    parts = [struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, snap, link)]
    for seconds, frame in packets:
        parts += [struct.pack("<4I", *divmod(stamp_us(seconds), 10**6), len(frame[:snap]), len(frame))]
        parts += [frame[:snap]]
    return b"".join(parts)


def block(kind, body):
    body += bytes(-len(body) % 4)
    return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)


def section(*links, options=b""):
    interfaces = [block(1, struct.pack("<H6x", link) + options) for link in links]
    return block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)) + b"".join(interfaces)


def packet_block(units, frame, interface=0):
    return block(6, struct.pack("<5I", interface, *divmod(units, 2**32), len(frame), len(frame)) + frame)


def pcapng(packets):
    return section(1) + b"".join(packet_block(stamp_us(seconds), frame) for seconds, frame in packets)


@contextmanager
def saved(capture):
    """`capture` is a file's bytes, or packets."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "capture")
        path.write_bytes(capture if isinstance(capture, bytes) else pcap(capture))
        yield path


def rows_of(capture, settings=None):
    with saved(capture) as path:
        return flow_rows(path, settings=settings)


def row_of(capture):
    (row,) = rows_of(capture)
    return row


def picked(row, *names):
    return tuple(row[name] for name in names)


def sizes(row):
    return picked(row, "Total Fwd Packets", "Total Backward Packets", "src_bytes", "dst_bytes")


def assembled(capture, only="", seed=None, batch_frames=BATCH_FRAMES, **capacity):
    """Every flow record, and the counters."""
    stop = Event()
    with saved(capture) as path:
        source = FileSource([str(path)], stop, batch_frames)
        assembler = Assembler(source, stop, capacity_for(16)._replace(**capacity), only, seed)
        batches = [delivery.records for delivery in assembler.deliveries()]
    return FlowBatch(*map(np.concatenate, zip(*batches, strict=True))), assembler.counters()
