"""Open incidents and host histories as named fields, so that a later process can go on with them.

These structures are a stored format: a new field needs a default, and none may change its meaning.
"""

from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from features.jit import Record
from models.labels import Label
from models.tiers import Tier
from sensor.risk.casebook import Casebook
from sensor.risk.cases import CASE, case_key, kind_table
from sensor.risk.evidence import Evidence
from sensor.risk.hosts import Hosts, Subject
from sensor.risk.incidents import Finding, Incident, Totals, incident_key
from sensor.risk.trends import Step

_MOMENTS = ("first_us", "last_us", "counted_us", "reported_us")


class SavedStep(Struct):
    time_us: int
    stamp_us: int
    tier: Tier
    attack: str | None
    incident: str | None
    attackers: tuple[str, ...]
    victims: tuple[str, ...]


class SavedHost(Struct):
    peak: Tier
    escalated_to: Tier | None
    steps: list[SavedStep]
    changes: list[SavedStep]


class SavedFinding(Struct):
    label: Label  # whole, since the next model may lack it
    attackers: tuple[str, ...]
    victims: tuple[str, ...]
    port: int | None
    is_lead: bool
    case: dict[str, Any] | None  # None for a lead that has closed


class SavedIncident(Struct):
    id: str
    first_us: int
    closed_us: int
    closed: dict[str, int]
    findings: list[SavedFinding]


def _saved_step(step: Step) -> SavedStep:
    return SavedStep(**{name: getattr(step, name) for name in SavedStep.__struct_fields__})


def saved_hosts(hosts: Hosts) -> dict[str, SavedHost]:
    return {
        name: SavedHost(
            host.peak, host.escalated_to, [*map(_saved_step, host.steps)], [*map(_saved_step, host.changes)]
        )
        for name, host in hosts.known().items()
    }


def saved_incident(incident: Incident) -> SavedIncident:
    findings = []
    for finding in filter(None, dict.fromkeys([*incident.open_findings, incident.lead])):
        case = {name: finding.case[name].tolist() for name in CASE.names or ()}
        findings.append(
            SavedFinding(
                finding.label, finding.attackers, finding.victims, finding.port, finding is incident.lead,
                case if finding in incident.open_findings else None,
            )
        )  # fmt: skip
    return SavedIncident(
        incident.id, incident.first_us, incident.closed_us, incident.closed._asdict(), findings
    )


def _case(fields: dict[str, Any], shift_us: int) -> Record:
    case = np.zeros(1, CASE)[0]
    for name in set(fields) & set(CASE.names or ()):
        case[name] = fields[name]
    for name in _MOMENTS:
        case[name] += shift_us
    case["skew_us"] -= shift_us
    return case


def _incident(saved: SavedIncident, shift_us: int) -> Incident:
    incident = Incident(
        saved.id,
        (),
        saved.first_us + shift_us,
        closed=Totals(**saved.closed),
        closed_us=saved.closed_us + shift_us,
    )
    for each in saved.findings:
        case = _case(each.case or {}, shift_us)
        finding = Finding(each.label, case, incident, each.attackers, each.victims, each.port)
        if each.is_lead:
            incident.lead = finding
        if each.case:
            incident.key = incident_key(each.label, case)
            incident.open_findings.append(finding)
    if not incident.lead:
        raise ValueError(f"incident {saved.id} has no leading finding")
    return incident


def _subject(saved: SavedHost, shift_us: int) -> Subject:
    host = Subject(peak=saved.peak, escalated_to=saved.escalated_to)
    for steps, stored in ((host.steps, saved.steps), (host.changes, saved.changes)):
        for step in stored:
            steps.append(Step(**asdict(step))._replace(time_us=step.time_us + shift_us))
    return host


def _reopen(evidence: Evidence, finding: Finding) -> bool:
    label, case = finding.label, finding.case
    attacker, victim = (
        dict(zip(("address_high", "address_low"), case[role], strict=True)) for role in ("attacker", "victim")
    )
    kind = kind_table([label], {})[0]
    key = case_key(kind["tier"], kind["keyed_by"], label.name == "anomaly", attacker, victim)
    finding.case = evidence.reopen(key, case)
    return finding.case is not None


def resume(
    incidents: list[SavedIncident], histories: dict[str, SavedHost], shift_us: int, evidence: Evidence,
    casebook: Casebook, hosts: Hosts,
) -> None:  # fmt: skip
    """`shift_us` moves the old clock's times onto the new one. Bad values raise before anything changes."""
    subjects = {name: _subject(host, shift_us) for name, host in histories.items()}
    for incident in [_incident(saved, shift_us) for saved in incidents]:
        incident.open_findings = [finding for finding in incident.open_findings if _reopen(evidence, finding)]
        if incident.open_findings:
            casebook.resume(incident)
    hosts.resume(subjects, casebook.findings)
