"""The whole path, from a source's frames to events. Live capture and replay both run this."""

import socket
from collections.abc import Callable, Iterator
from ipaddress import ip_network
from pathlib import Path
from threading import Event as Flag
from typing import Any

from features import EXTRACTOR_VERSION
from features.flow import SECOND, flow_batch
from models.bundle import DEFAULT_BUNDLE, Bundle, load_bundle, with_baseline
from sensor.assembly import Assembler
from sensor.capacity import Capacity
from sensor.capture.frames import Source
from sensor.events.envelope import Envelopes, Event
from sensor.events.status import start_event, stats_event
from sensor.log import log
from sensor.networks import interface_networks
from sensor.scoring import Scoring
from sensor.settings import Model, Settings


def chosen_bundle(model: Model) -> Bundle:
    bundle = load_bundle(Path(model.bundle) if model.bundle else DEFAULT_BUNDLE)
    if bundle.extractor_version not in (None, EXTRACTOR_VERSION):
        log().warning(
            f"the model was fitted on features of extractor {bundle.extractor_version}, "
            f"and this is extractor {EXTRACTOR_VERSION}; train it again"
        )
    return with_baseline(bundle, load_bundle(Path(model.baseline))) if model.baseline else bundle


class Pipeline:
    """Making one loads every kernel, so nothing compiles once packets are coming in."""

    def __init__(
        self, source: Source, stop: Flag, settings: Settings, bundle: Bundle, capacity: Capacity,
        seed: int | None = None,
    ) -> None:  # fmt: skip
        self._source, self._bundle = source, bundle
        self._stats_us = settings.output.stats_seconds * SECOND
        self.envelopes = Envelopes(settings.name or socket.gethostname())
        home = [ip_network(text, strict=False) for text in settings.home_networks]
        if source.is_live and not home:
            home = interface_networks(settings.capture.interfaces)
        self.assembler = Assembler(source, stop, capacity, settings.capture.filter, seed)
        self.scoring = Scoring(bundle, settings, capacity, home, self.envelopes, seed)
        list(self.scoring.score(flow_batch(0), 0))

    def events(self, more_counters: Callable[[], dict[str, Any]] = dict) -> Iterator[list[Event]]:
        """A list for each delivery, often empty."""

        def stats(stamp_us: int) -> Event:
            counters = self.assembler.counters() | self.scoring.counters() | more_counters()
            return stats_event(self.envelopes, stamp_us, counters, self.scoring.hosts.network_tier)

        has_started, stats_due, stamp_us = False, 0, 0
        for records, now_us, skew_us in self.assembler.deliveries():
            events = []
            stamp_us = now_us + skew_us
            if not has_started:
                has_started, stats_due = True, now_us + self._stats_us
                first_us = self.assembler.first_stamp_us or 0
                events.append(start_event(self.envelopes, first_us, self._bundle, self._source.is_live))
            events += self.scoring.score(records, now_us)
            if self._source.is_live and now_us >= stats_due:
                stats_due = now_us + self._stats_us
                events.append(stats(stamp_us))
            yield events
        yield [*self.scoring.casebook.wind_up(stamp_us), stats(stamp_us)]
