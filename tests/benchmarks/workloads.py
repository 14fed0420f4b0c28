"""Large captures for benchmarks, built on disk. They are only ever read from there."""

import struct
from threading import Event

import numpy as np

from features.flow import SECOND
from features.protocols import ACK, SYN
from sensor.capture.files import FileSource
from sensor.capture.frames import LINK_ETHERNET
from tests.lab.public import public_captures
from tests.lab.scene import EPOCH, Scene

_FILE_HEADER = struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 262_144, LINK_ETHERNET)
# By EtherType: where two bytes of the source and of the destination address lie.
_ADDRESS_BYTES = {b"\x08\x00": (27, 31), b"\x86\xdd": (26, 42)}
_LONGEST_GAP_US = 10 * SECOND
_AT_ONCE = 1_000_000
_SEGMENT = np.dtype(
    {
        "seconds": ("<u4", 0), "part": ("<u4", 4), "source": (">u4", 42), "target": (">u4", 46),
        "port": (">u2", 50), "target_port": (">u2", 52), "sequence": (">u4", 54),
        "acknowledgement": (">u4", 58), "flags": ("u1", 63), "urgent": (">u2", 68),
    }
)  # fmt: skip


def _ip_frames(path):
    """The times from 0 on, and each frame with its length. Some captures join pieces from different years."""
    stamps, frames = [], []
    for data, batch in FileSource([str(path)], Event()).batches():
        for stamp, start, captured, length, link, _ in batch.tolist():
            frame = data[start : start + captured].tobytes()
            if (
                link == LINK_ETHERNET
                and frame[12:14] in _ADDRESS_BYTES
                and captured >= 44 - 10 * (frame[12] == 8)
            ):
                stamps.append(stamp)
                frames.append((frame, length))
    return np.cumsum(np.clip(np.diff(stamps, prepend=stamps[:1]), 0, _LONGEST_GAP_US)).astype(
        np.int64
    ), frames


def overlay(sources, path, packets, wrap=bytes, first_copy=0, start_s=0, spread_s=600):
    """Copies of the captures, each on addresses of its own and starting at a random time."""
    captures = [capture for capture in map(_ip_frames, sources) if capture[1]]
    random, times, contents = np.random.default_rng(0), [], []
    while len(contents) < packets:
        stamps, frames = captures[len(times) % len(captures)]
        contents += [(frame, first_copy + len(times)) for frame in frames]
        times.append(stamps + random.integers(spread_s * SECOND))
    stamps = np.concatenate(times)[:packets] + (EPOCH + start_s) * SECOND
    with path.open("wb") as file:
        file.write(_FILE_HEADER)
        for index in np.argsort(stamps, kind="stable").tolist():
            (original, length), copy = contents[index]
            frame = bytearray(original)
            for at in _ADDRESS_BYTES[original[12:14]]:
                frame[at] ^= copy >> 8 & 0xFF
                frame[at + 1] ^= copy & 0xFF
            frame = wrap(bytes(frame))
            length += len(frame) - len(original)
            file.write(struct.pack("<IIII", *divmod(int(stamps[index]), SECOND), len(frame), length) + frame)
    return path


def real_traffic(data, is_dns=False):
    captures = public_captures(data, "benign")
    return [capture.path for capture in captures if (capture.family == "dns_bulk") == is_dns]


def generated(folder, activities, ipv6=False):
    paths = []
    for number in range(100):
        scene = Scene(f"benchmark {number}", ipv6)
        activities[number % len(activities)](scene, 0, scene.inside())
        paths.append(scene.write(folder / f"scene-{number}.pcap"))
    return paths


def in_vxlan(frame):
    """Without checksums, which nobody here checks."""
    frame = frame[:65_000]
    addresses = bytes.fromhex("0000 0000 4011 0000 c0000201 c0000202")
    header = struct.pack(
        ">12xHHH16sHHH2xII",
        0x800,
        0x4500,
        36 + len(frame),
        addresses,
        50_000,
        4789,
        16 + len(frame),
        8 << 24,
        256,
    )
    return header + frame


def _segments(path, packets, per_second, fields):
    """Bare TCP segments to port 80 of 10.0.0.5. `fields` gives what differs, from the packets' numbers."""
    frame = bytes(12) + bytes.fromhex(
        "0800 4500002800000000 40060000 00000000 0a000005 00000050 00000001 00000000 5002040000000000"
    )
    with path.open("wb") as file:
        file.write(_FILE_HEADER)
        for first in range(0, packets, _AT_ONCE):
            numbers = np.arange(first, min(first + _AT_ONCE, packets))
            content = bytearray(struct.pack("<8xII", len(frame), len(frame)) + frame) * len(numbers)
            records = np.frombuffer(content, _SEGMENT)
            records["seconds"] = EPOCH + numbers // per_second
            records["part"] = numbers % per_second * SECOND // per_second
            for name, values in fields(numbers).items():
                records[name] = values
            file.write(content)
    return path


def _strangers(numbers):
    return {"source": (11 << 24) + numbers * 2_654_435_761 % (1 << 30), "port": 1024 + numbers % 64_000}


def spoofed_syns(path, packets, per_second=100_000):
    """Each from a new source."""
    return _segments(path, packets, per_second, _strangers)


def colliding_syns(path, packets):
    """Address and port always give the same sum, as in an attack on a hash that adds or folds them."""

    def fields(numbers):
        step, high = numbers % 60_000, numbers // 60_000
        return {"source": (3000 + high << 16) + 65_000 - high - step, "port": 1024 + step}

    return _segments(path, packets, 100_000, fields)


def lasting_flows(path, flows):
    """A handshake and then keep-alives, for over a minute, of all flows at once."""

    def fields(numbers):
        turn, client = numbers // flows, _strangers(numbers % flows)
        server, is_reply = (10 << 24) + numbers % flows % 5000, turn % 2 == 1
        ends = {"source": (client["source"], server), "target": (server, client["source"])}
        ends |= {"port": (client["port"], 443), "target_port": (443, client["port"])}
        numbering = {"sequence": 1 + (turn > 1), "acknowledgement": 2 * (turn > 0)}
        flags = np.where(turn < 2, SYN, 0) | np.where(turn > 0, ACK, 0)
        return (
            {name: np.where(is_reply, back, out) for name, (out, back) in ends.items()}
            | numbering
            | {"flags": flags}
        )

    return _segments(path, 8 * flows, flows // 9, fields)
