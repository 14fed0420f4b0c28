"""The data that the page's script draws: lanes, incidents and their alerts."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from features.columns import BY_NAME
from models.tiers import Tier
from sensor.log import printable
from sensor.reports.events.health import Health
from sensor.reports.events.history import Alert, History, PastIncident
from sensor.reports.events.knowledge import knowledge_of
from sensor.reports.events.lanes import Timeline
from sensor.reports.events.stories import certainty
from sensor.reports.events.trial import Trial
from sensor.risk.hosts import NETWORK
from sensor.risk.suggestion import entry_text


def _word(path: str) -> str:
    return shlex.quote(printable(f"./{path}" if path.startswith("-") else path))


def _inspect_command(alert: Alert, captures: Sequence[str]) -> str:
    evidence = alert.event.sensor.evidence.file
    pcap = " ".join(map(_word, captures or ([evidence] if evidence else ["CAPTURE"])))
    return f"sensor inspect {alert.event.event.id} --events {_word(alert.file or 'EVENTS')} --pcap {pcap}"


def _example_text(alert: Alert) -> str:
    flow, network = alert.event.sensor.example, alert.event.network
    ends = [
        f"{end.ip}{'' if end.port is None else f' port {end.port}'}"
        for end in (flow.source, flow.destination)
        if end.ip
    ]
    return ", ".join(filter(None, (network.transport, " to ".join(ends), network.direction)))


def _alert(alert: Alert, captures: Sequence[str], trial: Trial | None) -> dict[str, Any]:
    event, own = alert.event, alert.event.sensor
    match = trial.matches.get(event.event.id) if trial else None
    return {
        "id": event.event.id,
        "time": event.time.timestamp(),
        "tier": Tier[own.tier],
        "type": own.attack.type or own.attack.attack_class,
        "reason": event.event.reason,
        "detector": own.detector,
        "confidence": own.confidence,
        "certainty": certainty(event),
        "srs": event.event.risk_score_norm,
        "anrad": own.anrad
        and (own.anrad.deviation, own.anrad.weakness, own.anrad.anomaly, own.anrad.category),
        "features": own.features,
        "example": _example_text(alert),
        "flow": event.network.community_id,
        "evidence": own.evidence.file,
        "inspect": _inspect_command(alert, captures),
        "allow": entry_text(event),
        "match": match and trial and (trial.entries[match.entry].reason, match.is_whole),
    }


def _incident(incident: PastIncident, timeline: Timeline) -> dict[str, Any]:
    totals, (attackers, victims) = incident.latest.sensor.incident, incident.parties()
    return {
        "id": totals.id,
        "sensor": incident.sensor,
        "tier": incident.tier,
        "type": incident.type,
        "attackers": attackers,
        "victims": victims,
        "began": incident.began,
        "closed": timeline.closing(incident),
        "seconds": incident.latest.event.duration / 1e9,
        "totals": (totals.flows, totals.packets, totals.bytes),
        "status": timeline.status(incident),
        "summary": "" if incident.alerts else incident.latest.message,
    }


def _lanes(history: History, timelines: Mapping[str, Timeline]) -> list[dict[str, Any]]:
    lanes: list[dict[str, Any]] = [
        lane._asdict() | {
            "sensor": name,
            "name": watch.host_names.get(lane.subject, ""),
            "escalations": sorted(watch.escalations.get(lane.subject, ())),
        }
        for name, watch in history.watches.items()
        for lane in timelines[name].lanes()
    ]  # fmt: skip
    return sorted(
        lanes, key=lambda it: (-it["peak"], -len(it["escalations"]), -it["last"], it["sensor"], it["subject"])
    )


def page_content(
    history: History, timelines: Mapping[str, Timeline], healths: Mapping[str, Health],
    captures: Sequence[str], trial: Trial | None,
) -> dict[str, Any]:  # fmt: skip
    rows: list[dict[str, Any]] = [
        _incident(incident, timelines[incident.sensor])
        | {"alerts": [_alert(alert, captures, trial) for alert in incident.alerts]}
        for incident in history.incidents()
    ]
    alerts = [alert for row in rows for alert in row["alerts"]]
    lanes = _lanes(history, timelines)
    return {
        "tiers": [tier.name for tier in Tier],
        "period": (min(it.first for it in timelines.values()), max(it.last for it in timelines.values())),
        "sensors": [
            {
                "name": name,
                "period": (timeline.first, timeline.last),
                "gaps": sorted(timeline.downtimes + healths[name].silences),
                "drops": healths[name].drops,
            }
            for name, timeline in timelines.items()
        ],
        "networks": [lane for lane in lanes if lane["subject"] == NETWORK],
        "hosts": [lane for lane in lanes if lane["subject"] != NETWORK],
        "incidents": rows,
        # Pairs, since a name from a file must not become a key of a script's object.
        "types": [(name, knowledge_of(name)) for name in sorted({it["type"] for it in rows + alerts})],
        "features": [
            (name, BY_NAME[name].meaning.replace("`", ""))
            for name in sorted({name for alert in alerts for name in alert["features"]} & BY_NAME.keys())
        ],
    }
