"""The hierarchy on KDD Cup 99."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from models.evaluation import Evaluation
from models.fitting import assemble
from models.fitting.spread import fit_each
from models.metrics import Confusion
from models.ontology import NORMAL
from models.recipes import hierarchy
from models.recipes.options import Options
from models.stages.hierarchy import Hierarchy, Level
from models.stages.inputs import Selection
from models.table import Table
from models.training import fit_recipe
from sensor.progress import progress
from sensor.reports.document import Bars, Cell, Grid, Report, Section
from sensor.reports.evaluation import confusion_grid
from sensor.reports.papers.data import load_kdd99
from sensor.reports.papers.kdd99 import CREDIT, corrected_section, split_note

# Table 4: the ensemble's precision and recall.
_CLASSES = {"probe": (0.992, 0.992), "u2r": (1.0, 0.882), "dos": (0.999, 0.999), "r2l": (0.982, 1.0)}
# Table 5: each type model's accuracy, precision and recall.
_TYPES = {
    "probe": (0.991, 0.989, 0.989), "u2r": (0.937, 0.927, 0.875),
    "dos": (0.999, 0.999, 0.999), "r2l": (0.989, 0.879, 0.833),
}  # fmt: skip
# Table 8: the whole system's precision and recall.
_SYSTEM = {
    "normal": (0.999, 0.999), "probe": (0.998, 0.999), "u2r": (0.750, 0.937),
    "dos": (0.999, 0.999), "r2l": (0.969, 0.997),
}  # fmt: skip


class _Levels:
    """Tests each level alone, on the rows that truly belong to it."""

    def __init__(self, stage: Hierarchy, table: Table) -> None:
        self._table, self._rows = table, Selection(stage.inputs, table.columns)(table.matrix)
        labels = table.labels
        self.detector = self._test(
            stage.detector, [NORMAL if own.name == NORMAL else "attack" for own in labels]
        )
        self.classes = self._test(stage.classes, [own.attack_class for own in labels])
        self.severities = self._test(stage.severities, [own.severity for own in labels])
        self.types = {
            name: self._test(level, [own.name for own in labels])
            for name, level in zip(stage.classes.answers, stage.types, strict=True)
        }

    def _test(self, level: Level, truths: list[str | None]) -> Confusion:
        truth = self._table.per_row([level.answers.index(t) if t in level.answers else -1 for t in truths])
        return Confusion.of(
            level.answers, truth[truth >= 0], level.predict(self._rows[truth >= 0]).argmax(axis=1)
        )


def _per_class(title: str, confusion: Confusion, published: dict[str, tuple[float, float]]) -> Grid:
    rows = [
        [name, published[name][0], precision, published[name][1], recall]
        for name, precision, recall in zip(
            confusion.names, confusion.precision, confusion.recall, strict=True
        )
        if name in published
    ]
    return Grid(title, ["class", "precision, paper", "precision", "recall, paper", "recall"], rows)


def _system(split: Evaluation, corrected: Evaluation, note: str) -> Section:
    def figures(run: Evaluation) -> list[float]:
        found = run.detection
        right_type = run.answered(lambda label: label.name) == run.table.per_row(
            [own.name for own in run.table.labels]
        )
        unsure = run.answered(lambda label: label.attack_type is None)
        return [
            run.classes.accuracy, found.precision[1], found.f1[1], found.false_positive_rate[1],
            right_type.mean(), unsure.mean(),
        ]  # fmt: skip

    published = {
        "class accuracy": 0.998, "precision": 0.998, "F1": 0.998, "false alarm rate": 0.001,
        "type accuracy": None, "stopped at class and severity": None,
    }  # fmt: skip
    rows = list(zip(published, published.values(), figures(split), figures(corrected), strict=True))
    recalls = {"random split": split.classes.recall, "corrected": corrected.classes.recall}
    return Section(
        "The whole system",
        note,
        [
            Grid("Figures", ["measure", "paper", "random split", "corrected"], rows),
            _per_class("Per class, on the random split", split.classes, _SYSTEM),
            confusion_grid("Confusion on the random split", split.classes),
            Bars("Recall per class", split.classes.names, recalls),
        ],
    )


def _levels(stage: Hierarchy, split: _Levels, corrected: _Levels) -> Section:
    accuracies: list[list[Cell]] = [
        ["normal or attack", 0.9997, split.detector.accuracy, corrected.detector.accuracy],
        ["class", 0.9999, split.classes.accuracy, corrected.classes.accuracy],
        ["severity", None, split.severities.accuracy, corrected.severities.accuracy],
    ]
    types = []
    for name, own in split.types.items():
        accuracy, precision, recall = _TYPES.get(name, (np.nan,) * 3)
        accuracies.append([f"type of {name}", accuracy, own.accuracy, corrected.types[name].accuracy])
        types.append([name, precision, own.macro(own.precision), recall, own.macro(own.recall)])
    members = ("Gini tree", "entropy tree", "naive Bayes", "rarest class against all")
    weights = [[name, *own] for name, own in zip(members, stage.classes.weights, strict=False)]
    return Section(
        "Each level alone",
        "Each model is tested on the rows of its own level; a type model, on the types that it knows.",
        [
            Grid("Accuracy", ["level", "paper", "random split", "corrected"], accuracies),
            _per_class("The class ensemble", split.classes, _CLASSES),
            Grid("The ensemble's weights", ["member", *stage.classes.answers], weights),
            Grid(
                "Type models, macro means",
                ["class", "precision, paper", "precision", "recall, paper", "recall"],
                types,
            ),
            confusion_grid("Confusion of the detector", split.detector),
            confusion_grid("Confusion of the ensemble", split.classes),
            confusion_grid("Confusion of the severity forest", split.severities),
        ],
    )


def reproduce(folder: Path, options: Options) -> Report:
    table, corrected = load_kdd99(folder)
    fitted, judged = table.split(0.7, options.seed)
    with progress("fitting and scoring", 2) as advance:
        fits: list[Callable[[Options], Any]] = [
            partial(hierarchy.fit, fitted),
            partial(fit_recipe, "best", table),
        ]
        stage, best = fit_each(fits, options, len(table))
        bundle = assemble("hierarchy", classifier=stage)
        advance(1)
        sections = [
            _system(Evaluation(bundle, judged), Evaluation(bundle, corrected), split_note(fitted, judged)),
            _levels(stage, _Levels(stage, judged), _Levels(stage, corrected)),
            corrected_section({"hierarchy": bundle, "best": best}, corrected),
        ]
    return Report(
        "The hierarchy on KDD Cup 99",
        f"Hierarchical Intrusion Detection Using Machine Learning and Knowledge Model. {CREDIT}",
        sections,
    )
