"""A decoded packet, and the reasons why a frame may not give one."""

import numpy as np

OUTCOMES = (
    "decoded", "fragment", "filtered", "not_ip", "unknown_link", "cut_link_header", "cut_ip_header",
    "cut_transport_header", "bad_ip_header", "bad_transport_header", "too_many_layers",
)  # fmt: skip
(
    DECODED, FRAGMENT, FILTERED, NOT_IP, UNKNOWN_LINK, CUT_LINK_HEADER, CUT_IP_HEADER,
    CUT_TRANSPORT_HEADER, BAD_IP_HEADER, BAD_TRANSPORT_HEADER, TOO_MANY_LAYERS,
) = range(len(OUTCOMES))  # fmt: skip

PACKET = np.dtype(
    [
        ("time_us", "i8"),
        ("skew_us", "i8"),
        ("source_high", "i8"),
        ("source_low", "i8"),
        ("destination_high", "i8"),
        ("destination_low", "i8"),
        # The payload of the last header read: its place, and its size on the wire and in the capture.
        ("payload_at", "i8"),
        ("payload_bytes", "i8"),
        ("payload_captured", "i8"),
        ("ip_bytes", "u4"),
        ("ip_id", "u4"),
        ("sequence", "u4"),
        ("acknowledgement", "u4"),
        ("interface", "u4"),
        ("source_port", "u2"),  # for ICMP, the type
        ("destination_port", "u2"),  # for ICMP, the type's counterpart, or else the code
        ("window", "u2"),
        ("checksum", "u2"),  # never verified: with offloading, most outgoing ones are wrong
        ("fragment_offset", "u2"),
        ("wrong_fragments", "u2"),
        ("vlan", "u2"),
        ("protocol", "u1"),
        ("flags", "u1"),
        ("header_bytes", "u1"),
        ("is_ipv6", "?"),
        ("more_fragments", "?"),
        ("is_reassembled", "?"),  # the payload is in the decoder's buffer, not the source's
    ],
    align=True,
)
