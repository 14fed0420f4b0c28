"""Learning what ordinary rows look like."""

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from models.stages.baseline import Baseline, Scale

# More rows than this barely move the modes, and k-means would take minutes.
_MOST_CLUSTERED = 30_000
# In doublings. An input that never varied must not make every change look infinite.
_LEAST_LOG_SPREAD = 0.25
# The paper's small constant under the division.
_EPSILON = 1e-6


def fit_scale(rows: np.ndarray, logarithmic: bool, least_log_spread: float = _LEAST_LOG_SPREAD) -> Scale:
    width = rows.shape[1]
    values = Scale(logarithmic, np.zeros(width, np.float32), np.ones(width, np.float32)).apply(rows)
    spreads = np.array([column.std(dtype=np.float64) for column in values.T])
    spreads = np.maximum(spreads, least_log_spread) if logarithmic else spreads + _EPSILON
    return Scale(
        logarithmic, values.mean(0, dtype=np.float64).astype(np.float32), (1 / spreads).astype(np.float32)
    )


def fit_baseline(rows: np.ndarray, scale: Scale, modes: int, seed: int) -> Baseline:
    """With one mode, this is the paper's baseline: a mean and a deviation for each input."""
    if modes == 1:
        return Baseline(scale, np.zeros((len(scale.centres), 1), np.float32))
    sample = np.random.default_rng(seed).permutation(len(rows))[:_MOST_CLUSTERED]
    distinct, counts = np.unique(scale.apply(rows[sample]), axis=0, return_counts=True)
    if len(distinct) > modes:
        # Threads would add up in any order, and the same rows must give the same bundle.
        with threadpool_limits(1):
            clusters = KMeans(modes, n_init=1, max_iter=30, random_state=seed)
            distinct = clusters.fit(distinct, sample_weight=counts).cluster_centers_
    return Baseline(scale, np.ascontiguousarray(distinct.T, np.float32), squared=True)
