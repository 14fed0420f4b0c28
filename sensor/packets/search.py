"""One pass over captures: count a selection's packets, save them, and keep a few for dissection."""

from dataclasses import dataclass, field

import numpy as np

from features.octets import copied
from sensor.capture.files import FileSource
from sensor.capture.frames import NO_TIME, FrameBatch
from sensor.decode.rare_links import unwrap_rare_links
from sensor.packets.matching import Matcher
from sensor.packets.saving import PcapWriter, file_header, records_of
from sensor.packets.selection import Selection, Traffic
from sensor.progress import reading_progress

# PyShark takes milliseconds for a packet. So many of the first are kept, and so many of the example flows.
FIRST_PACKETS, EXAMPLE_PACKETS = 200, 100


@dataclass
class Span:
    packets: int = 0
    bytes: int = 0
    first_us: int = NO_TIME
    last_us: int = NO_TIME

    def add(self, frames: np.ndarray) -> None:
        self.packets += len(frames)
        self.bytes += int(frames["length"].sum())
        times = frames["time_us"]
        if (last_us := int(times.max(initial=NO_TIME))) != NO_TIME:
            first_us = int(times.min(initial=last_us, where=times != NO_TIME))
            self.first_us = first_us if self.first_us == NO_TIME else min(self.first_us, first_us)
            self.last_us = max(self.last_us, last_us)


@dataclass
class Found:
    read: Span = field(default_factory=Span)
    chosen: Span = field(default_factory=Span)
    sample: bytearray = field(default_factory=lambda: bytearray(file_header()))  # a pcap file


def search(
    source: FileSource, selection: Selection, examples: tuple[Traffic, ...], writer: PcapWriter | None
) -> Found:
    matcher, found = Matcher([selection, Selection(examples)]), Found()
    examples_left = EXAMPLE_PACKETS
    with reading_progress("searching", source) as catch_up:
        for batch in source.batches():
            catch_up()
            as_read = copied(batch.frames)
            unwrap_rare_links(batch)
            found.read.add(batch.frames)
            bits = matcher.match(batch)
            if not len(chosen := np.flatnonzero(bits & 1)):
                continue
            room = max(FIRST_PACKETS - found.chosen.packets, 0)
            of_examples = chosen[room:][bits[chosen[room:]] & 2 != 0][:examples_left]
            examples_left -= len(of_examples)
            if len(sampled := np.r_[chosen[:room], of_examples]):
                found.sample += records_of(FrameBatch(batch.data, batch.frames[sampled]))
            found.chosen.add(frames := as_read.take(chosen))
            if writer:
                writer.write(FrameBatch(batch.data, frames))
    return found
