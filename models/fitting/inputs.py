"""Choosing how a stage reads its training columns."""

from collections.abc import Sequence

import numpy as np

from models.errors import ModelError
from models.stages.inputs import Input, Selection, categories_of, require_columns
from models.stages.trees import MOST_INPUTS

PORT = "Destination Port"
_BUSY_SHARE = 0.05


def _seen(column: str, values: np.ndarray) -> list[str]:
    """The categories among `values`, commonest first."""
    categories = categories_of(column)
    known = values[(values >= 0) & (values < len(categories))].astype(np.int64)
    counts = np.bincount(known, minlength=len(categories))
    return [categories[index] for index in np.argsort(-counts, kind="stable") if counts[index]]


def _busy_ports(ports: np.ndarray) -> list[int]:
    counts = np.bincount(ports[(ports >= 0) & (ports <= 65_535)].astype(np.int64))
    return np.flatnonzero(counts >= _BUSY_SHARE * len(ports)).tolist()


def learn_inputs(
    matrix: np.ndarray,
    columns: Sequence[str],
    use: Sequence[str] | None = None,
    *,
    indicators: int = 0,
    busy_ports: bool = False,
) -> tuple[tuple[Input, ...], np.ndarray]:
    """The inputs for the columns in `use` (by default all), and the rows as a stage will see them.

    A categorical column becomes one number, in alphabetical order of the categories seen. With
    `indicators`, it becomes one 0/1 input for each of that many of its commonest categories. With
    `busy_ports` so does the port, whose distance from another port means nothing.
    """
    use = columns if use is None else use
    require_columns(use, columns)
    if not len(matrix):
        raise ModelError("there are no rows to train on")
    inputs = []
    for name in use:
        values = matrix[:, list(columns).index(name)]
        if busy_ports and name == PORT:
            inputs += [Input(name, equals=port) for port in _busy_ports(values)]
        elif not categories_of(name):
            inputs.append(Input(name))
        elif indicators:
            inputs += [Input(name, (category,)) for category in _seen(name, values)[:indicators]]
        elif seen := _seen(name, values):
            inputs.append(Input(name, tuple(sorted(seen))))
    if not 0 < len(inputs) <= MOST_INPUTS:
        raise ModelError(f"a model needs 1 to {MOST_INPUTS} inputs, and these columns give {len(inputs)}")
    return tuple(inputs), Selection(inputs, columns)(matrix)
