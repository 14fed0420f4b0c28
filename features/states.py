"""The eleven KDD connection states, told from the flags that each side has sent. They follow Zeek's."""

from features.columns.kdd import STATES
from features.flow import ORIGINATOR, RESPONDER
from features.jit import Record, helper
from features.protocols import ACK, FIN, SYN, TCP

OTH, REJ, RSTO, RSTOS0, RSTR, S0, S1, S2, S3, SF, SH = range(len(STATES))
NO_ERROR, SYN_ERROR, RESET_ERROR = range(3)


@helper
def connection_state(flow: Record, originator: Record, responder: Record) -> int:
    sent, answered = originator["flags_seen"], responder["flags_seen"]
    if flow["protocol"] != TCP or sent & answered & FIN:
        return SF
    accepted = answered & SYN != 0
    if flow["reset_by"] == RESPONDER:
        if sent & SYN and not accepted and not sent & FIN:
            return REJ
        return RSTR if sent & (SYN | FIN) or (accepted and sent) else OTH
    if flow["reset_by"] == ORIGINATOR:
        if answered & (SYN | FIN):
            return RSTO
        return RSTOS0 if sent & SYN and not sent & ACK else OTH
    if sent & FIN:
        return S2 if accepted else SH
    opened = sent & SYN != 0 or (accepted and originator["packets"] > 0)
    if not opened:
        return OTH
    if answered & FIN:
        return S3
    if accepted:
        return S1
    return OTH if responder["packets"] else S0


@helper
def state_so_far(flow: Record, originator: Record, responder: Record) -> int:
    """In the data sets these states are errors, so a healthy connection that is still open reads SF."""
    state = connection_state(flow, originator, responder)
    return SF if flow["is_established"] and state in (S1, S2, S3, SH) else state


@helper
def error_class(state: int) -> int:
    if state in (S0, S1, S2, S3, SH):
        return SYN_ERROR
    return RESET_ERROR if state in (REJ, RSTO, RSTR, RSTOS0) else NO_ERROR
