"""What every source hands on: a buffer, and where the frames lie in it."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from features.jit import Bytes, Records

# Link types, as numbered at tcpdump.org/linktypes.html.
LINK_NULL, LINK_ETHERNET, LINK_PPP, LINK_PPP_HDLC, LINK_RAW, LINK_LOOP = 0, 1, 9, 50, 101, 108
LINK_CISCO_HDLC = 104
LINK_COOKED, LINK_IPV4, LINK_IPV6, LINK_NFLOG, LINK_COOKED2 = 113, 228, 229, 239, 276
# What some systems wrote for raw IP before the number was agreed.
LINK_RAW_OLD, LINK_RAW_OPENBSD = 12, 14
# Ours: a frame that only moves the clock, and two that an earlier stage has set aside.
LINK_TICK, LINK_FILTERED, LINK_NO_IP = -1, -2, -3

NO_TIME = -1
LATEST_TIME_S = 253_402_300_799  # the end of the year 9999

FRAME = np.dtype(
    [
        ("time_us", "i8"),
        ("start", "i8"),
        ("captured", "i8"),
        ("length", "i8"),  # on the wire
        ("link", "i4"),
        ("interface", "u4"),  # the kernel's index when live, otherwise 0
    ]
)


class FrameBatch(NamedTuple):
    """The source owns both arrays, and may overwrite them once it is asked for the next batch."""

    data: Bytes
    frames: Records


class Source(Protocol):
    is_live: bool
    current: str  # the file or the interfaces being read
    # Inputs that could not be read whole. They have been logged, and make the exit status 1.
    failures: int
    bytes_read: int
    total_bytes: int | None
    clock_step_us: int  # live: how far the machine's clock has been set since the start

    def start(self) -> None:
        """Called once everything else is ready."""

    def batches(self) -> Iterator[FrameBatch]:
        """An empty batch says that the source is about to wait."""

    def dropped(self) -> int:
        """Frames lost before the sensor could read them."""


def tick(time_us: int) -> FrameBatch:
    return FrameBatch(np.zeros(0, np.uint8), np.array([(time_us, 0, 0, 0, LINK_TICK, 0)], FRAME))
