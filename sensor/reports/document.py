"""What a report holds, apart from how it looks. All text is plain, and is escaped when shown."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Cell: TypeAlias = Any  # a text, a number (NumPy's too), or None for a figure that does not exist
Numbers: TypeAlias = Sequence[float] | np.ndarray


class Grid(NamedTuple):
    """A table. With `shaded`, a page tints each count by its share of the row."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    shaded: bool = False


class Lines(NamedTuple):
    title: str
    x_label: str
    y_label: str
    series: Mapping[str, tuple[Numbers | Sequence[str], Numbers]]


class Bars(NamedTuple):
    title: str
    categories: Sequence[str]
    series: Mapping[str, Numbers]
    logarithmic: bool = False


class Section(NamedTuple):
    title: str
    note: str
    items: Sequence[Grid | Lines | Bars]


class Report(NamedTuple):
    title: str
    note: str
    sections: Sequence[Section]


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None or isnan(cell):
        return "-"
    return f"{cell:,}" if isinstance(cell, int | np.integer) else f"{cell:.4f}"


def text_columns(grid: Grid) -> list[bool]:
    """Which columns hold words, and so are set flush left."""
    return [any(isinstance(row[place], str) for row in grid.rows) for place in range(len(grid.header))]
