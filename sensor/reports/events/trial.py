"""Try an allow-list on past alerts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from ipaddress import ip_address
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


def _sole_address(text: str | None) -> bytes | None:
    return ip_address(text).packed if text and "/" not in text else None


class Trial:
    def __init__(self, file: str, entries: Sequence[Allow], alerts: Iterable[TypedEvent]) -> None:
        self.file, self.entries = file, entries
        # Most entries name one attacker, so thousands of them need not be tried on every alert.
        self._by_attacker: dict[bytes | None, list[int]] = defaultdict(list)
        for number, entry in enumerate(entries):
            self._by_attacker[_sole_address(entry.attacker)].append(number)
        self.matches = {alert.event.id: match for alert in alerts if (match := self._match(alert))}
        self.hits = Counter(self.matches.values())
        self.silenced = sum(match.is_whole for match in self.matches.values())

    def _match(self, alert: TypedEvent) -> Match | None:
        attack, stamp_us = alert.sensor.attack, round(alert.time.timestamp() * SECOND)
        whole = Activity(attack.type or attack.attack_class, sole_port(alert), *alert.parties())
        example = _example(alert, whole)
        for activity in dict.fromkeys((whole, example)):
            keys = {None, *map(_sole_address, activity.attackers)}
            for number in sorted(number for key in keys for number in self._by_attacker.get(key, ())):
                if allows(self.entries[number], activity, stamp_us):
                    return Match(number, activity is whole)
        return None
