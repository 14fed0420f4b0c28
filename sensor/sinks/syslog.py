"""Syslog: the local socket, and RFC 5424 over UDP, TCP and TLS."""

import os
import select
import socket
from collections.abc import Sequence
from urllib.parse import urlsplit

from sensor.errors import UsageError
from sensor.events.envelope import Event
from sensor.sinks.formats import Renderer, tier_of

LOCAL_SOCKET = "/dev/log"
DEFAULT_PORTS = {"udp": 514, "tcp": 514, "tls": 6514}
_DAEMON = 3
# By tier: informational, twice; notice, warning, error, critical.
_SEVERITIES = (6, 6, 5, 4, 3, 2)
_TIMEOUT_S = 5


def _priority(event: Event) -> int:
    return 8 * _DAEMON + _SEVERITIES[0 if event["event"]["action"] == "flow" else tier_of(event)]


def collector_of(target: str) -> tuple[str, str, int]:
    """The scheme, host and port."""
    try:
        parts = urlsplit(target)
        port = parts.port
    except ValueError as error:
        raise UsageError(f"output '{target}': {error}") from None
    if parts.scheme not in DEFAULT_PORTS or not parts.hostname or parts.path.strip("/"):
        raise UsageError(f"output '{target}': expected udp://, tcp:// or tls:// and then HOST:PORT")
    return parts.scheme, parts.hostname, port or DEFAULT_PORTS[parts.scheme]


class _Connection:
    """Connects when there is something to send, and afresh after any failure."""

    may_recover = True
    _socket: socket.socket | None = None

    def _connect(self) -> socket.socket:
        raise NotImplementedError

    def _transmit(self, connection: socket.socket, events: Sequence[Event]) -> None:
        raise NotImplementedError

    def send(self, events: Sequence[Event]) -> None:
        try:
            self._socket = self._socket or self._connect()
            self._transmit(self._socket, events)
        except OSError:
            self.close()
            raise

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None


class LocalSyslog(_Connection):
    def __init__(self, render: Renderer) -> None:
        self._render = render
        self._socket = self._connect()

    def _connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        connection.settimeout(_TIMEOUT_S)
        try:
            connection.connect(LOCAL_SOCKET)
        except OSError as error:
            connection.close()
            raise OSError(error.errno, f"no syslog daemon listens on {LOCAL_SOCKET}") from None
        return connection

    def _transmit(self, connection: socket.socket, events: Sequence[Event]) -> None:
        for event in events:
            connection.send(f"<{_priority(event)}>sensor[{os.getpid()}]: ".encode() + self._render(event))


class RemoteSyslog(_Connection):
    def __init__(self, target: str, render: Renderer, ca_file: str) -> None:
        self._scheme, self._host, self._port = collector_of(target)
        self._render = render
        self._address: tuple[object, ...] = ()
        if self._scheme == "tls":
            import ssl

            self._tls = ssl.create_default_context(cafile=ca_file or None)

    def _connect(self) -> socket.socket:
        if self._scheme == "udp":
            family, kind, _, _, self._address = socket.getaddrinfo(
                self._host, self._port, type=socket.SOCK_DGRAM
            )[0]
            return socket.socket(family, kind)
        connection = socket.create_connection((self._host, self._port), _TIMEOUT_S)
        return (
            self._tls.wrap_socket(connection, server_hostname=self._host)
            if self._scheme == "tls"
            else connection
        )

    def _message(self, event: Event) -> bytes:
        header = f"<{_priority(event)}>1 {event['@timestamp']} {event['observer']['name']} sensor - "
        return f"{header}{event['event']['action']} - ".encode() + self._render(event)

    def _transmit(self, connection: socket.socket, events: Sequence[Event]) -> None:
        messages = map(self._message, events)
        if self._scheme == "udp":
            for message in messages:
                connection.sendto(message, self._address)
            return
        # A write to a connection that the collector has closed succeeds once, and is lost.
        poller = select.poll()
        poller.register(connection, getattr(select, "POLLRDHUP", select.POLLHUP))
        if poller.poll(0):
            raise ConnectionResetError(0, "the collector closed the connection")
        if self._scheme == "tls":
            connection.sendall(b"".join(b"%d %b" % (len(message), message) for message in messages))
        else:
            connection.sendall(b"".join(message + b"\n" for message in messages))
