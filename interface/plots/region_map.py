"""A map of a closed form's regions."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from scipy import ndimage

from privgame.models.checks import number
from privgame.models.errors import InputError
from privgame.plots.style import COLOURS, brief, new_axes

if TYPE_CHECKING:
    from privgame.solvers.symbolic.form import Formulas

_STEPS, _SLICES = 500, 30
_LABEL: dict[str, Any] = {
    "ha": "center",
    "va": "center",
    "bbox": {"boxstyle": "circle", "fc": "w", "ec": "0.3"},
}


def regions(
    form: "Formulas", at: Mapping[str, object] | None = None, ax: Axes | None = None
) -> Axes:
    """A closed form's regions, by number, in its first two ranges. With one, the value along it.

    `at` fixes parameters. Any further ranges are fixed where the map shows the most regions, and
    listed values at their first. Where no region holds, the map is blank.
    """
    from privgame.solvers.symbolic.form import Formulas, at_points, which

    if not isinstance(form, Formulas):
        raise InputError(f"This plots what privgame.derive returns, not {type(form).__name__}.")
    given = {name: each[0] for name, each in form.choices.items() if len(each) > 1} | {**(at or {})}
    case, free = form.case_at(given), [name for name in form.ranges if name not in given]
    if not free:
        raise InputError("A map needs a parameter that has a range.")
    first = 1 + sum(len(each.regions) for each in form.cases[: form.cases.index(case)])
    fixed = {n: number(n, given[n], *ends) for n, ends in form.ranges.items() if n in given}

    def grid(others: Mapping[str, float], steps: int) -> dict[str, Any]:
        axes = np.meshgrid(*(np.linspace(*form.ranges[name], steps) for name in free[:2]))
        return dict(zip(free, axes, strict=False)) | {**fixed, **others}

    chance = np.random.default_rng(0)
    slices = (
        {name: _round(chance.uniform(*form.ranges[name]), form.ranges[name]) for name in free[2:]}
        for _ in range(_SLICES if free[2:] else 1)
    )
    others = max(slices, key=lambda each: len(np.unique(which(case.regions, grid(each, 30)))))
    places, ax = which(case.regions, points := grid(others, _STEPS)), new_axes(ax)
    colours = np.vstack([to_rgba_array(COLOURS), colormaps["tab20"](range(1, 20, 2))])
    shown = [place for place in np.unique(places) if place >= 0]
    if len(free) > 1:
        picture = colours[places % len(colours)]
        picture[..., 3] = 0.6 * (places >= 0)
        extent = (*form.ranges[free[0]], *form.ranges[free[1]])
        ax.imshow(picture, origin="lower", extent=extent, aspect="auto")
    for place in shown:
        across = points[free[0]]
        up = points[free[1]] if free[1:] else at_points(case.regions[place].value, points)
        if len(free) == 1:
            line = np.where(places == place, up, np.nan)
            ax.plot(across, line, color=colours[place % len(colours)], linewidth=2.5)
        # Each part of a region is numbered at its deepest point.
        parts, count = ndimage.label(places == place)
        depth = ndimage.distance_transform_edt(np.pad(parts, 1))[(slice(1, -1),) * parts.ndim]
        for part in range(1, count + 1):
            deepest = np.unravel_index(np.argmax(depth * (parts == part)), parts.shape)
            if depth[deepest] > 2:
                ax.annotate(str(first + place), (across[deepest], up[deepest]), **_LABEL)
    title = ", ".join(brief(f"{name} = {value}") for name, value in (given | others).items())
    ax.set(xlabel=brief(free[0]), ylabel=brief(free[1]) if free[1:] else "value", title=title)
    return ax


def _round(value: float, ends: tuple[float, float]) -> float:
    digits = 1 - int(np.floor(np.log10(ends[1] - ends[0])))
    return float(np.clip(round(value, digits), *ends))
