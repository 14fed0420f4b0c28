"""The scoring loop's work on one delivery: flow records in, events out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from features.columns import NAMES
from features.extractor import Extractor, Rows
from features.flow import FlowBatch
from features.jit import Records
from models.bundle import Bundle
from models.scorer import Scorer, Verdicts
from sensor.capacity import Capacity
from sensor.events.envelope import Envelopes, Event
from sensor.events.flows import flow_events, identities
from sensor.events.risk import Example
from sensor.networks import Network, direction, inside_table
from sensor.risk import evidence
from sensor.risk.allow import allow_table, hits_by_entry
from sensor.risk.casebook import Casebook
from sensor.risk.cases import kind_table
from sensor.risk.hosts import Hosts
from sensor.risk.incidents import Finding
from sensor.risk.judge import DETECTORS, FOREST, RULE, Judge
from sensor.risk.reasons import reason_for
from sensor.settings import Allow, Settings


class Scored(NamedTuple):
    batch: FlowBatch
    rows: Rows
    verdicts: Verdicts
    judgements: Records


def extractor_for(
    capacity: Capacity, long_window: int, describes_every_end: bool, seed: int | None
) -> Extractor:
    return Extractor(
        flows=capacity.flows, subjects=capacity.subjects, window_flows=capacity.window_flows,
        long_window=long_window, describes_every_end=describes_every_end, seed=seed,
    )  # fmt: skip


class Policy:
    """What a reload can replace. Making one checks that model and settings fit, and changes nothing."""

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self.bundle, self.settings = bundle, settings
        self.long_window = bundle.long_window or settings.model.long_window
        self.scorer = Scorer(bundle, NAMES)
        self.judge = Judge(bundle, settings.risk.threshold)
        self.kinds = kind_table(self.judge.labels, self.judge.follows)
        self.allowed = allow_table(settings.allow, self.judge.labels)


class Scoring:
    def __init__(
        self,
        policy: Policy,
        capacity: Capacity,
        home: Sequence[Network],
        envelopes: Envelopes,
        seed: int | None,
    ) -> None:
        risk = policy.settings.risk
        self.policy, self._envelopes = policy, envelopes
        self._extractor = extractor_for(capacity, policy.long_window, False, seed)
        self.evidence = evidence.Evidence(
            capacity.flows, capacity.incidents, risk.quiet_seconds, risk.ongoing_seconds, policy.kinds,
            inside_table(home), policy.allowed, seed,
        )  # fmt: skip
        self.hosts = Hosts(risk, capacity.incidents)
        self.casebook = Casebook(policy.judge.labels, self.hosts, envelopes)
        self._scored_records = 0
        self.earlier_hits: Counter[Allow] = Counter()
        # For the daemon: it names interfaces, and learns its baseline from what has been scored.
        self.interface_names: Mapping[int, str] = {}
        self.latest: Scored | None = None

    def adopt(self, policy: Policy) -> None:
        """Flows, evidence and incidents stay."""
        risk, self.earlier_hits = policy.settings.risk, self.allow_hits()
        self.policy, self.casebook.labels = policy, policy.judge.labels
        self.evidence.kinds, self.evidence.allowed = policy.kinds, policy.allowed
        self.evidence.set_times(risk.quiet_seconds, risk.ongoing_seconds)
        self.hosts.configure(risk)

    def allow_hits(self) -> Counter[Allow]:
        return self.earlier_hits + hits_by_entry(self.policy.settings.allow, self.policy.allowed)

    def counters(self) -> dict[str, int]:
        own = {"scored_records": self._scored_records, "evicted_subjects": self._extractor.evicted_subjects}
        counts = own | self.evidence.counters() | {"forgotten_hosts": self.hosts.forgotten}
        return counts | {"allowed": counts["allowed"] + self.earlier_hits.total()}

    def score(self, batch: FlowBatch, now_us: int) -> Iterator[Event]:
        rows = self._extractor.extract(batch)
        verdicts = self.policy.scorer.score(rows.matrix)
        judgements = self.policy.judge.judge(rows.matrix, verdicts, self.policy.scorer.anomaly_threshold)
        self._scored_records += len(judgements)
        reported, scored = 0, Scored(batch, rows, verdicts, judgements)
        self.latest = scored
        for news in self.evidence.gather(batch, rows.records, judgements, now_us):
            yield from self._flow_events(batch, reported, news.record)
            reported = news.record
            if news.kind == evidence.OPENED:
                finding = self.casebook.enter(news.case)
                example = self._example(finding, scored, news.row)
                yield from self.casebook.announce(finding, news.time_us, example)
            elif news.kind == evidence.WIDENED:
                yield from self.casebook.widen(news.case, news.time_us)
            elif news.kind == evidence.ONGOING:
                yield from self.casebook.report(news.case, news.time_us)
            else:
                yield from self.casebook.close(news.case, news.time_us)
        yield from self._flow_events(batch, reported, len(batch.flows))

    def _flow_events(self, batch: FlowBatch, first: int, end: int) -> Iterator[Event]:
        if self.policy.settings.output.flows and first < end:
            has_srs = self.policy.bundle.anrad is not None
            yield from flow_events(self._envelopes, batch, self.evidence.standings, first, end, has_srs)

    def _example(self, finding: Finding, scored: Scored, row: int) -> Example:
        record, values, judgement = scored.rows.records[row], scored.rows.matrix[row], scored.judgements[row]
        identity = next(identities(scored.batch, np.array([record])))
        label, detector = int(judgement["label"]), int(judgement["detector"])
        if detector == RULE:
            weightiest = [
                test.column
                for test in self.policy.bundle.rules[label - len(self.policy.bundle.labels)].conditions
            ]
        else:
            weightiest = self.policy.scorer.weightiest_columns(values, label if detector == FOREST else None)
        parts = [float(part[row]) for part in scored.verdicts[1:] if part is not None]
        return Example(
            identity=identity,
            vlan=int(scored.batch.flows[record]["vlan"]),
            interface=self.interface_names.get(int(scored.batch.flows[record]["interface"])),
            direction=direction(self.evidence.inside, identity.source, identity.destination),
            reason=reason_for(
                finding, dict(zip(NAMES, values.tolist(), strict=True)), identity.destination_port
            ),
            detector=DETECTORS[detector],
            confidence=float(judgement["confidence"]),
            weightiest=weightiest,
            anrad=tuple(parts) or None,
        )
