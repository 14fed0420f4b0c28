"""Which packets are an alert's. It is told from events alone, for `sensor inspect` and the daemon alike."""

import datetime
from collections.abc import Sequence
from typing import NamedTuple

from features.flow import SECOND
from features.protocols import ICMP6, TCP, is_icmp
from sensor.errors import SensorError
from sensor.events.identity import TRANSPORTS
from sensor.events.shape import TypedEvent
from sensor.risk.suggestion import sole_port

# An incident starts with its first evidence, and the first few probes or guesses are not evidence yet.
MARGIN_US = 5 * SECOND
_PROTOCOLS = {name: number for number, name in TRANSPORTS.items()}
_WIRESHARK_NAMES = TRANSPORTS | {ICMP6: "icmpv6"}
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


def example_traffic(alert: TypedEvent) -> Traffic | None:
    """The flow that tipped the alert, unless the event was too long to name it."""
    one, other = alert.sensor.example.source, alert.sensor.example.destination
    if not (one.ip and other.ip):
        return None
    ports = tuple(end.port for end in (one, other) if end.port)
    return Traffic((one.ip, other.ip), _PROTOCOLS.get(alert.network.transport), ports)


def alert_traffic(alert: TypedEvent, progress: Sequence[TypedEvent] = ()) -> Traffic:
    """`progress` is the incident's later events, by which a side may have grown to many hosts."""
    attack, responder = alert.sensor.attack, alert.sensor.example.destination
    reports = [alert, *(event for event in progress if event.sensor.attack == attack)]
    is_sweep = attack.type == "host_sweep"
    sides = [{event.source.ip for event in reports}]
    if not is_sweep:
        sides.append({event.destination.ip for event in reports})
    hosts = tuple(host for side in sides if len(side) == 1 for host in side if host)
    if not hosts and responder.ip:  # such as many hosts flooding a multicast group
        hosts = (responder.ip,)
    if not hosts:
        raise SensorError(f"alert {alert.event.id} names no host whose packets could be looked for")
    port = responder.port if is_sweep else sole_port(alert)
    if attack.attack_class == "probe" and len(hosts) == 2 and not port:
        return Traffic(hosts)  # a scan may mix protocols, and ICMP answers a UDP probe
    protocol = _PROTOCOLS.get(alert.network.transport)
    return Traffic(hosts, protocol, (port,) if port and protocol else ())


def _start_us(event: TypedEvent) -> int:
    return ((event.event.start or event.time) - _EPOCH) // datetime.timedelta(microseconds=1)


def incident_selection(alerts: Sequence[TypedEvent], progress: Sequence[TypedEvent]) -> Selection:
    """An incident that no event ends has no last time."""
    endings = [event for event in progress if event.event.action == "resolved"]
    ends = [_start_us(event) + event.event.duration // 1000 + MARGIN_US for event in endings]
    traffic = dict.fromkeys(alert_traffic(alert, progress) for alert in alerts)
    return Selection(tuple(traffic), max(min(map(_start_us, alerts)) - MARGIN_US, 0), max(ends, default=None))


def _traffic_filter(traffic: Traffic) -> str:
    is_ipv6 = ":" in traffic.hosts[0]
    tests = [f"{'ipv6' if is_ipv6 else 'ip'}.addr == {host}" for host in traffic.hosts]
    if traffic.protocol:
        name = _WIRESHARK_NAMES[traffic.protocol]
        # Wireshark sees the protocol itself only in the fragment that completes a datagram.
        in_fragments = f"{'ipv6.fraghdr.nxt' if is_ipv6 else 'ip.proto'} == {traffic.protocol}"
        whole = name if traffic.protocol == TCP else f"({name} or {in_fragments})"
        tests += [f"{name}.port == {port}" for port in traffic.ports] or [whole]
        if not is_icmp(traffic.protocol):  # Wireshark also looks at the packet that an error quotes
            tests.append("not icmpv6" if is_ipv6 else "not icmp")
    return " and ".join(tests)


def wireshark_filter(selection: Selection) -> str:
    choices = [_traffic_filter(traffic) for traffic in selection.traffic]
    tests = choices if len(choices) == 1 else ["((" + ") or (".join(choices) + "))"]
    # The last microsecond is inside to its end, for captures that count nanoseconds.
    for relation, bound, beyond in ((">=", selection.first_us, 0), ("<", selection.last_us, 1)):
        if bound is not None:
            seconds, part = divmod(bound + beyond, SECOND)
            tests.append(f"frame.time_epoch {relation} {seconds}.{part:06}")
    return " and ".join(tests)
