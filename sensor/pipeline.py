"""The whole path, from a source's frames to events. Live capture and replay both run this."""

import socket
from collections.abc import Callable, Iterator
from ipaddress import ip_network
from pathlib import Path
from threading import Event as Flag
from typing import Any

from features import EXTRACTOR_VERSION
from features.flow import flow_batch
from models.bundle import DEFAULT_BUNDLE, Bundle, load_bundle, with_baseline
from models.tiers import Tier
from sensor.assembly import Assembler
from sensor.capacity import Capacity
from sensor.capture.frames import Source
from sensor.events.envelope import Entry, Envelopes, Event
from sensor.events.size import fitted
from sensor.events.status import start_event, stats_event
from sensor.log import log, printable
from sensor.networks import Network
from sensor.rows import described, extractor_for
from sensor.scoring import Policy, Scoring
from sensor.settings import Model, Settings


def chosen_bundle(model: Model) -> Bundle:
    bundle = load_bundle(Path(model.bundle) if model.bundle else DEFAULT_BUNDLE)
    if bundle.extractor_version not in (None, EXTRACTOR_VERSION):
        log().warning(
            f"the model was fitted on features of extractor {bundle.extractor_version}, "
            f"and this is extractor {EXTRACTOR_VERSION}; train it again"
        )
    return with_baseline(bundle, load_bundle(Path(model.baseline))) if model.baseline else bundle


def sensor_name(settings: Settings) -> str:
    return settings.name or printable(socket.gethostname()).replace(" ", "-")


def home_networks(settings: Settings) -> list[Network]:
    return [ip_network(text, strict=False) for text in settings.home_networks]


class Pipeline:
    """Making one loads every kernel, so nothing compiles once packets are coming in."""

    def __init__(
        self, source: Source, stop: Flag, settings: Settings, bundle: Bundle, capacity: Capacity,
        seed: int | None = None, id_scope: str = "",
    ) -> None:  # fmt: skip
        self.source, policy = source, Policy(bundle, settings)
        self.envelopes = Envelopes(sensor_name(settings), id_scope)
        self.assembler = Assembler(source, stop, capacity, settings.capture.filter, seed)
        self.scoring = Scoring(policy, capacity, home_networks(settings), self.envelopes, seed)
        self._extractor, self._stop = extractor_for(capacity, policy.long_window, False, seed), stop
        self.pass_time(0)
        # The sensor's clock, and the time stamp that it stands for.
        self.now_us = self.stamp_us = 0

    def pass_time(self, now_us: int) -> list[Entry]:
        return self.scoring.score(flow_batch(0), self._extractor.extract(flow_batch(0)), now_us)

    def counters(self) -> dict[str, Any]:
        evicted = {"evicted_subjects": self._extractor.evicted_subjects}
        return self.assembler.counters() | evicted | self.scoring.counters()

    def peaks(self) -> list[tuple[str, Tier]]:
        return self.scoring.hosts.peaks()

    def stats(self, more_counters: dict[str, Any]) -> Event:
        counters = self.counters() | more_counters
        return stats_event(self.envelopes, self.stamp_us, counters, self.scoring.hosts.network_tier)

    def scored(self) -> Iterator[list[Entry]]:
        """A list for each delivery, often empty."""
        has_started, bundle = False, self.scoring.policy.bundle
        for (records, now_us, skew_us), rows in described(self.assembler, self._extractor, self._stop):
            events, self.now_us, self.stamp_us = [], now_us, now_us + skew_us
            if not has_started:
                has_started, first_us = True, self.assembler.first_stamp_us or 0
                events.append(start_event(self.envelopes, first_us, bundle, self.source.is_live))
            yield [*events, *self.scoring.score(records, rows, self.now_us)]

    def events(self, more_counters: Callable[[], dict[str, Any]] = dict) -> Iterator[list[Entry]]:
        """A whole replay."""
        yield from map(fitted, self.scored())
        yield fitted([*self.scoring.casebook.wind_up(self.stamp_us), self.stats(more_counters())])
