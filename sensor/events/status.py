"""The events about the sensor itself."""

from typing import Any

from features import EXTRACTOR_VERSION
from models.bundle import Bundle
from models.tiers import Tier
from sensor import __version__
from sensor.events.envelope import SCHEMA_VERSION, Envelopes, Event
from sensor.wording import totals


def start_event(
    envelopes: Envelopes, stamp_us: int, bundle: Bundle, is_live: bool, action: str = "start"
) -> Event:
    """The action `reload` says the same of what is in force afterwards."""
    mode = "live" if is_live else "replay"
    message = f"sensor {__version__}, {mode}, model {bundle.name} {bundle.version}"
    change = "start" if action == "start" else "change"
    event = envelopes.event(action, "event", stamp_us, message, category=["process"], type=[change])
    versions = {"program": __version__, "schema": str(SCHEMA_VERSION), "model": bundle.version}
    event["sensor"] = {
        "mode": mode,
        "model": bundle.name,
        "version": versions | {"extractor": str(EXTRACTOR_VERSION)},
    }
    return event


def clear_event(envelopes: Envelopes, stamp_us: int, host: str, why: str) -> Event:
    message = f"{host} starts afresh: {why}"
    event = envelopes.event(
        "clear", "event", stamp_us, message, category=["host"], type=["change"], reason=why
    )
    return event | {"sensor": {"subject": host}, "related": {"ip": [host]}}


def stats_event(envelopes: Envelopes, stamp_us: int, counters: dict[str, Any], tier: Tier) -> Event:
    """All counts are since the start."""
    counts = counters | {"alerts": envelopes.counts["alert"], "escalations": envelopes.counts["escalation"]}
    event = envelopes.event("stats", "metric", stamp_us, totals(counts), category=["network"], type=["info"])
    event["sensor"] = {"network_tier": tier.name, "stats": counts}
    return event
