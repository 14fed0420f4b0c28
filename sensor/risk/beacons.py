"""A lone beacon may be ordinary polling. One whose host also attacks others is taking orders."""

from collections.abc import Iterable

from msgspec.structs import replace

from models.labels import Label
from models.tiers import Tier
from sensor.risk.trends import MEMORY_US, Step

BEACON = "beacon"
# Neither says that a host has done harm.
_NO_CONDUCT = (BEACON, "anomaly")


def corroborated(beacon: Label) -> Label:
    return replace(beacon, tier=Tier.CRITICAL, severity="high", least_records=1)


def is_lone_beacon(label: Label) -> bool:
    return label.name == BEACON and label.tier < Tier.CRITICAL


def own_conduct(host: str, history: Iterable[Step], now_us: int) -> list[Step]:
    """What the host did itself. That it is probed or attacked is no evidence against it."""
    recent = (step for step in history if now_us - step.time_us <= MEMORY_US)
    return [step for step in recent if host in step.attackers and step.attack not in _NO_CONDUCT]
