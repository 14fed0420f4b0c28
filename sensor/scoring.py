"""The scoring loop's work on one delivery: rows of features in, events out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from features.columns import NAMES
from features.extractor import Rows
from features.flow import FlowBatch
from features.jit import Records
from models.bundle import Bundle
from models.scorer import Scorer, Verdicts
from sensor.capacity import Capacity
from sensor.events.envelope import Entry, Envelopes, Event
from sensor.events.identity import identity_of
from sensor.events.risk import Example
from sensor.networks import Network, direction, inside_table
from sensor.risk.allow import allow_table, hits_by_entry
from sensor.risk.casebook import Casebook
from sensor.risk.cases import kind_table
from sensor.risk.docket import ONGOING, OPENED, WIDENED
from sensor.risk.evidence import Evidence, News
from sensor.risk.hosts import Hosts
from sensor.risk.incidents import Finding
from sensor.risk.judge import DETECTORS, FOREST, RULE, Judge
from sensor.risk.reasons import reason_for
from sensor.risk.second_opinion import SecondOpinion
from sensor.settings import Allow, Settings, learns


class Scored(NamedTuple):
    batch: FlowBatch
    rows: Rows
    verdicts: Verdicts
    judgements: Records


class Policy:
    """What a reload can replace. Making one checks that model and settings fit, and changes nothing."""

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self.bundle, self.settings = bundle, settings
        self.long_window = bundle.long_window or settings.model.long_window
        self.scorer = Scorer(bundle, NAMES)
        self.judge = Judge(bundle, settings.risk.threshold)
        self.kinds = kind_table(self.judge.labels, self.judge.follows)
        self.allowed = allow_table(settings.allow, self.judge.labels)
        self.second_opinion = SecondOpinion() if settings.model.baseline or learns(settings) else None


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
        self.evidence = Evidence(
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
        own = {"scored_records": self._scored_records}
        counts = own | self.evidence.counters() | {"forgotten_hosts": self.hosts.forgotten}
        return counts | {"allowed": counts["allowed"] + self.earlier_hits.total()}

    def score(self, batch: FlowBatch, rows: Rows, now_us: int) -> list[Entry]:
        verdicts = self.policy.scorer.score(rows.matrix)
        judgements = self.policy.judge.judge(rows.matrix, verdicts, self.policy.scorer.anomaly_threshold)
        if self.policy.second_opinion:
            self.policy.second_opinion.veto(rows.matrix, judgements)
        self._scored_records += len(judgements)
        self.latest = scored = Scored(batch, rows, verdicts, judgements)
        told = [
            (news.record, list(self._tell(news, scored)))
            for news in self.evidence.gather(batch, rows.records, judgements, now_us)
        ]
        if not self.policy.settings.output.flows:
            return [event for _, events in told for event in events]
        from sensor.events.flows import finished_flows  # it loads Arrow

        flows = finished_flows(self._envelopes, batch, self.evidence.standings, verdicts.srs is not None)
        entries: list[Entry] = []
        reported = 0
        for record, events in [*told, (len(batch.flows), [])]:
            entries += [*flows.between(reported, record), *events]
            reported = record
        return entries

    def _tell(self, news: News, scored: Scored) -> Iterator[Event]:
        if news.kind == OPENED:
            finding = self.casebook.enter(news.case)
            return self.casebook.announce(finding, news.time_us, self._example(finding, scored, news.row))
        if news.kind == WIDENED:
            return self.casebook.widen(news.case, news.time_us)
        if news.kind == ONGOING:
            return self.casebook.report(news.case, news.time_us)
        return self.casebook.close(news.case, news.time_us)

    def _example(self, finding: Finding, scored: Scored, row: int) -> Example:
        record, values, judgement = scored.rows.records[row], scored.rows.matrix[row], scored.judgements[row]
        identity = identity_of(scored.batch, record)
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
                finding,
                dict(zip(NAMES, values.tolist(), strict=True)),
                identity.destination_port,
                self.casebook.conduct(finding, int(finding.case["last_us"])),
            ),
            detector=DETECTORS[detector],
            confidence=float(judgement["confidence"]),
            weightiest=weightiest,
            anrad=tuple(parts) or None,
        )
