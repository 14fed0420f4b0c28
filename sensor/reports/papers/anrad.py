"""ANRAD on CICIDS2017."""

from functools import partial
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from models.bundle import Bundle
from models.evaluation import Evaluation
from models.fitting.spread import fit_each
from models.metrics import auc, detection, threshold_at
from models.recipes import anrad, best
from models.recipes.options import Options
from models.stages.anrad import PAPER_WEIGHTS
from models.table import Table
from models.training import fit_recipe
from sensor.errors import SensorError
from sensor.progress import progress
from sensor.reports.document import Bars, Grid, Report, Section
from sensor.reports.evaluation import confusion_grid, flagged_by_label, risk_grid, roc_chart
from sensor.reports.papers.data import find_all
from sensor.tables.loading import load_table

_MEASURES = ("accuracy", "precision", "recall", "F1", "specificity", "false positive rate", "ROC-AUC")
# Tables V and VI.
_ANRAD = (0.8334, 0.7792, 0.4363, 0.5594, 0.9604, 0.0396, 0.7688)
_ISOLATION_FOREST = (0.8245, 0.7339, 0.4330, 0.5447, 0.9498, 0.0502, 0.7609)
# Table VII: recall and F1, by how the family's labels begin.
_FAMILIES = {
    "DDoS": (0.6366, 0.7661), "PortScan": (0.0018, 0.0035),
    "Web Attack": (0.0073, 0.0093), "Infiltration": (0.6111, 0.0333),
}  # fmt: skip
_COLUMNS = tuple(dict.fromkeys(anrad.COLUMNS + best.ANOMALY_COLUMNS))
_DAYS = 8
_AT_RATE = f"with each threshold set to flag {anrad.FALSE_POSITIVE_RATE:.2%} of the benign test rows"


class _Data(NamedTuple):
    baseline: Table
    test: Table
    note: str


def _load(folder: Path) -> _Data:
    days = find_all(folder, r"[^/]*workinghours[^/]*\.pcap_iscx")
    monday = [path for path in days if path.name.lower().startswith("monday")]
    if monday and len(days) > 1:
        fitted, tested = monday, [path for path in days if path not in monday]
        source = f"Monday against the other days, from {len(days)} of the data set's {_DAYS} files"
    else:
        fitted, tested = find_all(folder, "baseline"), find_all(folder, "evaluation")
        source = "These figures are from a SAMPLE of the data set, where the paper used 2,830,743 rows"
    if not (fitted and tested):
        raise SensorError(
            f"{folder} holds neither CICIDS2017's files (Monday-WorkingHours.pcap_ISCX.csv and the rest) "
            "nor a sample named baseline.csv and evaluation.csv"
        )
    baseline, test = load_table(fitted, _COLUMNS)[0], load_table(tested, _COLUMNS)[0]
    if test.is_attack.all() or not test.is_attack.any():
        raise SensorError(f"{tested[0]}: the test rows must hold both benign traffic and attacks")
    baseline = baseline.take(~baseline.is_attack)
    return _Data(
        baseline, test, f"{source}: {len(baseline):,} benign rows to fit on, {len(test):,} to test on."
    )


def _at_paper_rate(table: Table, scores: np.ndarray) -> np.ndarray:
    return scores > threshold_at(scores[~table.is_attack], anrad.FALSE_POSITIVE_RATE)


def _measures(table: Table, scores: np.ndarray, flagged: np.ndarray | None = None) -> list[float]:
    found = detection(table.is_attack, _at_paper_rate(table, scores) if flagged is None else flagged)
    return [
        found.accuracy, found.precision[1], found.recall[1], found.f1[1],
        found.recall[0], found.false_positive_rate[1], auc(table.is_attack, scores),
    ]  # fmt: skip


def _overall(ours: Evaluation, improved: Evaluation, note: str) -> Section:
    test = ours.table
    scores = {"ANRAD": ours.srs, "Isolation Forest": ours.parts[2], "best": improved.srs}
    measured = {name: _measures(test, own) for name, own in scores.items()}
    columns = {
        "ANRAD, paper": _ANRAD, "ANRAD": measured["ANRAD"],
        "Isolation Forest, paper": _ISOLATION_FOREST, "Isolation Forest": measured["Isolation Forest"],
        "best": measured["best"],
    }  # fmt: skip
    own = [_measures(test, run.srs, run.anomalous) for run in (ours, improved)]
    return Section(
        "Overall",
        f"{note} 'best' is this program's default recipe, fitted on the same benign rows.",
        [
            Grid(
                _AT_RATE.capitalize(),
                ["measure", *columns],
                list(zip(_MEASURES, *columns.values(), strict=True)),
            ),
            Bars("Isolation Forest, ANRAD and best", _MEASURES, measured),
            *roc_chart("ROC, with its area", {name: (test.is_attack, own) for name, own in scores.items()}),
            Grid(
                "With thresholds set on held-out baseline rows",
                ["measure", "ANRAD", "best"],
                list(zip(_MEASURES, *own, strict=True)),
            ),
            confusion_grid("Confusion of ANRAD", detection(test.is_attack, _at_paper_rate(test, ours.srs))),
            risk_grid(ours),
        ],
    )


def _families(ours: Evaluation, improved: Evaluation) -> Section:
    test, rows = ours.table, []
    flags = {"ANRAD": _at_paper_rate(test, ours.srs), "best": _at_paper_rate(test, improved.srs)}
    for family, (recall, f1) in _FAMILIES.items():
        members = test.per_row([name.lower().startswith(family.lower()) for name in test.spellings])
        judged = members | ~test.is_attack
        found = [detection(members[judged], flagged[judged]) for flagged in flags.values()]
        f1s = [own.f1[1] if members.any() else None for own in found]
        rows.append([family, members.sum(), recall, *(own.recall[1] for own in found), f1, *f1s])
    header = ["family", "rows", "recall, paper", "recall", "recall, best", "F1, paper", "F1", "F1, best"]
    return Section(
        "Attack families",
        f"Measured {_AT_RATE}. A family's F1 counts every benign test row.",
        [Grid("The paper's four", header, rows), flagged_by_label("Share flagged", test, flags)],
    )


def _ablation(ours: Evaluation) -> Section:
    measured = {}
    for chosen in (list(subset) for size in (1, 2, 3) for subset in combinations(range(3), size)):
        scores = np.array(PAPER_WEIGHTS, np.float32)[chosen] @ ours.parts[chosen]
        measured["+".join("DWA"[part] for part in chosen)] = _measures(ours.table, scores)
    charted = {name: [row[_MEASURES.index(name)] for row in measured.values()] for name in ("F1", "ROC-AUC")}
    return Section(
        "Ablation",
        f"Measured {_AT_RATE}. The paper's text does not give its own figures.",
        [
            Grid("Components", ["components", *_MEASURES], [[name, *row] for name, row in measured.items()]),
            Bars("Components", list(measured), charted),
        ],
    )


def _other_year(folder: Path, bundles: dict[str, Bundle], options: Options) -> list[Section]:
    paths = find_all(folder, r"cse-cic-ids2018/per_class/[^/.]+")
    if not paths:
        return []
    test = load_table(paths, quiet=True)[0]
    flags = {name: Evaluation(bundle, test).anomalous for name, bundle in bundles.items()}
    if labelled := find_all(folder, r"cicids2017/(baseline|(per_class|heads)/[^/.]+)"):
        supervised = fit_recipe("best", load_table(labelled, quiet=True)[0], options)
        if supervised.classifier:
            flags["best, with 2017's attacks"] = Evaluation(supervised, test).flagged
    recalls = [(name, flagged[test.is_attack].mean()) for name, flagged in flags.items()]
    return [
        Section(
            "Fitted on 2017, tested on 2018",
            f"A sample of CSE-CIC-IDS2018, with each model's own threshold. Benign rows: "
            f"{np.count_nonzero(~test.is_attack):,}. Recall says little unless they show few false alarms.",
            [
                Grid("All attacks", ["model", "recall"], recalls),
                flagged_by_label("Share flagged", test, flags),
            ],
        )
    ]


def reproduce(folder: Path, options: Options) -> Report:
    data = _load(folder)
    with progress("fitting and scoring", 4) as advance:
        runs, fits = [], [partial(fit_recipe, recipe, data.baseline) for recipe in ("anrad", "best")]
        for bundle in fit_each(fits, options, len(data.baseline)):
            runs.append(Evaluation(bundle, data.test))
            advance(1)
        ours, improved = runs
        sections = [_overall(ours, improved, data.note), _families(ours, improved), _ablation(ours)]
        advance(1)
    sections += _other_year(folder, {"ANRAD": ours.bundle, "best": improved.bundle}, options)
    return Report(
        "ANRAD on CICIDS2017",
        "Ravi et al., ANRAD: Adaptive Network Risk and Anomaly Detection for Risk-Based Network Breach "
        "Identification. Data: Sharafaldin, Lashkari and Ghorbani, ICISSP 2018.",
        sections,
    )
