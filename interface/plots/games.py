"""Plots of a game: its policy, its moves, and the outer loop's progress."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrow, RegularPolygon
from matplotlib.ticker import MaxNLocator
from scipy import sparse

from privgame.api.solving import solve
from privgame.models.checks import Floats, whole
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.errors import InputError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import Solution
from privgame.plots.states import MOST_STATES, Labels, solved, states_of
from privgame.plots.style import BLUE, GREY, NARROW, VERMILION, brief, new_axes
from privgame.solvers.game.once import unwrap

_MOST_IN_A_RING = 4
_MOST_NUMBERED = 12
_SENSITIVE = {"color": VERMILION, "fontweight": "bold"}


def policy_map(policy: object, *, breached: bool = False, ax: Axes | None = None) -> Axes:
    """A heat map of the user's action in each state. A stage or a game is solved first.

    A mixture is shown by its mean. With a horizon, each state is shown when it is first in play.
    In the context game the dearest context comes first, and `breached` picks the states that
    follow a leak.
    """
    policy = solved(policy, "policy_map")
    rows, columns, shades, texts, caption = states_of(policy.game).actions(policy, breached)
    width = 0.1 + 0.075 * max(len(text) for row in texts for text in [*row, "0.00"])
    ax = new_axes(
        ax, (max(NARROW[0], 1.8 + width * len(columns)), 1.3 + max(0.19 * len(rows), 1.3))
    )
    ax.set_xlabel(caption)
    return _heat_map(ax, shades, rows, [(brief(name), False) for name in columns], texts)


def chain(game: object, *, most: int = MOST_STATES, ax: Axes | None = None) -> Axes:
    """The chance of each move between states, with any sensitive ones marked.

    For a `Chain` or the context game, these are the moves between contexts. Any other game is
    solved first, and its moves are those under both players' strategies.

    Up to four states stand in a ring. More would tangle its arrows, and are drawn as the transition
    matrix. It keeps at `most` so many: the sensitive and the most frequent contexts, or the states
    nearest to the start.
    """
    subject = Game(game, ()) if isinstance(game, Chain) else game
    states = states_of(unwrap(subject, "chain")[0])
    shown, matrix = states.leading(whole("most", most, 1)), sparse.csr_array(states.moves(subject))
    if (count := len(shown)) == len(states.prior) <= _MOST_IN_A_RING:
        ax = new_axes(ax, NARROW if count > 2 else (NARROW[0], 2.2))
        return _ring(ax, matrix.toarray(), states.prior, states.labels(shown, 18))
    shown = shown[np.argsort(-states.prior[shown], kind="stable")]
    moves, labels = matrix[shown][:, shown].toarray(), states.labels(shown, 20)
    texts = [[*map(_percent, row)] for row in moves if count <= _MOST_NUMBERED]
    notes = [f"To ({'in percent' if texts else 'darker is more likely'})", *states.part(shown)]
    ax = new_axes(ax, (max(NARROW[0], 1.6 + 0.16 * count), max(4.2, 2.0 + 0.16 * count)))
    ax.set(ylabel="From", xlabel="\n".join(notes))
    # The square root keeps a rare move visible beside the large chance of staying.
    return _heat_map(ax, np.sqrt(moves), labels, labels, texts)


def convergence(solution: object, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Each step's largest change in a value, and the error bound that follows from it.

    A game is solved first, by value iteration. To compare loops, draw each on the same axes with
    its own `label`.
    """
    if isinstance(solution, MarkovGame):
        solution = solve(solution, loop="auto" if solution.horizon else "value-iteration")
    if not isinstance(solution, Solution):
        raise InputError(
            "convergence draws the Bellman loop of a game or of its Solution, and "
            f"{type(solution).__name__} has none."
        )
    if solution.policy.game.horizon is not None:
        raise InputError("A game with a horizon is solved in one pass, so nothing converges.")
    if not solution.history:
        raise InputError(
            "This game was solved in closed form, so there are no steps to draw. "
            "Solve it with loop='value-iteration' or loop='policy-iteration'."
        )
    ax = new_axes(ax, NARROW)
    # A bound that is unknown, or a change of exactly 0, has no place on a log scale.
    changes, bounds = np.array(solution.history, dtype=np.float64).T
    steps, whose = np.arange(1, len(changes) + 1), f" ({brief(label)})" if label else ""
    marker = "os^Dv"[len(ax.lines) // 2 % 5]
    changed = np.where((changes > 0) | (not changes.any()), changes, np.nan)
    (line,) = ax.plot(steps, changed, label=f"largest change{whose}")
    line.set(marker=marker, ms=4, markevery=max(1, len(steps) // 25))
    if not np.isnan(bounds).all():
        ax.plot(steps, bounds, "--", color=line.get_color(), label=f"error bound{whose}")
    ax.set(xlabel="Step", ylabel="Value", yscale="log" if changes.any() else "linear")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(frameon=False, loc="best")
    return ax


def _percent(chance: float) -> str:
    return "" if chance == 0 else "<1" if chance < 0.005 else f"{100 * chance:.0f}"


def _heat_map(
    ax: Axes, shades: Floats, rows: Labels, columns: Labels, texts: list[list[str]]
) -> Axes:
    """Shade cells from 0 to 1, and write the `texts`, if any, in them."""
    ax.pcolormesh(shades, cmap="Blues", vmin=0, vmax=1, edgecolors="white", lw=0.6)
    for (row, column), shade in np.ndenumerate(shades[: len(texts)]):
        cell = ax.text(column + 0.5, row + 0.5, texts[row][column], size=9, in_layout=False)
        cell.set(color="white" if shade > 0.6 else "black", ha="center", va="center_baseline")
    for axis, labels in ((ax.yaxis, rows), (ax.xaxis, columns)):
        names = [name + " ◆" * sensitive for name, sensitive in labels]
        axis.set_ticks(np.arange(len(labels)) + 0.5, names, fontsize=9)
        for tick, (_, sensitive) in zip(axis.get_ticklabels(), labels, strict=True):
            tick.update(_SENSITIVE if sensitive else {})
    crowded = len(columns) * max(len(name) + 2 for name, _ in columns) > 36
    ax.tick_params(left=False, bottom=False)
    ax.tick_params(axis="x", labelrotation=90 * crowded)
    ax.set_ylim(len(rows), 0)
    ax.spines[:].set_visible(False)
    return ax


def _ring(ax: Axes, moves: Floats, prior: Floats, labels: Labels) -> Axes:
    """Points of the plane are complex numbers here, so that multiplying turns them."""
    count = len(labels)
    centres = 1j * np.exp(2j * np.pi * (0.5 - np.arange(count)) / count)
    radii = 0.08 + 0.12 * np.sqrt(prior / prior.max())
    for (start, end), chance in np.ndenumerate(moves):
        if chance and start != end:
            along = np.sign(centres[end] - centres[start])
            tail = centres[start] + 1.15 * radii[start] * along
            tip = centres[end] - 1.15 * radii[end] * along
            _arrow(ax, tail, tip - tail, chance, VERMILION if labels[end][1] else GREY)
    for at, ((name, sensitive), x, y) in enumerate(
        zip(labels, centres.real, centres.imag, strict=True)
    ):
        corners, size, colour = (4, 1.2, VERMILION) if sensitive else (24, 1.0, BLUE)
        ax.add_artist(RegularPolygon((x, y), corners, radius=size * radii[at], fc=colour))
        side, edge = (1, "bottom") if y > -1e-9 else (-1, "top")
        spot = x * (1 if abs(y) > 0.4 else 1.25), y + side * (0.04 + 1.2 * radii[at])
        label = ax.text(*spot, f"{name}\nstays {moves[at, at]:.2f}", ha="center", va=edge)
        label.update(_SENSITIVE if sensitive else {})
    ax.set(xlim=(-1.5, 1.5), ylim=(centres.imag.min() - 0.6, centres.imag.max() + 0.6))
    ax.set_aspect("equal", anchor="N")
    ax.set_axis_off()
    if any(sensitive for _, sensitive in labels):
        ax.plot([], [], "D", color=VERMILION, label="sensitive")
        ax.plot([], [], "o", color=BLUE, label="not sensitive")
        ax.legend(frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, 0.02))
    return ax


def _arrow(ax: Axes, tail: complex, span: complex, chance: float, colour: str) -> None:
    """It is as wide as its chance, and stands aside so that it does not cover the move back."""
    aside, width = 0.04j * span / abs(span), 0.006 + 0.044 * chance
    start, spot = tail + aside, tail + 0.3 * span + 3 * aside
    arrow = FancyArrow(start.real, start.imag, span.real, span.imag, length_includes_head=True)
    arrow.set_data(width=width, head_width=0.036 + 1.5 * width, head_length=0.07 + width)
    ax.add_artist(arrow).set(color=colour, alpha=0.65, lw=0)
    upright = (np.angle(span, deg=True) + 90) % 180 - 90
    ax.text(
        spot.real, spot.imag, f"{chance:.2f}", rotation=upright, size=9, ha="center", va="center"
    )
