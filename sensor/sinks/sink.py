"""A destination with its own thread and bounded queue, so that a slow one holds up nothing else."""

import time
from collections import deque
from collections.abc import Sequence
from threading import Condition, Thread

from sensor.events.envelope import Entry, event_count, without_flows
from sensor.sinks.health import LIVE_PATIENCE_S, REPLAY_PATIENCE_S, Backoff, Health
from sensor.sinks.routes import Destination, Route

QUEUED_EVENTS = 10_000
_EVENTS_PER_SEND = 256


class Sink:
    """A replay waits when the queue is full. Live capture cannot, and drops flow events first."""

    def __init__(self, destination: Destination, route: Route, health: Health, is_live: bool) -> None:
        self._destination, self.route, self.health, self._is_live = destination, route, health, is_live
        self._waiting: deque[Entry] = deque()
        self._changed = Condition()
        self._held = self._sending = 0  # in events
        self._closing_at: float | None = None
        self._has_given_up = self._is_stuck = self.reader_left = False
        self._thread = Thread(target=self._run, name=f"sink {health.target}", daemon=True)
        self._thread.start()

    @property
    def queued(self) -> int:
        return self._held + self._sending

    def put(self, events: Sequence[Entry], is_ending: bool = False) -> None:
        """Once capture is ending there is time to wait, for as long as the destination takes events."""
        if self.route.min_tier:
            events = self.route.wanted(events)
        with self._changed:
            if not self._is_live or (is_ending and not self._is_stuck):
                self._is_stuck = not self._changed.wait_for(
                    lambda: self._held < QUEUED_EVENTS or self._has_given_up,
                    LIVE_PATIENCE_S if self._is_live else None,
                )
            if self._is_live and self._held >= QUEUED_EVENTS:
                has_reserve = self._held < 2 * QUEUED_EVENTS
                kept = without_flows(events) if has_reserve else []
                self.health.lose(event_count(events) - len(kept))
                events = kept
            if self._has_given_up:
                self.health.lose(event_count(events), is_quiet=True)
            else:
                self._waiting += events
                self._held += event_count(events)
                self._changed.notify_all()

    def begin_closing(self) -> None:
        with self._changed:
            self._closing_at = self._closing_at or time.monotonic()
            self._changed.notify_all()

    def close(self) -> None:
        """Deliver what is waiting. Afterwards the count of lost events is final."""
        self.begin_closing()
        self._thread.join(2 * LIVE_PATIENCE_S if self._is_live else None)
        with self._changed:
            self.health.lose(self.queued, is_quiet=True)
            self._waiting.clear()
            self._held = 0

    def _run(self) -> None:
        try:
            while events := self._take():
                is_sent = self._send(events)
                with self._changed:
                    self._sending = 0
                    self.health.lose(0 if is_sent else event_count(events), is_quiet=True)
                if not is_sent and (self.reader_left or not self._is_live or self._closing_at):
                    break
            self._destination.close()
        finally:
            with self._changed:
                self._has_given_up = True
                self._changed.notify_all()

    def _take(self) -> list[Entry]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closing_at)
            taken = []
            while self._waiting and self._sending < _EVENTS_PER_SEND:
                taken.append(self._waiting.popleft())
                self._sending += event_count(taken[-1:])
            self._held -= self._sending
            self._changed.notify_all()
            return taken

    def _is_out_of_patience(self, since: float) -> bool:
        if not self._is_live:
            return time.monotonic() - since >= REPLAY_PATIENCE_S
        return self._closing_at is not None and time.monotonic() - self._closing_at >= LIVE_PATIENCE_S

    def _send(self, events: Sequence[Entry]) -> bool:
        since, backoff = time.monotonic(), Backoff()
        while True:
            try:
                self._destination.send(events, self.route)
            except OSError as error:
                self.reader_left = self.health.target == "-" and isinstance(error, BrokenPipeError)
                if not self.reader_left:
                    self.health.fail(error)
                if not self._destination.may_recover or self._is_out_of_patience(since):
                    return False
                backoff.wait(self._changed, lambda: self._closing_at is not None)
            else:
                if self._destination.may_recover:
                    self.health.recover()
                return True
