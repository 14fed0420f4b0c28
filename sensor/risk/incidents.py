"""Incidents: the open cases of one class of attack about the same hosts, such as a sweep and its scans."""

from dataclasses import dataclass, field
from typing import NamedTuple

from features.jit import Record
from models.labels import Label
from models.tiers import Tier
from sensor.risk.cases import parties


class Totals(NamedTuple):
    flows: int = 0
    packets: int = 0
    bytes: int = 0


@dataclass(eq=False)
class Finding:
    """A case that has enough evidence."""

    label: Label
    case: Record  # the table's own, so it stays current
    incident: "Incident"
    attackers: tuple[str, ...] = ()
    victims: tuple[str, ...] = ()
    port: int | None = None  # the responder's, in the flow that tipped it

    @property
    def hosts(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.attackers + self.victims))

    def name_parties(self) -> None:
        self.attackers, self.victims = parties(self.case, self.label.keyed_by)


@dataclass(eq=False)
class Incident:
    id: str
    key: tuple[object, ...]
    first_us: int
    # The finding that it last alerted for.
    lead: Finding | None = None
    open_findings: list[Finding] = field(default_factory=list)
    # Of the findings that have closed.
    closed: Totals = field(default_factory=Totals)
    closed_us: int = 0

    @property
    def tier(self) -> Tier:
        return self.lead.label.tier if self.lead else Tier.SAFE

    @property
    def last_us(self) -> int:
        return max([self.closed_us, *(int(finding.case["last_us"]) for finding in self.open_findings)])

    @property
    def totals(self) -> Totals:
        cases = [finding.case for finding in self.open_findings]
        return Totals(
            *(sum(int(case[name]) for case in cases) + getattr(self.closed, name) for name in Totals._fields)
        )

    def close(self, finding: Finding) -> None:
        self.closed = Totals(
            *(int(finding.case[name]) + getattr(self.closed, name) for name in Totals._fields)
        )
        self.closed_us = self.last_us
        self.open_findings.remove(finding)


def incident_key(label: Label, case: Record) -> tuple[object, ...]:
    attacker = None if label.keyed_by == "victim" else tuple(case["attacker"].tolist())
    victim = None if label.keyed_by == "attacker" else tuple(case["victim"].tolist())
    return label.attack_class, attacker, victim
