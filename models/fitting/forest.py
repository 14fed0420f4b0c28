"""Fitting a forest that predicts attack types."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from models.fitting.flatten import flatten_classifier
from models.fitting.inputs import learn_inputs
from models.labels import Label
from models.ontology import ontology
from models.stages.classifier import Forest
from models.stages.inputs import Input
from models.table import Table


def number_labels(labels: Sequence[Label], codes: np.ndarray) -> tuple[tuple[Label, ...], np.ndarray]:
    """The distinct labels that `codes` point at, by rising tier, and `codes` as indexes into those."""
    used = {labels[code] for code in np.unique(codes)}
    distinct = tuple(sorted(used, key=lambda label: (label.tier, label.name)))
    return distinct, np.array([distinct.index(label) if label in used else -1 for label in labels])[codes]


def forest_stage(estimator: Any, inputs: tuple[Input, ...], labels: tuple[Label, ...]) -> Forest:
    trees = flatten_classifier(estimator, len(labels))
    return Forest(
        inputs=inputs, labels=labels, trees=trees, decision_weights=np.ones(len(labels), np.float32)
    )


def fit_forest(
    matrix: np.ndarray,
    columns: Sequence[str],
    types: Sequence[str] | np.ndarray,
    weights: np.ndarray | None = None,
    *,
    use: Sequence[str] | None = None,
    trees: int = 32,
    max_depth: int | None = 14,
    min_leaf: int = 1,
    seed: int = 0,
    max_features: float | str = "sqrt",
    jobs: int = 1,
) -> Forest:
    """Fit on `matrix`, whose columns are named by `columns`; `use` picks some of them.

    `types` names each row's attack type, or `normal`. The stage's labels are those that occur, by
    rising tier and then by name. `weights` are per row. The result does not depend on `jobs`.
    """
    inputs, rows = learn_inputs(matrix, columns, use)
    names, codes = np.unique(np.asarray(types, str), return_inverse=True)
    labels, targets = number_labels([ontology().label(str(name)) for name in names], codes)
    estimator = RandomForestClassifier(
        trees,
        max_depth=max_depth,
        min_samples_leaf=min_leaf,
        max_features=max_features,
        random_state=seed,
        n_jobs=jobs,
    )
    return forest_stage(estimator.fit(rows, targets, sample_weight=weights), inputs, labels)


def number_classes(table: Table) -> tuple[tuple[Label, ...], np.ndarray]:
    """As `number_labels`, for a model that predicts only attack classes."""
    classes = [ontology().class_label(str(label.attack_class)) for label in table.labels]
    return number_labels(classes, table.codes)
