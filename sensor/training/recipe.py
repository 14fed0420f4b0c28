"""The recipe of the default model: a forest and ANRAD on our own columns, with the ontology's rules."""

from collections.abc import Mapping, Sequence

import numpy as np

from features import EXTRACTOR_VERSION
from features.columns import NAMES
from features.columns.behaviour import BEHAVIOUR
from models.bundle import Bundle
from models.errors import ModelError
from models.fitting import assemble, fit_anrad, fit_forest
from models.ontology import NORMAL, ontology
from models.rules import Rule
from models.stages.anrad import Anrad
from sensor.training.samples import Sample

# Nothing that names a tool or a network: no port number, TCP window, header length or round-trip time.
_KDD = (
    "protocol_type", "flag", "src_bytes", "dst_bytes", "duration", "num_failed_logins", "logged_in", "count",
    "serror_rate", "rerror_rate", "same_srv_rate",
)  # fmt: skip
_CIC = (
    "Total Fwd Packets", "Total Backward Packets", "Fwd Packet Length Max", "Bwd Packet Length Max",
    "Fwd Packet Length Std", "Packet Length Mean", "act_data_pkt_fwd",
)  # fmt: skip
_RULES_ONLY = ("originator_shell", "responder_shell", "channel_turns")
FOREST_COLUMNS = (*_KDD, *_CIC, *(column.name for column in BEHAVIOUR if column.name not in _RULES_ONLY))
# The ANRAD paper's kinds of feature, and how busy the two hosts are.
ANRAD_COLUMNS = (
    "Flow Duration", "Flow Bytes/s", "Flow Packets/s", "Total Fwd Packets", "Total Backward Packets",
    "Fwd Packet Length Mean", "Bwd Packet Length Mean", "Flow IAT Mean", "SYN Flag Count", "RST Flag Count",
    "Down/Up Ratio", "Idle Mean", "source_flows_5s", "source_failed", "subnet_hosts_2m", "pair_ports_2m",
    "channel_flows_2m", "channel_open", "target_flows_5s", "target_sources_5s", "target_unanswered_5s",
    "domain_bytes_2m", "channel_refusals_2m", "echo_messages",
)  # fmt: skip
ANOMALOUS_SHARE = 0.0005
_MOST_BASELINE_ROWS = 100_000


def fit_baseline(normal_rows: np.ndarray, seed: int = 0) -> Anrad:
    chosen = np.random.default_rng(seed).permutation(len(normal_rows))[:_MOST_BASELINE_ROWS]
    return fit_anrad(
        normal_rows[chosen], NAMES, use=ANRAD_COLUMNS, seed=seed, false_positive_rate=ANOMALOUS_SHARE
    )


def _weights(sample: Sample) -> np.ndarray:
    """A long capture has more to say than a short one, but not in proportion."""
    _, codes, counts = np.unique(sample.types, return_inverse=True, return_counts=True)
    return 1 / np.sqrt(counts[codes])


def fit_bundle(
    name: str,
    samples: Sequence[Sample],
    *,
    long_window: int,
    sources: Sequence[str] = (),
    quality: Mapping[str, float | str] | None = None,
    columns: Sequence[str] = FOREST_COLUMNS,
    seed: int = 0,
    jobs: int = -1,
) -> Bundle:
    matrix = np.concatenate([sample.matrix for sample in samples])
    types = np.concatenate([sample.types for sample in samples])
    if set(types) <= {NORMAL}:
        raise ModelError("no flow matches the labels; check their hosts, times and capture names")
    weights = np.concatenate([_weights(sample) for sample in samples])
    forest = fit_forest(
        matrix,
        NAMES,
        types,
        weights,
        use=columns,
        trees=32,
        max_depth=22,
        min_leaf=3,
        max_features=0.25,
        seed=seed,
        jobs=jobs,
    )
    return assemble(
        name,
        classifier=forest,
        anrad=fit_baseline(matrix[types == NORMAL], seed),
        rules=ontology().rules(),
        prerequisites=[
            Rule(label, tests) for label in forest.labels for tests in ontology().evidence(label.name)
        ],
        sources=sources,
        quality=quality,
        extractor_version=EXTRACTOR_VERSION,
        long_window=long_window,
    )
