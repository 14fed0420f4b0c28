"""One event as one line of JSON, CEF or readable text. No value can break out of its line or field."""

import datetime
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import msgspec

from models.tiers import Tier
from sensor.events.envelope import Event
from sensor.log import printable

Renderer: TypeAlias = Callable[[Event], bytes]

_CEF_SEVERITIES = (0, 1, 3, 5, 8, 10)
_CEF_HEADER = str.maketrans({"\\": "\\\\", "|": "\\|"})
_CEF_KEYS = {
    "externalId": "event.id", "dvchost": "observer.name", "act": "event.action", "cat": "sensor.attack.class",
    "spt": "source.port", "dpt": "destination.port", "proto": "network.transport", "in": "source.bytes",
    "out": "destination.bytes", "cnt": "sensor.incident.flows", "shost": "source.domain",
    "dhost": "destination.domain", "deviceInboundInterface": "observer.ingress.interface.name",
}  # fmt: skip
_CEF_CUSTOM = {
    "cs1": "sensor.tier", "cs2": "sensor.incident.id", "cs3": "sensor.subject", "cs4": "sensor.trend",
    "cs5": "network.community_id", "cs6": "sensor.previous_tier", "cfp1": "event.risk_score_norm",
    "cfp2": "sensor.confidence", "cn1": "sensor.stats.packets", "cn2": "sensor.stats.flows",
    "cn3": "sensor.stats.dropped",
}  # fmt: skip
# By tier: green, cyan, yellow, bold yellow, bold red, white on red.
_COLOURS = ("32", "36", "33", "1;33", "1;31", "1;37;41")


@cache
def _names(path: str) -> list[str]:
    return path.split(".")


def field(event: Event, path: str) -> Any:
    value: Any = event
    for name in _names(path):
        if (value := value.get(name)) is None:
            break
    return value


def tier_of(event: Event) -> Tier:
    return Tier[event["sensor"].get("tier", "SAFE")]


@cache
def _cef_header(product: str, version: str, action: str, attack: str | None) -> str:
    signature = f"{action}:{attack}" if attack else action
    header = ("sensor", product, version, signature, signature.replace(":", ": "))
    return "|".join(printable(part).translate(_CEF_HEADER) for part in header)


def _cef_value(value: object) -> str:
    return printable(str(value)).replace("\\", "\\\\").replace("=", "\\=")


def as_cef(event: Event) -> bytes:
    observer, attack = event["observer"], field(event, "sensor.attack.type")
    header = _cef_header(observer["product"], observer["version"], event["event"]["action"], attack)
    pairs: dict[str, Any] = {
        "rt": round(datetime.datetime.fromisoformat(event["@timestamp"]).timestamp() * 1000)
    }
    pairs |= {key: field(event, path) for key, path in _CEF_KEYS.items()}
    for role, version4, version6 in (("source", "src", "c6a2"), ("destination", "dst", "c6a3")):
        if address := field(event, f"{role}.ip"):
            pairs |= {version6: address, f"{version6}Label": role} if ":" in address else {version4: address}
        if mac := field(event, f"{role}.mac"):
            pairs[f"{role[0]}mac"] = mac.replace("-", ":")
    for key, path in _CEF_CUSTOM.items():
        if (value := field(event, path)) is not None:
            pairs |= {key: value, f"{key}Label": path.removeprefix("sensor.")}
    pairs["msg"] = event["message"]
    extension = " ".join([f"{key}={_cef_value(value)}" for key, value in pairs.items() if value is not None])
    return f"CEF:0|{header}|{_CEF_SEVERITIES[tier_of(event)]}|{extension}".encode()


def coloured(text: str, tier: Tier) -> str:
    return f"\x1b[{_COLOURS[tier]}m{text}\x1b[0m"


def _flow_text(event: Event) -> str:
    ends = []
    for end in (event["source"], event["destination"]):
        address = f"[{end['ip']}]" if ":" in end["ip"] and "port" in end else end["ip"]
        ends.append(f"{address}:{end['port']}" if "port" in end else address)
    network = event["network"]
    protocol = network.get("transport") or f"protocol {network['iana_number']}"
    return f"{protocol} {ends[0]} to {ends[1]}, {network['packets']:,} packets, {network['bytes']:,} bytes"


def as_text(event: Event, in_colour: bool = False) -> bytes:
    action, when = event["event"]["action"], event["@timestamp"][:19].replace("T", " ")
    message = printable(_flow_text(event) if action == "flow" else event["message"])
    label = f"{action:<10} {event['sensor'].get('tier', ''):<13}"
    if in_colour and action in ("alert", "escalation"):
        label, message = coloured(label, tier_of(event)), f"\x1b[1m{message}\x1b[0m"
    elif in_colour:
        label = f"\x1b[2m{label}\x1b[0m"
    return f"{when} {label} {message}".encode()


as_json = msgspec.json.Encoder().encode
RENDERERS: dict[str, Renderer] = {"json": as_json, "cef": as_cef, "text": as_text}
