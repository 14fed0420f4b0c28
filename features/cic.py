"""The CICFlowMeter columns of one flow record."""

import math

from features.flow import LEAST, MOST, SECOND, SQUARES, TOTAL
from features.jit import Floats, Record, helper
from features.protocols import TCP, has_ports


@helper
def ratio(amount: float, per: float) -> float:
    return amount / per if per else 0.0


@helper
def _variance(total: float, squares: float, count: int) -> float:
    return max(squares - total * total / count, 0.0) / (count - 1) if count > 1 else 0.0


@helper
def spread(sample: Floats, count: int) -> tuple[float, float, float, float]:
    """Mean, standard deviation, largest and smallest; all 0 for an empty sample."""
    if count <= 0:
        return 0.0, 0.0, 0.0, 0.0
    deviation = math.sqrt(_variance(sample[TOTAL], sample[SQUARES], count))
    return sample[TOTAL] / count, deviation, sample[MOST], sample[LEAST]


@helper
def _bulk(side: Record) -> tuple[int, int, int]:
    if not side["bulks"]:
        return 0, 0, 0
    rate = int(ratio(float(side["bulk_bytes"]) * SECOND, side["bulk_us"]))
    return side["bulk_bytes"] // side["bulks"], side["bulk_packets"] // side["bulks"], rate


@helper
def _fill_sizes(row: Record, forward: Record, backward: Record) -> None:
    sent, received = forward["sizes"], backward["sizes"]
    row["Total Length of Fwd Packets"], row["Total Length of Bwd Packets"] = sent[TOTAL], received[TOTAL]
    mean, deviation, most, least = spread(sent, forward["packets"])
    row["Fwd Packet Length Mean"] = row["Avg Fwd Segment Size"] = mean
    row["Fwd Packet Length Std"] = deviation
    row["Fwd Packet Length Max"], row["Fwd Packet Length Min"] = most, least
    mean, deviation, most, least = spread(received, backward["packets"])
    row["Bwd Packet Length Mean"] = row["Avg Bwd Segment Size"] = mean
    row["Bwd Packet Length Std"] = deviation
    row["Bwd Packet Length Max"], row["Bwd Packet Length Min"] = most, least

    packets, total = forward["packets"] + backward["packets"], sent[TOTAL] + received[TOTAL]
    both_sent = forward["packets"] > 0 and backward["packets"] > 0
    row["Min Packet Length"] = min(sent[LEAST], least) if both_sent else sent[LEAST] + least
    row["Max Packet Length"] = max(sent[MOST], most)
    row["Packet Length Mean"] = row["Average Packet Size"] = ratio(total, packets)
    row["Packet Length Variance"] = _variance(total, sent[SQUARES] + received[SQUARES], packets)
    row["Packet Length Std"] = math.sqrt(row["Packet Length Variance"])
    row["Fwd Avg Bytes/Bulk"], row["Fwd Avg Packets/Bulk"], row["Fwd Avg Bulk Rate"] = _bulk(forward)
    row["Bwd Avg Bytes/Bulk"], row["Bwd Avg Packets/Bulk"], row["Bwd Avg Bulk Rate"] = _bulk(backward)


@helper
def _fill_times(row: Record, flow: Record, forward: Record, backward: Record) -> None:
    sent, received = forward["packets"], backward["packets"]
    duration = flow["last_us"] - flow["start_us"]
    per_second = ratio(float(SECOND), duration)
    row["Flow Duration"] = duration
    row["Flow Bytes/s"] = (forward["sizes"][TOTAL] + backward["sizes"][TOTAL]) * per_second
    row["Flow Packets/s"] = (sent + received) * per_second
    row["Fwd Packets/s"], row["Bwd Packets/s"] = sent * per_second, received * per_second
    gaps = spread(flow["gaps_us"], sent + received - 1)
    row["Flow IAT Mean"], row["Flow IAT Std"], row["Flow IAT Max"], row["Flow IAT Min"] = gaps
    gaps = spread(forward["gaps_us"], sent - 1)
    row["Fwd IAT Mean"], row["Fwd IAT Std"], row["Fwd IAT Max"], row["Fwd IAT Min"] = gaps
    gaps = spread(backward["gaps_us"], received - 1)
    row["Bwd IAT Mean"], row["Bwd IAT Std"], row["Bwd IAT Max"], row["Bwd IAT Min"] = gaps
    row["Fwd IAT Total"], row["Bwd IAT Total"] = forward["gaps_us"][TOTAL], backward["gaps_us"][TOTAL]
    bursts = spread(flow["active_us"], flow["actives"])
    row["Active Mean"], row["Active Std"], row["Active Max"], row["Active Min"] = bursts
    gaps = spread(flow["idle_us"], flow["idles"])
    row["Idle Mean"], row["Idle Std"], row["Idle Max"], row["Idle Min"] = gaps
    subflows = flow["pauses"] + 1
    row["Subflow Fwd Packets"], row["Subflow Bwd Packets"] = sent // subflows, received // subflows
    row["Subflow Fwd Bytes"] = math.floor(forward["sizes"][TOTAL] / subflows)
    row["Subflow Bwd Bytes"] = math.floor(backward["sizes"][TOTAL] / subflows)


@helper
def _fill_headers(row: Record, flow: Record, forward: Record, backward: Record) -> None:
    flags = flow["flag_packets"]
    row["FIN Flag Count"], row["SYN Flag Count"], row["RST Flag Count"] = flags[0], flags[1], flags[2]
    row["PSH Flag Count"], row["ACK Flag Count"], row["URG Flag Count"] = flags[3], flags[4], flags[5]
    row["ECE Flag Count"], row["CWE Flag Count"] = flags[6], flags[7]
    row["Fwd PSH Flags"], row["Bwd PSH Flags"] = forward["push_packets"], backward["push_packets"]
    row["Fwd URG Flags"], row["Bwd URG Flags"] = forward["urgent_packets"], backward["urgent_packets"]
    row["Fwd Header Length"], row["Bwd Header Length"] = forward["header_bytes"], backward["header_bytes"]
    row["min_seg_size_forward"] = forward["least_header"]
    is_tcp = flow["protocol"] == TCP
    row["Init_Win_bytes_forward"] = forward["first_window"] if is_tcp and forward["packets"] else -1
    row["Init_Win_bytes_backward"] = backward["first_window"] if is_tcp and backward["packets"] else -1


@helper
def fill_cic(row: Record, flow: Record, forward: Record, backward: Record) -> None:
    row["Destination Port"] = backward["port"] if has_ports(flow["protocol"]) else 0
    row["Total Fwd Packets"], row["Total Backward Packets"] = forward["packets"], backward["packets"]
    row["Down/Up Ratio"] = ratio(float(backward["packets"]), forward["packets"])
    row["act_data_pkt_fwd"] = forward["payload_packets"]
    _fill_sizes(row, forward, backward)
    _fill_times(row, flow, forward, backward)
    _fill_headers(row, flow, forward, backward)
