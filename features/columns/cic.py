"""The CICFlowMeter columns, under CICIDS2017's names and in its order. Forward is the originator."""

from features.columns.column import Column

_WORDS = {"Max": "Largest", "Min": "Smallest", "Mean": "Mean", "Std": "Sample standard deviation of the"}
_SIDES = (("Fwd", "forward"), ("Bwd", "backward"))


def _spread(prefix: str, order: str, unit: str, subject: str) -> list[Column]:
    """A minimum or maximum of whole numbers is whole; a mean or a deviation is not."""
    return [
        Column(
            f"{prefix} {statistic}",
            "mean bytes" if unit == "bytes" and statistic in ("Mean", "Std") else unit,
            f"{_WORDS[statistic]} {subject}.",
        )
        for statistic in order.split()
    ]


def _gaps(side: str, way: str) -> list[Column]:
    total = Column(f"{side} IAT Total", "µs", f"Time from the first {way} packet to the last.")
    return [total, *_spread(f"{side} IAT", "Mean Std Max Min", "µs", f"gap between {way} packets")]


def _bulk(side: str, way: str) -> list[Column]:
    return [
        Column(f"{side} Avg Bytes/Bulk", "bytes", f"Payload per {way} bulk, rounded down."),
        Column(f"{side} Avg Packets/Bulk", "packets", f"Packets per {way} bulk, rounded down."),
        Column(f"{side} Avg Bulk Rate", "bytes/s", f"Payload of {way} bulks over their time, rounded down."),
    ]


CIC = (
    Column("Destination Port", "number", "The responder's port; 0 for protocols without ports."),
    Column("Flow Duration", "µs", "Time from the first packet to the last."),
    Column("Total Fwd Packets", "packets", "Forward packets."),
    Column("Total Backward Packets", "packets", "Backward packets."),
    Column("Total Length of Fwd Packets", "bytes", "Forward payload, retransmissions included."),
    Column("Total Length of Bwd Packets", "bytes", "Backward payload, retransmissions included."),
    *_spread("Fwd Packet Length", "Max Min Mean Std", "bytes", "payload of a forward packet"),
    *_spread("Bwd Packet Length", "Max Min Mean Std", "bytes", "payload of a backward packet"),
    Column("Flow Bytes/s", "bytes/s", "Payload both ways over the duration; 0 without a duration."),
    Column("Flow Packets/s", "packets/s", "Packets both ways over the duration; 0 without a duration."),
    *_spread("Flow IAT", "Mean Std Max Min", "µs", "gap between packets, either way"),
    *_gaps("Fwd", "forward"),
    *_gaps("Bwd", "backward"),
    *(Column(f"{side} PSH Flags", "packets", f"Packets with PSH, {way}.") for side, way in _SIDES),
    *(Column(f"{side} URG Flags", "packets", f"Packets with URG, {way}.") for side, way in _SIDES),
    *(Column(f"{side} Header Length", "bytes", f"Sum of {way} transport headers.") for side, way in _SIDES),
    *(Column(f"{side} Packets/s", "packets/s", f"Packets {way} over the duration.") for side, way in _SIDES),
    Column("Min Packet Length", "bytes", "Smallest payload, either way."),
    Column("Max Packet Length", "bytes", "Largest payload, either way."),
    *_spread("Packet Length", "Mean Std", "bytes", "payload, either way"),
    Column("Packet Length Variance", "bytes²", "Sample variance of the payload, either way."),
    *(Column(f"{flag} Flag Count", "packets", f"Packets with {flag}.") for flag in ("FIN", "SYN", "RST")),
    *(Column(f"{flag} Flag Count", "packets", f"Packets with {flag}.") for flag in ("PSH", "ACK", "URG")),
    Column("CWE Flag Count", "packets", "Packets with CWR; the data set misspells it."),
    Column("ECE Flag Count", "packets", "Packets with ECE."),
    Column("Down/Up Ratio", "ratio", "Backward packets over forward packets; 0 without forward ones."),
    Column("Average Packet Size", "mean bytes", "Same as `Packet Length Mean`."),
    Column("Avg Fwd Segment Size", "mean bytes", "Same as `Fwd Packet Length Mean`."),
    Column("Avg Bwd Segment Size", "mean bytes", "Same as `Bwd Packet Length Mean`."),
    *_bulk("Fwd", "forward"),
    *_bulk("Bwd", "backward"),
    Column("Subflow Fwd Packets", "packets", "Forward packets per subflow, rounded down."),
    Column("Subflow Fwd Bytes", "bytes", "Forward payload per subflow, rounded down."),
    Column("Subflow Bwd Packets", "packets", "Backward packets per subflow, rounded down."),
    Column("Subflow Bwd Bytes", "bytes", "Backward payload per subflow, rounded down."),
    Column("Init_Win_bytes_forward", "bytes", "Unscaled TCP window of the first forward packet; else -1."),
    Column("Init_Win_bytes_backward", "bytes", "Unscaled TCP window of the first backward packet; else -1."),
    Column("act_data_pkt_fwd", "packets", "Forward packets with payload."),
    Column("min_seg_size_forward", "bytes", "Smallest forward transport header."),
    *_spread("Active", "Mean Std Max Min", "µs", "length of a burst that an idle gap ended"),
    *_spread("Idle", "Mean Std Max Min", "µs", "gap of more than 5 s"),
)
