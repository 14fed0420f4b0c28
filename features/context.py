"""What hosts have been doing lately: fading counts per source, target, pair, channel and domain.

They share one table of fixed size. A key seen only once is the first to go when that is full.
"""

import math
from typing import NamedTuple

import numpy as np

from features.cic import ratio
from features.columns.behaviour import HORIZONS_S
from features.flow import NEITHER, SECOND, STILL_OPEN, source_side
from features.jit import Integers, Record, Records, helper, prefetch
from features.keyed import (
    BYTES_PER_SLOT,
    NO_SLOT,
    Key,
    KeyedTable,
    digest_of,
    expect,
    expect_rechaining,
    find,
    is_full,
    keyed_table,
    likely_slot,
    recall,
)
from features.protocols import FIN, TCP, is_icmp
from features.shape import went_ahead

_SOURCE, _SERVICE, _SUBNET, _PAIR, _CHANNEL, _TARGET, _DOMAIN, _NAME = range(8)
# A subject has counts at each horizon. What they count depends on its kind.
_FLOWS, _FAILED, _NEW, _ALIKE, _EMPTY, _REFUSALS, _REQUESTS, _ERRORS, _PATHS, _INJECTIONS = range(10)
_VOLUME = _BRIEF = _EMPTY
_COUNTS = 10
_SECONDS, _MINUTES, _HOURS = range(3)
_KEPT_RECORDS = 4
_SMOOTHING = 0.2
_BRIEF_BYTES = 12_000
_FORGOTTEN_US = 3 * HORIZONS_S[_HOURS] * SECOND

_SUBJECT = np.dtype(
    [("faded_us", "i8"), ("started_us", "i8"), ("counts", "f4", (3, _COUNTS))]
    + [(name, "f4") for name in ("interval_s", "jitter_s", "sent", "received", "turns", "open")]
    + [("http_target", "u4"), ("is_new", "i4")]
)
BYTES_PER_SUBJECT = _SUBJECT.itemsize + BYTES_PER_SLOT


class Context(NamedTuple):
    keys: KeyedTable
    subjects: Records  # one per slot, then one for what is not kept, then a blank one
    coming: Integers  # a ring: for each record that is being fetched for, its digests


def context(capacity: int, seed: int | None) -> Context:
    coming = np.zeros((_KEPT_RECORDS, _TARGET + 1), np.int64)
    return Context(keyed_table(capacity, seed), np.zeros(capacity + 2, _SUBJECT), coming)


@helper
def _key(kind: int, flow: Record, source: Record, target: Record) -> Key:
    high, low = target["address_high"], target["address_low"]
    # An echo's port is its type, which the source holds.
    detail = np.int64(flow["protocol"]) << 16 | (source if is_icmp(flow["protocol"]) else target)["port"]
    if kind == _TARGET:
        return 0, 0, high, low, kind
    if kind == _SUBNET:
        low >>= 8
    elif kind not in (_PAIR, _CHANNEL):
        high, low = 0, np.int64(flow["dns_name"] if kind == _NAME else flow["dns_domain"] * (kind == _DOMAIN))
    detail *= kind in (_SERVICE, _CHANNEL)
    return source["address_high"], source["address_low"], high, low, detail << 8 | kind


@helper
def _visit(known: Context, key: Key, now: int, is_kept: bool) -> int:
    """The subject's slot, with its counts faded to `now`."""
    slot, is_new = recall(known.keys, key) if is_kept else (len(known.subjects) - 2, True)
    subject = known.subjects[slot]
    is_new = is_new or now - subject["faded_us"] > _FORGOTTEN_US
    if is_new:
        known.subjects[slot] = known.subjects[-1]
        subject["faded_us"] = now
    subject["is_new"] = is_new
    if now > subject["faded_us"]:
        elapsed_s = (now - subject["faded_us"]) / SECOND
        subject["faded_us"] = now
        for horizon in range(3):
            factor = np.float32(math.exp(-min(elapsed_s / HORIZONS_S[horizon], 30.0)))
            for count in range(_COUNTS):
                # Tiny counts become 0, since arithmetic on denormal numbers is very slow.
                faded = subject["counts"][horizon, count] * factor
                subject["counts"][horizon, count] = faded if faded > np.float32(1e-6) else np.float32(0)
    return slot


@helper
def _add(subject: Record, count: int, amount: float) -> None:
    for horizon in range(3):
        subject["counts"][horizon, count] += amount


@helper
def _horizons(subject: Record, count: int) -> tuple[float, float, float]:
    counts = subject["counts"]
    return counts[_SECONDS, count], counts[_MINUTES, count], counts[_HOURS, count]


@helper
def _share(subject: Record, horizon: int, part: int, whole: int) -> float:
    return min(ratio(float(subject["counts"][horizon, part]), subject["counts"][horizon, whole]), 1.0)


@helper
def _note_sizes(subject: Record, source: Record, target: Record) -> None:
    sent, received = source["unique_bytes"], target["unique_bytes"]
    difference = abs(sent - subject["sent"]) + abs(received - subject["received"])
    _add(subject, _ALIKE, 1.0 if sent + received > 0 and difference <= 0.1 * (sent + received) else 0.0)
    subject["sent"], subject["received"] = sent, received


@helper
def _note_start(channel: Record, start_us: int) -> None:
    gap_s, channel["started_us"] = (start_us - channel["started_us"]) / SECOND, start_us
    if channel["is_new"]:
        return
    if not channel["interval_s"]:
        channel["interval_s"] = channel["jitter_s"] = gap_s
    channel["jitter_s"] += _SMOOTHING * (abs(gap_s - channel["interval_s"]) - channel["jitter_s"])
    channel["interval_s"] += _SMOOTHING * (gap_s - channel["interval_s"])


@helper
def _is_held_open(flow: Record, sides: Records) -> bool:
    is_closing = flow["reset_by"] != NEITHER or (sides[0]["flags_seen"] | sides[1]["flags_seen"]) & FIN != 0
    return flow["protocol"] == TCP and flow["end_reason"] == STILL_OPEN and not is_closing


@helper
def _note_outcome(channel: Record, flow: Record, is_open: bool, was_open: bool) -> None:
    channel["open"] = max(channel["open"] + is_open - was_open, 0)
    if not is_open and (was_open or not flow["records"]):
        channel["turns"] += (_SMOOTHING if channel["turns"] else 1.0) * (flow["turns"] - channel["turns"])


@helper
def _fill_channel(row: Record, channel: Record) -> None:
    row["channel_flows_5s"], row["channel_flows_2m"], row["channel_flows_2h"] = _horizons(channel, _FLOWS)
    row["channel_failed"] = _share(channel, _MINUTES, _FAILED, _FLOWS)
    row["channel_empty"] = _share(channel, _MINUTES, _EMPTY, _FLOWS)
    row["channel_alike"] = _share(channel, _HOURS, _ALIKE, _FLOWS)
    row["channel_interval"] = channel["interval_s"]
    row["channel_jitter"] = channel["jitter_s"] / channel["interval_s"] if channel["interval_s"] else 1.0
    row["channel_open"] = channel["open"]
    _, row["channel_refusals_2m"], row["channel_refusals_2h"] = _horizons(channel, _REFUSALS)
    row["channel_requests_2m"] = channel["counts"][_MINUTES, _REQUESTS]
    row["channel_errors"] = _share(channel, _MINUTES, _ERRORS, _REQUESTS)
    row["channel_paths"] = _share(channel, _MINUTES, _PATHS, _REQUESTS)
    row["channel_injections_2m"] = channel["counts"][_MINUTES, _INJECTIONS]


@helper
def _note_payload(channel: Record, flow: Record) -> None:
    _add(channel, _REFUSALS, float(flow["new_failed_logins"]))
    if flow["http_requests"] or flow["http_replies"]:
        is_elsewhere = flow["new_http_requests"] > 0 and channel["http_target"] != flow["http_target"]
        channel["http_target"] = flow["http_target"]
        _add(channel, _REQUESTS, float(flow["new_http_requests"]))
        _add(channel, _ERRORS, float(flow["new_http_errors"]))
        _add(channel, _PATHS, max(float(flow["new_http_paths"]), 1.0 * is_elsewhere))
        _add(channel, _INJECTIONS, float(flow["new_http_injections"]))


@helper
def _fill_domain(row: Record, known: Context, flow: Record, source: Record, target: Record, now: int) -> None:
    row["domain_names_2m"] = row["domain_names_2h"] = row["domain_bytes_2m"] = 0.0
    if flow["dns_domain"]:
        is_new = known.subjects[_visit(known, _key(_NAME, flow, source, target), now, True)]["is_new"]
        domain = known.subjects[_visit(known, _key(_DOMAIN, flow, source, target), now, True)]
        if is_new:
            _add(domain, _NEW, float(flow["dns_new_names"]))
            _add(domain, _VOLUME, float(flow["dns_new_bytes"]))
        _, row["domain_names_2m"], row["domain_names_2h"] = _horizons(domain, _NEW)
        row["domain_bytes_2m"] = domain["counts"][_MINUTES, _VOLUME]


@helper
def note_silent_end(known: Context, flow: Record, sides: Records) -> None:
    """For a flow that was held open and then ended with no further packet."""
    side = source_side(sides)
    slot = find(known.keys, _key(_CHANNEL, flow, sides[side], sides[1 - side]))
    if slot != NO_SLOT:
        _note_outcome(known.subjects[slot], flow, False, True)


@helper
def _fill_service(row: Record, service: Record) -> None:
    row["service_hosts_5s"], row["service_hosts_2m"], row["service_hosts_2h"] = _horizons(service, _NEW)
    row["service_failed"] = _share(service, _MINUTES, _FAILED, _NEW)
    row["service_successes_2h"] = service["counts"][_HOURS, _FLOWS]
    row["service_brief_2h"] = service["counts"][_HOURS, _BRIEF]
    row["service_alike"] = _share(service, _HOURS, _ALIKE, _FLOWS)


@helper
def _fill_hosts(row: Record, source: Record, target: Record) -> None:
    row["source_flows_5s"], row["source_flows_2m"], _ = _horizons(source, _FLOWS)
    row["source_hosts_5s"], row["source_hosts_2m"], _ = _horizons(source, _NEW)
    row["source_failed"] = _share(source, _MINUTES, _FAILED, _FLOWS)
    row["target_flows_5s"], row["target_flows_2m"], _ = _horizons(target, _FLOWS)
    row["target_sources_5s"], _, row["target_sources_2h"] = _horizons(target, _NEW)
    row["target_failed"] = _share(target, _SECONDS, _FAILED, _FLOWS)
    row["target_unanswered_5s"] = target["counts"][_SECONDS, _VOLUME]


@helper
def expect_context(known: Context, flow: Record, sides: Records, turn: int) -> None:
    """Fetch a coming record's cells; the subjects of the one before; their neighbours for one more back."""
    side = source_side(sides)
    for kind in range(_TARGET + 1):
        digest = digest_of(known.keys, _key(kind, flow, sides[side], sides[1 - side]))
        known.coming[turn % _KEPT_RECORDS, kind] = digest
        expect(known.keys, digest)
        slot = likely_slot(known.keys, known.coming[(turn - 1) % _KEPT_RECORDS, kind])
        if slot != NO_SLOT:
            prefetch(known.keys.entries, slot)
            prefetch(known.subjects, slot)
        slot = likely_slot(known.keys, known.coming[(turn - 2) % _KEPT_RECORDS, kind])
        if slot != NO_SLOT:
            expect_rechaining(known.keys, slot)


@helper
def fill_context(row: Record, known: Context, flow: Record, sides: Records, was_open: bool) -> bool:
    """Count the record's news and fill in the row. Returns whether the flow is being held open."""
    side = source_side(sides)
    source, target = sides[side], sides[1 - side]
    # At the end of the input, first records leave early.
    now = max(flow["time_us"], flow["start_us"] + SECOND)
    is_ahead, is_first = went_ahead(flow, sides), flow["records"] == 0
    is_open = is_ahead and _is_held_open(flow, sides)
    row["held_open"] = is_open
    started, failed = 1.0 * is_first, 1.0 * (is_first and not is_ahead)

    sender = known.subjects[_visit(known, _key(_SOURCE, flow, source, target), now, True)]
    receiver = known.subjects[_visit(known, _key(_TARGET, flow, source, target), now, True)]
    # When room is short, a source that may be spoofed gets no more than its own entry until it returns.
    is_kept = is_ahead or not sender["is_new"] or not is_full(known.keys)

    channel = known.subjects[_visit(known, _key(_CHANNEL, flow, source, target), now, is_kept)]
    new_channel = started * channel["is_new"]
    if is_first:
        _note_start(channel, flow["start_us"])
        _note_sizes(channel, source, target)
        _add(channel, _FLOWS, 1.0)
        _add(channel, _FAILED, failed)
        _add(channel, _EMPTY, 1.0 * (flow["first_speaker"] == NEITHER))
    row["channel_turns"] = ratio(float(flow["turns"]), channel["turns"])
    _note_outcome(channel, flow, is_open, was_open)
    _note_payload(channel, flow)
    _fill_channel(row, channel)

    pair = known.subjects[_visit(known, _key(_PAIR, flow, source, target), now, is_kept)]
    new_pair = started * pair["is_new"]
    _add(pair, _NEW, new_channel)
    _add(pair, _FAILED, new_channel * failed)
    row["pair_ports_5s"], row["pair_ports_2m"], row["pair_ports_2h"] = _horizons(pair, _NEW)
    row["pair_failed"] = _share(pair, _HOURS, _FAILED, _NEW)

    subnet = known.subjects[_visit(known, _key(_SUBNET, flow, source, target), now, is_kept)]
    _add(subnet, _NEW, new_pair)
    row["subnet_hosts_5s"], row["subnet_hosts_2m"], row["subnet_hosts_2h"] = _horizons(subnet, _NEW)

    service = known.subjects[_visit(known, _key(_SERVICE, flow, source, target), now, is_kept)]
    _add(service, _NEW, new_channel)
    _add(service, _FAILED, new_channel * failed)
    if is_first and is_ahead:
        _add(service, _FLOWS, 1.0)
        _note_sizes(service, source, target)
    if is_ahead and flow["protocol"] == TCP and not is_open and (was_open or is_first):
        _add(service, _BRIEF, 1.0 * (0 < source["unique_bytes"] + target["unique_bytes"] < _BRIEF_BYTES))
    _fill_service(row, service)

    for count, amount in ((_FLOWS, started), (_FAILED, failed), (_NEW, new_pair)):
        _add(sender, count, amount)
        _add(receiver, count, amount)
    _add(receiver, _VOLUME, 0.0 if is_ahead else float(flow["new_packets"]))
    _fill_hosts(row, sender, receiver)
    _fill_domain(row, known, flow, source, target, now)
    return is_open
