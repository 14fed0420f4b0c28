"""The few things to read first: incidents grouped by attacker, the worst first."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from models.tiers import Tier
from sensor.events.shape import TypedEvent
from sensor.reports.events.history import PastIncident
from sensor.risk.reasons import hosts_text

_STORIES, _STAGES, _HOSTS_NAMED = 3, 8, 3


class Story(NamedTuple):
    worst: PastIncident
    attackers: str
    victims: str
    stages: list[tuple[str, Tier]]  # each type once, as first seen


def certainty(alert: TypedEvent) -> str:
    """A rule's confidence is always 1 and ANRAD's is its score, so only the forest's is given as a share."""
    own = alert.sensor
    if own.detector == "forest" and own.confidence is not None:
        return f"{own.confidence:.0%} of the forest's vote"
    return {"rule": "an expert rule matched", "anrad": "unusual, but no known attack"}.get(own.detector, "")


def _names(hosts: Sequence[str]) -> str:
    return hosts_text(list(dict.fromkeys(hosts)), _HOSTS_NAMED)


def _story(incidents: Sequence[PastIncident]) -> Story:
    events = [event for it in incidents for event in [alert.event for alert in it.alerts] or [it.latest]]
    attacks = [(event.sensor.attack, event.sensor.tier) for event in sorted(events, key=lambda it: it.time)]
    stages = dict.fromkeys((attack.type or attack.attack_class, Tier[tier]) for attack, tier in attacks)
    attackers, victims = ([host for it in incidents for host in it.parties()[side]] for side in range(2))
    return Story(incidents[0], _names(attackers), _names(victims), list(stages)[-_STAGES:])


def stories(worst_first: Sequence[PastIncident]) -> list[Story]:
    groups = defaultdict(list)
    for incident in worst_first:
        attackers, victims = incident.parties()
        groups[incident.sensor, attackers, () if attackers else victims].append(incident)
    # Of two at one tier, the attacker who climbed through more tiers is less likely a false alarm.
    ranked = sorted(groups.values(), key=lambda group: (-group[0].tier, -len({it.tier for it in group})))
    return [_story(group) for group in ranked[:_STORIES]]
