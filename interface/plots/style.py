"""What all our plots share: colours that colour-blind readers can tell apart, and safe labels."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from privgame.files.writing import PathLike, replacing

# The palette of Okabe and Ito.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#6B6B6B"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, GREY)


def new_axes(ax: Axes | None = None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """The caller's axes, or new ones on a figure that pyplot does not hold."""
    if ax is None:
        ax = Figure(figsize=size, layout="constrained").add_subplot()
    ax.set_prop_cycle(color=COLOURS)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(label: str) -> str:
    """A user's label, which Matplotlib must not read as mathematics."""
    return label.replace("$", r"\$")


def save_figure(figure: Figure, path: PathLike) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)
