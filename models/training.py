"""Runs a recipe, and measures what it makes."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from features.columns.kdd import LONG_WINDOW
from models.bundle import AnyClassifier, Bundle
from models.errors import ModelError
from models.evaluation import Evaluation
from models.fitting import assemble
from models.fitting.export import Estimators, estimators_in, tracing
from models.fitting.spread import fit_each
from models.recipes import anrad, best, hierarchy, k2, rep, rf_nra
from models.recipes.options import Options
from models.table import Table

# NSL-KDD's rows behave as if the long window were this long, whatever its description says.
KDD_LONG_WINDOW = 255
_LEAST_ROWS_TO_MEASURE = 500
_MOST_ROWS_TO_MEASURE = 300_000
_CLASSIFIERS: dict[str, Callable[[Table, Options], AnyClassifier]] = {
    "best": best.fit_classifier,
    "rf-nra": rf_nra.fit,
    "hierarchy": hierarchy.fit,
    "rep": rep.fit,
    "k2": k2.fit,
}
_BASELINES = {"best": best.fit_anomaly, "anrad": anrad.fit}


class Trained(NamedTuple):
    bundle: Bundle
    estimators: Estimators


class _Stage(NamedTuple):
    place: str  # in the bundle
    fitted: Any
    estimators: Estimators


def _fitters(recipe: str, table: Table) -> dict[str, Callable[[Options], Any]]:
    """By the place of their stage in the bundle. None depends on another."""
    fitters: dict[str, Callable[[Options], Any]] = {}
    if recipe in _CLASSIFIERS and table.is_attack.any():
        fitters["classifier"] = partial(_CLASSIFIERS[recipe], table)
    if recipe in _BASELINES:
        fitters["anrad"] = partial(_BASELINES[recipe], table)
    return fitters


def _stage(place: str, fit: Callable[[Options], Any], exports: bool, options: Options) -> _Stage:
    with tracing(exports) as origins:
        fitted = fit(options)
    return _Stage(place, fitted, estimators_in(fitted, origins, (place,)))


def _trial_split(table: Table, seed: int) -> tuple[Table, Table] | None:
    """Rows to fit a trial model on, and others to measure it. Nothing, if the rows are too few."""
    order = np.random.default_rng(seed).permutation(len(table))
    sample = table.take(order[:_MOST_ROWS_TO_MEASURE]).distinct()
    return sample.split(0.8, seed) if len(sample) >= _LEAST_ROWS_TO_MEASURE else None


def _quality(recipe: str, stages: Iterable[_Stage], fitted: Table, held_out: Table) -> dict[str, float | str]:
    try:
        trial = assemble(recipe, **{stage.place: stage.fitted for stage in stages})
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
    exports: bool = False,
) -> Trained:
    """With `exports`, the estimators are kept."""
    own = [partial(_stage, *named, exports) for named in _fitters(recipe, table).items()]
    if not own:
        raise ModelError(
            f"the recipe {recipe} needs attack rows; 'best' and 'anrad' learn from benign rows alone"
        )
    split = _trial_split(table, options.seed) if measured else None
    trial = [partial(_stage, *named, False) for named in _fitters(recipe, split[0]).items()] if split else []
    # This recipe is one forest, which shares out its own trees.
    results = (
        (fit(options) for fit in own + trial)
        if recipe == "rf-nra"
        else fit_each(own + trial, options, len(table))
    )
    stages = list(islice(results, len(own)))
    bundle = assemble(recipe, **{stage.place: stage.fitted for stage in stages})
    quality = _quality(recipe, results, *split) if split and trial else {}
    reads_window = any(column.name in bundle.columns for column in LONG_WINDOW)
    bundle = replace(
        bundle,
        sources=tuple(sources),
        quality=quality,
        extractor_version=extractor_version,
        long_window=long_window if reads_window else None,
    )
    return Trained(bundle, {place: one for stage in stages for place, one in stage.estimators.items()})


def fit_recipe(recipe: str, table: Table, options: Options) -> Bundle:
    """The stages alone, with no word on their origin or quality."""
    bundle = train(recipe, table, options, sources=(), measured=False).bundle
    return replace(bundle, long_window=None)
