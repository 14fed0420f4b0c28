"""The allow-list: suspicious flows that the operator expects, and that are no evidence."""

import calendar
import difflib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from ipaddress import ip_network
from typing import NamedTuple

import numpy as np

from features.flow import RESPONDER, SECOND
from features.jit import Record, Records, helper
from models.labels import Label
from sensor.errors import UsageError
from sensor.networks import EVERYWHERE, Words, is_within, network_words
from sensor.risk.incidents import Finding
from sensor.settings import Allow
from sensor.timers import NEVER

_ANY = -1
ENTRY = np.dtype(
    [("attacker", "i8", len(EVERYWHERE)), ("victim", "i8", len(EVERYWHERE))]
    + [(name, "i8") for name in ("number", "port", "label", "expires_us", "hits")]
)


def _labels_meant(entry: Allow, labels: Sequence[Label]) -> list[int]:
    if entry.type is None:
        return [_ANY]
    meant = [number for number, label in enumerate(labels) if label.name == entry.type.lower()]
    if not meant:
        nearest = difflib.get_close_matches(entry.type, [label.name for label in labels], n=1, cutoff=0)[0]
        raise UsageError(f"allow: the model has no attack type '{entry.type}'; the nearest is '{nearest}'")
    return meant


def _expiry_us(entry: Allow) -> int:
    """An entry holds through the last day, in UTC."""
    return (calendar.timegm(entry.expires.timetuple()) + 86_400) * SECOND if entry.expires else NEVER


@lru_cache(maxsize=1 << 15)
def _words(network: str | None) -> Words:
    """Parsing costs far more than matching."""
    return network_words(ip_network(network, strict=False)) if network else EVERYWHERE


def allow_table(entries: Sequence[Allow], labels: Sequence[Label]) -> Records:
    rows = []
    for number, entry in enumerate(entries):
        attacker, victim = _words(entry.attacker), _words(entry.victim)
        port = _ANY if entry.port is None else entry.port
        expires = _expiry_us(entry)
        rows += [
            (attacker, victim, number, port, label, expires, 0) for label in _labels_meant(entry, labels)
        ]
    return np.array(rows, ENTRY)


def hits_by_entry(entries: Sequence[Allow], table: Records) -> Counter[Allow]:
    hits: Counter[Allow] = Counter()
    for number, count in table[["number", "hits"]].tolist():
        hits[entries[number]] += count
    return hits


class Activity(NamedTuple):
    """What is known of an attack. An empty side is many hosts, and a port of None is many ports."""

    type: str
    port: int | None
    attackers: Sequence[str]
    victims: Sequence[str]


def _lie_within(network: str | None, hosts: Sequence[str]) -> bool:
    if not network:
        return True
    return bool(hosts) and all(is_within(_words(network), *_words(host)[:2]) for host in hosts)


def allows(entry: Allow, activity: Activity, stamp_us: int) -> bool:
    """Whether the entry allows all of the activity."""
    return (
        (entry.type is None or entry.type.lower() == activity.type)
        and entry.port in (None, activity.port)
        and _lie_within(entry.attacker, activity.attackers)
        and _lie_within(entry.victim, activity.victims)
        and stamp_us < _expiry_us(entry)
    )


def covers(entry: Allow, finding: Finding, stamp_us: int) -> bool:
    """Whether the entry allows all that an open finding is known to be about."""
    activity = Activity(finding.label.name, finding.port, finding.attackers, finding.victims)
    return allows(entry, activity, stamp_us)


@helper
def is_allowed(entries: Records, flow: Record, sides: Records, attacker: int, label: int) -> bool:
    victim = sides[1 - attacker]
    for entry in entries:
        if (
            entry["label"] in (_ANY, label)
            and (entry["port"] == _ANY or entry["port"] == sides[RESPONDER]["port"])
            and is_within(entry["attacker"], sides[attacker]["address_high"], sides[attacker]["address_low"])
            and is_within(entry["victim"], victim["address_high"], victim["address_low"])
            and flow["time_us"] + flow["skew_us"] < entry["expires_us"]
        ):
            entry["hits"] += 1
            return True
    return False
