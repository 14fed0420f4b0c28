"""A bounded sample of a capture's rows: the same rows that the live sensor would score."""

from collections.abc import Sequence
from threading import Event
from typing import NamedTuple

import numpy as np

from features.columns import NAMES
from models.ontology import NORMAL
from sensor.errors import SensorError
from sensor.rows import CaptureRows
from sensor.settings import Settings
from sensor.training.labels import LEFT_OUT, Attack, row_types

ROWS_PER_ATTACK = 200
NORMAL_ROWS = 1000
# An attack's first rows are the ones that must raise the alert, so they are always kept.
_FIRST_ROWS = 20


class Sample(NamedTuple):
    matrix: np.ndarray
    types: np.ndarray


def sample_rows(
    paths: Sequence[str],
    attacks: Sequence[Attack],
    settings: Settings,
    normal_rows: int = NORMAL_ROWS,
    attack_rows: int = ROWS_PER_ATTACK,
) -> Sample:
    """`paths` are read as one stream."""
    captures, random = CaptureRows(paths, settings, Event()), np.random.default_rng(0)
    # By type: the rows with the lowest lots so far, and their lots.
    kept: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    for batch, rows in captures:
        types, all_lots = row_types(attacks, batch, rows), random.random(len(rows.matrix))
        for name in set(types) - {LEFT_OUT}:
            old_rows, old_lots = kept.get(name, (rows.matrix[:0], all_lots[:0]))
            matrix = np.concatenate([old_rows, rows.matrix[types == name]])
            lots = np.concatenate([old_lots, all_lots[types == name]])
            if name != NORMAL:
                lots[:_FIRST_ROWS] = -1
            chosen = np.sort(np.argsort(lots)[: normal_rows if name == NORMAL else attack_rows])
            kept[name] = matrix[chosen], lots[chosen]
    if captures.source.failures:
        raise SensorError("nothing was fitted, since a capture could not be read whole")
    names = sorted(kept)
    matrix = np.concatenate([np.zeros((0, len(NAMES))), *(kept[name][0] for name in names)])
    return Sample(matrix, np.repeat(np.array(names, str), [len(kept[name][0]) for name in names]))
