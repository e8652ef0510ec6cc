"""What all our plots share: colours that colour-blind readers can tell apart, and safe labels."""

import io
from collections.abc import Sequence
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from privgame.inputs.paths import PathLike
from privgame.models.errors import InputError
from privgame.models.wording import printable
from privgame.saved.writing import check_destination, replacing

# The palette of Okabe and Ito.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#6B6B6B"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, GREY)

# In inches. A figure no wider than this keeps its labels legible on a phone.
NARROW = (4.4, 3.8)


class _ShownAxes(Axes):
    """Jupyter shows only pyplot's figures unasked. These axes show their own."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        figure_of(self).savefig(picture, format="png")
        return picture.getvalue()


def new_axes(ax: Axes | None = None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """The caller's axes, or new ones on a figure that pyplot does not hold."""
    if ax is None:
        ax = Figure(figsize=size, layout="constrained").add_subplot(axes_class=_ShownAxes)
    elif not isinstance(ax, Axes):
        raise InputError(f"ax must be Matplotlib axes, not {type(ax).__name__}.")
    if not ax.has_data():
        ax.set_prop_cycle(color=COLOURS)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def figure_of(ax: Axes) -> Figure:
    """The whole figure, also when the axes are in a subfigure."""
    return ax.figure.canvas.figure


def legend_below(ax: Axes, lines: Sequence[Artist], columns: int = 2) -> None:
    """A legend under the axis label, where it hides no line and takes no width."""
    below = ax.transAxes + ScaledTranslation(0, -0.45, figure_of(ax).dpi_scale_trans)
    spacing = {"ncols": columns, "columnspacing": 1.0, "handlelength": 1.6}
    legend = ax.legend(handles=lines, frameon=False, loc="upper center", **spacing)
    legend.set_bbox_to_anchor((0.45, 0), below)


def plain(label: str) -> str:
    """A user's label, which Matplotlib must not read as mathematics."""
    return printable(label).replace("$", r"\$")


def brief(label: str, most: int = 28) -> str:
    """A plain label, cut in the middle if long: similar names tend to differ at one end."""
    keep = most // 2
    return plain(label if len(label) <= most else f"{label[:keep]}…{label[1 - keep :]}")


def check_picture(path: Path, *keeping: PathLike | None) -> None:
    check_destination(path, *keeping)
    if path.suffix.lower().removeprefix(".") not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"Cannot tell the format of {path}: end it in .png, .svg or .pdf.")


def save_figure(figure: Figure, path: PathLike, *, private: bool = True) -> None:
    with replacing(path, private=private) as scratch:
        try:
            figure.savefig(scratch, dpi=150)
        except RuntimeError as error:  # Some formats need another program, as PGF needs TeX.
            raise InputError(f"Cannot write {path}: {error}") from error
