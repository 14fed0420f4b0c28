"""Find the alerts that an id stands for, among events that were read back."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sensor.errors import SensorError, UsageError
from sensor.events.envelope import Event
from sensor.events.shape import TypedEvent, typed

_CHOICES_SHOWN = 5


class Subject(NamedTuple):
    """Alerts of one incident, oldest first, and its `ongoing` and `resolved` events."""

    alerts: list[TypedEvent]
    progress: list[TypedEvent]


def look_up(prefix: str, events: Iterable[Event]) -> Subject:
    """An alert's id gives that alert. An incident's, or that of another of its events, gives all of its."""
    incidents: defaultdict[str, list[TypedEvent]] = defaultdict(list)
    matches: dict[str, TypedEvent] = {}
    for event in map(typed, events):
        if incident := event.sensor.incident.id:
            incidents[incident].append(event)
        for name in (event.event.id, incident):
            if name.startswith(prefix):
                matches.setdefault(name, event)
    if not matches:
        raise SensorError(f"no alert or incident among these events has an id that starts with '{prefix}'")
    if len(matches) > 1:
        choices = ", ".join(sorted(matches)[:_CHOICES_SHOWN]) + ", ..." * (len(matches) > _CHOICES_SHOWN)
        raise UsageError(f"{len(matches):,} ids start with '{prefix}': {choices}")
    ((name, match),) = matches.items()
    if not match.sensor.incident.id:
        steps = [step for step in dict.fromkeys(match.sensor.steps.incident) if step != "none"]
        hint = f"the incidents behind it are {', '.join(steps)}" if steps else "give an alert's id"
        raise UsageError(f"the {match.event.action} event {name} has no packets of its own; {hint}")
    related = sorted(incidents[match.sensor.incident.id], key=lambda event: event.time)
    alerts = [event for event in related if event.event.action == "alert"]
    if not alerts:
        raise SensorError(
            f"the alert of incident {match.sensor.incident.id} is not among these events; "
            "give the older files too, or their folder"
        )
    progress = [event for event in related if event.event.action != "alert"]
    return Subject([alert for alert in alerts if alert.event.id == name] or alerts, progress)
