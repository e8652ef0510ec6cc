"""The moves between states: a ring of arrows for a few states, and a matrix for many."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from numpy.typing import NDArray
from scipy import sparse

from privgame.models.checks import Flags, Floats, whole
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.errors import InputError
from privgame.models.markov import Matrix
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.plots.heat import (
    MOST_CONTEXTS,
    context_grades,
    context_label,
    heat_map,
    leading_contexts,
    part,
    solved,
)
from privgame.plots.style import BLUE, GREY, NARROW, VERMILION, new_axes

_MOST_IN_A_RING = 4
_MOST_NUMBERED = 12

# Points of the plane as complex numbers, so that multiplying turns them.
_Points = NDArray[np.complex128]


def chain(game: object, *, most: int = MOST_CONTEXTS, ax: Axes | None = None) -> Axes:
    """The chance of each move between states, with any sensitive ones marked.

    For a `Chain` or the context game, these are the moves between contexts. Any other game is
    solved first, and its moves are those under both players' strategies.

    Up to four states stand in a ring. More would tangle its arrows, and are drawn as the transition
    matrix. It keeps at `most` so many: the sensitive and the most frequent contexts, or the states
    nearest to the start.
    """
    given, matrix, prior, grades, noun = _moves(game)
    sensitive = grades > 0
    shown = leading_contexts(prior, sensitive, whole("most", most, 1))
    ring = len(shown) == len(given) <= _MOST_IN_A_RING
    if not ring:
        shown = shown[np.argsort(-prior[shown], kind="stable")]
    moves = sparse.csr_array(matrix)[shown][:, shown].toarray()
    names = [context_label(str(given[each]), grades[each], 20 - 2 * ring) for each in shown]
    if ring:
        return _ring(ax, moves, prior, names, sensitive)

    count = len(shown)
    ax = new_axes(ax, (max(NARROW[0], 1.6 + 0.16 * count), max(4.2, 2.0 + 0.16 * count)))
    labels = list(zip(names, sensitive[shown].tolist(), strict=True))
    # The square root keeps a rare move visible beside the large chance of staying.
    texts = [[*map(_percent, row)] for row in moves if count <= _MOST_NUMBERED]
    heat_map(ax, np.sqrt(moves), labels, labels, texts)
    notes = [f"To ({'in percent' if texts else 'darker is more likely'})"]
    ax.set(ylabel="From", xlabel="\n".join(notes + part(count, len(given), noun)))
    return ax


def _moves(subject: object) -> tuple[Sequence[object], Matrix, Floats, Floats, str]:
    """The states' names, their moves, weights and grades of sensitivity, and what to call them."""
    subject = subject.policy if isinstance(subject, Solution) else subject
    game = subject.game if isinstance(subject, MarkovPolicy) else subject
    if isinstance(game, Chain):
        return game.contexts, game.matrix, game.prior, np.zeros(len(game)), "contexts"
    if isinstance(game, Game):
        return game.contexts, game.chain.matrix, game.chain.prior, context_grades(game), "contexts"
    if not isinstance(game, MarkovGame):
        raise InputError(f"chain draws the moves of a game, and {type(game).__name__} has none.")
    count, states, laws = len(game.states), [], []
    for step, profile in enumerate(solved(subject).profiles):
        if (first := np.flatnonzero(game.first_steps[profile.states] == step)).size:
            states.append(profile.states[first])
            laws.append(sparse.csr_array(game.dynamics.outcomes(profile).expected()[1])[first])
    matrix = sparse.vstack(laws, format="csr")[np.argsort(np.concatenate(states))]
    # A solver's rounding would draw moves that are never made.
    matrix.data[matrix.data < 1e-7] = 0.0
    return game.states, matrix, np.ones(count), np.zeros(count), "states"


def _percent(chance: float) -> str:
    return "" if chance == 0 else "<1" if chance < 0.005 else f"{100 * chance:.0f}"


def _ring(ax: Axes | None, moves: Floats, prior: Floats, names: list[str], secret: Flags) -> Axes:
    count = len(names)
    ax = new_axes(ax, NARROW if count > 2 else (NARROW[0], 2.2))
    centres = np.exp(1j * (np.pi / 2 + 2 * np.pi * (0.5 - np.arange(count)) / count))
    radii = 0.2 * (0.4 + 0.6 * np.sqrt(prior / prior.max()))
    _arrows(ax, moves * (1 - np.eye(count)), centres, radii, secret)
    for marked, corners, colour in ((~secret, 24, BLUE), (secret, 4, VERMILION)):
        outline = np.exp(2j * np.pi * np.arange(corners) / corners) * (1.2 if corners == 4 else 1)
        shapes = centres[marked, None] + radii[marked, None] * outline
        ax.add_collection(PolyCollection(list(_points(shapes)), color=colour, lw=0, zorder=3))
    for place, centre in enumerate(centres):
        above = centre.imag > -1e-9
        ax.text(
            centre.real * (1 if abs(centre.imag) > 0.4 else 1.25),
            centre.imag + (0.04 + 1.2 * radii[place]) * (1 if above else -1),
            f"{names[place]}\nstays {moves[place, place]:.2f}",
            ha="center",
            va="bottom" if above else "top",
            color=VERMILION if secret[place] else "black",
            weight="bold" if secret[place] else "normal",
        )
    ax.set(xlim=(-1.5, 1.5), ylim=(centres.imag.min() - 0.6, centres.imag.max() + 0.6))
    ax.set_aspect("equal", anchor="N")
    ax.set_axis_off()
    if secret.any():
        keys = [
            Line2D([], [], ls="", marker="D", color=VERMILION, label="sensitive"),
            Line2D([], [], ls="", marker="o", color=BLUE, label="not sensitive"),
        ]
        ax.legend(
            handles=keys, frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, 0.02)
        )
    return ax


def _arrows(ax: Axes, moves: Floats, centres: _Points, radii: Floats, secret: Flags) -> None:
    """Each is as wide as its chance. One collection is far quicker to draw than patches."""
    starts, ends = np.nonzero(moves)
    chances = moves[starts, ends]
    span = centres[ends] - centres[starts]
    along = span / np.abs(span)
    half = 0.003 + 0.022 * chances
    tail, tip = 1.15 * radii[starts], np.abs(span) - 1.15 * radii[ends]
    neck = np.maximum(tip - 0.07 - 2 * half, tail)
    upper = [tail + 1j * half, neck + 1j * half, neck + 1j * (1.5 * half + 0.018)]
    outline = np.array([*upper, tip, *np.conj(upper[::-1])])
    aside = 0.04j  # so that a move and its return do not cover each other
    shapes = (centres[starts] + along * (outline + aside)).T
    colours = [VERMILION if secret[end] else GREY for end in ends]
    ax.add_collection(PolyCollection(list(_points(shapes)), color=colours, alpha=0.65, lw=0))
    spots = centres[starts] + along * (0.7 * tail + 0.3 * tip + 3 * aside)
    for spot, turn, chance in zip(spots, np.angle(along, deg=True), chances, strict=True):
        upright = (turn + 90) % 180 - 90
        label = ax.text(spot.real, spot.imag, f"{chance:.2f}", rotation=upright, size=9)
        label.set(ha="center", va="center")


def _points(shapes: _Points) -> Floats:
    return np.stack([shapes.real, shapes.imag], axis=-1)
