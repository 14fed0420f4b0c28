"""A report's notes and tables as plain text. Charts are for the page alone."""

import textwrap
from collections.abc import Iterator

from sensor.log import printable
from sensor.reports.document import Grid, Report, cell_text, text_columns

_WIDTH = 100


def _grid(grid: Grid) -> Iterator[str]:
    rows = [[printable(cell_text(cell)) for cell in row] for row in (grid.header, *grid.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligners = [str.ljust if is_text else str.rjust for is_text in text_columns(grid)]
    yield from ("", printable(grid.title))
    for row in rows:
        cells = (align(cell, width) for align, cell, width in zip(aligners, row, widths, strict=True))
        yield f"  {'  '.join(cells)}".rstrip()


def _heading(title: str, rule: str, note: str) -> list[str]:
    return [printable(title), rule * len(title), *textwrap.wrap(printable(note), _WIDTH)]


def as_text(report: Report) -> str:
    lines = _heading(report.title, "=", report.note)
    for section in report.sections:
        if grids := [item for item in section.items if isinstance(item, Grid)]:
            lines += ["", *_heading(section.title, "-", section.note)]
            lines += [line for grid in grids for line in _grid(grid)]
    return "\n".join(lines)
