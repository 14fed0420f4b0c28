"""Each host's tier over time. No event says what a restart did to a tier, so that is worked out here."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

import numpy as np

from models.tiers import Tier
from sensor.reports.events.history import PastIncident, TierChange, Watch
from sensor.risk.hosts import NETWORK

_ENDINGS = {"quiet": "ended", "end_of_input": "open when the input ended"}


class Span(NamedTuple):
    since: float
    until: float
    tier: Tier


class Lane(NamedTuple):
    subject: str
    spans: list[Span]  # they may overlap, and then the highest counts; SAFE has none
    peak: Tier
    last: Tier
    roles: str


def _settled(changes: Sequence[TierChange]) -> Iterator[TierChange]:
    """One change for each moment. Their order within it may be lost, but they form a chain."""
    for time, group in groupby(sorted(changes), lambda change: change.time):
        chain = list(group)
        if len(chain) == 1:
            yield chain[0]
            continue
        reached, left = Counter(link.tier for link in chain), Counter(link.previous for link in chain)
        if reached != left:
            yield TierChange(time, max(reached - left), max(left - reached))


def _roles(subject: str, incidents: Sequence[PastIncident]) -> str:
    parties = [incident.parties() for incident in incidents] if subject != NETWORK else []
    roles = enumerate(("attacker", "victim"))
    return " and ".join(role for side, role in roles if any(subject in pair[side] for pair in parties))


class Timeline:
    """Of one sensor."""

    def __init__(self, watch: Watch) -> None:
        self._watch, times = watch, np.sort(watch.times)
        self.first, self.last = times[0].item(), times[-1].item()
        self._restarts = sorted({time for time, _ in watch.starts if time > self.first})
        # A process is known to have run until the last event before the next one starts.
        self._stops: list[float] = times[np.searchsorted(times, self._restarts) - 1].tolist()
        self.downtimes = list(zip(self._stops, self._restarts, strict=True))

    def _end_of_run(self, time: float) -> float:
        run = bisect_right(self._restarts, time)
        return self._stops[run] if run < len(self._stops) else self.last

    def status(self, incident: PastIncident) -> str:
        if why := incident.latest.sensor.end_reason:
            return _ENDINGS.get(why, why)
        return (
            "open" if self._end_of_run(incident.latest.time.timestamp()) == self.last else "lost in a restart"
        )

    def closing(self, incident: PastIncident) -> float:
        time = incident.latest.time.timestamp()
        return time if incident.latest.sensor.end_reason else self._end_of_run(time)

    def _by_incidents(self, incidents: Sequence[PastIncident], since: float) -> Iterator[Span]:
        for incident in incidents:
            rises = [alert.event for alert in incident.alerts]
            steps = [(event.time.timestamp(), Tier[event.sensor.tier]) for event in rises]
            if (until := self.closing(incident)) >= since:
                for time, tier in steps or [(incident.began, incident.tier)]:
                    yield Span(max(time, since), until, tier)

    def _completed(
        self, changes: Sequence[TierChange], incidents: Sequence[PastIncident]
    ) -> Iterator[TierChange]:
        """A log with a `min_tier` has the fall below that tier but no later one, and must not stick there."""
        for change, following in zip_longest(changes, changes[1:]):
            if following:
                is_lost = following.previous != change.tier and following.time <= self._end_of_run(
                    change.time
                )
            else:
                is_lost = not any(
                    self.closing(it) > change.time or self._is_open_at_the_end(it) for it in incidents
                )
            yield change._replace(tier=Tier.SAFE) if is_lost and change.tier < change.previous else change

    def _spans(self, changes: Sequence[TierChange], incidents: Sequence[PastIncident]) -> Iterator[Span]:
        if not changes:
            yield from self._by_incidents(incidents, self.first)
            return
        yield Span(self.first, changes[0].time, changes[0].previous)
        for change, following in zip_longest(changes, changes[1:]):
            until = following.time if following else self.last
            yield Span(change.time, min(until, self._end_of_run(change.time)), change.tier)
            run = bisect_right(self._restarts, change.time)
            if run < bisect_left(self._restarts, until):
                # With a state folder, a tier outlives the process.
                if following:
                    yield Span(self._restarts[run], until, following.previous)
                else:
                    yield from self._by_incidents(incidents, self._restarts[run])

    def lanes(self) -> Iterator[Lane]:
        """The network's, then those of the hosts that were ever at risk."""
        involved: dict[str, list[PastIncident]] = defaultdict(list)
        for incident in self._watch.incidents.values():
            for subject in (NETWORK, *sum(incident.parties(), ())):
                involved[subject].append(incident)
        for subject in dict.fromkeys([NETWORK, *involved, *self._watch.changes]):
            every_change = self._watch.changes.get(subject, [])
            changes = list(self._completed(list(_settled(every_change)), involved[subject]))
            spans = sorted(span for span in self._spans(changes, involved[subject]) if span.tier)
            peak = max([Tier.SAFE, *(span.tier for span in spans), *(step.tier for step in every_change)])
            if changes and self._end_of_run(changes[-1].time) == self.last:
                last = changes[-1].tier
            else:
                still_open = [it.tier for it in involved[subject] if self._is_open_at_the_end(it)]
                last = max(still_open, default=Tier.SAFE)
            yield Lane(subject, spans, peak, last, _roles(subject, involved[subject]))

    def _is_open_at_the_end(self, incident: PastIncident) -> bool:
        is_open = incident.latest.sensor.end_reason in ("", "end_of_input")
        return is_open and self._end_of_run(incident.latest.time.timestamp()) == self.last
