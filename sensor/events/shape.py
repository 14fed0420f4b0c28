"""An event that was read back, as typed fields. Files get edited and mixed, so nothing is taken on trust."""

import datetime
from functools import lru_cache
from ipaddress import ip_address
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from sensor.events.envelope import Event
from sensor.settings import TierName

Time = Annotated[datetime.datetime, Meta(tz=True)]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Address = Annotated[str, Meta(pattern=r"^[0-9A-Fa-f:.]+\Z")]
ABOUT_INCIDENTS = ("alert", "ongoing", "resolved")
_checked_address = lru_cache(maxsize=4096)(ip_address)


class _Part(Struct, frozen=True, gc=False):
    pass


class Endpoint(_Part, frozen=True):
    ip: Address | None = None
    port: Annotated[int, Meta(ge=0, le=65_535)] | None = None
    mac: str = ""
    domain: str = ""

    def __post_init__(self) -> None:
        if self.ip:
            _checked_address(self.ip)


class Related(_Part, frozen=True):
    ip: tuple[Address, ...] = ()

    def __post_init__(self) -> None:
        for address in self.ip:
            _checked_address(address)


class Header(_Part, frozen=True):
    action: str
    id: Annotated[str, Meta(pattern=r"^\w{1,64}\Z")]
    start: Time | None = None
    duration: Count = 0
    reason: str = ""
    risk_score_norm: Annotated[float, Meta(ge=0, le=100)] | None = None


class Observer(_Part, frozen=True):
    name: str


class Network(_Part, frozen=True):
    community_id: str = ""
    transport: str = ""
    direction: str = ""


class Attack(_Part, frozen=True):
    attack_class: str = field(name="class", default="")
    type: str = ""
    severity: str = ""


class Totals(_Part, frozen=True):
    id: str = ""
    flows: Count = 0
    packets: Count = 0
    bytes: Count = 0


class Anrad(_Part, frozen=True):
    deviation: Share
    weakness: Share
    anomaly: Share
    category: str


class ExampleFlow(_Part, frozen=True):
    source: Endpoint = Endpoint()
    destination: Endpoint = Endpoint()


class Steps(_Part, frozen=True):
    attack: tuple[str, ...] = ()
    incident: tuple[str, ...] = ()


class EvidenceFile(_Part, frozen=True):
    file: str = ""


class Own(_Part, frozen=True):
    """The fields under `sensor`."""

    mode: str = ""
    model: str = ""
    version: dict[str, str] = {}
    tier: TierName = "SAFE"
    previous_tier: TierName = "SAFE"
    subject: str = ""
    attack: Attack = Attack()
    incident: Totals = Totals()
    detector: str = ""
    confidence: Share | None = None
    features: tuple[str, ...] = ()
    anrad: Anrad | None = None
    example: ExampleFlow = ExampleFlow()
    evidence: EvidenceFile = EvidenceFile()
    end_reason: str = ""
    steps: Steps = Steps()
    stats: dict[str, Count | dict[str, Count]] = {}


class TypedEvent(_Part, frozen=True, kw_only=True):
    time: Time = field(name="@timestamp")
    message: str
    event: Header
    observer: Observer
    sensor: Own
    source: Endpoint = Endpoint()
    destination: Endpoint = Endpoint()
    related: Related = Related()
    network: Network = Network()

    def __post_init__(self) -> None:
        if self.event.action in ABOUT_INCIDENTS and not self.sensor.incident.id:
            raise ValueError("it names no incident")

    def parties(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The attackers and the victims that an incident names. A side that is many hosts is empty."""
        attacker, victim = self.source.ip, self.destination.ip
        others = tuple(host for host in self.related.ip if host not in (attacker, victim))
        return (attacker,) if attacker else others, (victim,) if victim else others if attacker else ()


def typed(event: Event) -> TypedEvent:
    """Raises msgspec.ValidationError for what is not one of our events."""
    return msgspec.convert(event, TypedEvent)
