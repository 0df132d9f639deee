"""What all figures share: the canvas, axes of shares, legends and saving as SVG."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import PercentFormatter

WIDTH = 10.0  # inches, about the page's width
MUTED = "#6b7480"
DASHES = ("solid", "dashed", "dashdot", "dotted")  # so that colour is never the only cue

_SVG_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "endoscc"}


@dataclass(frozen=True)
class Picture:
    name: str  # of its file
    caption: str
    svg: bytes


def panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    axes = list(figure.subplots(1, count, squeeze=False)[0])
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def share_axis(axes: Axes, which: str, label: str) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axis.set_label_text(label)


def diagonal_axes(axes: Axes, x: str, y: str) -> None:
    axes.plot([0, 1], [0, 1], color="#c9ced6", linewidth=0.8)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    share_axis(axes, "x", x)
    share_axis(axes, "y", y)


def legend(axes: Axes, entries: Sequence[tuple[Any, str]], place: Any = "best") -> None:
    """Given explicitly, since matplotlib would drop a class whose name starts with "_"."""
    if entries:
        handles, labels = zip(*entries, strict=True)
        axes.legend(handles, labels, loc=place, fontsize=8, frameon=False)


def finish(figure: Figure, name: str, caption: str) -> Picture:
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    svg = io.BytesIO()
    with matplotlib.rc_context(_SVG_STYLE), warnings.catch_warnings():
        # Text is saved as text, so the reader's own fonts supply what matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Type"]))
    return Picture(name, caption, svg.getvalue())


def shortened(name: str, most: int = 28) -> str:
    return name if len(name) <= most else f"{name[: most - 1]}…"
