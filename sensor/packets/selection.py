"""Which packets are an alert's. It is told from events alone, for `sensor inspect` and the daemon alike."""

import datetime
from collections.abc import Sequence
from ipaddress import ip_address
from typing import NamedTuple

from features.flow import SECOND
from features.protocols import ICMP, ICMP6, SCTP, TCP, UDP
from sensor.events.envelope import Event

# An incident starts with its first evidence, and the first few probes or guesses are not evidence yet.
MARGIN_US = 5 * SECOND
# Other probes and floods may move from port to port. Every break-in keeps to one.
_ONE_PORT_TYPES = ("host_sweep", "web_scan", "slow_http")
_BREAK_IN_CLASSES = ("r2l", "u2r")
_WIRESHARK_NAMES = {TCP: "tcp", UDP: "udp", SCTP: "sctp", ICMP: "icmp", ICMP6: "icmpv6"}
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


class Traffic(NamedTuple):
    """Packets in either direction that have all of these. What is empty or None may be anything."""

    hosts: tuple[str, ...]  # one or two
    protocol: int | None = None
    ports: tuple[int, ...] = ()


class Selection(NamedTuple):
    """Packets of any of this traffic, between two time stamps that count as inside."""

    traffic: tuple[Traffic, ...]
    first_us: int | None = None
    last_us: int | None = None


def stamp_us(text: str) -> int:
    return (datetime.datetime.fromisoformat(text) - _EPOCH) // datetime.timedelta(microseconds=1)


def _address(text: str) -> str:
    """Events are read from files, and an address goes into a filter that people paste."""
    return str(ip_address(ip_address(text).packed))


def example_traffic(alert: Event) -> Traffic | None:
    """The flow that tipped the alert, unless the event was too long to name it."""
    if not (example := alert["sensor"].get("example")):
        return None
    ends = example["source"], example["destination"]
    ports = tuple(int(end["port"]) for end in ends if "port" in end)
    # Fragments whose start never came are a flow with ports 0.
    return Traffic(
        tuple(_address(end["ip"]) for end in ends), int(alert["network"]["iana_number"]), ports * any(ports)
    )


def alert_traffic(alert: Event, progress: Sequence[Event] = ()) -> Traffic:
    """`progress` is the incident's later events, by which a side may have grown to many hosts."""
    attack, example = alert["sensor"]["attack"], example_traffic(alert)
    kind, hosts = attack.get("type"), []
    reports = [alert, *(event for event in progress if event["sensor"]["attack"] == _named(attack))]
    for role in ("source",) if kind == "host_sweep" else ("source", "destination"):
        named = {event.get(role, {}).get("ip") for event in reports}
        if len(named) == 1 and None not in named:
            hosts.append(_address(named.pop()))
    if not hosts:  # such as many hosts flooding a multicast group
        hosts = [example.hosts[1] if example else _address(alert["related"]["ip"][0])]
    keeps_port = kind in _ONE_PORT_TYPES or attack.get("class") in _BREAK_IN_CLASSES
    if not keeps_port and attack.get("class") != "dos" and len(hosts) == 2:
        return Traffic(tuple(hosts))  # a scan may mix protocols, and ICMP answers a UDP probe
    ports = example.ports[1:] if example and keeps_port else ()
    return Traffic(tuple(hosts), int(alert["network"]["iana_number"]), ports)


def _named(attack: dict[str, str]) -> dict[str, str]:
    """What `ongoing` and `resolved` repeat of an alert's attack."""
    return {key: attack[key] for key in ("class", "type", "severity") if key in attack}


def incident_selection(alerts: Sequence[Event], progress: Sequence[Event]) -> Selection:
    """An incident that no event ends has no last time."""
    ends = [stamp_us(event["event"]["end"]) for event in progress if "end" in event["event"]]
    return Selection(
        tuple(dict.fromkeys(alert_traffic(alert, progress) for alert in alerts)),
        min(stamp_us(alert["event"]["start"]) for alert in alerts) - MARGIN_US,
        max(ends) + MARGIN_US if ends else None,
    )


def _traffic_filter(traffic: Traffic) -> str:
    layer = "ipv6" if ":" in traffic.hosts[0] else "ip"
    tests = [f"{layer}.addr == {host}" for host in traffic.hosts]
    if traffic.protocol is not None:
        name = _WIRESHARK_NAMES.get(traffic.protocol)
        by_number = f"{'ipv6.nxt' if layer == 'ipv6' else 'ip.proto'} == {traffic.protocol}"
        tests += [f"{name}.port == {port}" for port in traffic.ports] or [name or by_number]
        if traffic.protocol not in (ICMP, ICMP6):  # Wireshark also looks at the packet that an error quotes
            tests.append("!icmpv6" if layer == "ipv6" else "!icmp")
    return " && ".join(tests)


def wireshark_filter(selection: Selection) -> str:
    choices = [_traffic_filter(traffic) for traffic in selection.traffic]
    tests = choices if len(choices) == 1 else ["((" + ") || (".join(choices) + "))"]
    for relation, bound in ((">=", selection.first_us), ("<", selection.last_us)):
        if bound is not None:
            # The last microsecond is inside to its end, for captures that count nanoseconds.
            seconds, part = divmod(max(bound + (relation == "<"), 0), SECOND)
            tests.append(f"frame.time_epoch {relation} {seconds}.{part:06}")
    return " && ".join(tests)
