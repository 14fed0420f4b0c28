"""Large captures for benchmarks, built on disk. They are only ever read from there."""

import struct
from threading import Event

import numpy as np

from features.flow import SECOND
from sensor.capture.files import FileSource
from sensor.capture.frames import LINK_ETHERNET
from tests.lab.scene import EPOCH

_FILE_HEADER = struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 262_144, LINK_ETHERNET)
# By EtherType: where two bytes of the source and of the destination address lie.
_ADDRESS_BYTES = {b"\x08\x00": (27, 31), b"\x86\xdd": (26, 42)}
_SPREAD_US, _LONGEST_GAP_US = 600 * SECOND, 10 * SECOND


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


def overlay(sources, path, packets):
    """Copies of the captures, each on addresses of its own and starting at a random time in ten minutes."""
    captures = [capture for capture in map(_ip_frames, sources) if capture[1]]
    random, times, contents = np.random.default_rng(0), [], []
    while len(contents) < packets:
        copy = len(times)
        stamps, frames = captures[copy % len(captures)]
        times.append(stamps + random.integers(_SPREAD_US))
        contents += [(frame, copy) for frame in frames]
    stamps = np.concatenate(times)[:packets] + EPOCH * SECOND
    with path.open("wb") as file:
        file.write(_FILE_HEADER)
        for index in np.argsort(stamps, kind="stable").tolist():
            (original, length), copy = contents[index]
            frame = bytearray(original)
            for at in _ADDRESS_BYTES[original[12:14]]:
                frame[at] ^= copy >> 8 & 0xFF
                frame[at + 1] ^= copy & 0xFF
            file.write(struct.pack("<IIII", *divmod(int(stamps[index]), SECOND), len(frame), length) + frame)


def spoofed_syns(path, packets, per_second=100_000):
    """Each from a new source."""
    frame = bytes(12) + bytes.fromhex(
        "0800 4500002800000000 40060000 00000000 0a000005 00000050 00000001 00000000 5002040000000000"
    )
    layout = {
        "names": ["seconds", "part", "source", "port"],
        "formats": ["<u4", "<u4", ">u4", ">u2"],
        "offsets": [0, 4, 42, 50],
    }
    numbers = np.arange(packets)
    content = bytearray(struct.pack("<8xII", len(frame), len(frame)) + frame) * packets
    records = np.frombuffer(content, np.dtype(layout | {"itemsize": 16 + len(frame)}))
    records["seconds"], records["part"] = (
        EPOCH + numbers // per_second,
        numbers % per_second * SECOND // per_second,
    )
    records["source"], records["port"] = (
        (11 << 24) + numbers * 2_654_435_761 % (1 << 30),
        1024 + numbers % 64_000,
    )
    path.write_bytes(_FILE_HEADER + content)
