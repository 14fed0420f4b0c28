"""Turn news about cases into incidents, host tiers and their events."""

from collections.abc import Iterator, Sequence

from features.jit import Record
from models.labels import Label
from sensor.events.envelope import Envelopes, Event
from sensor.events.risk import Example, alert_event, change_events, progress_event
from sensor.risk.beacons import BEACON, is_lone_beacon, own_conduct
from sensor.risk.hosts import Hosts
from sensor.risk.incidents import Finding, Incident, incident_key
from sensor.risk.trends import Step


def _serial(case: Record) -> int:
    return abs(int(case["serial"]))


class Casebook:
    def __init__(self, labels: Sequence[Label], hosts: Hosts, envelopes: Envelopes) -> None:
        self.labels, self._hosts, self._envelopes = labels, hosts, envelopes
        self._findings: dict[int, Finding] = {}
        self._incidents: dict[tuple[object, ...], Incident] = {}
        self._beacons: set[Finding] = set()

    @property
    def incidents(self) -> list[Incident]:
        return list(self._incidents.values())

    @property
    def findings(self) -> list[Finding]:
        return list(self._findings.values())

    def resume(self, incident: Incident) -> None:
        """Take over an incident from an earlier process."""
        self._incidents[incident.key] = incident
        self._findings |= {_serial(finding.case): finding for finding in incident.open_findings}
        self._beacons |= {finding for finding in incident.open_findings if finding.label.name == BEACON}

    def enter(self, case: Record) -> Finding:
        """A case has just got enough evidence. `announce` must follow."""
        label = self.labels[case["label"]]
        key = incident_key(label, case)
        if key not in self._incidents:
            identifier = self._envelopes.identifier(
                f"{key} {case['first_us'] + case['skew_us']} {_serial(case)}"
            )
            self._incidents[key] = Incident(identifier, key, int(case["first_us"]))
        finding = self._findings[_serial(case)] = Finding(label, case, self._incidents[key])
        finding.name_parties()
        finding.incident.open_findings.append(finding)
        if label.name == BEACON:
            self._beacons.add(finding)
            case["is_corroborated"] = not is_lone_beacon(label)
        return finding

    def conduct(self, finding: Finding, now_us: int) -> list[Step]:
        """What else a beacon's host has done lately."""
        hosts = finding.attackers if finding in self._beacons else ()
        return [step for host in hosts for step in own_conduct(host, self._hosts.history(host), now_us)]

    def announce(self, finding: Finding, now_us: int, example: Example) -> Iterator[Event]:
        finding.port = example.identity.destination_port
        if finding.label.tier > finding.incident.tier:
            finding.incident.lead, skew_us = finding, int(finding.case["skew_us"])
            yield alert_event(self._envelopes, now_us + skew_us, skew_us, finding, example)
        yield from self._involve(finding, finding.hosts, now_us)

    def widen(self, case: Record, now_us: int) -> Iterator[Event]:
        finding = self._findings[_serial(case)]
        before = finding.hosts
        finding.name_parties()
        yield from self._involve(finding, [host for host in finding.hosts if host not in before], now_us)

    def report(self, case: Record, now_us: int) -> Iterator[Event]:
        incident, skew_us = self._findings[_serial(case)].incident, int(case["skew_us"])
        if _serial(incident.open_findings[0].case) == _serial(case):
            yield progress_event(self._envelopes, now_us + skew_us, skew_us, incident, None)

    def close(self, case: Record, now_us: int, why: str = "quiet") -> Iterator[Event]:
        finding = self._findings.pop(_serial(case))
        incident, step = finding.incident, self._step(finding, now_us)
        incident.close(finding)
        self._beacons.discard(finding)
        if not incident.open_findings:
            del self._incidents[incident.key]
            yield progress_event(self._envelopes, step.stamp_us, int(case["skew_us"]), incident, why)
        for change in self._hosts.remove(finding, step):
            yield from change_events(self._envelopes, step.stamp_us, change)

    def release(self, finding: Finding, host: str, now_us: int) -> Iterator[Event]:
        """The finding goes on without this host, which its case no longer names."""
        finding.name_parties()
        step = self._step(finding, now_us)
        for change in self._hosts.remove(finding, step, [host]):
            yield from change_events(self._envelopes, step.stamp_us, change)

    def wind_up(self, stamp_us: int) -> Iterator[Event]:
        """Give each open incident's totals. Tiers stay: that the input ended makes no host safe."""
        for incident in self._incidents.values():
            skew_us = int(incident.open_findings[0].case["skew_us"])
            yield progress_event(self._envelopes, stamp_us, skew_us, incident, "end_of_input")

    def _step(self, finding: Finding, now_us: int) -> Step:
        label, stamp_us = finding.label, now_us + int(finding.case["skew_us"])
        return Step(
            now_us, stamp_us, label.tier, label.name, finding.incident.id, finding.attackers, finding.victims
        )

    def _involve(self, finding: Finding, hosts: Sequence[str], now_us: int) -> Iterator[Event]:
        step = self._step(finding, now_us)
        for change in self._hosts.add(finding, hosts, step):
            yield from change_events(self._envelopes, step.stamp_us, change)
        # Such a beacon is raised at its next check-in, which then is the alert's example.
        for beacon in self._beacons:
            if not set(beacon.attackers).isdisjoint(finding.attackers) and self.conduct(beacon, now_us):
                beacon.case["is_corroborated"] = True
