"""The flow table. Its records leave in order of time; those that fall due together, by flow number."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from features import keyed
from features.flow import (
    BINARY,
    CLOSED,
    END_OF_INPUT,
    EVICTED,
    FLOW,
    IDLE,
    NEITHER,
    NO_PAYLOAD,
    ORIGINATOR,
    RESPONDER,
    REUSED,
    SIDE,
    STILL_OPEN,
    FlowBatch,
    clear_news,
    flow_batch,
)
from features.jit import Bytes, Integers, Record, Records, helper, kernel, prefetch
from features.keyed import NO_SLOT, KeyedTable
from features.meter import count_packet
from features.octets import copied
from features.payload.datagrams import scan_datagram
from features.payload.segments import (
    SECOND_LOOKS,
    finish_session,
    note_acknowledgement,
    note_missed_payload,
    scan_segment,
)
from features.payload.session import SessionPool, session_pool
from features.protocols import ACK, FIN, RST, TCP
from sensor.decode.decoder import PacketBatch
from sensor.flows.direction import direction_of, first_direction, flow_key
from sensor.flows.lifetime import FIRST_RECORD_US, expiry_us, next_checkpoint_us
from sensor.flows.transport import (
    expected_sequence,
    first_sequence,
    follow_datagram,
    follow_tcp,
    is_closed,
    reuses_ports,
)
from sensor.timers import (
    BYTES_PER_TIMER,
    NEVER,
    Timers,
    move_timer,
    next_due,
    next_slot,
    start_timer,
    stop_timer,
    timers,
)

BYTES_PER_FLOW = FLOW.itemsize + 2 * SIDE.itemsize + keyed.BYTES_PER_SLOT + BYTES_PER_TIMER
# The chains: unanswered flows by age, and the others by how long ago they last had news.
_UNANSWERED, _ANSWERED = 0, 1
# Waiting for memory is most of what a packet costs, so its flow is fetched this many packets early.
_LOOK_AHEAD = 6
_KEPT_KEYS = 16  # a power of two, and at least twice the look-ahead
_COUNTS = np.dtype([(name, "i8") for name in ("started", "finished", "evicted", "records")])


class _State(NamedTuple):
    keys: KeyedTable
    pending: Timers
    flows: Records  # one more than there are slots; the last stays blank
    sides: Records
    counts: Records
    coming: Integers  # a ring with the key and the digest of each packet that is being fetched for


@helper
def _emit(state: _State, slot: int, now: int, output: FlowBatch) -> None:
    flow, counts = state.flows[slot], state.counts[0]
    flow["time_us"] = now
    output.flows[counts["records"]] = flow
    for side in range(2):
        output.sides[counts["records"], side] = state.sides[slot, side]
    counts["records"] += 1
    flow["records"] += 1
    clear_news(flow)
    flow["checkpoint_us"] = next_checkpoint_us(flow)


@helper
def _eviction_choice(state: _State) -> int:
    # When unanswered flows are this few, they are handshakes in progress rather than a flood.
    if 16 * keyed.chain_length(state.keys, _UNANSWERED) > len(state.flows):
        return keyed.oldest_in_chain(state.keys, _UNANSWERED)
    slot = next_slot(state.pending)
    if is_closed(state.flows[slot], state.sides[slot, ORIGINATOR], state.sides[slot, RESPONDER]):
        return slot
    return keyed.oldest_in_chain(state.keys, _ANSWERED)


@helper
def _start(state: _State, key: keyed.Key, packet: Record) -> int:
    slot, counts = keyed.insert(state.keys, key), state.counts[0]
    keyed.append_to_chain(state.keys, slot, _UNANSWERED)
    state.flows[slot] = state.flows[-1]
    for side in range(2):
        state.sides[slot, side] = state.sides[-1, side]
    flow, direction = state.flows[slot], first_direction(packet)
    sender, receiver = state.sides[slot, direction], state.sides[slot, 1 - direction]
    sender["address_high"], sender["address_low"] = packet["source_high"], packet["source_low"]
    receiver["address_high"], receiver["address_low"] = packet["destination_high"], packet["destination_low"]
    sender["port"], receiver["port"] = packet["source_port"], packet["destination_port"]
    flow["number"], flow["slot"], flow["protocol"] = counts["started"], slot, packet["protocol"]
    flow["vlan"], flow["interface"], flow["skew_us"] = packet["vlan"], packet["interface"], packet["skew_us"]
    flow["start_us"] = flow["burst_start_us"] = packet["time_us"]
    flow["due_us"] = flow["checkpoint_us"] = packet["time_us"] + FIRST_RECORD_US
    start_timer(state.pending, slot, flow["due_us"], counts["started"])
    counts["started"] += 1
    return slot


@helper
def _follow(
    pool: SessionPool,
    flow: Record,
    side: Record,
    other: Record,
    direction: int,
    packet: Record,
    payload: Bytes,
) -> None:
    size, flags = packet["payload_bytes"], packet["flags"]
    if packet["protocol"] != TCP:
        if follow_datagram(flow, side, other, packet, payload) and size:
            scan_datagram(flow, side, other, payload, size, packet["sequence"])
        return
    sequence = first_sequence(packet)
    expected = expected_sequence(side, sequence)
    follow_tcp(flow, side, other, direction, packet)
    if flow["session"] and flags & ACK:
        note_acknowledgement(pool, flow, 1 - direction, packet["acknowledgement"])
    if size and not flags & RST:
        is_early = side["payload_packets"] + other["payload_packets"] < SECOND_LOOKS
        if flow["session"] or flow["payload"] == NO_PAYLOAD or (flow["payload"] == BINARY and is_early):
            scan_segment(pool, flow, direction, payload, size, sequence, expected)


@helper
def _set_timer(pending: Timers, flow: Record, due: int) -> None:
    flow["due_us"] = due
    move_timer(pending, int(np.int64(flow["slot"])), due)


@helper
def _replace(state: _State, slot: int, now: int) -> None:
    """Free the key for a new connection. The old one still waits its turn to give a first record."""
    flow = state.flows[slot]
    flow["is_replaced"] = True
    keyed.forget_key(state.keys, slot)
    if flow["records"]:
        _set_timer(state.pending, flow, min(flow["due_us"], now + 1))


@helper
def _finish(state: _State, slot: int, reason: int) -> None:
    flow = state.flows[slot]
    has_closed = is_closed(flow, state.sides[slot, ORIGINATOR], state.sides[slot, RESPONDER])
    flow["end_reason"] = CLOSED if has_closed else reason
    note_missed_payload(flow, state.sides[slot, ORIGINATOR], state.sides[slot, RESPONDER])
    stop_timer(state.pending, slot)
    keyed.remove(state.keys, slot)
    state.counts[0]["finished"] += 1


@helper
def _attend(state: _State, pool: SessionPool, slot: int, now: int, reason: int, output: FlowBatch) -> None:
    """Give the record that a flow owes, if any. `reason` ends the flow, unless it is STILL_OPEN."""
    keyed.expect_removal(state.keys, slot)
    flow = state.flows[slot]
    expiry = expiry_us(flow, state.sides[slot, ORIGINATOR], state.sides[slot, RESPONDER])
    reason = REUSED if flow["is_replaced"] else IDLE if expiry <= now else reason
    # Sessions are few, so one does not linger with its flow once both sides have said all.
    has_said_all = (
        state.sides[slot, ORIGINATOR]["flags_seen"] & state.sides[slot, RESPONDER]["flags_seen"] & FIN
    )
    if flow["session"] and (reason != STILL_OPEN or has_said_all):
        finish_session(pool, flow)
    if reason != STILL_OPEN:
        _finish(state, slot, reason)
    elif flow["new_packets"] and flow["is_established"]:
        keyed.append_to_chain(state.keys, slot, _ANSWERED)
    if reason != STILL_OPEN or (flow["new_packets"] and flow["checkpoint_us"] <= now):
        _emit(state, slot, now, output)
    if reason == STILL_OPEN:
        _set_timer(state.pending, flow, min(expiry, flow["checkpoint_us"]) if flow["new_packets"] else expiry)


@helper
def _fetch(state: _State, slot: int) -> None:
    prefetch(state.keys.entries, slot)
    prefetch(state.flows, slot)
    for side in range(2):
        prefetch(state.sides[slot], side)


@helper
def _foresee(state: _State, packets: Records, data: Bytes, index: int) -> None:
    """Work out a packet's key and fetch its cell; fetch the flow of an earlier one, whose cell has come."""
    key, kept = flow_key(packets[index]), state.coming[index & (_KEPT_KEYS - 1)]
    digest = keyed.digest_of(state.keys, key)
    kept[0], kept[1], kept[2], kept[3], kept[4], kept[5] = (*key, digest)
    keyed.expect(state.keys, digest)
    prefetch(data, packets[index]["payload_at"] + 32)
    slot = keyed.likely_slot(state.keys, state.coming[(index - _LOOK_AHEAD) & (_KEPT_KEYS - 1), 5])
    if slot != NO_SLOT:
        _fetch(state, slot)


@kernel
def _track(
    packets: Records,
    data: Bytes,
    datagrams: Bytes,
    until_us: int,
    is_last_call: bool,
    state: _State,
    pool: SessionPool,
    output: FlowBatch,
) -> tuple[int, bool]:
    """Returns how many packets were used, and whether all is done; if not, the output is full."""
    counts, used, foreseen = state.counts[0], 0, 0
    while counts["records"] < len(output.flows):
        now = packets[used]["time_us"] if used < len(packets) else until_us
        due = next_due(state.pending)
        if due <= now:
            slot, now, reason = next_slot(state.pending), due, STILL_OPEN
        elif used == len(packets):
            if not is_last_call or due == NEVER:
                return used, True
            slot, reason = next_slot(state.pending), END_OF_INPUT
        else:
            while foreseen < min(used + 2 * _LOOK_AHEAD, len(packets)):
                _foresee(state, packets, data, foreseen)
                foreseen += 1
            packet, kept = packets[used], state.coming[used & (_KEPT_KEYS - 1)]
            key = (kept[0], kept[1], kept[2], kept[3], kept[4])
            slot = keyed.find_digested(state.keys, key, kept[5])
            if slot == NO_SLOT and not keyed.is_full(state.keys):
                slot = _start(state, key, packet)
            if slot == NO_SLOT:
                slot, reason = _eviction_choice(state), EVICTED
                counts["evicted"] += 1
            else:
                flow, direction = state.flows[slot], direction_of(packet, state.sides[slot, ORIGINATOR])
                side, other = state.sides[slot, direction], state.sides[slot, 1 - direction]
                if reuses_ports(flow, side, other, packet):
                    _replace(state, slot, now)
                    continue
                was_established, at = flow["is_established"], packet["payload_at"]
                buffer = datagrams if packet["is_reassembled"] else data
                _follow(
                    pool, flow, side, other, direction, packet, buffer[at : at + packet["payload_captured"]]
                )
                if not flow["new_packets"]:  # after a silence, let the exchange get under way
                    flow["checkpoint_us"] = max(flow["checkpoint_us"], now + FIRST_RECORD_US)
                count_packet(flow, side, other, direction, packet)
                if flow["is_established"] and not was_established:
                    keyed.append_to_chain(state.keys, slot, _ANSWERED)
                # A timer that is early does no harm, so most packets leave it alone.
                expiry = expiry_us(flow, state.sides[slot, ORIGINATOR], state.sides[slot, RESPONDER])
                if min(expiry, flow["checkpoint_us"]) < flow["due_us"]:
                    _set_timer(state.pending, flow, min(expiry, flow["checkpoint_us"]))
                used += 1
                continue
        _attend(state, pool, slot, now, reason, output)
        _fetch(state, next_slot(state.pending))
        if reason == EVICTED:
            keyed.expect_removal(state.keys, keyed.oldest_in_chain(state.keys, _UNANSWERED))
    return used, False


class FlowTable:
    def __init__(self, capacity: int, sessions: int, batch_records: int, seed: int | None) -> None:
        flows, sides = flow_batch(capacity + 1)
        for field in ("run_side", "first_speaker", "reset_by", "typist"):
            flows[field][-1] = NEITHER
        counts, coming = np.zeros(1, _COUNTS), np.zeros((_KEPT_KEYS, 6), np.int64)
        keys = keyed.keyed_table(capacity, seed)
        self._state = _State(keys, timers(capacity), flows, sides, counts, coming)
        self._pool = session_pool(sessions)
        self._counts = counts[0]
        self._output = flow_batch(batch_records)

    def counters(self) -> dict[str, int]:
        counts = {name: int(self._counts[name]) for name in ("started", "finished", "evicted")}
        return counts | {"unscanned": int(self._pool.refused[0])}

    def track(self, batch: PacketBatch, is_last_call: bool = False) -> Iterator[FlowBatch]:
        """Yields each batch of records that fills up. The last call finishes every flow."""
        packets, is_done = batch.packets, False
        while not is_done:
            used, is_done = _track(
                packets, batch.data, batch.datagrams, batch.now_us, is_last_call, self._state, self._pool,
                self._output,
            )  # fmt: skip
            packets = packets[used:]
            if not is_done:
                yield self.take_records()

    def take_records(self) -> FlowBatch:
        """The records so far, as a copy that the caller owns."""
        flows, sides = self._output.head(self._counts["records"])
        self._counts["records"] = 0
        return FlowBatch(copied(flows), copied(sides))
