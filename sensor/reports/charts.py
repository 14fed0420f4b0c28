"""Charts as SVG."""

import io

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sensor.log import printable
from sensor.reports.document import Bars, Lines

# Okabe and Ito's palette, which stays distinct without colour vision.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e8eb",
    "legend.frameon": False,
    "svg.hashsalt": "sensor",  # the same report gives the same bytes
}
_MOST_MARKED = 20


def _literal(text: str) -> str:
    """Matplotlib would read what lies between dollar signs as mathematics."""
    return printable(text).replace("$", r"\$")


def _lines(axes: Axes, chart: Lines) -> None:
    for name, (x, y) in chart.series.items():
        axes.plot(x, y, label=_literal(name), marker="o" if len(x) <= _MOST_MARKED else "", markersize=3)
    axes.set(xlabel=_literal(chart.x_label), ylabel=_literal(chart.y_label))
    axes.grid()


def _bars(axes: Axes, chart: Bars) -> None:
    places, height = np.arange(len(chart.categories)), 0.8 / len(chart.series)
    for number, (name, values) in enumerate(chart.series.items()):
        axes.barh(
            places - 0.4 + (number + 0.5) * height,
            values,
            height,
            label=_literal(name),
            log=chart.logarithmic,
        )
    axes.set_yticks(places, [_literal(name) for name in chart.categories])
    axes.invert_yaxis()
    axes.grid(axis="x")


def as_svg(chart: Lines | Bars) -> bytes:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        bars = len(chart.categories) * (1 + len(chart.series)) if isinstance(chart, Bars) else 0
        figure = Figure((5.4, max(1 + 0.1 * bars, 2.4 if bars else 3.8)), layout="constrained")
        axes = figure.subplots()
        axes.set_prop_cycle(color=_COLOURS)
        if isinstance(chart, Bars):
            _bars(axes, chart)
        else:
            _lines(axes, chart)
        if isinstance(chart, Lines) or len(chart.series) > 1:
            figure.legend(loc="outside lower center", ncols=2)
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()
