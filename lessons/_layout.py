"""How a lesson looks: controls beside the picture that they move, and arrays with their labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from privgame.plots.style import BLUE, GREY, NARROW, figure_of, new_axes
from privgame.plots.style import VERMILION as RED
from privgame.reports.html import embedded
from privgame.reports.notebook import escaped, table

if TYPE_CHECKING:
    import marimo

__all__ = ["BLUE", "GREY", "RED", "beside", "canvas", "labelled", "slider"]


def slider(label: str, low: float, high: float, step: float, value: float) -> "marimo.ui.slider":
    import marimo

    return marimo.ui.slider(low, high, step, value, label=label, show_value=True, full_width=True)


def canvas(xlabel: str, ylabel: str) -> Axes:
    """Empty axes in the style of `privgame.plots`, narrow enough for a phone."""
    ax = new_axes(size=(NARROW[0], 3.2))
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax


def beside(controls: Sequence["marimo.Html"], ax: Axes, caption: str) -> "marimo.Html":
    """A picture, with its controls and a Markdown caption at its side, or on a phone below it."""
    import marimo

    rows = "".join(f'<div style="margin-bottom: .5rem">{each.text}</div>' for each in controls)
    picture = (
        f'<img src="{embedded(figure_of(ax))}" alt="The picture that these controls move" '
        'style="flex: 0 1 26rem; min-width: 0; max-width: 100%; margin: 0">'
    )
    return marimo.Html(
        '<div class="panel" style="display: flex; flex-wrap: wrap; gap: .5rem 1.25rem; '
        f'align-items: flex-start">{picture}'
        f'<div style="flex: 1 1 15rem; min-width: 0">{rows}{marimo.md(caption).text}</div></div>'
    )


def labelled(array: ArrayLike, rows: Sequence[str], columns: Sequence[str]) -> "marimo.Html":
    """A two-dimensional array as a table, with a name for each row and column."""
    import marimo

    lines = [
        [f"**{escaped(name)}**", *(f"{each:.3f}" for each in row)]
        for name, row in zip(rows, np.asarray(array), strict=True)
    ]
    return marimo.md(table(["", *map(escaped, columns)], lines))
