"""Find the frames that selections ask for, with the decoder's own walk through links and tunnels."""

from collections.abc import Sequence

import numpy as np

from features.addresses import address_words
from features.jit import Bytes, Integers, Record, Records, helper, kernel
from features.octets import mix
from sensor.capture.frames import NO_TIME, FrameBatch
from sensor.decode.decoder import walk
from sensor.decode.links import NO_LAYER, first_layer
from sensor.decode.packet import BAD_TRANSPORT_HEADER, CUT_TRANSPORT_HEADER, DECODED, FRAGMENT, PACKET
from sensor.packets.selection import Selection, Traffic

_ANY = -1
_FOREVER_US = 1 << 62
_WANTED = np.dtype(
    [
        (name, "i8")
        for name in ("bit", "first_us", "last_us", "hosts", "high", "low", "other_high", "other_low")
    ]
    + [(name, "i8") for name in ("protocol", "port", "other_port")]
)
# Only a datagram's first fragment has the ports, and what is inside a tunnel. The others follow its verdict.
_DATAGRAM = np.dtype([("digest", "i8"), ("bits", "i8")])
_DATAGRAMS = 4096


@helper
def _goes_one_way(wanted: Record, high: int, low: int, other_high: int, other_low: int) -> bool:
    if low != wanted["low"] or high != wanted["high"]:
        return False
    return wanted["hosts"] == 1 or (other_low == wanted["other_low"] and other_high == wanted["other_high"])


@helper
def _has_port(packet: Record, port: int) -> bool:
    return port == _ANY or packet["source_port"] == port or packet["destination_port"] == port


@helper
def _bits(table: Records, packet: Record, outcome: int, time_us: int) -> int:
    """A fragment that cannot show its ports is given the benefit of the doubt."""
    source_high, source_low = packet["source_high"], packet["source_low"]
    target_high, target_low = packet["destination_high"], packet["destination_low"]
    bits = 0
    for wanted in table:
        if not (
            _goes_one_way(wanted, source_high, source_low, target_high, target_low)
            or _goes_one_way(wanted, target_high, target_low, source_high, source_low)
        ):
            continue
        is_in_time = time_us == NO_TIME or wanted["first_us"] <= time_us <= wanted["last_us"]
        has_protocol = wanted["protocol"] == _ANY or wanted["protocol"] == packet["protocol"]
        has_ports = _has_port(packet, wanted["port"]) and _has_port(packet, wanted["other_port"])
        if is_in_time and has_protocol and (has_ports or outcome == FRAGMENT):
            bits |= wanted["bit"]
    return bits


@helper
def _fragment_bits(table: Records, content: Bytes, frame: Record, place: Records, datagrams: Records) -> int:
    packet = place[0]
    digest = mix(mix(mix(0, packet["source_high"]), packet["source_low"]), packet["destination_high"])
    digest = mix(mix(digest, packet["destination_low"]), int(np.int64(packet["ip_id"])))
    datagram = datagrams[digest & (_DATAGRAMS - 1)]
    if packet["fragment_offset"]:
        is_known = datagram["digest"] == digest
        return datagram["bits"] if is_known else _bits(table, packet, FRAGMENT, frame["time_us"])
    outcome = DECODED if walk(content, frame["length"], NO_LAYER, place) == DECODED else FRAGMENT
    datagram["digest"], datagram["bits"] = digest, _bits(table, packet, outcome, frame["time_us"])
    return datagram["bits"]


@kernel
def _match(
    data: Bytes, frames: Records, table: Records, place: Records, datagrams: Records, bits: Integers
) -> None:
    for index in range(len(frames)):
        frame, bits[index] = frames[index], 0
        layer = first_layer(frame["link"])
        if layer == NO_LAYER:
            continue
        content = data[frame["start"] : frame["start"] + frame["captured"]]
        outcome = walk(content, frame["length"], layer, place)
        if outcome == FRAGMENT:
            bits[index] = _fragment_bits(table, content, frame, place, datagrams)
        elif outcome in (DECODED, CUT_TRANSPORT_HEADER, BAD_TRANSPORT_HEADER):
            bits[index] = _bits(table, place[0], outcome, frame["time_us"])


def _row(bit: int, selection: Selection, traffic: Traffic) -> tuple[int, ...]:
    one, other = (address_words(host) for host in (traffic.hosts[0], traffic.hosts[-1]))
    return (
        bit,
        0 if selection.first_us is None else selection.first_us,
        _FOREVER_US if selection.last_us is None else selection.last_us,
        len(traffic.hosts), *one, *other,
        _ANY if traffic.protocol is None else traffic.protocol,
        *(*traffic.ports, _ANY, _ANY)[:2],
    )  # fmt: skip


class Matcher:
    """For up to 63 selections, and one thread."""

    def __init__(self, selections: Sequence[Selection]) -> None:
        rows = [
            _row(1 << number, selection, traffic)
            for number, selection in enumerate(selections)
            for traffic in selection.traffic
        ]
        self._table = np.array(rows, _WANTED)
        self._place, self._datagrams = np.zeros(2, PACKET), np.zeros(_DATAGRAMS, _DATAGRAM)

    def match(self, batch: FrameBatch) -> Integers:
        """For each frame, a number in which bit N says that selection N asks for it."""
        bits = np.empty(len(batch.frames), np.int64)
        _match(batch.data, batch.frames, self._table, self._place, self._datagrams, bits)
        return bits
