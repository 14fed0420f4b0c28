"""The reduced-error-pruned tree against K2, on KDD Cup 99."""

from pathlib import Path
from time import perf_counter

import numpy as np

from models.bundle import Bundle
from models.evaluation import Evaluation
from models.fitting import assemble
from models.recipes import k2, rep
from models.recipes.options import Options
from models.scorer import Scorer
from models.table import Table
from models.training import fit_recipe
from sensor.progress import progress
from sensor.reports.document import Bars, Cell, Grid, Report, Section
from sensor.reports.evaluation import confusion_grid
from sensor.reports.papers.data import load_kdd99
from sensor.reports.papers.kdd99 import CREDIT, corrected_section, split_note

# Table II: true and false positive rates.
_RATES = {
    "REP": {
        "dos": (1.0, 0.001), "probe": (0.978, 0.0), "r2l": (0.982, 0.0),
        "u2r": (0.667, 0.0), "normal": (0.999, 0.0),
    },
    "K2": {
        "dos": (0.988, 0.0), "probe": (0.978, 0.005), "r2l": (0.959, 0.001),
        "u2r": (0.810, 0.005), "normal": (0.985, 0.002),
    },
}  # fmt: skip
# The diagonals of Tables III and IV, over their 167,967 rows.
_ACCURACY = {"REP": 167_895 / 167_967, "K2": 165_873 / 167_967}
_WARM_UP_ROWS = 100


def _scoring_seconds(bundle: Bundle, table: Table) -> float:
    scorer = Scorer(bundle, table.columns)
    scorer.score(table.matrix[:0])
    start = perf_counter()
    scorer.score(table.matrix)
    return perf_counter() - start


def _classes(split: dict[str, Evaluation], corrected: dict[str, Evaluation], note: str) -> Section:
    accuracies = [
        [name, _ACCURACY[name], run.classes.accuracy, corrected[name].classes.accuracy]
        for name, run in split.items()
    ]
    items: list[Grid | Bars] = [Grid("Accuracy", ["model", "paper", "random split", "corrected"], accuracies)]
    for name, run in split.items():
        ours, other, rows = run.classes, corrected[name].classes, []
        for attack_class, (true_rate, false_rate) in _RATES[name].items():
            place = ours.names.index(attack_class)
            true_rates = (true_rate, ours.recall[place], other.recall[place])
            false_rates = (false_rate, ours.false_positive_rate[place], other.false_positive_rate[place])
            rows.append([attack_class, *true_rates, *false_rates])
        header = [f"{rate}{source}" for rate in ("TPR", "FPR") for source in (", paper", "", ", corrected")]
        items += [
            Grid(f"{name}, per class", ["class", *header], rows),
            confusion_grid(f"Confusion of {name}", ours),
        ]
    recalls = {name: run.classes.recall for name, run in split.items()}
    return Section(
        "REP and K2", note, [*items, Bars("True positive rate", split["REP"].classes.names, recalls)]
    )


def reproduce(folder: Path, options: Options) -> Report:
    table, corrected = load_kdd99(folder)
    fitted, judged = table.split(0.66, options.seed)
    with progress("fitting and scoring", 3) as advance:
        best = fit_recipe("best", table, options)
        # The next two are timed, so they run here, one after the other, with their kernels loaded.
        k2.fit(fitted.split(_WARM_UP_ROWS / len(fitted), options.seed)[0], options)
        advance(1)
        started = perf_counter()
        pruned = rep.grow_and_prune(fitted, options)
        between = perf_counter()
        network = k2.fit(fitted, options)
        fitting = [between - started, perf_counter() - between]
        advance(1)
        bundles = {"REP": assemble("rep", classifier=pruned.stage), "K2": assemble("k2", classifier=network)}
        split, other = (
            {name: Evaluation(own, rows) for name, own in bundles.items()} for rows in (judged, corrected)
        )
        scoring = [_scoring_seconds(bundle, judged) for bundle in bundles.values()]
    sizes: list[tuple[str, Cell]] = [
        ("REP: nodes as grown", pruned.grown_nodes),
        ("REP: nodes after pruning", len(pruned.stage.trees.nodes)),
        ("K2: edges between features", np.count_nonzero(network.net.strides[:, 1:])),
        ("K2: probabilities", network.net.log_table.size),
    ]
    costs: list[Grid | Bars] = [
        Grid("Sizes", ["part", "count"], sizes),
        Grid(
            "Seconds on this machine",
            ["model", "training", "testing"],
            list(zip(bundles, fitting, scoring, strict=True)),
        ),
        Bars(
            "Seconds on this machine",
            list(bundles),
            {"training": fitting, "testing": scoring},
            logarithmic=True,
        ),
    ]
    return Report(
        "REP and K2 on KDD Cup 99",
        f"A New Model for Intrusion Detection based on Reduced Error Pruning Technique, 2013. {CREDIT}",
        [
            _classes(split, other, split_note(fitted, judged)),
            Section("Sizes and times", "", costs),
            corrected_section({**bundles, "best": best}, corrected),
        ],
    )
