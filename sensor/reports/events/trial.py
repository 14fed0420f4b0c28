"""Try an allow-list on past alerts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from features.flow import SECOND
from sensor.events.shape import TypedEvent
from sensor.risk.allow import Activity, allows
from sensor.risk.suggestion import sole_port
from sensor.settings import Allow


class Match(NamedTuple):
    entry: int  # its place in the list
    # Otherwise it allows the example flow, and the event cannot tell whether it allows the others.
    is_whole: bool


def _example(alert: TypedEvent, whole: Activity) -> Activity:
    flow = alert.sensor.example
    if not (flow.source.ip and flow.destination.ip):
        return whole
    ends = [(flow.source.ip,), (flow.destination.ip,)]
    if flow.source.ip in whole.victims or flow.destination.ip in whole.attackers:  # as in a reverse shell
        ends.reverse()
    return Activity(whole.type, flow.destination.port, *ends)


class Trial:
    def __init__(self, file: str, entries: Sequence[Allow], alerts: Iterable[TypedEvent]) -> None:
        self.file, self.entries = file, entries
        self.matches = {alert.event.id: match for alert in alerts if (match := self._match(alert))}
        self.hits = Counter(self.matches.values())
        self.silenced = sum(match.is_whole for match in self.matches.values())

    def _match(self, alert: TypedEvent) -> Match | None:
        attack, stamp_us = alert.sensor.attack, round(alert.time.timestamp() * SECOND)
        whole = Activity(attack.type or attack.attack_class, sole_port(alert), *alert.parties())
        example = _example(alert, whole)
        for activity in dict.fromkeys((whole, example)):
            for number, entry in enumerate(self.entries):
                if allows(entry, activity, stamp_us):
                    return Match(number, activity is whole)
        return None
