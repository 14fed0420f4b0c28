"""When a flow's records leave the table."""

from features.flow import SECOND
from features.jit import Record, helper
from features.protocols import ACK, SYN, TCP
from sensor.flows.transport import is_closed

FIRST_RECORD_US = SECOND
LONGEST_CHECKPOINT_US = 30 * SECOND
# Long enough for a close's last packets, and for the retries of a SYN or a SYN-ACK.
LINGER_US = 5 * SECOND
HANDSHAKE_US = 20 * SECOND
# Zeek's.
DATAGRAM_IDLE_US = 60 * SECOND
TCP_IDLE_US = 300 * SECOND
LOGIN_IDLE_US = 3600 * SECOND
_LOGIN_PORTS = (21, 22, 23, 513)


@helper
def expiry_us(flow: Record, originator: Record, responder: Record) -> int:
    if flow["protocol"] != TCP:
        return flow["last_us"] + DATAGRAM_IDLE_US
    if is_closed(flow, originator, responder):
        return flow["last_us"] + LINGER_US
    if not flow["is_established"]:
        has_syn = (originator["flags_seen"] | responder["flags_seen"]) & SYN
        if has_syn and not originator["flags_seen"] & ACK and not responder["payload_packets"]:
            return flow["last_us"] + HANDSHAKE_US
    return flow["last_us"] + (LOGIN_IDLE_US if responder["port"] in _LOGIN_PORTS else TCP_IDLE_US)


@helper
def next_checkpoint_us(flow: Record) -> int:
    """2, 4, 8 and 16 seconds after the record that has just left, then every 30."""
    return flow["time_us"] + min(SECOND << min(int(flow["records"]), 5), LONGEST_CHECKPOINT_US)
