"""The fields that every event has."""

import datetime
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple, TypeAlias

import msgspec

from features.flow import SECOND
from sensor import __version__
from sensor.capture.frames import LATEST_TIME_S

Event: TypeAlias = dict[str, Any]
SCHEMA_VERSION = 1
_FLOW_TIME = slice(len('{"@timestamp":"'), len('{"@timestamp":"1970-01-01T00:00:00.000000Z'))
_EPOCH = datetime.datetime(1970, 1, 1)


class FlowLines(NamedTuple):
    """Some `flow` events, as lines of JSON."""

    text: bytes
    flows: int

    def timed(self) -> list[tuple[bytes, bytes]]:
        """Each line, after the time stamp that it starts with."""
        return [(line[_FLOW_TIME], line) for line in self.text.splitlines()]


Entry: TypeAlias = Event | FlowLines
_decode_lines = msgspec.json.Decoder().decode_lines


def one_by_one(entries: Iterable[Entry]) -> list[Event]:
    events: list[Event] = []
    for entry in entries:
        events += _decode_lines(entry.text) if isinstance(entry, FlowLines) else (entry,)
    return events


def without_flows(entries: Iterable[Entry]) -> list[Event]:
    return [entry for entry in entries if isinstance(entry, dict)]


def event_count(entries: Iterable[Entry]) -> int:
    return sum(entry.flows if isinstance(entry, FlowLines) else 1 for entry in entries)


@lru_cache(maxsize=1024)
def _second_text(seconds: int) -> str:
    return (_EPOCH + datetime.timedelta(seconds=min(max(seconds, 0), LATEST_TIME_S))).isoformat()


def timestamp(stamp_us: int) -> str:
    return f"{_second_text(stamp_us // SECOND)}.{stamp_us % SECOND:06}Z"


def clock_text(stamp_us: int) -> str:
    return timestamp(stamp_us)[:19].replace("T", " ")


class Envelopes:
    """Ids derive from the sensor's name and the events so far, so a replay always gives the same ones."""

    def __init__(self, name: str, id_scope: str = "") -> None:
        """`id_scope` keeps apart the ids of captures that are replayed side by side."""
        self._name = f"{name} {id_scope}" if id_scope else name
        observer = {"name": name, "type": "ids", "product": "sensor", "version": __version__}
        self.shared = {"ecs": {"version": "9.4.0"}, "observer": observer}
        self.counts: Counter[str] = Counter()

    def identifier(self, content: str) -> str:
        return blake2b(f"{self._name} {content}".encode(), digest_size=10).hexdigest()

    def event(self, action: str, kind: str, stamp_us: int, message: str, **details: Any) -> Event:
        """`details` go under `event`."""
        self.counts[action] += 1
        when = timestamp(stamp_us)
        identifier = self.identifier(f"{action} {self.counts[action]} {when} {message}")
        return {
            "@timestamp": when,
            "message": message,
            "event": {"action": action, "id": identifier, "kind": kind, "dataset": "sensor", **details},
            **self.shared,
        }
