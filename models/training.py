"""Runs a recipe, and measures what it makes."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from features.columns.kdd import LONG_WINDOW
from models.bundle import AnyClassifier, Bundle
from models.errors import ModelError
from models.evaluation import Evaluation
from models.fitting import assemble
from models.recipes import anrad, best, hierarchy, k2, rep, rf_nra
from models.recipes.options import Options
from models.table import Table

# NSL-KDD's rows behave as if the long window were this long, whatever its description says.
KDD_LONG_WINDOW = 255
_LEAST_ROWS_TO_MEASURE = 500
_MOST_ROWS_TO_MEASURE = 300_000
_CLASSIFIERS: dict[str, Callable[[Table, Options], AnyClassifier]] = {
    "rf-nra": rf_nra.fit,
    "hierarchy": hierarchy.fit,
    "rep": rep.fit,
    "k2": k2.fit,
}


def fit_recipe(recipe: str, table: Table, options: Options) -> Bundle:
    if recipe == "anrad":
        return assemble(recipe, anrad=anrad.fit(table, options))
    if recipe == "best":
        classifier = best.fit_classifier(table, options) if table.is_attack.any() else None
        return assemble(recipe, classifier=classifier, anrad=best.fit_anomaly(table, options))
    if not table.is_attack.any():
        raise ModelError(
            f"the recipe {recipe} needs attack rows; 'best' and 'anrad' learn from benign rows alone"
        )
    return assemble(recipe, classifier=_CLASSIFIERS[recipe](table, options))


def measure(recipe: str, table: Table, options: Options) -> dict[str, float | str]:
    """Figures of a trial model on rows that it has not seen. Nothing, if the rows are too few."""
    order = np.random.default_rng(options.seed).permutation(len(table))
    sample = table.take(order[:_MOST_ROWS_TO_MEASURE]).distinct()
    if len(sample) < _LEAST_ROWS_TO_MEASURE:
        return {}
    fitted, held_out = sample.split(0.8, options.seed)
    try:
        trial = fit_recipe(recipe, fitted, options)
    except ModelError:
        return {}
    method = f"a trial model, fitted on {len(fitted):,} distinct rows and tested on {len(held_out):,} others"
    return {"method": method, **Evaluation(trial, held_out).summary()}


def train(
    recipe: str,
    table: Table,
    options: Options,
    *,
    sources: Sequence[str],
    extractor_version: int | None = None,
    long_window: int = KDD_LONG_WINDOW,
    measured: bool = True,
) -> Bundle:
    bundle = fit_recipe(recipe, table, options)
    reads_window = any(column.name in bundle.columns for column in LONG_WINDOW)
    return replace(
        bundle,
        sources=tuple(sources),
        quality=measure(recipe, table, options) if measured else {},
        extractor_version=extractor_version,
        long_window=long_window if reads_window else None,
    )
