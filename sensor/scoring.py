"""The scoring loop's work on one delivery: flow records in, events out."""

from collections.abc import Iterator, Sequence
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
from sensor.networks import Network, inside_table
from sensor.risk import evidence
from sensor.risk.allow import allow_table
from sensor.risk.casebook import Casebook
from sensor.risk.cases import kind_table
from sensor.risk.hosts import Hosts
from sensor.risk.incidents import Finding
from sensor.risk.judge import DETECTORS, FOREST, RULE, Judge
from sensor.risk.reasons import reason_for
from sensor.settings import Settings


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


class Scoring:
    def __init__(
        self, bundle: Bundle, settings: Settings, capacity: Capacity, home: Sequence[Network],
        envelopes: Envelopes, seed: int | None,
    ) -> None:  # fmt: skip
        risk = settings.risk
        self._bundle, self._envelopes, self._reports_flows = bundle, envelopes, settings.output.flows
        self._extractor = extractor_for(
            capacity, bundle.long_window or settings.model.long_window, False, seed
        )
        self._scorer = Scorer(bundle, NAMES)
        self._judge = Judge(bundle, risk.threshold)
        labels = self._judge.labels
        self._evidence = evidence.Evidence(
            capacity.flows, capacity.incidents, risk.quiet_seconds, risk.ongoing_seconds,
            kind_table(labels, self._judge.follows), inside_table(home),
            allow_table(settings.allow, labels), seed,
        )  # fmt: skip
        self.hosts = Hosts(risk, capacity.incidents)
        self.casebook = Casebook(labels, self.hosts, envelopes)
        self._scored_records = 0

    def counters(self) -> dict[str, int]:
        own = {"scored_records": self._scored_records, "evicted_subjects": self._extractor.evicted_subjects}
        return own | self._evidence.counters() | {"forgotten_hosts": self.hosts.forgotten}

    def score(self, batch: FlowBatch, now_us: int) -> Iterator[Event]:
        rows = self._extractor.extract(batch)
        verdicts = self._scorer.score(rows.matrix)
        judgements = self._judge.judge(rows.matrix, verdicts, self._scorer.anomaly_threshold)
        self._scored_records += len(judgements)
        reported = 0
        for news in self._evidence.gather(batch, rows.records, judgements, now_us):
            yield from self._flow_events(batch, reported, news.record)
            reported = news.record
            if news.kind == evidence.OPENED:
                finding = self.casebook.enter(news.case)
                example = self._example(finding, Scored(batch, rows, verdicts, judgements), news.row)
                yield from self.casebook.announce(finding, news.time_us, example)
            elif news.kind == evidence.WIDENED:
                yield from self.casebook.widen(news.case, news.time_us)
            elif news.kind == evidence.ONGOING:
                yield from self.casebook.report(news.case, news.time_us)
            else:
                yield from self.casebook.close(news.case, news.time_us)
        yield from self._flow_events(batch, reported, len(batch.flows))

    def _flow_events(self, batch: FlowBatch, first: int, end: int) -> Iterator[Event]:
        if self._reports_flows and first < end:
            has_srs = self._bundle.anrad is not None
            yield from flow_events(self._envelopes, batch, self._evidence.standings, first, end, has_srs)

    def _example(self, finding: Finding, scored: Scored, row: int) -> Example:
        record, values, judgement = scored.rows.records[row], scored.rows.matrix[row], scored.judgements[row]
        identity = next(identities(scored.batch, np.array([record])))
        label, detector = int(judgement["label"]), int(judgement["detector"])
        if detector == RULE:
            weightiest = [
                test.column for test in self._bundle.rules[label - len(self._bundle.labels)].conditions
            ]
        else:
            weightiest = self._scorer.weightiest_columns(values, label if detector == FOREST else None)
        parts = [float(part[row]) for part in scored.verdicts[1:] if part is not None]
        return Example(
            identity=identity,
            vlan=int(scored.batch.flows[record]["vlan"]),
            reason=reason_for(
                finding, dict(zip(NAMES, values.tolist(), strict=True)), identity.destination_port
            ),
            detector=DETECTORS[detector],
            confidence=float(judgement["confidence"]),
            weightiest=weightiest,
            anrad=tuple(parts) or None,
        )
