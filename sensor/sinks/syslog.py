"""Syslog's messages, and the destinations that take one per datagram: the local socket and UDP."""

import os
import select
import socket
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import urlsplit

import msgspec

from sensor.errors import UsageError
from sensor.events.envelope import Entry, Event, FlowLines, one_by_one
from sensor.sinks.formats import as_json, tier_of
from sensor.sinks.routes import Route

LOCAL_SOCKET = "/dev/log"
DEFAULT_PORTS = {"udp": 514, "tcp": 514, "tls": 6514}
TIMEOUT_S = 5
_REFUSAL_S = 0.1
_DAEMON = 3
# By tier: informational, twice; notice, warning, error, critical.
_SEVERITIES = (6, 6, 5, 4, 3, 2)

# Told our address, the collector's, the IP protocol and the port, before anything is sent that way.
Announce: TypeAlias = Callable[[str, str, int, int], None]


def severity(event: Event) -> int:
    return _SEVERITIES[0 if event["event"]["action"] == "flow" else tier_of(event)]


def _alike(entries: Sequence[Entry], route: Route) -> Iterator[tuple[Event, list[tuple[bytes, bytes]]]]:
    """Runs of events whose headers differ only in the time: the first of them, and each time and body."""
    for entry in entries:
        if isinstance(entry, FlowLines) and route.render is as_json:
            lines = entry.timed()
            yield msgspec.json.decode(lines[0][1]), lines
        else:
            for event in one_by_one([entry]):
                yield event, [(event["@timestamp"].encode(), route.render(event))]


def rfc5424(entries: Sequence[Entry], route: Route) -> list[bytes]:
    messages = []
    for event, bodies in _alike(entries, route):
        before = b"<%d>1 " % (8 * _DAEMON + severity(event))
        after = f" {event['observer']['name']} sensor - {event['event']['action']} - ".encode()
        messages += [before + time + after + body for time, body in bodies]
    return messages


class Collector(NamedTuple):
    scheme: str
    host: str
    port: int

    def connect(self, announce: Announce | None) -> socket.socket:
        """To the first of its addresses that will have it."""
        kind = socket.SOCK_DGRAM if self.scheme == "udp" else socket.SOCK_STREAM
        failure = OSError()
        for family, _, protocol, _, address in socket.getaddrinfo(self.host, self.port, type=kind):
            try:
                return _connected(family, kind, protocol, address, announce)
            except OSError as error:
                failure = error
        raise failure


def _connected(
    family: int, kind: int, protocol: int, address: Any, announce: Announce | None
) -> socket.socket:
    if announce:
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect(address)  # sends nothing, but picks our address
            announce(probe.getsockname()[0], address[0], protocol, address[1])
    return _opened(family, kind, address)


def _opened(family: int, kind: int, address: Any) -> socket.socket:
    connection = socket.socket(family, kind)
    connection.settimeout(TIMEOUT_S)
    try:
        connection.connect(address)
    except OSError:
        connection.close()
        raise
    return connection


def collector_of(target: str) -> Collector:
    try:
        parts = urlsplit(target)
        port = parts.port
        (parts.hostname or "").encode("idna")
    except ValueError as error:
        raise UsageError(f"output '{target}': {error}") from None
    if parts.scheme not in DEFAULT_PORTS or not parts.hostname or parts.path.strip("/"):
        raise UsageError(f"output '{target}': expected udp://, tcp:// or tls:// and then HOST:PORT")
    return Collector(parts.scheme, parts.hostname, port or DEFAULT_PORTS[parts.scheme])


class _Datagrams:
    """Connects when there is something to send, and afresh after any failure."""

    may_recover = True
    _socket: socket.socket | None = None

    def _connect(self) -> socket.socket:
        raise NotImplementedError

    def _messages(self, events: Sequence[Entry], route: Route) -> list[bytes]:
        raise NotImplementedError

    def send(self, events: Sequence[Entry], route: Route) -> None:
        try:
            self._socket = self._socket or self._connect()
            for message in self._messages(events, route):
                self._socket.send(message)
        except OSError:
            self.close()
            raise

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None


class LocalSyslog(_Datagrams):
    def __init__(self) -> None:
        self._socket = self._connect()

    def _connect(self) -> socket.socket:
        try:
            return _opened(socket.AF_UNIX, socket.SOCK_DGRAM, LOCAL_SOCKET)
        except OSError as error:
            raise OSError(error.errno, f"no syslog daemon listens on {LOCAL_SOCKET}") from None

    def _messages(self, events: Sequence[Entry], route: Route) -> list[bytes]:
        messages = []
        for event, bodies in _alike(events, route):
            header = b"<%d>sensor[%d]: " % (8 * _DAEMON + severity(event), os.getpid())
            messages += [header + body for _, body in bodies]
        return messages


class UdpSyslog(_Datagrams):
    def __init__(self, collector: Collector, announce: Announce | None) -> None:
        self._collector, self._announce = collector, announce

    def _connect(self) -> socket.socket:
        return self._collector.connect(self._announce)

    def _messages(self, events: Sequence[Entry], route: Route) -> list[bytes]:
        return rfc5424(events, route)

    def send(self, events: Sequence[Entry], route: Route) -> None:
        # A refusal shows only at the next call. So at first, and after one, try a single event and listen.
        if not self._socket:
            first, *events = one_by_one(events)
            super().send([first], route)
            if self._socket and select.select([self._socket], [], [], _REFUSAL_S)[0]:
                code = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
                if code:
                    self.close()
                    raise OSError(code, os.strerror(code))
        super().send(events, route)
