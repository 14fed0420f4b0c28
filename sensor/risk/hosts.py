"""The tier and trend of each host, and of the network."""

from collections import Counter, OrderedDict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from features.flow import SECOND
from models.tiers import Tier
from sensor.risk.incidents import Finding
from sensor.risk.trends import ELEVATED, ESCALATING, STABLE, Step, linked_rise, windowed_rise
from sensor.settings import Risk

NETWORK = "network"
_STEPS_KEPT = 32


class Change(NamedTuple):
    """A new tier, or the start of an escalation, or both."""

    subject: str
    tier: Tier
    previous_tier: Tier
    trend: str
    escalation: Sequence[Step]


@dataclass
class Subject:
    tier: Tier = Tier.SAFE
    peak: Tier = Tier.SAFE
    trend: str = STABLE
    # It is escalating for as long as its tier stays this high.
    escalated_to: Tier | None = None
    # How many findings, or for the network hosts, are at each tier.
    levels: Counter[Tier] = field(default_factory=Counter)
    steps: deque[Step] = field(default_factory=lambda: deque(maxlen=_STEPS_KEPT))
    changes: deque[Step] = field(default_factory=lambda: deque(maxlen=_STEPS_KEPT))

    def settle(self, name: str, is_escalating: bool, rise: Sequence[Step]) -> Change | None:
        previous, was_escalating = self.tier, self.trend == ESCALATING
        self.tier = max(+self.levels, default=Tier.SAFE)
        self.peak = max(self.peak, self.tier)
        self.trend = ESCALATING if is_escalating else ELEVATED if self.tier >= Tier.HIGH_RISK else STABLE
        rise = () if was_escalating else rise
        return Change(name, self.tier, previous, self.trend, rise) if rise or self.tier != previous else None


class Hosts:
    def __init__(self, risk: Risk, most_safe_hosts: int) -> None:
        self.configure(risk)
        self._at_risk: dict[str, Subject] = {}
        # Their steps are kept, since the next stage of an attack may be hours away.
        self._safe_again: OrderedDict[str, Subject] = OrderedDict()
        self._most_safe_hosts = most_safe_hosts
        self._network = Subject()
        self._escalating: set[str] = set()
        self.forgotten = 0

    def configure(self, risk: Risk) -> None:
        self._window_us = risk.window_seconds * SECOND if risk.escalation == "windows" else None

    def known(self) -> dict[str, Subject]:
        """Every host that is or has been at risk."""
        return {**self._safe_again, **self._at_risk}

    def history(self, name: str) -> Sequence[Step]:
        host = self._at_risk.get(name) or self._safe_again.get(name)
        return host.steps if host else ()

    def resume(self, hosts: dict[str, Subject], findings: Sequence[Finding]) -> None:
        """Take over histories from an earlier process. Tiers follow from the findings."""
        for finding in findings:
            for name in finding.hosts:
                hosts.setdefault(name, Subject()).levels[finding.label.tier] += 1
        for name, host in hosts.items():
            host.settle(name, host.escalated_to is not None, ())
            (self._at_risk if host.tier else self._safe_again)[name] = host
            self._network.levels[host.tier] += 1
            if host.escalated_to:
                self._escalating.add(name)
        self._network.settle(NETWORK, bool(self._escalating), ())

    def forget(self, name: str) -> None:
        """The history of a host that is SAFE again."""
        self._safe_again.pop(name, None)

    @property
    def network_tier(self) -> Tier:
        return self._network.tier

    def peaks(self) -> list[tuple[str, Tier]]:
        """Every host that has been at risk, the worst first."""
        return sorted(((name, host.peak) for name, host in self.known().items()), key=lambda item: -item[1])

    def add(self, finding: Finding, names: Sequence[str], step: Step) -> Iterator[Change]:
        """These hosts now take part in the finding."""
        rise: Sequence[Step] = ()
        for name in names:
            host = self._at_risk.setdefault(name, self._safe_again.pop(name, Subject()))
            host.levels[finding.label.tier] += 1
            own_rise = self._rise(host, step)
            if own_rise and host.escalated_to is None:
                host.escalated_to, rise = step.tier, rise or own_rise
            # A repeat of the same thing must not push the earlier stages out of the history.
            for old in [old for old in host.steps if old[2:4] == step[2:4] and old[5:] == step[5:]][1:]:
                host.steps.remove(old)
            host.steps.append(step)
            yield from self._settle(name, host, step, own_rise)
        yield from self._settle_network(rise)

    def remove(self, finding: Finding, step: Step, only: Sequence[str] = ()) -> Iterator[Change]:
        for name in only or finding.hosts:
            host = self._at_risk[name]
            host.levels[finding.label.tier] -= 1
            if host.escalated_to and max(+host.levels, default=Tier.SAFE) < host.escalated_to:
                host.escalated_to = None
            yield from self._settle(name, host, step, ())
            if host.tier == Tier.SAFE:
                self._safe_again[name] = self._at_risk.pop(name)
        while len(self._safe_again) > self._most_safe_hosts:
            self._safe_again.popitem(last=False)
            self.forgotten += 1
        yield from self._settle_network(())

    def _rise(self, host: Subject, step: Step) -> list[Step]:
        if self._window_us is None:
            return linked_rise(host.steps, step)
        return windowed_rise(host.changes, step, self._window_us)

    def _settle(self, name: str, host: Subject, step: Step, rise: Sequence[Step]) -> Iterator[Change]:
        (self._escalating.add if host.escalated_to else self._escalating.discard)(name)
        if change := host.settle(name, host.escalated_to is not None, rise):
            host.changes.append(step._replace(tier=host.tier))
            self._network.levels[change.previous_tier] -= 1
            self._network.levels[change.tier] += 1
            yield change

    def _settle_network(self, rise: Sequence[Step]) -> Iterator[Change]:
        if change := self._network.settle(NETWORK, bool(self._escalating), rise):
            yield change
