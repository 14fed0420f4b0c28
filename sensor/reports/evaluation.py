"""How a bundle did on a labelled table. The papers' reports reuse these parts."""

from collections.abc import Mapping

import numpy as np

from models.evaluation import Evaluation
from models.metrics import CONTEST_CLASSES, Confusion, auc, roc
from models.stages.anrad import RISK_BOUNDS, RISK_CATEGORIES
from models.table import Table
from models.tiers import Tier
from sensor.reports.document import Bars, Grid, Lines, Report, Section


def confusion_grid(title: str, confusion: Confusion) -> Grid:
    rows = [[name, *counts] for name, counts in zip(confusion.names, confusion.counts, strict=True)]
    return Grid(title, ["truth \\ answer", *confusion.names], rows, shaded=True)


def scores_grid(title: str, confusion: Confusion) -> Grid:
    columns = (confusion.precision, confusion.recall, confusion.f1, confusion.support)
    return Grid(
        title, ["", "precision", "recall", "F1", "rows"], list(zip(confusion.names, *columns, strict=True))
    )


def roc_chart(title: str, curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> list[Lines]:
    """One chart, or none if no curve has both positive and negative rows."""
    areas = {name: auc(*curve) for name, curve in curves.items()}
    series = {
        f"{name} ({area:.3f})": roc(*curves[name]) for name, area in areas.items() if not np.isnan(area)
    }
    return [Lines(title, "false positive rate", "true positive rate", series)] if series else []


def tier_curves(evaluation: Evaluation) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    truth = evaluation.table.tiers
    return {tier.name: (truth == tier, evaluation.by_tier[:, tier]) for tier in Tier}


def flagged_by_label(title: str, table: Table, flags: Mapping[str, np.ndarray]) -> Grid:
    counts = np.bincount(table.codes, minlength=len(table.labels))
    hits = [np.bincount(table.codes, flagged, len(counts)) for flagged in flags.values()]
    order = sorted(np.flatnonzero(counts), key=lambda code: (table.labels[code].tier, table.spellings[code]))
    rows = [
        [
            table.spellings[code],
            table.labels[code].tier.name,
            counts[code],
            *(own[code] / counts[code] for own in hits),
        ]
        for code in order
    ]
    return Grid(title, ["label", "tier", "rows", *flags], rows)


def _tiers(evaluation: Evaluation) -> Section:
    tiers = evaluation.tiers
    return Section(
        "Tiers",
        "",
        [
            scores_grid("Per tier", tiers),
            Grid("Ordinal error", ["tiers off", "share of rows"], list(enumerate(tiers.distances()))),
            confusion_grid("Confusion", tiers),
            Bars("F1 per tier", tiers.names, {"F1": tiers.f1}),
            *roc_chart("ROC per tier, with its area", tier_curves(evaluation)),
        ],
    )


def risk_grid(evaluation: Evaluation) -> Grid:
    is_attack, categories = evaluation.table.is_attack, np.digitize(evaluation.srs, RISK_BOUNDS)
    counts = [
        [
            name,
            np.count_nonzero(~is_attack[categories == number]),
            np.count_nonzero(is_attack[categories == number]),
        ]
        for number, name in enumerate(RISK_CATEGORIES)
    ]
    return Grid("Risk categories", ["category", "benign", "attack"], counts)


def _risk(evaluation: Evaluation) -> Section:
    is_attack = evaluation.table.is_attack
    names = ("deviation", "weakness", "anomaly", "SRS")
    curves = {name: (is_attack, part) for name, part in zip(names, evaluation.parts, strict=True)}
    return Section(
        "Security Risk Score",
        "",
        [
            confusion_grid("At the bundle's threshold", evaluation.anomaly_detection),
            risk_grid(evaluation),
            *roc_chart("ROC, with its area", curves),
        ],
    )


def evaluation_report(evaluation: Evaluation, table_name: str, *, with_cost: bool) -> Report:
    bundle, table = evaluation.bundle, evaluation.table
    summary, sections, flags = evaluation.summary(), [], {}
    if bundle.classifier:
        flags["flagged"] = evaluation.flagged
        if evaluation.knows_tiers:
            flags["right tier"] = evaluation.answered(lambda label: label.tier) == table.tiers
            classes = [
                scores_grid("Per class", evaluation.classes),
                confusion_grid("Confusion", evaluation.classes),
            ]
            sections += [_tiers(evaluation), Section("Classes", "", classes)]
            if with_cost and set(evaluation.classes.names) == set(CONTEST_CLASSES):
                summary["KDD Cup 99 average cost"] = evaluation.cost
    if bundle.anrad:
        flags["SRS flagged"] = evaluation.anomalous
        sections.append(_risk(evaluation))
    sources = f" It was trained on {'; '.join(bundle.sources)}." if bundle.sources else ""
    return Report(
        f"{bundle.name} on {table_name}",
        f"Model {bundle.version}, on {len(table):,} rows.{sources}",
        [
            Section("Summary", "", [Grid("Figures", ["measure", "value"], list(summary.items()))]),
            *sections,
            Section("Labels", "", [flagged_by_label("Share of each label's rows", table, flags)]),
        ],
    )
