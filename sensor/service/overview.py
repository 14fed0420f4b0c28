"""What `sensor status` is told, as plain data."""

from typing import Any

import msgspec

from sensor.capture.neighbours import Neighbours
from sensor.events.envelope import timestamp
from sensor.risk.hosts import Subject
from sensor.risk.incidents import Finding
from sensor.scoring import Scoring
from sensor.sinks.outputs import Outputs

_HOSTS_SHOWN = 10


def _standing(name: str, host: Subject, neighbours: Neighbours) -> dict[str, Any]:
    device = neighbours.device(name)
    known = {"host": name, "tier": host.tier.name, "trend": host.trend, "peak": host.peak.name}
    return known | (device._asdict() if device else {"mac": None, "name": None})


def _involvement(finding: Finding) -> dict[str, Any]:
    incident = finding.incident
    return {
        "id": incident.id,
        "since": timestamp(incident.first_us + int(finding.case["skew_us"])),
        "attack": finding.label.name,
        "tier": finding.label.tier.name,
        "attackers": finding.attackers,
        "victims": finding.victims,
        **incident.totals._asdict(),
    }


def host_overview(name: str, scoring: Scoring, neighbours: Neighbours) -> dict[str, Any]:
    host = scoring.hosts.known().get(name, Subject())
    return _standing(name, host, neighbours) | {
        "incidents": [
            _involvement(finding) for finding in scoring.casebook.findings if name in finding.hosts
        ],
        "history": [
            {"time": timestamp(step.stamp_us), "tier": step.tier.name, "attack": step.attack}
            for step in host.changes
        ],
    }


def risk_overview(scoring: Scoring, neighbours: Neighbours) -> dict[str, Any]:
    at_risk = sorted(
        (item for item in scoring.hosts.known().items() if item[1].tier), key=lambda item: -item[1].tier
    )
    hits = scoring.allow_hits()
    return {
        "network_tier": scoring.hosts.network_tier.name,
        "open_incidents": len(scoring.casebook.incidents),
        "hosts_at_risk": len(at_risk),
        "hosts": [_standing(name, host, neighbours) for name, host in at_risk[:_HOSTS_SHOWN]],
        "allow": [
            msgspec.to_builtins(entry) | {"hits": hits[entry]} for entry in scoring.policy.settings.allow
        ],
    }


def sink_overview(outputs: Outputs) -> list[dict[str, Any]]:
    return [vars(sink.health) | {"queued": sink.queued} for sink in outputs.sinks.values()]
