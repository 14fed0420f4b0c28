"""One TCP or TLS connection to a collector, and what its state tells about how much has arrived."""

import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import suppress

from sensor.sinks.syslog import Announce, Collector

_POLL_S, FAREWELL_S = 0.25, 2.0
_DEAD_PEER_MS = 60_000
_LAST_READS = 4  # TLS has a few last words
_WOULD_WAIT = (BlockingIOError, TimeoutError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class ClosedByCollector(OSError):
    """In good order, which means that it had read all that it acknowledged."""


class Link:
    def __init__(self, collector: Collector, tls: ssl.SSLContext | None, announce: Announce | None) -> None:
        self._socket = collector.connect(announce)
        if sys.platform == "linux":
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _DEAD_PEER_MS)
        if tls:
            self._socket = tls.wrap_socket(self._socket, server_hostname=collector.host)

    def check(self) -> None:
        """A write to a connection that the collector has closed would succeed once, and be lost."""
        self._socket.setblocking(False)
        with suppress(*_WOULD_WAIT):
            if not self._socket.recv(1 << 16):
                raise ClosedByCollector(0, "the collector closed the connection")

    def write(self, lines: bytes, should_give_up: Callable[[], bool]) -> None:
        if isinstance(self._socket, ssl.SSLSocket):  # RFC 5425 frames by length, RFC 6587 by line
            lines = b"".join(b"%d %b" % (len(line), line) for line in lines.splitlines())
        self._socket.settimeout(_POLL_S)
        rest = memoryview(lines)
        while rest:
            try:
                rest = rest[self._socket.send(rest) :]
            except TimeoutError as error:
                if error.errno or should_give_up():
                    raise TimeoutError(0, "the collector does not read") from None

    def unacknowledged(self) -> int:
        """Bytes that the collector's machine has not confirmed. Only Linux says."""
        if sys.platform != "linux":
            return 0
        import fcntl
        import termios

        return int.from_bytes(fcntl.ioctl(self._socket, termios.TIOCOUTQ, bytes(4)), sys.byteorder)

    def finish(self) -> bool:
        """Say goodbye. Returns whether the collector did too, which it does after reading everything."""
        if isinstance(self._socket, ssl.SSLSocket):
            self._socket.setblocking(False)
            with suppress(*_WOULD_WAIT, ssl.SSLEOFError):
                self._socket.unwrap()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
        self._socket.settimeout(FAREWELL_S)
        with suppress(TimeoutError):
            for _ in range(_LAST_READS):
                if not self._socket.recv(1 << 16):
                    return True
        return False

    def close(self) -> None:
        self._socket.close()
