"""A destination with its own thread and bounded queue, so that a slow one holds up nothing else."""

import os
import sys
import time
from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from threading import Condition, Thread

from sensor.errors import SensorError, UsageError
from sensor.events.envelope import Event
from sensor.log import log
from sensor.settings import Output
from sensor.sinks.formats import RENDERERS, as_text
from sensor.sinks.streams import AppendedFile, Destination, StandardOutput
from sensor.sinks.syslog import LocalSyslog, RemoteSyslog

QUEUED_EVENTS = 10_000
# How long a replay waits for an unreachable collector, and how long a stopping daemon does.
REPLAY_PATIENCE_S, LIVE_PATIENCE_S = 30.0, 3.0
_EVENTS_PER_SEND = 256
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.1, 5.0


def wants_colour(stream: object) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")  # type: ignore[attr-defined]


def _destination(target: str, output: Output) -> Destination:
    on_terminal = target == "-" and sys.stdout.isatty()
    name = output.format if output.format != "auto" else "text" if on_terminal else "json"
    render = RENDERERS[name]
    if target == "-":
        return StandardOutput(
            partial(as_text, in_colour=True) if name == "text" and wants_colour(sys.stdout) else render
        )
    if target == "journal":
        raise UsageError("output 'journal' is not available; 'syslog' reaches the journal too")
    try:
        if "://" in target:
            return RemoteSyslog(target, render, output.ca_file)
        return LocalSyslog(render) if target == "syslog" else AppendedFile(Path(target), render)
    except OSError as error:
        raise SensorError(f"cannot write events to {target}: {error.strerror or error}") from None


class Sink:
    """A replay waits when the queue is full. Live capture cannot, and drops flow events first."""

    def __init__(self, target: str, output: Output, is_live: bool) -> None:
        self.target, self._is_live = target, is_live
        self._destination = _destination(target, output)
        self._waiting: deque[Event] = deque()
        self._changed = Condition()
        self._sending = self.lost = 0
        self._closing_at: float | None = None
        self._is_failing = self._has_given_up = False
        self.reader_left = False
        self._thread = Thread(target=self._run, name=f"sink {target}", daemon=True)
        self._thread.start()

    def put(self, events: Sequence[Event]) -> None:
        with self._changed:
            if not self._is_live:
                self._changed.wait_for(lambda: len(self._waiting) < QUEUED_EVENTS or self._has_given_up)
            elif len(self._waiting) >= QUEUED_EVENTS:
                has_reserve = len(self._waiting) < 2 * QUEUED_EVENTS
                kept = [event for event in events if has_reserve and event["event"]["action"] != "flow"]
                if len(kept) < len(events) and not self.lost:
                    log().warning(f"{self.target} does not keep up; events are being dropped")
                self.lost += len(events) - len(kept)
                events = kept
            if self._has_given_up:
                self.lost += len(events)
            else:
                self._waiting += events
                self._changed.notify_all()

    def close(self) -> None:
        """Deliver what is waiting. Afterwards `lost` is final."""
        with self._changed:
            self._closing_at = time.monotonic()
            self._changed.notify_all()
        self._thread.join(2 * LIVE_PATIENCE_S if self._is_live else None)
        with self._changed:
            self.lost += len(self._waiting) + self._sending
            self._waiting.clear()

    def _run(self) -> None:
        try:
            while events := self._take():
                is_sent = self._send(events)
                with self._changed:
                    self._sending, self.lost = 0, self.lost + (0 if is_sent else len(events))
                # The daemon goes on: a full disk may be cleared.
                if not is_sent and (self.reader_left or not self._is_live or self._closing_at):
                    break
            self._destination.close()
        finally:
            with self._changed:
                self._has_given_up = True
                self._changed.notify_all()

    def _take(self) -> list[Event]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closing_at)
            self._sending = min(len(self._waiting), _EVENTS_PER_SEND)
            self._changed.notify_all()
            return [self._waiting.popleft() for _ in range(self._sending)]

    def _is_out_of_patience(self, since: float) -> bool:
        if not self._is_live:
            return time.monotonic() - since >= REPLAY_PATIENCE_S
        return self._closing_at is not None and time.monotonic() - self._closing_at >= LIVE_PATIENCE_S

    def _send(self, events: Sequence[Event]) -> bool:
        since, pause = time.monotonic(), _FIRST_RETRY_S
        while True:
            try:
                self._destination.send(events)
            except OSError as error:
                self.reader_left = self.target == "-" and isinstance(error, BrokenPipeError)
                if not self._is_failing and not self.reader_left:
                    log().warning(f"cannot write events to {self.target}: {error.strerror or error}")
                self._is_failing = True
                if not self._destination.may_recover or self._is_out_of_patience(since):
                    return False
                with self._changed:
                    was_closing = self._closing_at
                    self._changed.wait_for(lambda: self._closing_at != was_closing, pause)  # noqa: B023
                pause = min(2 * pause, 1.0 if self._closing_at else _LONGEST_RETRY_S)
            else:
                if self._is_failing:
                    log().info(f"events reach {self.target} again")
                self._is_failing = False
                return True
