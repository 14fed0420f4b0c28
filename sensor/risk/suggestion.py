"""The narrowest allow-list entry that would silence an alert."""

from collections.abc import Iterable

import msgspec

from sensor.events.shape import TypedEvent
from sensor.log import printable

# Scans, floods and anomalies range over ports, so the port of their example flow says nothing.
_CLASSES_OF_ONE_PORT, _TYPES_OF_ONE_PORT = ("r2l", "u2r"), ("web_scan", "slow_http", "http_flood")
# The model gives some of the same flood's flows these names, under which the alert would come back.
_ALSO_SEEN_AS = {"reflection": ("udp_flood", "icmp_flood")}


def sole_port(alert: TypedEvent) -> int | None:
    """The responder's port, if the whole attack is taken to be on it."""
    attack = alert.sensor.attack
    is_one = attack.attack_class in _CLASSES_OF_ONE_PORT or attack.type in _TYPES_OF_ONE_PORT
    return alert.sensor.example.destination.port if is_one else None


def _entry(alert: TypedEvent, attack_type: str) -> str:
    keys = {
        "attacker": alert.source.ip,
        "victim": alert.destination.ip,
        "port": sole_port(alert),
        "type": printable(attack_type) or None,
    }
    given = {key: value for key, value in keys.items() if value is not None}
    if not given:
        return "# This alert names no host, port or type that an entry could match.\n"
    entry = {"reason": f"expected; see alert {alert.event.id}", **given}
    # Printable text is quoted in TOML as it is in JSON.
    lines = [f"{key} = {msgspec.json.encode(value).decode()}" for key, value in entry.items()]
    lines += [f"# holds for any {role}" for role in ("attacker", "victim") if role not in given]
    return "\n".join(("[[allow]]", *lines, ""))


def entry_text(alert: TypedEvent) -> str:
    """TOML to paste at the end of the settings file. It ends with a line break."""
    attack_type = alert.sensor.attack.type
    return "\n".join(_entry(alert, name) for name in (attack_type, *_ALSO_SEEN_AS.get(attack_type, ())))


def entries_text(alerts: Iterable[TypedEvent]) -> str:
    """Alerts that differ only in tier, as a beacon's may, need one entry."""
    distinct = {(it.sensor.attack.type, it.source.ip, it.destination.ip, sole_port(it)): it for it in alerts}
    return "\n".join(map(entry_text, distinct.values()))
