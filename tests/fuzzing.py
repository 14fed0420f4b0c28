"""Cut and mutated packets and files, through the whole packet path.

Run it with NUMBA_BOUNDSCHECK=1: `python -m tests.fuzzing MUTATIONS [SEED]`. It fails by raising.
"""

import gzip
import io
import struct
import sys
from collections import Counter
from contextlib import redirect_stderr
from itertools import islice
from random import Random
from threading import Event

import numba
import numpy as np

from features.columns import COLUMNS
from sensor.assembly import Assembler
from sensor.capacity import capacity_for
from sensor.capture.files import FileSource
from sensor.feature_tables import FeatureTable
from sensor.rows import extractor_for
from tests import packets as build
from tests.sessions import SESSIONS, session
from tests.wrappings import WRAPPINGS

LINKS = sorted({link for link, _ in WRAPPINGS.values()})
FILTER = "not (tcp[((tcp[12] & 0xf0) >> 2):4] = 1 or ip6 protochain 99 or ip[2:2] / ip[8] = 9999)"
QUERY = bytes.fromhex("0001 0100 0001 0000 0000 0000") + b"\x04a1b2\x07example\x02co\x02uk\0\0\x10\0\x01"
SPECIAL = b"\0\0\x01\x04\x06\x11\x2c\x2f\x3a\x45\x60\x7f\x80\xff\xff\r\n\x1b\b%# "
ROUND = 50_000


def _stories():
    """Lists of frames that belong together, each with its link type."""
    v6 = {"source": build.CLIENT6, "target": build.SERVER6}
    segment = build.tcp_segment((40000, 80), "PA", b"GET /%2e HTTP/1.1\r\nHost: 1\r\n\r\n", options=bytes(4))
    query = build.udp_datagram((40000, 53), QUERY)
    extended = build.ip(0, bytes([44, 0, *bytes(6), 51, *bytes(7), 17, *bytes(7)]) + query, **v6)
    inner = [build.ip(6, segment), build.ip(17, query), extended]
    for link, wrap in WRAPPINGS.values():
        yield link, [wrap(packet) for packet in inner]
    for lines, _ in SESSIONS.values():
        yield 1, [frame for _, frame in session(lines)]
    yield 1, [build.icmp(8, 0, bytes(range(90))), build.icmp(129, 0, b"abc", **v6), build.icmp(3, 3)]
    yield 1, [build.udp(b"\xc3\0\0\0\x01" + bytes(30)), build.ethernet(build.ip(132, bytes(20)))]
    for hosts in ({}, v6):
        yield 1, build.fragments(6, segment, 16, **hosts)
        yield 1, [build.fragment(17, bytes(64), offset, offset == 0, **hosts) for offset in (0, 65_528)]
        tunnelled = [frame[14:] for frame in build.fragments(17, query, 24)]
        yield 1, [piece for packet in tunnelled for piece in build.fragments(4, packet, 24, **hosts)]


STORIES = list(_stories())


def mutated(random, content):
    content = bytearray(content)
    for _ in range(random.choice((1, 1, 2, 5))):
        at, kind = random.randrange(len(content) or 1), random.randrange(8)
        if kind < 5:
            content[at : at + 1] = [random.choice(SPECIAL) if kind < 3 else random.getrandbits(8)]
        elif kind == 5:
            del content[at : at + random.choice((1, 4, 9999))]
        else:
            content[at:at] = (
                content[at : at + 8] * random.choice((1, 80)) if kind == 6 else random.randbytes(4)
            )
    return bytes(content)


def shortened(frame, size):
    """A cut frame whose IPv4 length agrees, so that it is the payload that ends early."""
    is_plain = size > 34 and frame[12:15] == b"\x08\x00\x45"
    return frame[:16] + struct.pack(">H", size - 14) + frame[18:size] if is_plain else frame[:size]


def truncations():
    """Link type, frame, and the seconds since the frame before."""
    for link, frames in STORIES:
        for place, frame in enumerate(frames):
            for size in range(len(frame)):
                yield link, frame[:size], 0.001
                # The end of the session so far, on a flow that has expired.
                for step, earlier in enumerate(frames[max(place - 2, 0) : place]):
                    yield link, earlier, 0.001 if step else 400
                yield link, shortened(frame, size), 0.001


def mutations(random, counts):
    while True:
        link, frames = random.choice(STORIES)
        if random.random() < 0.2:
            frames = random.choices(frames, k=len(frames))
        share, gap = random.choice((0.1, 0.5, 1)), random.choice((0, 0.5, 4, 400, -300))
        for frame in frames:
            is_mutated = random.random() < share
            counts["mutations"] += is_mutated
            yield link, mutated(random, frame) if is_mutated else frame, gap
            gap = 0.001


def capture_of(frames):
    blocks, now = [build.section(*LINKS)], 0
    for link, frame, gap in frames:
        now += gap
        blocks.append(build.packet_block(build.stamp_us(now), frame, LINKS.index(link)))
    return b"".join(blocks)


def run(paths, counts, only=""):
    """Tables are tiny, so that they are often full."""
    capacity = capacity_for(16)._replace(flows=24, sessions=6, datagrams=3, subjects=64, window_flows=16)
    stop, table = Event(), FeatureTable(COLUMNS)
    assembler = Assembler(FileSource([str(path) for path in paths], stop), stop, capacity, only, 0)
    extractor = extractor_for(capacity, 10, True, 0)
    for records, _, _ in assembler.deliveries():
        rows = extractor.extract(records)
        assert np.isfinite(rows.matrix).all()
        assert (rows.matrix >= -1).all()
        table.finished_flows(records, rows)
    counters = assembler.counters()
    assert counters["open_flows"] == 0
    counts.update(counters["undecodable"], packets=counters["packets"], flows=counters["flows"])
    return counters["packets"]


def run_frames(frames, counts, only):
    with build.saved(capture_of(frames)) as path:
        assert run([path], counts, only) == len(frames)


def run_files(contents, counts):
    with build.saved(b"") as empty, redirect_stderr(io.StringIO()):
        for number, content in enumerate(contents):
            empty.with_name(str(number)).write_bytes(content)
        run([empty.parent], counts)
    counts["files"] += len(contents)


def main(wanted, seed=0):
    assert numba.config.BOUNDSCHECK
    random, counts = Random(seed), Counter()
    run_frames(list(truncations()), counts, FILTER)
    short = build.timed([build.tcp("S"), build.udp(b"abc")])
    options = struct.pack("<HHB3xHHq", 9, 1, 9, 14, 8, 5)
    blocks = build.section(1, 101, options=options) + build.packet_block(9, build.udp(), 1)
    blocks += build.block(3, struct.pack("<I", 42) + build.udp()) + build.block(2, bytes(20))
    files = [build.pcap(short), blocks + build.pcapng(short), gzip.compress(build.pcap(short), mtime=0)]
    run_files([content[:size] for content in files for size in range(len(content))], counts)
    stream = mutations(random, counts)
    while counts["mutations"] < wanted:
        run_frames(list(islice(stream, ROUND)), counts, random.choice(("", FILTER)))
        run_files([mutated(random, random.choice(files)) for _ in range(ROUND // 50)], counts)
    print(dict(counts))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
