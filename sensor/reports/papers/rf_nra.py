"""RF-NRA on NSL-KDD."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from models.bundle import Bundle
from models.evaluation import Evaluation
from models.fitting import assemble
from models.fitting.forest import forest_stage
from models.fitting.spread import fit_each
from models.metrics import Confusion, auc
from models.recipes import rf_nra
from models.recipes.options import Options
from models.table import Table
from models.tiers import Tier
from models.training import fit_recipe
from sensor.progress import progress
from sensor.reports.document import Bars, Grid, Lines, Report, Section
from sensor.reports.evaluation import confusion_grid, flagged_by_label, roc_chart, tier_curves
from sensor.reports.papers.data import load

# Table IV: precision, recall and F1 of each tier.
_PER_TIER = np.array(
    [
        (0.63, 0.97, 0.77),
        (0.68, 0.99, 0.81),
        (0.83, 0.50, 0.63),
        (0.96, 0.77, 0.86),
        (0.75, 0, 0),
        (0.40, 0.03, 0.06),
    ]
)
# Tables V and VI: cross-validated macro-F1 and test accuracy.
_BY_SIZE = {
    10: (0.9054, 0.7385), 25: (0.9047, 0.7333), 50: (0.9129, 0.7325),
    100: (0.9153, 0.7332), 150: (0.9153, 0.7330), 200: (0.9129, 0.7329),
}  # fmt: skip
_BY_DEPTH = {
    5: (0.6943, 0.7442), 10: (0.9047, 0.7411), 20: (0.9158, 0.7321),
    30: (0.9133, 0.7335), None: (0.9153, 0.7332),
}  # fmt: skip
_FOLDS, _SWEEP_FOLDS = 5, 3
_MOST_IMPORTANT = 15

_Setting = tuple[int, int | None]  # trees, depth
_Sweep = dict[_Setting, Confusion]
_Fold = tuple[np.ndarray, np.ndarray]  # the rows to fit on, and those to judge by


def _folds(table: Table, count: int, seed: int) -> list[_Fold]:
    return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(table.codes, table.tiers))


def _as_published(train: Table, options: Options) -> tuple[Bundle, np.ndarray]:
    """The model, and the importance of each of its inputs."""
    forest, inputs, labels = rf_nra.grow(train, options)
    return assemble("rf-nra", classifier=forest_stage(forest, inputs, labels)), forest.feature_importances_


def _sweep(depth: int | None, sizes: Sequence[int], fitted: Table, judged: Table, options: Options) -> _Sweep:
    results = {}
    forest, inputs, labels = rf_nra.grow(fitted, options, max(sizes), depth)
    for size in sorted(sizes, reverse=True):
        # With one seed, a smaller forest is the first trees of a larger one.
        del forest.estimators_[size:]
        bundle = assemble("rf-nra", classifier=forest_stage(forest, inputs, labels))
        results[size, depth] = Evaluation(bundle, judged).tiers
    return results


def _sweep_fold(
    depth: int | None, sizes: Sequence[int], table: Table, fold: _Fold, options: Options
) -> _Sweep:
    return _sweep(depth, sizes, table.take(fold[0]), table.take(fold[1]), options)


def _plan(train: Table, test: Table, seed: int) -> dict[str, list[Callable[[Options], Any]]]:
    """Every fit of the experiment. None depends on another."""
    settings = [(depth, [rf_nra.TREES] if depth else list(_BY_SIZE)) for depth in reversed(_BY_DEPTH)]
    return {
        "best": [partial(fit_recipe, "best", train)],
        "published": [partial(_as_published, train)],
        "folds": [
            partial(_sweep_fold, None, [rf_nra.TREES], train, fold) for fold in _folds(train, _FOLDS, seed)
        ],
        "swept on folds": [
            partial(_sweep_fold, *setting, train, fold)
            for fold in _folds(train, _SWEEP_FOLDS, seed)
            for setting in settings
        ],
        "swept on test": [partial(_sweep, *setting, train, test) for setting in settings],
    }


def _sweeps(folds: list[_Sweep], on_test: list[_Sweep]) -> Section:
    tested = {key: tiers for sweep in on_test for key, tiers in sweep.items()}

    def items(
        name: str, published: dict[_Setting, tuple[float, float]], values: list[str]
    ) -> list[Grid | Lines]:
        columns = {
            "CV macro-F1, paper": [figures[0] for figures in published.values()],
            "CV macro-F1, ours": [
                float(np.mean([fold[key].macro_f1 for fold in folds if key in fold])) for key in published
            ],
            "accuracy, paper": [figures[1] for figures in published.values()],
            "accuracy, ours": [tested[key].accuracy for key in published],
        }
        return [
            Grid(f"By {name}", [name, *columns], list(zip(values, *columns.values(), strict=True))),
            Lines(f"By {name}", name, "", {title: (values, column) for title, column in columns.items()}),
        ]

    by_size: dict[_Setting, tuple[float, float]] = {(size, None): row for size, row in _BY_SIZE.items()}
    by_depth = {(rf_nra.TREES, depth): row for depth, row in _BY_DEPTH.items()}
    return Section(
        "Size and depth",
        f"Macro-F1 is from {_SWEEP_FOLDS}-fold cross-validation, accuracy from KDDTest+.",
        items("trees", by_size, [str(size) for size in _BY_SIZE])
        + items("depth", by_depth, [str(depth or "any") for depth in _BY_DEPTH]),
    )


def _overall(ours: Evaluation, best: Evaluation, cross_validated: list[float]) -> Section:
    def figures(evaluation: Evaluation) -> list[float]:
        tiers = evaluation.tiers
        return [
            tiers.accuracy, tiers.macro(tiers.precision), tiers.macro(tiers.recall), tiers.macro_f1,
            tiers.distances()[:2].sum(), 1 - tiers.recall[Tier.SAFE], *tiers.recall[Tier.CRITICAL :],
        ]  # fmt: skip

    published = {
        "accuracy": 0.7332, "macro precision": 0.7095, "macro recall": 0.5447, "macro-F1": 0.5192,
        "within one tier": 0.7460, "false alarms": 0.03,
        "recall of CRITICAL": 0.0, "recall of COMPROMISED": 0.03,
    }  # fmt: skip
    rows = list(zip(published, published.values(), figures(ours), figures(best), strict=True))
    folds = [
        ("mean", 0.9208, np.mean(cross_validated)),
        ("standard deviation", 0.0269, np.std(cross_validated)),
    ]
    return Section(
        "Overall",
        "'ours' is the paper's recipe; 'best' is this program's default recipe.",
        [
            Grid("KDDTest+", ["measure", "paper", "ours", "best"], rows),
            Grid(f"{_FOLDS}-fold cross-validation on KDDTrain+", ["macro-F1", "paper", "ours"], folds),
        ],
    )


def _per_tier(ours: Evaluation, best: Evaluation) -> Section:
    tiers, curves = ours.tiers, tier_curves(ours)
    columns = {
        "precision, paper": _PER_TIER[:, 0], "precision": tiers.precision,
        "recall, paper": _PER_TIER[:, 1], "recall": tiers.recall,
        "F1, paper": _PER_TIER[:, 2], "F1": tiers.f1,
        "ROC-AUC": np.array([auc(*curve) for curve in curves.values()]), "rows": tiers.support,
    }  # fmt: skip
    distances = list(zip(range(len(Tier)), tiers.distances(), best.tiers.distances(), strict=True))
    return Section(
        "Tiers",
        "",
        [
            Grid("Per tier", ["tier", *columns], list(zip(tiers.names, *columns.values(), strict=True))),
            Bars(
                "F1 per tier",
                tiers.names,
                {"paper": _PER_TIER[:, 2], "ours": tiers.f1, "best": best.tiers.f1},
            ),
            *roc_chart("ROC per tier, with its area", curves),
            confusion_grid("Confusion", tiers),
            Grid("Ordinal error: share of rows", ["tiers off", "ours", "best"], distances),
            confusion_grid("Confusion of best", best.tiers),
        ],
    )


def _importances(names: list[str], importances: np.ndarray) -> Section:
    order = np.argsort(-importances)[:_MOST_IMPORTANT]
    title, top = "Mean decrease in impurity", [names[place] for place in order]
    return Section(
        "Importances",
        "The paper's first five: src_bytes, dst_host_srv_count, dst_bytes, dst_host_diff_srv_rate, service.",
        [
            Grid(title, ["feature", "importance"], list(zip(top, importances[order], strict=True))),
            Bars(title, top, {"importance": importances[order]}),
        ],
    )


def _data(train: Table, ours: Evaluation, best: Evaluation) -> Section:
    test = ours.table
    counts = {
        name: np.bincount(table.tiers, minlength=len(Tier))
        for name, table in (("KDDTrain+", train), ("KDDTest+", test))
    }
    unseen = sorted({label.name for label in test.labels} - {label.name for label in train.labels})
    flags = {
        name: run.answered(lambda label: label.tier) == test.tiers
        for name, run in (("ours", ours), ("best", best))
    }
    return Section(
        "Attack types",
        f"{len(unseen)} types occur only in KDDTest+: {', '.join(unseen)}.",
        [
            flagged_by_label("Share given the right tier", test, flags),
            Bars("Rows per tier", ours.tiers.names, counts, logarithmic=True),
        ],
    )


def reproduce(folder: Path, options: Options) -> Report:
    train, test = load(folder, "KDDTrain+"), load(folder, "KDDTest+")
    plan = _plan(train, test, options.seed)
    names, fits = zip(*((name, fit) for name, own in plan.items() for fit in own), strict=True)
    results: dict[str, list[Any]] = {name: [] for name in plan}
    with progress("fitting forests", len(fits)) as advance:
        for name, result in zip(names, fit_each(fits, options, len(train)), strict=True):
            results[name].append(result)
            advance(1)
    bundle, importances = results["published"][0]
    ours, best = Evaluation(bundle, test), Evaluation(results["best"][0], test)
    cross_validated = [fold[rf_nra.TREES, None].macro_f1 for fold in results["folds"]]
    return Report(
        "RF-NRA on NSL-KDD",
        "Ravi et al., Predictive Network Security Assessment using Risk Analysis and Random Forest. "
        f"Fitted on {len(train):,} rows and tested on {len(test):,}. "
        "Data: Tavallaee, Bagheri, Lu and Ghorbani, CISDA 2009.",
        [
            _overall(ours, best, cross_validated),
            _per_tier(ours, best),
            _importances(list(bundle.columns), importances),
            _sweeps(results["swept on folds"], results["swept on test"]),
            _data(train, ours, best),
        ],
    )
