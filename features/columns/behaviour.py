"""Columns of our own: what the payload looked like, and what the two hosts have been doing lately.

The source is the originator, unless that has sent nothing; the target is the other end. A channel is
a source, a target and the target's port. Counts fade exponentially, with the time constant in their name.
"""

from features.columns.column import Column
from features.flow import PAYLOAD_STATES

HORIZONS_S = (5, 120, 7200)
LOGINS = ("none", "other", "ftp", "rdp", "ssh")
_SUFFIXES = ("5s", "2m", "2h")


def _fading(name: str, meaning: str, suffixes: tuple[str, ...] = _SUFFIXES) -> list[Column]:
    return [Column(f"{name}_{suffix}", "fading count", meaning) for suffix in suffixes]


FLOW_SHAPE = (
    Column(
        "payload",
        "name",
        "Whether the content columns could be filled: `read`; or else `none`, `encrypted`, `binary`, "
        "or `cut` by the snap length, a lost segment or the byte cap.",
        PAYLOAD_STATES,
    ),
    Column("went_ahead", "0/1", "The target answered, or in a one-way capture the source carried on."),
    Column("start_seen", "0/1", "A TCP flow's SYN or SYN-ACK is in the capture."),
    Column("unsolicited", "0/1", "Only answers were seen: the originator sent nothing."),
    Column("to_group", "0/1", "The target is a multicast or broadcast address."),
    Column("private_ends", "count", "How many of the two ends have a private address."),
    Column("web_port", "0/1", "The responder's port is a usual one for HTTP or HTTPS."),
    Column("login_service", "name", "The kind of login that the responder's port is usual for.", LOGINS),
    Column("login_accepted", "0/1", "A plain-text login was accepted, or a shell answered."),
    Column("chat_port", "0/1", "The responder's port is a usual one for IRC."),
    Column("trace_port", "0/1", "The responder's port is one that traceroute uses."),
    Column("turns", "count", "Times that the payload changed direction."),
    Column(
        "late_reply", "bytes", "The largest payload in the responder's last two turns; a refusal is small."
    ),
    Column("responder_spoke_first", "0/1", "The first payload came from the responder."),
    Column("window_closed", "0/1", "The originator's last TCP window was 0: it has stopped reading."),
    Column("originator_shell", "count", "Prompts and answers that the originator gave, with no login."),
    Column("responder_shell", "count", "Prompts and answers that the responder gave, with no login."),
    Column("http_requests", "count", "HTTP requests."),
    Column("http_unfinished", "0/1", "The last request's headers have not ended."),
    Column("http_injections", "count", "Requests that hold SQL, script, a shell command or a path escape."),
    Column("http_bare_host", "0/1", "A request named its server by address."),
    Column("http_false_browser", "0/1", "The last request claimed a browser, without a browser's headers."),
    Column("dns_name_length", "mean bytes", "Length of a query's name without its domain."),
    Column("dns_longest_label", "bytes", "The longest label in a query."),
    Column("dns_odd_types", "share", "Queries for types with room for data, such as TXT and NULL."),
    Column("dns_odd_letters", "share", "Digits and non-ASCII bytes in the names, without their domains."),
    Column("echo_messages", "count", "Echoes whose payload is new and is not a ping's pattern."),
    Column("echo_mismatches", "count", "Echo replies that do not repeat their request."),
)
CONTEXT = (
    Column("held_open", "0/1", "A TCP connection that went ahead, and that neither side has begun to close."),
    *_fading("source_flows", "Flows from the source.", _SUFFIXES[:2]),
    Column("source_failed", "share", "Of `source_flows_2m`, those that did not go ahead."),
    *_fading("source_hosts", "Targets that were new to the source.", _SUFFIXES[:2]),
    *_fading("service_hosts", "Targets that were new to the source on this port."),
    Column("service_failed", "share", "Of `service_hosts_2m`, those that did not go ahead."),
    *_fading("service_successes", "The source's flows on this port that went ahead.", _SUFFIXES[2:]),
    *_fading("service_brief", "Of those, the ones that closed after under 12 kB of payload.", _SUFFIXES[2:]),
    Column("service_alike", "share", "Of `service_successes_2h`, those sized like the one before."),
    *_fading("subnet_hosts", "Targets that were new to the source, within these 256 addresses."),
    *_fading("pair_ports", "Ports of the target that were new to the source."),
    Column("pair_failed", "share", "Of `pair_ports_2h`, those that did not go ahead."),
    *_fading("channel_flows", "Flows on the channel."),
    Column("channel_failed", "share", "Of `channel_flows_2m`, those that did not go ahead."),
    Column("channel_empty", "share", "Of `channel_flows_2m`, those with no payload in their first second."),
    Column("channel_alike", "share", "Of `channel_flows_2h`, those sized like the one before."),
    Column("channel_interval", "s", "Running mean of the time between the channel's flows."),
    Column("channel_jitter", "ratio", "Running mean deviation of that time, over its mean."),
    Column("channel_open", "count", "The channel's connections that are being held open."),
    Column("channel_turns", "ratio", "This flow's `turns`, over the running mean of the channel's."),
    *_fading("channel_refusals", "Logins refused on the channel.", _SUFFIXES[1:]),
    *_fading("channel_requests", "HTTP requests on the channel.", _SUFFIXES[1:2]),
    Column("channel_errors", "share", "Of `channel_requests_2m`, those answered with an error."),
    Column("channel_paths", "share", "Of `channel_requests_2m`, those to another path than the last."),
    *_fading("channel_injections", "The channel's `http_injections`.", _SUFFIXES[1:2]),
    *_fading("target_flows", "Flows to the target.", _SUFFIXES[:2]),
    Column("target_failed", "share", "Of `target_flows_5s`, those that did not go ahead."),
    *_fading("target_sources", "Sources that were new to the target.", _SUFFIXES[::2]),
    *_fading("target_unanswered", "Packets to the target in flows that did not go ahead.", _SUFFIXES[:1]),
    *_fading("domain_names", "New names that the source asked for under this flow's domain.", _SUFFIXES[1:]),
    *_fading("domain_bytes", "The length of those names, without the domain.", _SUFFIXES[1:2]),
)
BEHAVIOUR = FLOW_SHAPE + CONTEXT
