"""Plots of whole games: the chain, the policy, and an outer loop's progress."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from privgame.models.checks import Flags, Floats, Integers
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy, Solution
from privgame.models.errors import InputError
from privgame.plots.style import BLUE, GREY, VERMILION, brief, expected, figure_of, new_axes

MOST_CONTEXTS = 60
_MOST_SENSORS = 24
_MOST_ARROWS = 90
_NUMBERED_ARROWS = 12
_NUMBERED_CELLS = 72
_UPRIGHT = 12  # Up to this many labels fit around the ring without turning.


def chain(game: Game | Chain, *, ax: Axes | None = None) -> Axes:
    """The contexts in a ring, sized by how often they occur, and the moves between them.

    An arrow is as wide as its probability. Of many moves the most frequent are drawn, and those
    into a sensitive context are favoured.
    """
    markov = game if isinstance(game, Chain) else expected(game, Game).chain
    sensitive = sensitive_flags(game) if isinstance(game, Game) else np.zeros(len(markov), bool)
    shown = leading_contexts(markov.prior, sensitive, MOST_CONTEXTS)
    count, prior, secret = len(shown), markov.prior[shown], sensitive[shown]
    ax = new_axes(ax, (6.4, 4.8) if count <= _UPRIGHT else (7.0, 7.4))
    angles = np.pi / 2 - 2 * np.pi * (np.arange(count) + 0.5 * (count <= _UPRIGHT)) / count
    centres = np.exp(1j * angles)
    radii = min(0.2, 2.7 / count) * (0.4 + 0.6 * np.sqrt(prior / (prior.max() or 1.0)))

    part = markov.matrix[shown][:, shown]
    moves = np.array(part if isinstance(part, np.ndarray) else part.toarray())
    stays = moves.diagonal().copy()
    np.fill_diagonal(moves, 0.0)
    possible, drawn = (
        int(np.count_nonzero(moves)),
        _arrows(ax, moves, prior, centres, radii, secret),
    )
    for marked, corners, colour in ((~secret, 24, BLUE), (secret, 4, VERMILION)):
        outline = np.exp(2j * np.pi * np.arange(corners) / corners) * (1.2 if corners == 4 else 1)
        shapes = centres[marked, None] + radii[marked, None] * outline
        ax.add_collection(PolyCollection(list(_points(shapes)), color=colour, lw=0, zorder=3))
    for place, context in enumerate(shown):
        name = brief(markov.contexts[context], 24)
        stay = f"\nstays {stays[place]:.2f}" * (count <= _UPRIGHT)
        _ring_label(ax, name + stay, centres[place], 1.05 + 1.2 * radii.max(), count, secret[place])

    longest = min(max(len(markov.contexts[context]) for context in shown), 24)
    if count > _UPRIGHT:
        width = height = 1.3 + 0.035 * longest
    else:
        width, height = 1.5 + 0.04 * max(longest, 10), 0.6 + np.abs(centres.imag).max()
    ax.set(xlim=(-width, width), ylim=(-height, height))
    ax.set_aspect("equal", anchor="N")
    ax.set_axis_off()
    notes = [f"{count} of {len(markov):,} contexts"] * (count < len(markov))
    notes += [f"{drawn} of {possible:,} moves"] * (drawn < possible)
    keys = [Line2D([], [], ls="", marker="D", color=VERMILION, label="sensitive")] * bool(
        secret.any()
    )
    keys += [Line2D([], [], ls="", marker="o", color=BLUE, label="not sensitive")]
    ax.legend(
        handles=keys,
        title="; ".join(notes) or None,
        frameon=False,
        ncols=2,
        loc="upper center",
        bbox_to_anchor=(0.5, 0.02),
    )
    return ax


def policy_map(
    policy: Policy | Solution, *, breached: bool = False, ax: Axes | None = None
) -> Axes:
    """A heat map of what each context releases from each sensor, the dearest context first.

    `breached` picks the states that follow a leak. A mixed policy's releases are means.
    """
    policy = policy.policy if isinstance(policy, Solution) else expected(policy, Policy)
    game, column = policy.game, -1 if breached else 0
    sensitive = sensitive_flags(game)
    rows = leading_contexts(game.chain.prior, sensitive, MOST_CONTEXTS)
    rows = rows[np.argsort(-policy.prices[rows, column].round(9), kind="stable")]
    sensors = np.sort(np.argsort(-game.stage.weights, kind="stable")[:_MOST_SENSORS])
    releases = policy.releases[rows, column][:, sensors]
    width, height = 3.9 + min(0.7 * len(sensors), 6.0), 1.5 + max(0.17 * len(rows), 1.2)
    ax = new_axes(ax, (width, height))
    ax.tick_params(left=False, bottom=False)
    mesh = ax.pcolormesh(releases, cmap="Blues", vmin=0, vmax=1, edgecolors="white", lw=0.6)
    if releases.size <= _NUMBERED_CELLS:
        for (row, place), release in np.ndenumerate(releases):
            ink = "white" if release > 0.6 else "black"
            ax.text(
                place + 0.5,
                row + 0.5,
                f"{release:.2f}",
                ha="center",
                va="center",
                color=ink,
                size=8,
            )

    names = [brief(policy.contexts[row]) + " ◆" * bool(sensitive[row]) for row in rows]
    ax.set_yticks(np.arange(len(rows)) + 0.5, names, fontsize=8 if len(rows) > 12 else None)
    for tick, row in zip(ax.get_yticklabels(), rows, strict=True):
        if sensitive[row]:
            tick.set(color=VERMILION, fontweight="bold")
    headings = [brief(policy.sensors[sensor]) for sensor in sensors]
    crowded = max(map(len, headings)) > 9 or len(headings) > 8
    ax.set_xticks(np.arange(len(sensors)) + 0.5, headings, rotation=90 * crowded)
    ax.set_ylim(len(rows), 0)
    ax.spines[:].set_visible(False)
    notes = ["◆ sensitive"] * bool(sensitive.any())
    notes += ["after a leak"] * (breached and game.online)
    notes += [f"{len(rows)} of {len(sensitive):,} contexts"] * (len(rows) < len(sensitive))
    notes += [f"{len(sensors)} of {len(policy.sensors):,} sensors"] * (
        len(sensors) < len(policy.sensors)
    )
    ax.set_xlabel("; ".join(notes))
    label = "Mean release" if game.stage.mixed else "Release"
    figure_of(ax).colorbar(mesh, ax=ax, label=label, shrink=min(1.0, 3 / height))
    return ax


def convergence(solution: Solution, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Each step's largest change in a value, and the error bound that follows from it.

    To compare loops, draw each on the same axes with its own `label`.
    """
    if not expected(solution, Solution).history:
        raise InputError(
            "This game was solved in closed form, so there are no steps to draw. "
            "Solve it with loop='value-iteration' or loop='policy-iteration'."
        )
    ax = new_axes(ax)
    # A bound that is unknown, or a change of exactly 0, has no place on a log scale.
    changes, bounds = np.array(solution.history, dtype=np.float64).T
    steps, whose = np.arange(1, len(changes) + 1), f" ({brief(label)})" if label else ""
    marker = "os^Dv"[len(ax.lines) // 2 % 5]
    spacing = max(1, len(steps) // 25)
    (line,) = ax.plot(
        steps,
        np.where(changes > 0, changes, np.nan),
        marker=marker,
        ms=4,
        markevery=spacing,
        label=f"largest change{whose}",
    )
    if not np.isnan(bounds).all():
        ax.plot(steps, bounds, "--", color=line.get_color(), label=f"error bound{whose}")
    ax.set(xlabel="Step", ylabel="Value", yscale="log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(frameon=False, loc="best")
    return ax


def leading_contexts(prior: Floats, sensitive: Flags, most: int) -> Integers:
    """The contexts to show when there are too many: the sensitive, then the most frequent."""
    return np.sort(np.lexsort((-prior, ~sensitive))[:most])


def sensitive_flags(game: Game) -> Flags:
    flags = np.zeros(len(game.chain), dtype=bool)
    flags[[game.chain.index(name) for name in game.sensitive]] = True
    return flags


def _arrows(
    ax: Axes, moves: Floats, prior: Floats, centres: np.ndarray, radii: Floats, secret: Flags
) -> int:
    """Draw the moves as one collection, which is far quicker than patches, and count them."""
    starts, ends = np.nonzero(moves)
    frequencies = prior[starts] * moves[starts, ends]
    kept = np.argsort(-frequencies * np.where(secret[ends], 10, 1), kind="stable")[:_MOST_ARROWS]
    starts, ends = starts[kept], ends[kept]
    chances = moves[starts, ends]
    # Points are complex numbers: multiplying by `along` turns an arrow to face its target.
    span = centres[ends] - centres[starts]
    along = span / np.abs(span)
    scale = min(1.0, 8 * radii.max())
    half = scale * (0.003 + 0.022 * chances)
    tail, tip = 1.15 * radii[starts], np.abs(span) - 1.15 * radii[ends]
    neck = np.maximum(tip - scale * 0.07 - 2 * half, tail)
    upper = [tail + 1j * half, neck + 1j * half, neck + 1j * (1.5 * half + scale * 0.018)]
    outline = np.array([*upper, tip, *np.conj(upper[::-1])])
    aside = 1j * scale * 0.04  # so that a move and its return do not cover each other
    shapes = (centres[starts] + along * (outline + aside)).T
    colours = [VERMILION if secret[end] else GREY for end in ends]
    ax.add_collection(PolyCollection(list(_points(shapes)), color=colours, alpha=0.65, lw=0))
    if len(kept) <= _NUMBERED_ARROWS and len(centres) <= _UPRIGHT:
        spots = centres[starts] + along * (0.68 * tail + 0.32 * tip + 3.4 * aside)
        for spot, chance in zip(spots, chances, strict=True):
            ax.text(spot.real, spot.imag, f"{chance:.2f}", ha="center", va="center", size=7)
    return len(kept)


def _ring_label(
    ax: Axes, text: str, direction: complex, distance: float, count: int, sensitive: bool
) -> None:
    """Few labels stand upright. Many point outwards, so that none covers its neighbour."""
    spot, left = direction * distance, direction.real < -1e-9
    radial = count > _UPRIGHT
    ax.text(
        spot.real,
        spot.imag,
        text,
        ha="center" if not radial and abs(direction.real) < 0.2 else "right" if left else "left",
        va="center"
        if radial or abs(direction.imag) < 0.9
        else "bottom"
        if spot.imag > 0
        else "top",
        rotation=np.angle(-direction if left else direction, deg=True) if radial else 0,
        rotation_mode="anchor",
        size=8 if radial else 9,
        color=VERMILION if sensitive else "black",
        weight="bold" if sensitive else "normal",
    )


def _points(shapes: np.ndarray) -> Floats:
    return np.stack([shapes.real, shapes.imag], axis=-1)
