"""Many matrix games of one shape, solved together. The user picks a row, and maximises.

Any strategies x and y bound a game's value: it is at least the least entry of xᵀQ, and at most the
largest of Q·y. The bounds are always computed that way, so none rests on how x and y were found.
A game with a pure saddle point needs nothing more. For the others, once Q is shifted so that its
value v is positive, w = y / v solves

    maximise Σw    subject to    Q·w ≤ 1,  w ≥ 0,

and the multipliers of its rows are x / v. The simplex method takes its pivots in all of them at
once, as array operations. What that leaves open goes to HiGHS.
"""

import sys
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.solvers.deadline import Deadline

_BATCH = 100_000  # entries, so that a batch's tableaus stay in the processor's cache
_PIVOTS_PER_ACTION = 20


class Equilibria(NamedTuple):
    """In game k, `user[k]` earns at least `lower[k]`; `adversary[k]` holds it to `upper[k]`."""

    user: Floats
    adversary: Floats
    lower: Floats
    upper: Floats

    def offer(self, which: Integers, games: Floats, user: Floats, adversary: Floats) -> None:
        """Take each of these strategies, which may be unscaled, if it has the better bound."""
        user, adversary = _distributions(user), _distributions(adversary)
        rounding = max(games.shape[1:]) * sys.float_info.epsilon * np.abs(games)
        lower = np.einsum("sa,sab->sb", user, games - rounding).min(axis=1)
        upper = np.einsum("sab,sb->sa", games + rounding, adversary).max(axis=1)
        rises, falls = lower > self.lower[which], upper < self.upper[which]
        self.user[which[rises]], self.lower[which[rises]] = user[rises], lower[rises]
        self.adversary[which[falls]], self.upper[which[falls]] = adversary[falls], upper[falls]


def solve_matrix_games(games: Floats, gap: float, deadline: Deadline) -> Equilibria:
    """Past the deadline the strategies are only safe ones, and their bounds still hold."""
    least, most = games.min(axis=2), games.max(axis=1)
    found = Equilibria(single_best(least), single_best(-most), least.max(axis=1), most.min(axis=1))
    floors, spans = found.lower.copy(), found.upper - found.lower
    # No method gets below the rounding of the value itself.
    reachable = np.maximum(gap, 1e-14 * max(games.shape[1:]) * (np.abs(floors) + spans))

    def shifted(which: Integers) -> Floats:
        """With values from 1 to 2, however large the penalties that no one chooses."""
        return (games[which] - floors[which, None, None]) / spans[which, None, None] + 1

    size = max(_BATCH // games[0].size, 1)
    # Actions that nearly tie give tiny pivots, which need the extra digits of a second pass.
    for precision, enough in ((np.float64, reachable / 100), (np.longdouble, reachable)):
        open_games = np.flatnonzero(found.upper - found.lower > enough)
        for first in range(0, len(open_games), size):
            if deadline.passed:
                break
            which = open_games[first : first + size]
            strategies = _by_simplex(shifted(which).astype(precision), deadline)
            found.offer(which, games[which], *strategies)
    for which in np.flatnonzero(found.upper - found.lower > reachable)[:, None]:
        if deadline.passed:
            break
        if solved := _by_highs(shifted(which)[0], deadline):
            found.offer(which, games[which], *solved)
    return found


def single_best(payoffs: Floats) -> Floats:
    """In each row, all the chance on one best action."""
    return np.asarray(np.arange(payoffs.shape[1]) == payoffs.argmax(axis=1)[:, None], np.float64)


def _by_simplex(games: Floats, deadline: Deadline) -> tuple[Floats, Floats]:
    """On condensed tableaus, whose last row has the reduced costs and last column the solution.

    Labels say which variable each row and column stands for: first the slacks, and then w.
    """
    count, rows, columns = games.shape
    tableaus = np.ones((count, rows + 1, columns + 1), games.dtype)
    noise = np.finfo(games.dtype).eps
    tableaus[:, :-1, :-1], tableaus[:, -1] = games, -1.0
    labels = np.tile(np.arange(rows + columns), (count, 1))
    live, strategies = np.arange(count), np.zeros((count, rows + columns))
    for pivots_left in reversed(range(_PIVOTS_PER_ACTION * (rows + columns))):
        each, entering = np.arange(len(live)), tableaus[:, -1, :-1].argmin(axis=1)
        column = tableaus[each, :, entering]
        ratios = np.full((len(live), rows), np.inf, games.dtype)
        # Lifting the right sides by a hair gives a tie to the largest pivot, the most stable.
        sides = np.maximum(tableaus[:, :-1, -1], 0.0) + 10 * noise
        np.divide(sides, column[:, :-1], out=ratios, where=column[:, :-1] > 1e5 * noise)
        leaving = ratios.argmin(axis=1)
        going = (column[:, -1] < -1e3 * noise) & np.isfinite(ratios[each, leaving])
        going &= bool(pivots_left) and not deadline.passed
        if not going.all():
            ended, names = tableaus[~going], labels[~going]
            primal = ended[:, :-1, -1] * (names[:, :rows] >= rows)
            dual = ended[:, -1, :-1] * (names[:, rows:] < rows)
            strategies[live[~going, None], names] = np.hstack([primal, dual])
            tableaus, labels, live = tableaus[going], labels[going], live[going]
            column, entering, leaving = column[going], entering[going], leaving[going]
            if not len(live):
                break
        _pivot(tableaus, column, leaving, entering)
        each, swapped = np.arange(len(live)), np.array([leaving, entering + rows])
        labels[each, swapped] = labels[each, swapped[::-1]]
    return strategies[:, :rows], strategies[:, rows:]


def _pivot(tableaus: Floats, column: Floats, leaving: Integers, entering: Integers) -> None:
    each = np.arange(len(tableaus))
    pivots = column[each, leaving][:, None]
    tableaus[each, :, entering] = 0.0
    tableaus[each, leaving, entering] = 1.0
    row = tableaus[each, leaving] / pivots
    tableaus -= column[:, :, None] * row[:, None, :]
    tableaus[each, leaving] = row


def _by_highs(game: Floats, deadline: Deadline) -> tuple[Floats, Floats] | None:
    from scipy.optimize import linprog

    rows, columns = game.shape
    options = dict.fromkeys(("primal_feasibility_tolerance", "dual_feasibility_tolerance"), 1e-10)
    options["time_limit"] = min(deadline.left, 1e9)
    solved = linprog(-np.ones(columns), game, np.ones(rows), options=options)  # type: ignore[call-overload]
    return (-solved.ineqlin.marginals[None], solved.x[None]) if solved.success else None


def _distributions(weights: Floats) -> Floats:
    """Weights that are of no use become equal chances."""
    weights = np.where(np.isfinite(weights) & (weights > 0), weights, 0.0)
    weights[~weights.any(axis=1)] = 1.0
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
