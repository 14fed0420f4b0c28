"""Keeping an event within what every syslog receiver takes, by leaving out whole fields."""

import msgspec

from sensor.events.envelope import Entry, Event, without_flows

LONGEST_MESSAGE = 2048
_LONGEST_HEADER = 128  # RFC 5424's, with the longest name that a sensor may have
# The least missed first.
_OPTIONAL = (
    "sensor.attack.mechanism", "sensor.attack.effect", "threat.tactic", "sensor.features", "sensor.example",
    "threat", "source.domain", "destination.domain",
)  # fmt: skip


def _fits(event: Event) -> bool:
    return len(msgspec.json.encode(event)) <= LONGEST_MESSAGE - _LONGEST_HEADER


def _shrink(event: Event) -> None:
    for path in _OPTIONAL:
        if _fits(event):
            return
        *parents, name = path.split(".")
        holder = event
        for parent in parents:
            holder = holder.get(parent, {})
        holder.pop(name, None)
    hosts = event.get("related", {}).get("ip", [])
    while len(hosts) > 2 and not _fits(event):
        hosts.pop()
    if "reason" in event["event"] and not _fits(event):  # the message only repeats it
        event["message"] = event["message"].partition(":")[0]


def fitted(entries: list[Entry]) -> list[Entry]:
    for event in without_flows(entries):  # those are always short
        _shrink(event)
    return entries
