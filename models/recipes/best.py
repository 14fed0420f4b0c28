"""The default recipe, built from the papers' own future work. `docs/papers.md` says how it was chosen."""

from itertools import product

import numpy as np
from msgspec.structs import replace
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score

from models.errors import ModelError
from models.fitting.anrad import LEAST_ROWS, fit_anrad
from models.fitting.baseline import fit_baseline, fit_scale
from models.fitting.export import made_of
from models.fitting.flatten import GrownTree, flatten, flatten_classifier
from models.fitting.forest import number_labels
from models.fitting.inputs import PORT, learn_inputs
from models.recipes import anrad
from models.recipes.options import Options
from models.stages.anrad import Anrad
from models.stages.inputs import Selection
from models.stages.layered import Layered
from models.table import Table
from models.tiers import Tier

CLASSIFIER_FALSE_ALARMS = 0.005
ANOMALY_FALSE_ALARMS = 0.01
# These tell the attacker's operating system from the victims', which holds only in the lab that made a table.
_FINGERPRINTS = ("Init_Win_bytes_forward", "Init_Win_bytes_backward", "min_seg_size_forward")
ANOMALY_COLUMNS = (
    *(name for name in anrad.COLUMNS if name not in _FINGERPRINTS),
    "FIN Flag Count", "PSH Flag Count", "URG Flag Count",
    "Flow IAT Max", "Flow IAT Min", "Fwd IAT Total", "Bwd IAT Total", PORT,
)  # fmt: skip
_FUSION = (0.8, 0.1, 0.1)
_ANOMALY_MODES = 512

_TREES = 64
_LAYER_MODES = 256
_MOST_BENIGN_ROWS = 200_000
_MOST_ROWS_PER_TYPE = 20_000
_MOST_NAMING_ROWS_PER_TYPE = 1_500
# A row at the 99th percentile of benign distances loses 18% of its chance of being normal.
_REACH = 0.2**-0.5
# What it costs to give an attack of each tier the wrong name.
_TIER_COSTS = {Tier.LOW_RISK: 0.5, Tier.CRITICAL: 2.0, Tier.COMPROMISED: 2.0}


def _ranks(targets: np.ndarray, seed: int) -> np.ndarray:
    """Each row's place in a shuffle of the rows with its target."""
    shuffled = np.random.default_rng(seed).permutation(len(targets))
    grouped = shuffled[np.argsort(targets[shuffled], kind="stable")]
    ranks = np.empty(len(targets), np.int64)
    ranks[grouped] = np.arange(len(targets)) - np.searchsorted(targets[grouped], targets[grouped])
    return ranks


def _sample(table: Table, seed: int) -> Table:
    """Bounds the work, and keeps repeated rows from leaking into the held-out ones."""
    _, targets = number_labels(table.labels, table.codes)
    most = np.where(table.is_attack, _MOST_ROWS_PER_TYPE, _MOST_BENIGN_ROWS)
    # Repeats are found in a generous sample, since sorting millions of rows would take minutes.
    sample = table.take(_ranks(targets, seed) < 5 * most).distinct()
    _, targets = number_labels(sample.labels, sample.codes)
    return sample.take(
        _ranks(targets, seed) < np.where(sample.is_attack, _MOST_ROWS_PER_TYPE, _MOST_BENIGN_ROWS)
    )


def fit_classifier(table: Table, options: Options) -> Layered:
    table = _sample(table, options.seed)
    benign = np.count_nonzero(~table.is_attack)
    if benign < LEAST_ROWS:
        raise ModelError(
            f"this recipe needs at least {LEAST_ROWS} distinct benign rows, and there are {benign}"
        )
    use = [name for name in table.columns if name not in _FINGERPRINTS]
    inputs, rows = learn_inputs(table.matrix, table.columns, use, indicators=100)
    labels, targets = number_labels(table.labels, table.codes)
    ranks = _ranks(targets, options.seed)
    held_out = (targets == 0) & (ranks < benign // 5)
    ordinary = rows[(targets == 0) & ~held_out]
    baseline = fit_baseline(
        ordinary, fit_scale(ordinary, True, least_log_spread=1), _LAYER_MODES, options.seed
    )
    scaled = baseline.scale.apply(rows)

    def forest() -> ExtraTreesClassifier:
        return ExtraTreesClassifier(_TREES, random_state=options.seed, n_jobs=options.jobs)

    detector = forest().fit(scaled[~held_out], table.tiers[~held_out])
    suspicions = (
        GrownTree.of(tree, tree.tree_.value[:, 0, 1:].sum(axis=1, keepdims=True)) for tree in detector
    )
    named = (targets > 0) & (ranks < _MOST_NAMING_ROWS_PER_TYPE)
    namer = forest().set_params(class_weight="balanced").fit(scaled[named], targets[named] - 1)
    costs = np.array([_TIER_COSTS.get(label.tier, 1.0) for label in labels[1:]], np.float32)
    stage = Layered(
        inputs=inputs,
        labels=labels,
        baseline=baseline,
        reach=_REACH * max(float(np.quantile(baseline.nearest(scaled[held_out])[1], 0.99)), 0.01),
        detector=made_of(detector, flatten(suspicions, len(inputs))),
        namer=flatten_classifier(namer, len(labels) - 1),
        costs=costs,
        threshold=0.5,
    )
    suspicion = stage.suspicion(scaled[held_out])
    allowed = np.quantile(suspicion, 1 - (options.false_alarms or CLASSIFIER_FALSE_ALARMS), method="higher")
    return replace(stage, threshold=float(np.clip(1.001 * allowed, 0.01, 0.999)))


def _fitted_fusion(parts: np.ndarray, is_attack: np.ndarray) -> tuple[float, float, float]:
    """The weights of D, W and A, in tenths, that rank the attacks highest."""
    grid = [
        (d / 10, w / 10, (10 - d - w) / 10) for d, w in product(range(10, 0, -1), range(10)) if d + w <= 10
    ]
    return max(grid, key=lambda weights: roc_auc_score(is_attack, np.array(weights) @ parts[:3]))


def fit_anomaly(table: Table, options: Options) -> Anrad:
    """Fitted on the benign rows. Attack rows, if there are any, choose the fusion weights."""
    ranks = _ranks(table.is_attack, options.seed)
    has_flow_columns = set(ANOMALY_COLUMNS) <= set(table.columns)
    use = (
        ANOMALY_COLUMNS if has_flow_columns else [name for name in table.columns if name not in _FINGERPRINTS]
    )

    def fit(chosen: np.ndarray, weights: tuple[float, float, float]) -> Anrad:
        return fit_anrad(
            table.matrix[chosen & ~table.is_attack & (ranks < _MOST_BENIGN_ROWS)],
            table.columns,
            use=use,
            seed=options.seed,
            false_positive_rate=options.false_alarms or ANOMALY_FALSE_ALARMS,
            modes=_ANOMALY_MODES,
            trees=32,
            weights=weights,
        )

    weights, everything = _FUSION, np.ones(len(table), bool)
    if table.is_attack.any() and np.count_nonzero(~table.is_attack) >= 2 * LEAST_ROWS:
        trial = fit(ranks % 2 == 0, _FUSION)
        judged = table.take((table.is_attack | (ranks % 2 == 1)) & (ranks < _MOST_ROWS_PER_TYPE))
        weights = _fitted_fusion(
            trial.assess(Selection(trial.inputs, table.columns)(judged.matrix)), judged.is_attack
        )
    return fit(everything, weights)
