"""Syslog over TCP and TLS, at least once: events go into a spool, and a thread sends them from there.

Syslog has no acknowledgements. So what TCP has confirmed stays in doubt for a while, and is sent again
if the connection ends in that time.
"""

import time
from collections import deque
from collections.abc import Sequence
from threading import Condition, Thread

from sensor.events.envelope import Entry, event_count, without_flows
from sensor.log import log
from sensor.sinks.health import LIVE_PATIENCE_S, REPLAY_PATIENCE_S, Backoff, Health
from sensor.sinks.link import ClosedByCollector, Link
from sensor.sinks.routes import Route
from sensor.sinks.spool import SEGMENT_BYTES, Spool
from sensor.sinks.syslog import Announce, Collector, rfc5424

# For how long, if the collector closes in good order; and if it does not, so may not have been reading.
STORING_S, READING_S = 5.0, 60.0
_WATCH_S, _CLOSING_WATCH_S = 0.5, 0.01


class Forwarder:
    may_recover = False

    def __init__(
        self, collector: Collector, spool: Spool, route: Route, health: Health, is_live: bool,
        announce: Announce | None,
    ) -> None:  # fmt: skip
        self._collector, self._spool, self._health = collector, spool, health
        self._tls, self._is_live, self._announce = route.tls, is_live, announce
        self._changed = Condition()
        self._link: Link | None = None
        # Positions in the spool: written, confirmed by TCP, and doubted once already.
        self._sent = self._confirmed = spool.delivered
        self._doubted = 0
        self._unconfirmed: deque[int] = deque()
        # With the time of their confirmation. The first is beyond doubt.
        self._in_doubt = deque([(spool.delivered, -READING_S)])
        self._progress_at, self._closing_at = time.monotonic(), float("inf")
        self._is_over = False
        self._thread = Thread(target=self._run, name=f"forwarder {health.target}", daemon=True)
        self._thread.start()

    def send(self, events: Sequence[Entry], route: Route) -> None:
        self._tls, spool = route.tls, self._spool
        notable = without_flows(events)
        with self._changed:
            if not self._is_live:
                self._changed.wait_for(lambda: spool.end - self._confirmed < SEGMENT_BYTES or self._is_over)
            if spool.end == self._confirmed:
                self._progress_at = time.monotonic()
            # Flows may fill only half, so that they never push an alert out.
            is_crowded = 2 * (spool.end - self._confirmed) > spool.most_bytes
            kept = [] if self._is_over else rfc5424(notable if is_crowded else events, route)
            if kept:
                spool.append(b"\n".join([*kept, b""]), bool(notable))
            self._health.lose(event_count(events) - len(kept) + spool.make_room(self._confirmed))
            self._health.spooled_bytes = spool.end - self._confirmed
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closing_at = time.monotonic()
            self._changed.notify_all()
        self._thread.join(LIVE_PATIENCE_S if self._is_live else None)
        with self._changed:
            lost = self._spool.lines_after(self._confirmed, in_memory_only=True)
            if waiting := self._spool.lines_after(self._confirmed) - lost:
                log().info(f"{waiting:,} events for {self._health.target} wait in the spool")
            self._health.lose(lost, is_quiet=True)

    def _is_out_of_patience(self) -> bool:
        if self._is_live:
            return time.monotonic() - self._closing_at > LIVE_PATIENCE_S
        return self._confirmed < self._spool.end and time.monotonic() - self._progress_at > REPLAY_PATIENCE_S

    def _run(self) -> None:
        backoff = Backoff()
        try:
            while not self._is_out_of_patience():
                confirmed = self._confirmed
                try:
                    if not self._work():
                        break
                    if self._confirmed > confirmed:
                        backoff = Backoff()
                except OSError as error:
                    self._rewind(isinstance(error, ClosedByCollector))
                    if self._sent < self._spool.end:
                        self._health.fail(error)
                        backoff.wait(self._changed, lambda: self._closing_at < float("inf"))
        finally:
            if self._link:
                self._link.close()
            with self._changed:
                self._is_over = True
                self._changed.notify_all()

    def _work(self) -> bool:
        """Returns False when all is done."""
        with self._changed:
            is_closing = self._closing_at < float("inf")
            if self._sent == self._spool.end and (self._unconfirmed or not is_closing):
                self._changed.wait(_CLOSING_WATCH_S if is_closing or not self._is_live else _WATCH_S)
            lines, after = self._spool.read(self._sent)
        if self._link:
            self._note_confirmations(self._link.unacknowledged())
            self._link.check()
        if lines:
            self._link = self._link or Link(self._collector, self._tls, self._announce)
            self._link.write(lines, self._is_out_of_patience)
        if after > self._sent:
            self._sent = after
            self._unconfirmed.append(after)
            if not self._link:  # there was only a torn line
                self._note_confirmations(0)
        if not is_closing or self._unconfirmed or self._sent < self._spool.end:
            return True
        if self._link and self._link.finish():
            with self._changed:
                self._spool.note_delivered(self._sent)
                self._spool.release(self._sent)
        return False

    def _note_confirmations(self, unacknowledged: int) -> None:
        now, spool = time.monotonic(), self._spool
        with self._changed:
            while self._unconfirmed and self._unconfirmed[0] <= self._sent - unacknowledged:
                self._confirmed = self._unconfirmed.popleft()
                self._in_doubt.append((self._confirmed, now))
                self._changed.notify_all()
                if self._confirmed > self._doubted:
                    self._progress_at = now
                if self._confirmed >= self._doubted:
                    self._health.recover()
            self._health.spooled_bytes = spool.end - self._confirmed
            stored = (position for position, when in reversed(self._in_doubt) if now - when >= STORING_S)
            spool.note_delivered(next(stored, spool.delivered))
            while len(self._in_doubt) > 1 and now - self._in_doubt[1][1] >= READING_S:
                self._in_doubt.popleft()
            spool.release(self._in_doubt[0][0])

    def _rewind(self, was_orderly: bool) -> None:
        if not self._link:
            return
        self._link.close()
        now, self._link, safe = time.monotonic(), None, 0
        # Less is asked the second time, or a collector that hangs up often would get repeats for ever.
        waits = (0.0, STORING_S, READING_S)
        for position, when in self._in_doubt:
            if now - when < waits[(position > self._doubted) + (not was_orderly)]:
                break
            safe = position
        with self._changed:
            self._doubted = max(self._doubted, self._confirmed)
            self._sent = self._confirmed = safe
            self._unconfirmed.clear()
            self._in_doubt = deque([(safe, -READING_S)])
            self._spool.note_delivered(safe)
            self._spool.release(safe)
