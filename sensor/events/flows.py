"""The `flow` event. Flows are too many for an object each, so their JSON is written a column at a time."""

import re
from binascii import hexlify
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from features.addresses import is_ipv4
from features.community_id import community_ids
from features.flow import END_REASONS, SECOND, STILL_OPEN, FlowBatch
from features.jit import Bytes, Integers, Records
from features.protocols import has_ports
from models.tiers import Tier
from sensor.capture.frames import LATEST_TIME_S
from sensor.events.envelope import Envelopes, FlowLines
from sensor.events.identity import TRANSPORTS, ends_of
from sensor.texts import addresses, decimals, joined, texts_of

# No value needs escaping: each is a number, an address or one of our own words. <shared> is JSON already.
_LINE = (
    '{"@timestamp":"<now>","message":"<source> to <destination>",'
    '"event":{"action":"flow","id":"<id>","kind":"event","dataset":"sensor","category":["network"],'
    '"type":["connection","end"],"start":"<start>","end":"<end>","duration":<duration><srs>},<shared>,'
    '"source":{"ip":"<source>","packets":<sent>,"bytes":<sent_bytes><source_port>},'
    '"destination":{"ip":"<destination>","packets":<received>,"bytes":<received_bytes><destination_port>},'
    '"network":{"community_id":"<community_id>","type":"<family>",<protocol><vlan>,'
    '"packets":<packets>,"bytes":<bytes>},"sensor":{"tier":"<tier>","end_reason":"<end_reason>"}}\n'
)
_PIECES = [
    piece if place % 2 else pa.scalar(piece) for place, piece in enumerate(re.split(r"<(\w+)>", _LINE))
]
# Fields that some flows lack, by their value. The last is for none.
_SCORES = pa.array([*(f',"risk_score_norm":{tenths / 10}' for tenths in range(1001)), ""])
_PORTS = pa.concat_arrays([joined(pa.scalar(',"port":'), decimals(np.arange(1 << 16))), pa.array([""])])
_VLANS = pa.array(["", *(f',"vlan":{{"id":"{vlan}"}}' for vlan in range(1, 4096))])
_PROTOCOLS = pa.array(
    f'"iana_number":"{number}"' + (f',"transport":"{TRANSPORTS[number]}"' if number in TRANSPORTS else "")
    for number in range(256)
)
_HAS_PORTS = np.array([has_ports(number) for number in range(256)])
_FAMILIES, _TIERS = pa.array(["ipv6", "ipv4"]), pa.array([tier.name for tier in Tier])
_END_REASONS = pa.array(END_REASONS)
_ID_BYTES = 10


class FinishedFlows(NamedTuple):
    records: Integers  # the place of each in its batch
    offsets: np.ndarray  # where each line starts, then the end
    text: memoryview

    def between(self, first_record: int, end_record: int) -> list[FlowLines]:
        first, end = np.searchsorted(self.records, (first_record, end_record)).tolist()
        lines = bytes(self.text[self.offsets[first] : self.offsets[end]])
        return [FlowLines(lines, end - first)] if lines else []


def _times(stamps_us: Integers) -> pa.Array:
    stamps = np.clip(stamps_us, 0, (LATEST_TIME_S + 1) * SECOND - 1)
    spaced = pa.array(stamps, pa.timestamp("us")).cast(pa.string()).buffers()[2]
    letters = np.full((len(stamps), 27), ord("Z"), np.uint8)
    letters[:, :26] = np.frombuffer(spaced, np.uint8, 26 * len(stamps)).reshape(-1, 26)
    letters[:, 10] = ord("T")
    return texts_of(letters)


def _identifiers(envelopes: Envelopes, stamps_us: Integers, digests: Bytes) -> pa.Array:
    """Time and count tell one sensor's flows apart; the two digests tell sensors and captures apart."""
    counts = envelopes.counts["flow"] + np.arange(len(digests))
    envelopes.counts["flow"] += len(digests)
    octets = digests[:, :_ID_BYTES] ^ np.frombuffer(bytes.fromhex(envelopes.identifier("flow")), np.uint8)
    for numbers, places in ((stamps_us, slice(0, 6)), (counts, slice(6, _ID_BYTES))):
        octets[:, places] ^= numbers.astype("<i8")[:, None].view(np.uint8)[:, : places.stop - places.start]
    return texts_of(np.frombuffer(hexlify(octets.data), np.uint8).reshape(len(digests), -1))


def finished_flows(
    envelopes: Envelopes, batch: FlowBatch, standings: Records, has_srs: bool
) -> FinishedFlows:
    chosen = np.flatnonzero(batch.flows["end_reason"] != STILL_OPEN)
    if not len(chosen):
        return FinishedFlows(chosen, np.zeros(1, np.int32), memoryview(b""))
    ends = ends_of(batch, chosen)
    now, start, last, skew, vlans, endings = (
        batch.flows[name][chosen]
        for name in ("time_us", "start_us", "last_us", "skew_us", "vlan", "end_reason")
    )
    packets, sizes = batch.sides["packets"][chosen].T, batch.sides["ip_bytes"][chosen].T
    ports = np.where(_HAS_PORTS[ends.protocols], ends.ports.T.astype(np.int64), len(_PORTS) - 1)
    tenths = np.rint(10 * standings["srs"][chosen].astype(np.float64)).astype(np.int64)
    columns = {
        "now": _times(now + skew),
        "start": _times(start + skew),
        "end": _times(last + skew),
        "duration": decimals(1000 * (last - start)),
        "id": _identifiers(envelopes, now + skew, ends.digests),
        "srs": _SCORES.take(tenths) if has_srs else _SCORES[-1],
        "shared": pa.scalar(msgspec.json.encode(envelopes.shared)[1:-1].decode()),
        "community_id": texts_of(community_ids(ends.digests)),
        "family": _FAMILIES.take(is_ipv4(ends.highs[:, 0], ends.lows[:, 0]).view(np.uint8)),
        "protocol": _PROTOCOLS.take(ends.protocols),
        "vlan": _VLANS.take(vlans),
        "packets": decimals(packets[0] + packets[1]),
        "bytes": decimals(sizes[0] + sizes[1]),
        "tier": _TIERS.take(standings["tier"][chosen]),
        "end_reason": _END_REASONS.take(endings),
    }
    for side, (role, verb) in enumerate((("source", "sent"), ("destination", "received"))):
        columns[role] = addresses(ends.highs[:, side], ends.lows[:, side])
        columns[f"{role}_port"] = _PORTS.take(ports[side])
        columns[verb], columns[f"{verb}_bytes"] = decimals(packets[side]), decimals(sizes[side])
    lines = joined(*(columns[piece] if isinstance(piece, str) else piece for piece in _PIECES))
    _, offsets, text = lines.buffers()
    return FinishedFlows(chosen, np.frombuffer(offsets, np.int32), memoryview(text))
