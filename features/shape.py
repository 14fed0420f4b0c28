"""The behaviour columns that describe one flow by itself."""

import numpy as np

from features.addresses import is_group, is_private
from features.cic import ratio
from features.columns.behaviour import LOGINS
from features.flow import MOST, ORIGINATOR, RESPONDER, source_side
from features.jit import Record, Records, helper
from features.protocols import ACK, FIN, RST, SYN, TCP, has_ports

_WEB, _CHAT, _TERMINAL, _TRACE = 1, 2, 4, 8
_PORT_KINDS = np.zeros(65536, np.uint8)
_PORT_KINDS[[80, 443, 8000, 8008, 8080, 8443, 8888]] = _WEB
_PORT_KINDS[[23, 513, 514, 2323]] = _TERMINAL
_PORT_KINDS[6660:6670] = _PORT_KINDS[6697] = _CHAT
_PORT_KINDS[33434:33535] = _TRACE
_LOGIN_PORTS = {
    "ftp": [21],
    "ssh": [22, 2222],
    "rdp": [3389],
    "other": [23, 110, 143, 445, 465, 513, 587, 993, 995, 1433, 2323, 3306, 5432, 5900, 5985],
}
_LOGINS = np.zeros(65536, np.uint8)
for _name, _ports in _LOGIN_PORTS.items():
    _LOGINS[_ports] = LOGINS.index(_name)


@helper
def went_ahead(flow: Record, sides: Records) -> bool:
    if flow["is_established"] or flow["protocol"] != TCP:
        return flow["is_established"]
    # With one direction missing, the source's own packets show whether it was answered.
    source = sides[source_side(sides)]
    has_shaken_hands = source["flags_seen"] & (SYN | ACK) == SYN | ACK and sides[ORIGINATOR]["packets"] > 1
    is_receiving = 8 * source["advances"] >= source["packets"]
    return has_shaken_hands or is_receiving or source["unique_bytes"] > source["sizes"][MOST]


@helper
def fill_shape(row: Record, flow: Record, sides: Records) -> None:
    originator, responder, target = sides[ORIGINATOR], sides[RESPONDER], sides[1 - source_side(sides)]
    kind = _PORT_KINDS[responder["port"]] if has_ports(flow["protocol"]) else 0
    start_seen = (originator["flags_seen"] | responder["flags_seen"]) & SYN != 0
    row["payload"], row["went_ahead"], row["start_seen"] = (
        flow["payload"],
        went_ahead(flow, sides),
        start_seen,
    )
    row["unsolicited"] = originator["packets"] == 0
    row["to_group"] = is_group(target["address_high"], target["address_low"])
    row["private_ends"] = 0
    for side in (originator, responder):
        row["private_ends"] += is_private(side["address_high"], side["address_low"])
    row["login_service"] = _LOGINS[responder["port"]] if flow["protocol"] == TCP else 0
    row["login_accepted"] = flow["login_accepted"]
    row["web_port"], row["chat_port"] = kind & _WEB != 0, kind & _CHAT != 0
    row["late_reply"] = max(flow["last_reply"], flow["reply_before"])
    row["trace_port"] = kind & _TRACE != 0
    row["turns"], row["responder_spoke_first"] = flow["turns"], flow["first_speaker"] == RESPONDER
    is_reading = originator["flags_seen"] & (ACK | FIN | RST) == ACK and flow["is_established"]
    row["window_closed"] = is_reading and originator["last_window"] == 0

    # A telnet session whose start was missed had its login before the capture.
    answers = 0 if kind & _TERMINAL and not start_seen else flow["shell_answers"]
    row["originator_shell"] = answers if flow["typist"] == RESPONDER else 0
    row["responder_shell"] = answers if flow["typist"] == ORIGINATOR else 0
    row["http_requests"], row["http_injections"] = flow["http_requests"], flow["http_injections"]
    row["http_unfinished"], row["http_bare_host"] = flow["http_unfinished"], flow["http_bare_host"]
    row["http_false_browser"] = flow["http_false_browser"]
    row["dns_name_length"] = ratio(float(flow["dns_name_bytes"]), flow["dns_queries"])
    row["dns_longest_label"] = flow["dns_longest_label"]
    row["dns_odd_types"] = ratio(float(flow["dns_odd_types"]), flow["dns_queries"])
    row["dns_odd_letters"] = ratio(float(flow["dns_odd_bytes"]), flow["dns_name_bytes"])
    row["echo_messages"], row["echo_mismatches"] = flow["echo_messages"], flow["echo_mismatches"]
