"""The KDD columns of one flow record."""

from features.columns.kdd import PROTOCOLS
from features.flow import SECOND, STILL_OPEN
from features.jit import Record, helper
from features.protocols import ICMP6, TCP, UDP, has_ports, is_icmp
from features.services import ICMP4_ROW, ICMP6_ROW, SERVICES, TCP_ROW, UDP_ROW, service_table
from features.states import connection_state, state_so_far
from features.windows import MOST_COUNTED

_ICMP, _TCP, _UDP, _OTHER_PROTOCOL = range(len(PROTOCOLS))
_SERVICE_TABLE = service_table()
_FTP_DATA, _OTHER_SERVICE = SERVICES.index("ftp_data"), SERVICES.index("other")
_FTP_DATA_PORT = 20


@helper
def service_of(flow: Record, originator: Record, responder: Record) -> int:
    protocol = flow["protocol"]
    if protocol == TCP and originator["port"] == _FTP_DATA_PORT:
        return _FTP_DATA
    if protocol in (TCP, UDP):
        return _SERVICE_TABLE[TCP_ROW if protocol == TCP else UDP_ROW, responder["port"]]
    if is_icmp(protocol):
        # Replies that nobody asked for, as in a smurf attack, are named after the reply.
        sender, receiver = (originator, responder) if originator["packets"] else (responder, originator)
        message = sender["port"] << 8 | receiver["port"]
        return _SERVICE_TABLE[ICMP6_ROW if protocol == ICMP6 else ICMP4_ROW, message]
    return _OTHER_SERVICE


@helper
def _protocol_type(protocol: int) -> int:
    if protocol in (TCP, UDP):
        return _TCP if protocol == TCP else _UDP
    return _ICMP if is_icmp(protocol) else _OTHER_PROTOCOL


@helper
def fill_basic(row: Record, flow: Record, originator: Record, responder: Record) -> None:
    row["duration"] = (flow["last_us"] - flow["start_us"]) // SECOND
    row["protocol_type"] = _protocol_type(flow["protocol"])
    row["service"] = service_of(flow, originator, responder)
    if flow["end_reason"] == STILL_OPEN:
        row["flag"] = state_so_far(flow, originator, responder)
    else:
        row["flag"] = connection_state(flow, originator, responder)
    row["src_bytes"], row["dst_bytes"] = originator["unique_bytes"], responder["unique_bytes"]
    row["land"] = (
        originator["address_low"] == responder["address_low"]
        and originator["address_high"] == responder["address_high"]
        and originator["port"] == responder["port"]
        and has_ports(flow["protocol"])
    )
    row["wrong_fragment"] = flow["wrong_fragments"]
    row["urgent"] = originator["urgent_packets"] + responder["urgent_packets"]


@helper
def fill_content(row: Record, flow: Record) -> None:
    row["hot"], row["num_failed_logins"] = flow["hot"], flow["failed_logins"]
    row["logged_in"], row["num_compromised"] = flow["logged_in"], flow["errors_shown"]
    row["root_shell"], row["su_attempted"] = flow["root_shell"], flow["su_attempted"]
    row["num_root"], row["num_file_creations"] = flow["root_actions"], flow["files_created"]
    row["num_shells"], row["num_access_files"] = flow["shells"], flow["access_files"]
    row["num_outbound_cmds"] = flow["outbound_commands"]
    row["is_host_login"], row["is_guest_login"] = flow["host_login"], flow["guest_login"]


@helper
def _distinct_rate(distinct: int, flows: int) -> float:
    """As in the data sets: not one minus the same-service rate, and 0 when there is only one."""
    return distinct / flows if distinct > 1 else 0.0


@helper
def fill_windows(row: Record, short: Record, long: Record) -> None:
    host, service = short["host_flows"], short["service_flows"]
    row["count"], row["srv_count"] = min(host, MOST_COUNTED), min(service, MOST_COUNTED)
    row["serror_rate"] = short["host_syn_errors"] / host
    row["rerror_rate"] = short["host_reset_errors"] / host
    row["srv_serror_rate"] = short["service_syn_errors"] / service
    row["srv_rerror_rate"] = short["service_reset_errors"] / service
    row["same_srv_rate"] = short["same_service"] / host
    row["diff_srv_rate"] = _distinct_rate(short["host_services"], host)
    row["srv_diff_host_rate"] = _distinct_rate(short["service_hosts"], service)

    host, service = long["host_flows"], long["service_flows"]
    row["dst_host_count"], row["dst_host_srv_count"] = host, service
    row["dst_host_serror_rate"] = long["host_syn_errors"] / host
    row["dst_host_rerror_rate"] = long["host_reset_errors"] / host
    row["dst_host_srv_serror_rate"] = long["service_syn_errors"] / service
    row["dst_host_srv_rerror_rate"] = long["service_reset_errors"] / service
    row["dst_host_same_srv_rate"] = long["same_service"] / host
    row["dst_host_diff_srv_rate"] = _distinct_rate(long["host_services"], host)
    row["dst_host_same_src_port_rate"] = long["same_source_port"] / host
    row["dst_host_srv_diff_host_rate"] = _distinct_rate(long["service_hosts"], service)
