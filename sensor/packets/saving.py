"""Frames as a pcap file, which has one link type. Where they differ, all become Ethernet."""

import os
import shutil
import struct
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import BinaryIO

import numpy as np

from features.flow import SECOND
from features.jit import Bytes, Records, helper, kernel
from features.octets import copy_bytes, u8
from sensor.capture.files import FileSource
from sensor.capture.frames import LINK_ETHERNET, FrameBatch
from sensor.decode.links import IPV4, IPV6, find_ip, first_layer
from sensor.decode.rare_links import unwrap_rare_links
from sensor.errors import SensorError

# The most that Wireshark and tcpdump accept.
_SNAP_LENGTH = 262_144
_RECORD_HEADER, _ETHERNET_HEADER = 16, 14
# What a frame may take in a file, besides its own bytes.
RECORD_OVERHEAD = _RECORD_HEADER + _ETHERNET_HEADER


def file_header(link: int = LINK_ETHERNET) -> bytes:
    return struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, _SNAP_LENGTH, link)


@helper
def _put32(output: Bytes, at: int, value: int) -> None:
    for place in range(4):
        output[at + place] = (value >> 8 * place) & 0xFF


@kernel
def _pack(data: Bytes, frames: Records, link: int, output: Bytes) -> int:
    """`output` starts as zeros."""
    at = 0
    for frame in frames:
        content = data[frame["start"] : frame["start"] + frame["captured"]]
        skipped = added = 0
        if frame["link"] != link:
            skipped, added = find_ip(content, 0, first_layer(frame["link"]))[1], _ETHERNET_HEADER
            kind = IPV6 if u8(content, skipped) >> 4 == 6 else IPV4
            output[at + RECORD_OVERHEAD - 2], output[at + RECORD_OVERHEAD - 1] = kind >> 8, kind & 0xFF
        kept, time_us = min(len(content) - skipped, _SNAP_LENGTH - added), max(frame["time_us"], 0)
        _put32(output, at, time_us // SECOND)
        _put32(output, at + 4, time_us % SECOND)
        _put32(output, at + 8, added + kept)
        _put32(output, at + 12, added + frame["length"] - skipped)
        copy_bytes(content, skipped, output, at + _RECORD_HEADER + added, kept)
        at += _RECORD_HEADER + added + kept
    return at


def records_of(batch: FrameBatch, link: int = LINK_ETHERNET) -> bytes:
    """The frames must have matched, and so hold IP. Only an Ethernet file can take those of other links."""
    output = np.zeros(int(batch.frames["captured"].sum()) + RECORD_OVERHEAD * len(batch.frames), np.uint8)
    return output[: _pack(batch.data, batch.frames, link, output)].tobytes()


class PcapWriter:
    """The file is made by the first frame, and a new one is for its owner's eyes only."""

    def __init__(self, path: Path) -> None:
        self._path, self._link = path, LINK_ETHERNET
        self._file: BinaryIO | None = None

    def write(self, batch: FrameBatch) -> None:
        links = batch.frames["link"]
        file = self._file or self._begin(int(links[0]))
        if (links != self._link).any():
            if self._link != LINK_ETHERNET:
                file = self._begin_again_as_ethernet()
            unwrap_rare_links(batch)
        file.write(records_of(batch, self._link))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _begin(self, link: int) -> BinaryIO:
        self._file = os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb")
        self._file.write(file_header(link))
        self._link = link
        return self._file

    def _begin_again_as_ethernet(self) -> BinaryIO:
        self.close()
        if not self._path.is_file():
            raise SensorError(f"{self._path}: packets of several link types can be saved only to a file")
        with TemporaryDirectory() as folder:
            earlier = shutil.copy(self._path, folder)
            file = self._begin(LINK_ETHERNET)
            for batch in FileSource([earlier], Event()).batches():
                self.write(batch)
        return file
