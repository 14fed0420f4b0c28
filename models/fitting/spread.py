"""Sharing fits out among a pool's workers, with the results that one process would give."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from models.recipes.options import Options, Result

# Fewer rows are fitted in the time that new processes take to import scikit-learn.
LEAST_ROWS_TO_SHARE = 10_000


def fit_each(fits: Sequence[Callable[[Options], Result]], options: Options, rows: int) -> Iterator[Result]:
    """The results of independent fits on about so many rows, in order."""
    pool = options.pool
    if not pool or (not pool.is_remote and rows < LEAST_ROWS_TO_SHARE):
        return (fit(options) for fit in fits)
    alone = options._replace(jobs=pool.threads_each(len(fits)), pool=None)
    return pool.map([partial(fit, alone) for fit in fits])


def grow_forest(forest: Any, rows: np.ndarray, targets: np.ndarray, options: Options) -> Any:
    """On a cluster each worker grows some of the trees. On one machine, threads do that without a copy."""
    if not (options.pool and options.pool.is_remote):
        return forest.set_params(random_state=options.seed, n_jobs=options.jobs).fit(rows, targets)
    calls, count = [], min(options.pool.size, forest.n_estimators)
    for trees in np.array_split(np.arange(forest.n_estimators), count):
        # scikit-learn draws one seed for each tree. Those of the earlier parts are passed over.
        seeds = np.random.RandomState(options.seed)
        seeds.randint(np.iinfo(np.int32).max, size=trees[0])
        part = clone(forest).set_params(
            n_estimators=len(trees), random_state=seeds, n_jobs=options.pool.threads_each(count)
        )
        calls.append(partial(part.fit, rows, targets))
    whole, *others = options.pool.map(calls)
    whole.estimators_ += [tree for part in others for tree in part.estimators_]
    return whole.set_params(n_estimators=forest.n_estimators, random_state=options.seed, n_jobs=options.jobs)
