"""Gather events, in any order, into what each sensor saw. Times are seconds since 1970."""

from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from models.tiers import Tier
from sensor.errors import SensorError
from sensor.events.envelope import Event
from sensor.events.shape import ABOUT_INCIDENTS, TypedEvent, typed
from sensor.reports.events.health import Readings

MOST_INCIDENTS = 100_000  # a page of about 100 MB


class Alert(NamedTuple):
    event: TypedEvent
    file: str | None  # where `sensor inspect` can find it


@dataclass
class PastIncident:
    sensor: str
    latest: TypedEvent  # the totals and the parties are this one's
    alerts: list[Alert] = field(default_factory=list)  # in order; empty if rotation took them

    @property
    def lead(self) -> TypedEvent:
        """The event that says most about it."""
        return self.alerts[-1].event if self.alerts else self.latest

    @property
    def tier(self) -> Tier:
        return Tier[self.latest.sensor.tier]

    @property
    def began(self) -> float:
        return (self.latest.event.start or self.latest.time).timestamp()

    @property
    def type(self) -> str:
        attack = self.latest.sensor.attack
        return attack.type or attack.attack_class or "unknown"

    def parties(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Attackers and victims. More may have been named since its last alert."""
        early, late = self.lead.parties(), self.latest.parties()
        if early == late:
            return late
        return tuple(dict.fromkeys(early[0] + late[0])), tuple(dict.fromkeys(early[1] + late[1]))


class TierChange(NamedTuple):
    time: float
    tier: Tier
    previous: Tier


class Escalation(NamedTuple):
    time: float
    message: str


class Watch:
    """All that one sensor reported."""

    def __init__(self) -> None:
        self.times = array("d")
        self.starts: list[tuple[float, bool]] = []  # and whether live
        self.models: set[str] = set()
        self.incidents: dict[str, PastIncident] = {}
        self.changes: dict[str, list[TierChange]] = defaultdict(list)
        self.escalations: dict[str, list[Escalation]] = defaultdict(list)
        self.host_names: dict[str, str] = {}
        self.readings = Readings()

    def add(self, event: TypedEvent, file: str | None) -> None:
        action, own, time = event.event.action, event.sensor, event.time.timestamp()
        self.times.append(time)
        if action == "stats":
            self.readings.add(time, own.stats)
        elif action == "tier":
            self.changes[own.subject].append(TierChange(time, Tier[own.tier], Tier[own.previous_tier]))
        elif action == "escalation":
            self.escalations[own.subject].append(Escalation(time, event.message))
        elif action in ABOUT_INCIDENTS:
            self._add_to_incident(event, file)
        elif action in ("start", "reload"):
            self.models.add(f"{own.model} {own.version.get('model', '')}")
            if action == "start":
                self.starts.append((time, own.mode == "live"))

    def _add_to_incident(self, event: TypedEvent, file: str | None) -> None:
        incident = self.incidents.setdefault(
            event.sensor.incident.id, PastIncident(event.observer.name, event)
        )
        incident.latest = max(incident.latest, event, key=_progress)
        if event.event.action == "alert":
            incident.alerts.append(Alert(event, file))
            incident.alerts.sort(key=lambda alert: _progress(alert.event))
        for end in (event.source, event.destination):
            if end.ip and (end.domain or end.mac):
                self.host_names[end.ip] = f"{end.domain} {end.mac}".strip()


def _progress(event: TypedEvent) -> tuple[object, ...]:
    return event.time, Tier[event.sensor.tier], event.event.action  # alert, ongoing, resolved


class History:
    def __init__(self) -> None:
        self.watches: dict[str, Watch] = defaultdict(Watch)
        self._incidents = 0

    def add(self, event: Event, file: str | None) -> None:
        watch = self.watches[event["observer"]["name"]]
        before = len(watch.incidents)
        watch.add(typed(event), file)
        self._incidents += len(watch.incidents) - before
        if self._incidents > MOST_INCIDENTS:
            raise SensorError(f"a page holds at most {MOST_INCIDENTS:,} incidents; report on fewer files")

    def incidents(self) -> list[PastIncident]:
        """The worst first, and among equals the latest."""
        found = (incident for watch in self.watches.values() for incident in watch.incidents.values())
        return sorted(found, key=lambda it: (-it.tier, -it.began, it.sensor, it.latest.sensor.incident.id))
