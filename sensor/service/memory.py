"""Carrying incidents and host tiers over a restart, and from one device to no other."""

import time
from collections import Counter
from collections.abc import Iterator

from sensor.capture.neighbours import Neighbours
from sensor.events.envelope import Entry, Event, without_flows
from sensor.events.status import clear_event
from sensor.log import log
from sensor.pipeline import Pipeline
from sensor.risk.amend import clear_host, close_allowed
from sensor.risk.saved import resume, saved_hosts, saved_incident
from sensor.service.state import State, StateFolder, set_aside

# Totals change without any event, so open incidents are saved this often too.
_ROUTINE_S = 60.0
_HANDOVER_CHECK_S = 1.0
# In a storm of incidents, or on a slow disk, saving takes at most this share of the time.
_SAVING_SHARE = 0.1
_QUICK_SAVE_S = 0.1


class Memory:
    def __init__(self, pipeline: Pipeline, neighbours: Neighbours, folder: StateFolder | None) -> None:
        self._pipeline, self._scoring = pipeline, pipeline.scoring
        self._neighbours, self._folder = neighbours, folder
        self._macs: dict[str, str] = {}
        self._changes_seen, self._is_stale = 0, False
        self._saved_at = self._rested_at = self._checked_at = 0.0

    def restore(self) -> Iterator[Event]:
        """Each incident that goes on says so, in case the last process was killed before its alert left."""
        if not self._folder or not (state := self._folder.load()):
            return
        pipeline, scoring = self._pipeline, self._scoring
        # A gateway that boots in 1970 cannot tell how long it was off.
        shift_us = pipeline.now_us - state.now_us - max(pipeline.stamp_us - state.stamp_us, 0)
        try:
            resume(state.incidents, state.hosts, shift_us, scoring.evidence, scoring.casebook, scoring.hosts)
        except (ValueError, TypeError, OverflowError) as error:
            set_aside(self._folder.file, error)
            return
        self._macs, scoring.earlier_hits = state.macs, Counter(dict(state.allow_hits))
        yield from self.close_allowed()
        for incident in scoring.casebook.incidents:
            yield from scoring.casebook.report(incident.open_findings[0].case, pipeline.now_us)

    def close_allowed(self) -> Iterator[Event]:
        pipeline, scoring = self._pipeline, self._scoring
        entries = scoring.policy.settings.allow
        return close_allowed(scoring.evidence, scoring.casebook, entries, pipeline.now_us, pipeline.stamp_us)

    def clear(self, host: str, why: str) -> Iterator[Event]:
        pipeline, scoring = self._pipeline, self._scoring
        log().info(f"cleared {host}: {why}")
        self._macs.pop(host, None)
        yield clear_event(pipeline.envelopes, pipeline.stamp_us, host, why)
        yield from clear_host(scoring.evidence, scoring.casebook, scoring.hosts, host, pipeline.now_us)

    def handovers(self) -> Iterator[Event]:
        """When an address passes to another device, its tier does not."""
        changes, now = self._neighbours.changes, time.monotonic()
        if changes == self._changes_seen or now < self._checked_at + _HANDOVER_CHECK_S:
            return
        self._changes_seen, self._checked_at = changes, now
        self._macs = {host: self._macs[host] for host in self._scoring.hosts.known() if host in self._macs}
        for host, mac in list(self._macs.items()):
            if (device := self._neighbours.device(host)) and device.mac != mac:
                yield from self.clear(host, f"the address has passed from {mac} to {device.mac}")

    def note(self, events: list[Entry]) -> None:
        """Name the devices in these events, and save what they announce before they leave."""
        for event in without_flows(events):
            action = event["event"]["action"]
            if action in ("stats", "start"):
                continue
            self._is_stale = True
            for end in filter(None, map(event.get, ("source", "destination"))):
                # An incident that a handover ends was not the new device's doing.
                if action != "resolved" and (device := self._neighbours.device(end["ip"])):
                    end |= {"mac": device.mac} | ({"domain": device.name} if device.name else {})
            if action == "tier" and event["sensor"]["tier"] != "SAFE":
                for host in event.get("related", {}).get("ip", ()):
                    if device := self._neighbours.device(host):
                        self._macs.setdefault(host, device.mac)
        now = time.monotonic()
        is_routine = now > self._saved_at + _ROUTINE_S and self._scoring.casebook.incidents
        if (self._is_stale or is_routine) and now >= self._rested_at:
            self.save()

    def save(self) -> None:
        if not self._folder:
            return
        pipeline, scoring, began = self._pipeline, self._scoring, time.monotonic()
        hits = scoring.allow_hits()
        state = State(
            now_us=pipeline.now_us,
            stamp_us=pipeline.stamp_us,
            incidents=[*map(saved_incident, scoring.casebook.incidents)],
            hosts=saved_hosts(scoring.hosts),
            macs=self._macs,
            allow_hits=[(entry, hits[entry]) for entry in scoring.policy.settings.allow if hits[entry]],
        )
        self._is_stale = not self._folder.save(state)
        self._saved_at = time.monotonic()
        rest = max(self._saved_at - began - _QUICK_SAVE_S, 0) / _SAVING_SHARE
        self._rested_at = self._saved_at + (_HANDOVER_CHECK_S if self._is_stale else rest)
