"""The flow record: what the flow table keeps, and what it copies out for scoring.

A flow is one FLOW and two SIDEs, the originator's first. Times are microseconds on the sensor's
clock, which never runs backwards; adding `skew_us` gives the time stamp in the capture.
"""

from typing import NamedTuple

import numpy as np

from features.jit import Record, Records, helper

SECOND = 1_000_000
ORIGINATOR, RESPONDER, NEITHER = 0, 1, -1

END_REASONS = ("open", "closed", "idle", "reused", "evicted", "end_of_input")
STILL_OPEN, CLOSED, IDLE, REUSED, EVICTED, END_OF_INPUT = range(len(END_REASONS))

PAYLOAD_STATES = ("none", "read", "encrypted", "binary", "cut")
NO_PAYLOAD, READ, ENCRYPTED, BINARY, CUT = range(len(PAYLOAD_STATES))

# Running statistics of a sample are four numbers; its size is known from the packet counts.
TOTAL, SQUARES, LEAST, MOST = range(4)
_SAMPLE = ("f8", 4)

SIDE = np.dtype(
    [
        ("address_high", "i8"),
        ("address_low", "i8"),
        ("packets", "i8"),
        ("payload_packets", "i8"),
        ("ip_bytes", "i8"),
        ("header_bytes", "i8"),
        ("unique_bytes", "i8"),  # payload, without what was resent or mirrored
        ("last_us", "i8"),
        ("sizes", *_SAMPLE),
        ("gaps_us", *_SAMPLE),
        ("bulk_packets", "i8"),
        ("bulk_bytes", "i8"),
        ("bulk_us", "i8"),
        ("recent", "i8"),  # fingerprints of the last two datagrams
        ("bulks", "u4"),
        ("push_packets", "u4"),
        ("urgent_packets", "u4"),
        ("syn_sequence", "u4"),
        ("next_sequence", "u4"),
        ("acknowledged", "u4"),
        ("advances", "u4"),  # acknowledgements that moved on, as they do when data is arriving
        ("echo_digest", "u4"),
        ("port", "u2"),  # for ICMP the type, and on the other side its counterpart or the code
        ("first_window", "u2"),
        ("last_window", "u2"),
        ("least_header", "u1"),
        ("flags_seen", "u1"),
        ("copies", "u1"),  # datagrams in a row that looked like mirrored ones
        ("has_sequence", "?"),
    ],
    align=True,
)

CONTENT_COUNTS = (
    "hot", "failed_logins", "logged_in", "errors_shown", "root_shell", "su_attempted", "root_actions",
    "files_created", "shells", "access_files", "outbound_commands", "host_login", "guest_login",
)  # fmt: skip

FLOW = np.dtype(
    [
        ("number", "i8"),  # counts flows in the order that they began
        ("time_us", "i8"),  # when this record left the table
        ("start_us", "i8"),
        ("last_us", "i8"),
        ("skew_us", "i8"),
        ("checkpoint_us", "i8"),  # the earliest time for the next record
        ("due_us", "i8"),  # when the flow's timer is set for
        ("new_packets", "i8"),  # since the previous record
        ("new_bytes", "i8"),
        ("gaps_us", *_SAMPLE),
        ("burst_start_us", "i8"),
        ("run_start_us", "i8"),  # a run is payload in one direction, without a pause
        ("run_last_us", "i8"),
        ("run_bytes", "i8"),
        ("run_packets", "i8"),
        ("slot", "i4"),  # the flow's place in the table, which is free again after its final record
        ("session", "i4"),  # its payload scanner's state, counted from 1; 0 for none
        ("records", "u4"),  # how many came before this one
        ("turns", "u4"),  # times that the payload changed direction
        ("last_reply", "i4"),  # the largest payload in the responder's latest turn
        ("reply_before", "i4"),
        ("pauses", "u4"),
        ("flag_packets", "u4", 8),  # by bit of the TCP flags
        ("protocol", "u1"),
        ("end_reason", "u1"),
        ("payload", "u1"),
        ("run_side", "i1"),
        ("first_speaker", "i1"),  # who sent payload first
        ("reset_by", "i1"),
        ("typist", "i1"),  # who types in a shell
        ("is_established", "?"),  # each side has answered the other
        ("is_replaced", "?"),  # a new connection has taken its ports
        ("vlan", "u2"),
        ("interface", "u4"),
        ("actives", "i8"),
        ("idles", "i8"),
        ("active_us", *_SAMPLE),
        ("idle_us", *_SAMPLE),
        ("wrong_fragments", "u4"),
        ("dns_queries", "u4"),
        ("dns_name_bytes", "u4"),
        ("dns_new_bytes", "u4"),  # these two: since the previous record, under the last domain
        ("dns_new_names", "u4"),
        ("dns_odd_types", "u4"),
        ("dns_odd_bytes", "u4"),
        ("dns_domain", "u4"),  # digests of the last query's domain and name
        ("dns_name", "u4"),
        ("echo_messages", "u4"),  # echoes with a payload that no ping writes, unlike the one before
        ("echo_mismatches", "u4"),
        *((name, "u2") for name in CONTENT_COUNTS),
        ("http_requests", "u2"),
        ("http_replies", "u2"),
        ("http_errors", "u2"),
        ("http_injections", "u2"),
        ("new_http_requests", "u2"),
        ("new_http_errors", "u2"),
        ("new_http_paths", "u2"),  # requests for another path than the one before, in this flow
        ("new_http_injections", "u2"),
        ("new_failed_logins", "u2"),
        ("shell_answers", "u2"),  # prompts and answers of a shell that asked for no login
        ("http_target", "u4"),  # a digest of the last request's path
        ("dns_longest_label", "u1"),
        ("login_accepted", "?"),  # unlike `logged_in`, not set by a request that needed no login
        ("http_unfinished", "?"),
        ("http_bare_host", "?"),
        ("http_false_browser", "?"),
    ],
    align=True,
)


@helper
def clear_news(flow: Record) -> None:
    """Start the counts that cover only the time since the previous record."""
    flow["new_packets"] = flow["new_bytes"] = flow["dns_new_bytes"] = flow["dns_new_names"] = 0
    flow["new_http_requests"] = flow["new_http_errors"] = flow["new_http_paths"] = 0
    flow["new_http_injections"] = flow["new_failed_logins"] = 0


@helper
def source_side(sides: Records) -> int:
    """Whose doing the flow is: the originator's, unless only unsolicited answers were seen."""
    return ORIGINATOR if sides[ORIGINATOR]["packets"] else RESPONDER


class FlowBatch(NamedTuple):
    flows: Records
    sides: Records  # [flow, ORIGINATOR or RESPONDER]

    def head(self, count: int) -> "FlowBatch":
        return FlowBatch(self.flows[:count], self.sides[:count])


def flow_batch(capacity: int) -> FlowBatch:
    return FlowBatch(np.zeros(capacity, FLOW), np.zeros((capacity, 2), SIDE))
