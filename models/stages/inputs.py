"""From a caller's matrix to the float32 rows that a stage reads, in fitting and in scoring alike."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from features.columns import BY_NAME
from features.jit import kernel
from models.errors import ModelError
from models.stages.checks import LARGEST

_MOST_NAMED = 8
_BLOCK = 16_384


class Input(Struct, frozen=True, omit_defaults=True):
    """One number that a stage reads.

    For a categorical column it is the place in `categories`, or their count for any other value.
    With a single category it is therefore a 0/1 indicator. With `equals`, it is 0 where a numeric
    column has that value and 1 elsewhere.
    """

    column: str
    categories: tuple[str, ...] = ()
    equals: Annotated[int, Meta(ge=0, le=65_535)] | None = None


def categories_of(column: str) -> tuple[str, ...]:
    return BY_NAME[column].categories if column in BY_NAME else ()


def require_columns(needed: Sequence[str], present: Sequence[str]) -> None:
    missing = [f"'{name}'" for name in dict.fromkeys(needed) if name not in present]
    if missing:
        more = f" and {len(missing) - _MOST_NAMED} more" if len(missing) > _MOST_NAMED else ""
        raise ModelError(
            f"the model needs columns that the input lacks: {', '.join(missing[:_MOST_NAMED])}{more}"
        )


@kernel
def _gather(
    matrix: np.ndarray, sources: np.ndarray, coded: np.ndarray, codes: np.ndarray, rows: np.ndarray
) -> None:
    unknown = codes.shape[1] - 1
    for row in range(len(matrix)):
        for place in range(len(sources)):
            value = matrix[row, sources[place]]
            # A rate without a duration is Infinity or NaN in the CIC tables, and 0 in our own.
            rows[row, place] = min(max(value, -LARGEST), LARGEST) if abs(value) < np.inf else 0.0
        for table in range(len(coded)):
            place = coded[table]
            value = matrix[row, sources[place]]
            rows[row, place] = codes[table, int(value) if 0 <= value < unknown else unknown]


class Selection:
    """Reads `inputs` out of matrices whose columns are `column_names`."""

    def __init__(self, inputs: Sequence[Input], column_names: Sequence[str]) -> None:
        require_columns([wanted.column for wanted in inputs], column_names)
        places = {name: place for place, name in enumerate(column_names)}
        self._width = len(column_names)
        self._sources = np.array([places[wanted.column] for wanted in inputs], np.uint32)
        self._coded = np.array([place for place, wanted in enumerate(inputs) if wanted.categories], np.uint32)
        coded = [wanted for wanted in inputs if wanted.categories]
        longest = max((len(categories_of(wanted.column)) for wanted in coded), default=0)
        compared = {place: wanted.equals for place, wanted in enumerate(inputs) if wanted.equals is not None}
        self._compared, self._values = list(compared), np.array(list(compared.values()), np.float32)
        self._codes = np.empty((len(coded), longest + 1), np.float32)
        for codes, wanted in zip(self._codes, coded, strict=True):
            codes[:] = len(wanted.categories)
            for index, name in enumerate(categories_of(wanted.column)):
                if name in wanted.categories:
                    codes[index] = wanted.categories.index(name)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        if matrix.ndim != 2 or matrix.shape[1] != self._width:
            raise ValueError(f"expected a matrix of {self._width} columns, not of shape {matrix.shape}")
        rows = np.empty((len(matrix), len(self._sources)), np.float32)
        # Training tables are float32; widening one whole would triple its memory.
        for first in range(0, max(len(matrix), 1), _BLOCK):
            block = np.require(matrix[first : first + _BLOCK], np.float64, ["C", "W"])
            _gather(block, self._sources, self._coded, self._codes, rows[first:])
        if self._compared:
            rows[:, self._compared] = rows[:, self._compared] != self._values
        return rows
