"""Must a game with no discount end whatever is played, and how long can it last?

Let both players work together to prolong it. That is a Markov decision process, which policy
iteration solves. It either finds play that stays among some states for ever, or lengths L with

    L(s) ≥ 1 + Σ_t chance_s,t(x, y)·L(t)    for all actions x and y,

which bound the expected number of steps from each state. The Bellman operator then contracts in
the norm max |V(s)| / L(s).
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from privgame.models.checks import Floats, Integers, frozen
from privgame.models.errors import InputError
from privgame.models.markov import CHANCE_TOLERANCE, Matrix, discounted_sum
from privgame.models.maxmin.arrays import Arrays
from privgame.models.maxmin.moves import Stages
from privgame.models.wording import listing
from privgame.solvers.game.chances import Minimiser, remainder

# Each step counts this much more than 1, so that the inequalities hold with room to spare.
_MARGIN = 0.01
_LONGEST, _MOST_ROUNDS = 1e10, 10_000


def longest_lengths(
    states: Sequence[Any], prolong: Callable[[Floats], tuple[Floats, Matrix]]
) -> Floats:
    """The lengths L, or an error that says why there are none.

    `prolong(L)` bounds each state's Σ_t chance·L(t), and gives the moves of actions that come near.
    """
    from scipy.sparse import csr_array, diags_array

    def refuse(indices: Integers, why: str) -> None:
        if len(indices):
            raise InputError(
                f"With a discount of 1 and no horizon, the game must end whatever is played, but "
                f"{why} the states {listing(states[each] for each in indices)}. Give a discount "
                "below 1 or a horizon, or let the chances there sum to less than 1."
            )

    count = len(states)
    moves, lengths = csr_array((count, count)), np.ones(count)
    for _ in range(_MOST_ROUNDS):
        most, rivals = prolong(lengths)
        longer = 1 + rivals @ lengths > lengths + _MARGIN / 10
        if not longer.any():
            break
        moves = diags_array(1.0 * longer) @ rivals + diags_array(1.0 * ~longer) @ moves
        refuse(_endless(moves), "play can stay for ever among")
        lengths = discounted_sum(moves, 1.0, np.full(count, 1 + _MARGIN))
    spare = lengths - most
    shown = (spare > _MARGIN) & (lengths > 0) & (lengths < _LONGEST)
    refuse(np.flatnonzero(~shown), "it could not be shown to from")
    return frozen(lengths * (1 + _MARGIN) / spare.min())


def prolong_arrays(arrays: Arrays, lengths: Floats) -> tuple[Floats, Matrix]:
    sums = (arrays.transitions @ lengths).reshape(len(arrays), -1)
    rows = np.arange(len(arrays)) * sums.shape[1] + sums.argmax(axis=1)
    return sums.max(axis=1), arrays.transitions[rows]


def prolong_stages(dynamics: Stages, lengths: Floats) -> tuple[Floats, Matrix]:
    from scipy.sparse import csr_array

    most, laws, least = np.zeros(len(dynamics)), [], Minimiser()
    for state, targets in enumerate(dynamics.successors):
        form, room = dynamics.stages[state].form, lengths[state] - 1 + _MARGIN / 2
        found = least(remainder(form, room, lengths[targets]), form)
        most[state] = room - found.bound
        laws += [chance(*found.actions) if found.actions else 0.0 for chance in form.priced]
    parts = (np.array(laws), np.concatenate(dynamics.successors), dynamics.starts)
    return most, csr_array(parts, shape=(len(dynamics),) * 2)


def _endless(moves: Matrix) -> Integers:
    """The states from which these moves never lead to one where the game may end."""
    from scipy.sparse.csgraph import dijkstra

    ending = np.flatnonzero(moves.sum(axis=1) < 1 - CHANCE_TOLERANCE)
    if not len(ending):
        return np.arange(moves.shape[0])
    backwards = (moves > 1e-12).T.tocoo()
    backwards.coords = tuple(each.astype(np.int32) for each in backwards.coords)
    distances = dijkstra(backwards.tocsr(), indices=ending, unweighted=True, min_only=True)
    return np.flatnonzero(np.isinf(distances))
