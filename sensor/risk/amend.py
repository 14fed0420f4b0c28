"""Ending incidents on someone's word: a host has been cleaned, or the allow-list has grown."""

from collections.abc import Iterator, Sequence

from features.addresses import address_words
from sensor.events.envelope import Event
from sensor.risk.allow import covers
from sensor.risk.casebook import Casebook
from sensor.risk.evidence import Evidence
from sensor.risk.hosts import Hosts
from sensor.settings import Allow


def close_allowed(
    evidence: Evidence, casebook: Casebook, entries: Sequence[Allow], now_us: int, stamp_us: int
) -> Iterator[Event]:
    for finding in casebook.findings:
        if any(covers(entry, finding, stamp_us) for entry in entries):
            evidence.dismiss(finding.case)
            yield from casebook.close(finding.case, now_us, "allowed")


def clear_host(
    evidence: Evidence, casebook: Casebook, hosts: Hosts, host: str, now_us: int
) -> Iterator[Event]:
    """Cleaning one victim of a scan says nothing of the scanner, so such a finding goes on without it."""
    words = address_words(host)
    evidence.dismiss_undecided(words)
    for finding in casebook.findings:
        case = finding.case
        keyed = {"attacker": finding.attackers, "victim": finding.victims, "pair": finding.hosts}
        if host in keyed[finding.label.keyed_by]:
            evidence.dismiss(case)
            yield from casebook.close(case, now_us, "cleared")
        elif host in finding.hosts:
            places = (case["members"] == words).all(1)
            case["is_named"][places] = case["weights"][places] = 0
            yield from casebook.release(finding, host, now_us)
    hosts.forget(host)
