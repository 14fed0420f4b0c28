"""The events about incidents and hosts."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from features.protocols import has_ports
from models.labels import Label
from models.stages.anrad import risk_category
from sensor.events.envelope import Envelopes, Event, timestamp
from sensor.events.identity import Identity, network_fields
from sensor.risk.hosts import NETWORK, Change
from sensor.risk.incidents import Finding, Incident
from sensor.risk.reasons import hosts_text
from sensor.wording import counted

# By tier; Elastic's customary steps.
_SEVERITIES = (0, 10, 21, 47, 73, 99)
_DETECTION = {"category": ["intrusion_detection", "network"], "type": ["info"]}


class Example(NamedTuple):
    """The flow that tipped an alert, and what the models made of it."""

    identity: Identity
    vlan: int
    interface: str | None
    direction: str
    reason: str
    detector: str
    confidence: float
    weightiest: list[str]
    anrad: tuple[float, ...] | None  # D, W, A and the SRS


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _threat(label: Label) -> dict[str, Any]:
    threat = {
        "framework": "MITRE ATT&CK",
        "technique": {"id": [label.technique_id], "name": [label.technique_name]},
    }
    return threat | (
        {"tactic": {"id": [label.tactic_id], "name": [label.tactic_name]}} if label.tactic_id else {}
    )


def _about_incident(
    envelopes: Envelopes, action: str, stamp_us: int, skew_us: int, message: str, finding: Finding
) -> Event:
    incident, label = finding.incident, finding.label
    event = envelopes.event(
        action, "alert" if action == "alert" else "event", stamp_us, message, **_DETECTION,
        severity=_SEVERITIES[label.tier], start=timestamp(incident.first_us + skew_us),
        duration=1000 * (incident.last_us - incident.first_us),
    )  # fmt: skip
    attack = {"class": label.attack_class, "type": label.attack_type, "severity": label.severity}
    event["sensor"] = {
        "tier": label.tier.name,
        "attack": _present(attack),
        "incident": {"id": incident.id, **incident.totals._asdict()},
    }
    # The source is the attacker, whoever opened the connection.
    for role, hosts in (("source", finding.attackers), ("destination", finding.victims)):
        if len(hosts) == 1:
            event[role] = {"ip": hosts[0]}
    event["related"] = {"ip": list(finding.hosts)}
    return event


def alert_event(
    envelopes: Envelopes, stamp_us: int, skew_us: int, finding: Finding, example: Example
) -> Event:
    label, identity = finding.label, example.identity
    event = _about_incident(envelopes, "alert", stamp_us, skew_us, f"{label.name}: {example.reason}", finding)
    event["event"]["reason"] = example.reason
    own = event["sensor"]
    own["attack"] |= _present({"effect": label.effect, "mechanism": label.mechanism})
    own |= {"detector": example.detector, "confidence": round(example.confidence, 3)}
    own["features"] = example.weightiest
    own["example"] = {"source": {"ip": identity.source}, "destination": {"ip": identity.destination}}
    if has_ports(identity.protocol):
        own["example"]["source"]["port"] = identity.source_port
        own["example"]["destination"]["port"] = identity.destination_port
    if example.anrad:
        *parts, srs = example.anrad
        event["event"]["risk_score_norm"] = round(srs, 1)
        own["anrad"] = {
            name: round(part, 3)
            for name, part in zip(("deviation", "weakness", "anomaly"), parts, strict=True)
        }
        own["anrad"]["category"] = risk_category(srs)
    event["network"] = network_fields(identity, example.vlan) | {"direction": example.direction}
    if example.interface:
        event["observer"] = event["observer"] | {"ingress": {"interface": {"name": example.interface}}}
    if label.technique_id:
        event["threat"] = _threat(label)
    return event


def progress_event(
    envelopes: Envelopes, stamp_us: int, skew_us: int, incident: Incident, end: str | None
) -> Event:
    """`ongoing`, or with the reason for its end `resolved`."""
    assert incident.lead
    lead, totals = incident.lead, incident.totals
    between = " against ".join(map(hosts_text, (lead.attackers, lead.victims)))
    seconds = (incident.last_us - incident.first_us) / 1e6
    amount = f"{counted(totals.flows, 'flow')}, {counted(totals.packets, 'packet')} in {seconds:,.0f} s"
    message = f"{lead.label.name} by {between}: {amount}"
    event = _about_incident(envelopes, "resolved" if end else "ongoing", stamp_us, skew_us, message, lead)
    if end:
        event["event"]["end"] = timestamp(incident.last_us + skew_us)
        event["sensor"]["end_reason"] = end
    return event


def _about_subject(
    envelopes: Envelopes, action: str, kind: str, stamp_us: int, message: str, change: Change
) -> Event:
    event = envelopes.event(action, kind, stamp_us, message, **_DETECTION, severity=_SEVERITIES[change.tier])
    event["sensor"] = {"subject": change.subject, "tier": change.tier.name, "trend": change.trend}
    if change.subject != NETWORK:
        event["related"] = {"ip": [change.subject]}
    return event


def change_events(envelopes: Envelopes, stamp_us: int, change: Change) -> Iterator[Event]:
    if change.tier != change.previous_tier:
        message = f"{change.subject} is {change.tier.name}, was {change.previous_tier.name}; {change.trend}"
        event = _about_subject(envelopes, "tier", "state", stamp_us, message, change)
        event["sensor"]["previous_tier"] = change.previous_tier.name
        yield event
    if steps := change.escalation:
        path = ", then ".join(step.attack or step.tier.name for step in steps)
        event = _about_subject(
            envelopes, "escalation", "alert", stamp_us, f"{change.subject} is escalating: {path}", change
        )
        # Parallel lists, because Wazuh cannot read a list of objects.
        event["sensor"]["steps"] = {
            "time": [timestamp(step.stamp_us) for step in steps],
            "tier": [step.tier.name for step in steps],
            "attack": [step.attack or "none" for step in steps],
            "incident": [step.incident or "none" for step in steps],
        }
        hosts = [host for step in steps for host in step.attackers + step.victims]
        event["related"] = {"ip": list(dict.fromkeys(hosts))}
        yield event
