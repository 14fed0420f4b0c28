"""Fitting ANRAD on benign rows."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from sklearn.ensemble import IsolationForest

from models.errors import ModelError
from models.fitting.baseline import fit_baseline, fit_scale
from models.fitting.flatten import flatten_isolation
from models.fitting.inputs import learn_inputs
from models.stages.anrad import PAPER_WEIGHTS, WEAKNESS_COLUMNS, Anrad
from models.stages.inputs import Input, Selection

LEAST_ROWS = 20
_INDICATORS = 12
_HELD_OUT_SHARE = 0.2


def fit_anrad(
    benign_matrix: np.ndarray,
    columns: Sequence[str],
    *,
    use: Sequence[str] | None = None,
    seed: int = 0,
    false_positive_rate: float = 0.01,
    logarithmic: bool = True,
    modes: int = 32,
    trees: int = 16,
    weights: tuple[float, float, float] = PAPER_WEIGHTS,
) -> Anrad:
    """Fit on `benign_matrix`, whose columns are named by `columns`.

    D and A read the columns in `use`, by default all. W reads WEAKNESS_COLUMNS wherever they are among
    `columns`; without them it is 0, and D and A share its weight. D is measured from the nearest of
    `modes` centroids. The threshold flags `false_positive_rate` of a fifth of the rows, which is kept
    out of the fitting. Scoring costs in proportion to `trees`, and to `modes` times the columns used.
    """
    if len(benign_matrix) < LEAST_ROWS:
        raise ModelError(
            f"a baseline needs at least {LEAST_ROWS} benign rows, and there are {len(benign_matrix)}"
        )
    inputs, rows = learn_inputs(benign_matrix, columns, use, indicators=_INDICATORS, busy_ports=True)
    order = np.random.default_rng(seed).permutation(len(rows))
    held_out, kept = np.split(order, [int(len(rows) * _HELD_OUT_SHARE)])
    baseline = fit_baseline(rows[kept], fit_scale(rows[kept], logarithmic), modes, seed)
    scaled = baseline.scale.apply(rows)
    isolation = flatten_isolation(IsolationForest(n_estimators=trees, random_state=seed).fit(scaled[kept]))
    isolation_scores = np.exp2(-isolation.predict(scaled))
    half_distance = np.quantile(baseline.nearest(scaled[held_out])[1], 0.99)

    has_weakness = set(WEAKNESS_COLUMNS) <= set(columns)
    shares = np.array(weights) * (1, has_weakness, 1)
    stage = Anrad(
        inputs=inputs + tuple(map(Input, WEAKNESS_COLUMNS if has_weakness else ())),
        baseline=baseline,
        isolation=isolation,
        ranges=np.array(
            [
                max(half_distance, 0.01),
                isolation_scores.min(),
                max(isolation_scores.max(), isolation_scores.min() + 0.1),
            ],
            np.float32,
        ),
        weights=(shares / shares.sum()).astype(np.float32),
        threshold=100.0,
    )
    srs = stage.assess(Selection(stage.inputs, columns)(benign_matrix[held_out]))[3]
    return replace(stage, threshold=float(np.quantile(srs, 1 - false_positive_rate, method="higher")))
