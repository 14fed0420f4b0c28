"""Add one packet to a flow's running statistics."""

from features.flow import LEAST, MOST, NEITHER, RESPONDER, SECOND, SQUARES, TOTAL
from features.jit import Floats, Record, helper
from features.protocols import PSH, URG

# CICFlowMeter's constants.
PAUSE_US = SECOND
IDLE_US = 5 * SECOND
BULK_PACKETS = 4


@helper
def _observe(sample: Floats, value: float, is_first: bool) -> None:
    sample[TOTAL] += value
    sample[SQUARES] += value * value
    if is_first or value < sample[LEAST]:
        sample[LEAST] = value
    if value > sample[MOST]:
        sample[MOST] = value


@helper
def _count_pause(flow: Record, now: int) -> None:
    flow["pauses"] += 1
    gap = now - flow["last_us"]
    if gap > IDLE_US:
        burst = flow["last_us"] - flow["burst_start_us"]
        if burst:
            _observe(flow["active_us"], float(burst), flow["actives"] == 0)
            flow["actives"] += 1
        _observe(flow["idle_us"], float(gap), flow["idles"] == 0)
        flow["idles"] += 1
        flow["burst_start_us"] = now


@helper
def _count_payload(flow: Record, side: Record, direction: int, now: int, size: int) -> None:
    side["payload_packets"] += 1
    if flow["run_side"] == NEITHER:
        flow["first_speaker"] = direction
    elif flow["run_side"] != direction:
        flow["turns"] += 1
    if direction == RESPONDER:
        if flow["run_side"] != RESPONDER:
            flow["reply_before"], flow["last_reply"] = flow["last_reply"], 0
        flow["last_reply"] = max(flow["last_reply"], size)
    if flow["run_side"] != direction or now - flow["run_last_us"] > PAUSE_US:
        flow["run_side"], flow["run_start_us"] = direction, now
        flow["run_packets"] = flow["run_bytes"] = 0
    flow["run_packets"] += 1
    flow["run_bytes"] += size
    if flow["run_packets"] == BULK_PACKETS:
        side["bulks"] += 1
        side["bulk_packets"] += BULK_PACKETS
        side["bulk_bytes"] += flow["run_bytes"]
        side["bulk_us"] += now - flow["run_start_us"]
    elif flow["run_packets"] > BULK_PACKETS:
        side["bulk_packets"] += 1
        side["bulk_bytes"] += size
        side["bulk_us"] += now - flow["run_last_us"]
    flow["run_last_us"] = now


@helper
def count_packet(flow: Record, side: Record, other: Record, direction: int, packet: Record) -> None:
    now, size, flags = packet["time_us"], packet["payload_bytes"], packet["flags"]
    earlier = side["packets"] + other["packets"]
    if earlier:
        _observe(flow["gaps_us"], float(now - flow["last_us"]), earlier == 1)
        if now - flow["last_us"] > PAUSE_US:
            _count_pause(flow, now)
    if side["packets"]:
        _observe(side["gaps_us"], float(now - side["last_us"]), side["packets"] == 1)
        side["least_header"] = min(side["least_header"], packet["header_bytes"])
    else:
        side["least_header"], side["first_window"] = packet["header_bytes"], packet["window"]
    _observe(side["sizes"], float(size), side["packets"] == 0)
    if size:
        _count_payload(flow, side, direction, now, size)
    for bit in range(8):
        flow["flag_packets"][bit] += (flags >> bit) & 1
    side["push_packets"] += flags & PSH != 0
    side["urgent_packets"] += flags & URG != 0
    side["packets"] += 1
    side["ip_bytes"] += packet["ip_bytes"]
    side["header_bytes"] += packet["header_bytes"]
    side["last_us"] = flow["last_us"] = now
    flow["new_packets"] += 1
    flow["new_bytes"] += packet["ip_bytes"]
    flow["wrong_fragments"] += packet["wrong_fragments"]
