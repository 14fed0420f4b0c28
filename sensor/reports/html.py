"""A report as one HTML page, which fetches nothing and runs no script."""

from base64 import b64encode
from collections.abc import Sequence

from sensor.reports.charts import as_svg
from sensor.reports.document import Bars, Cell, Grid, Lines, Report, cell_text, text_columns
from sensor.reports.templates import page_templates


def _image_url(chart: Lines | Bars) -> str:
    return f"data:image/svg+xml;base64,{b64encode(as_svg(chart)).decode()}"


def _shares(row: Sequence[Cell]) -> list[float]:
    counts = [0.0 if cell is None or isinstance(cell, str) else float(cell) for cell in row]
    return [count / (sum(counts) or 1) for count in counts]


def as_html(report: Report) -> str:
    templates = page_templates()
    templates.filters |= {
        "cell": cell_text,
        "image_url": _image_url,
        "shares": _shares,
        "text_columns": text_columns,
    }
    templates.tests["grid"] = lambda item: isinstance(item, Grid)
    return templates.get_template("page.html").render(report=report)
