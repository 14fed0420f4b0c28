"""Decode a batch of frames into packets: the innermost one of each tunnel, and whole datagrams."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from features.jit import Bytes, Integers, Records, helper, kernel, prefetch
from features.keyed import NO_SLOT, is_full, remove
from sensor.capture.frames import LINK_FILTERED, LINK_NO_IP, LINK_TICK, FrameBatch
from sensor.decode.clock import CLOCK, advance
from sensor.decode.fragments import (
    LARGEST_DATAGRAM,
    PATIENCE_US,
    Reassembly,
    abandoned_datagram,
    add_fragment,
    reassembly,
    take_datagram,
)
from sensor.decode.headers import clear_transport, read_ip, read_transport, skip_extensions
from sensor.decode.links import NO_LAYER, find_ip, first_layer
from sensor.decode.packet import DECODED, FILTERED, FRAGMENT, NOT_IP, OUTCOMES, PACKET, UNKNOWN_LINK
from sensor.decode.tunnels import inside_tunnel

MOST_TUNNELS = 8
BATCH_PACKETS = 4096
_DATAGRAM_BUFFER = 1 << 20
_LOOK_AHEAD = 8


class PacketBatch(NamedTuple):
    """Valid until the decoder is asked for the next."""

    packets: Records
    data: Bytes
    datagrams: Bytes
    now_us: int  # no later packet will be older than this


@helper
def walk(frame: Bytes, length: int, layer: int, place: Records) -> int:
    """Decode into place[0], from `layer`, or with NO_LAYER from the IP payload that it describes.

    place[1] is scratch space.
    """
    at, packet = 0, place[0]
    for depth in range(MOST_TUNNELS + 1):
        outcome = DECODED
        if layer != NO_LAYER:
            outcome, at, vlan = find_ip(frame, at, layer)
            if not packet["vlan"]:
                packet["vlan"] = vlan
            if outcome == DECODED:
                outcome = read_ip(frame, at, length, packet)
        if outcome == DECODED:
            outcome = skip_extensions(frame, packet)
        if outcome == DECODED:
            outcome = read_transport(frame, packet)
        if outcome != DECODED:
            if depth == 0 or outcome == FRAGMENT:
                return outcome
            place[0] = place[1]  # what looked like a tunnel holds no packet, so it is a flow itself
            break
        at, layer = inside_tunnel(frame, packet)
        if layer == NO_LAYER:
            break
        place[1] = packet
        length = packet["payload_at"] + packet["payload_bytes"]
        frame = frame[: packet["payload_at"] + packet["payload_captured"]]
    return DECODED


@helper
def _unreadable(link: int) -> int:
    return FILTERED if link == LINK_FILTERED else NOT_IP if link == LINK_NO_IP else UNKNOWN_LINK


@kernel
def _decode(
    data: Bytes,
    frames: Records,
    is_last_call: bool,
    clocks: Records,
    store: Reassembly,
    outcomes: Integers,
    datagrams: Bytes,
    packets: Records,
) -> tuple[int, int, bool]:
    """Returns how many frames were used, how many packets they gave, and whether that was all."""
    clock = clocks[0]
    used = count = filled = 0
    completed = NO_SLOT
    while completed != NO_SLOT or (count + 1 < len(packets) and filled + LARGEST_DATAGRAM <= len(datagrams)):
        packet, slot = packets[count], completed
        # Room is made before the next frame moves the clock, so it does not matter which batch that is in.
        if slot == NO_SLOT and is_full(store.keys):
            slot = abandoned_datagram(store, clock["now_us"], is_last_call)
        if slot == NO_SLOT and used < len(frames):
            advance(clock, frames[used]["time_us"])  # does nothing the second time
        if slot == NO_SLOT and store.keys.state[0]["size"]:
            slot = abandoned_datagram(store, clock["now_us"], is_last_call)
        packet["time_us"], packet["skew_us"] = clock["now_us"], clock["skew_us"]
        if slot != NO_SLOT:
            take_datagram(store, slot, datagrams[filled:], packet)
            if slot != completed:
                # It is dated when patience ran out, however much later the next frame came.
                packet["time_us"] = min(clock["now_us"], store.headers[slot]["time_us"] + PATIENCE_US)
                packet["skew_us"] = store.headers[slot]["skew_us"]
                remove(store.keys, slot)
            start, length, layer = filled, packet["payload_bytes"], NO_LAYER
            content = datagrams[start : start + packet["payload_captured"]]
        elif used < len(frames):
            frame, coming = frames[used], frames[min(used + _LOOK_AHEAD, len(frames) - 1)]
            used += 1
            # Another core or the kernel wrote the frames, so their headers are not in this one's cache.
            prefetch(data, coming["start"])
            prefetch(data, coming["start"] + 64)
            start, length, layer = frame["start"], frame["length"], first_layer(frame["link"])
            if layer == NO_LAYER:
                outcomes[_unreadable(frame["link"])] += frame["link"] != LINK_TICK
                continue
            content = data[start : start + frame["captured"]]
            packet["vlan"], packet["wrong_fragments"], packet["interface"] = 0, 0, frame["interface"]
        else:
            return used, count, True
        packet["is_reassembled"], completed = slot != NO_SLOT, NO_SLOT
        outcome = walk(content, length, layer, packets[count:])
        if slot == NO_SLOT:
            outcomes[outcome] += 1
        elif outcome not in (DECODED, FRAGMENT):
            clear_transport(packet)  # its start never came; what did is a flow without ports
            outcome, packet["payload_captured"] = DECODED, 0
        if outcome == DECODED:
            filled += len(content) if slot != NO_SLOT else 0
            packet["payload_at"] += start
            count += 1
        elif outcome == FRAGMENT and not is_full(store.keys):
            piece = content[packet["payload_at"] : packet["payload_at"] + packet["payload_captured"]]
            completed = add_fragment(store, piece, packet)
    return used, count, False


class Decoder:
    def __init__(self, datagrams: int, seed: int | None) -> None:
        self._clock = np.zeros(1, CLOCK)
        self._store = reassembly(datagrams, seed)
        self._outcomes = np.zeros(len(OUTCOMES), np.int64)
        self._datagrams = np.zeros(_DATAGRAM_BUFFER, np.uint8)
        self._packets = np.zeros(BATCH_PACKETS + 1, PACKET)

    @property
    def now_us(self) -> int:
        return int(self._clock["now_us"][0])

    @property
    def skew_us(self) -> int:
        return int(self._clock["skew_us"][0])

    def expect_skew(self, skew_us: int) -> None:
        """The machine's clock has been set, so the jump in the stamps is no time gone by."""
        self._clock["other_skew_us"] = skew_us

    def outcomes(self) -> dict[str, int]:
        """What became of every frame so far."""
        return dict(zip(OUTCOMES, self._outcomes.tolist(), strict=True))

    def decode(self, batch: FrameBatch, is_last_call: bool = False) -> Iterator[PacketBatch]:
        """The last call, which takes no frames, gives up on datagrams that are still incomplete."""
        data, frames = batch
        is_done = False
        while not is_done:
            used, count, is_done = _decode(
                data, frames, is_last_call, self._clock, self._store, self._outcomes, self._datagrams,
                self._packets,
            )  # fmt: skip
            frames = frames[used:]
            now_us = self.now_us if is_done else int(self._packets[count - 1]["time_us"])
            yield PacketBatch(self._packets[:count], data, self._datagrams, now_us)
