"""The one Bellman loop, and backward induction for a game with a horizon.

Let N be the game's longest expected length, which under a discount γ is 1 / (1 − γ). If V is one
step from W, with stage gaps of at most ε, then the optimal values and those of the step's own
policy both lie within

    N·(ε + γ·max|V − W|)

of V. That holds for any W, so between two steps the loop may extrapolate. If both players kept
their last strategies, whose moves have the matrix P, a step's change d would go on to add γP·d,
(γP)²·d and so on. Adding all of that at once is Newton's method (Pollatschek and Avi-Itzhak), which
is very fast near the solution and may cycle far from it. So the sum looks only so many steps ahead:
more after a step that shrank the change, and fewer after one that did not. If that stops helping,
value iteration takes over. If that stops too, only noise is left.
"""

import enum
import math
import sys
from typing import NoReturn

import numpy as np

from privgame.models.checks import Floats
from privgame.models.errors import no_such
from privgame.models.markov import DENSE_UP_TO, Matrix, discounted_sum
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import Iteration
from privgame.models.progress import Progress
from privgame.solvers.game.bellman import Bellman, Step

DEFAULT_TOLERANCE = 1e-6
_PATIENCE = 5  # steps without a smaller change, after which a method is given up


class Loop(enum.StrEnum):
    AUTO = "auto"
    VALUE_ITERATION = "value-iteration"
    POLICY_ITERATION = "policy-iteration"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise no_such("loop", value, map(str, cls))


def iterate(
    bellman: Bellman, tolerance: float, gap: float, accelerated: bool, progress: Progress
) -> tuple[Step, float | None, list[Iteration]]:
    """The best step taken, and its bound."""
    game, deadline = bellman.game, bellman.deadline
    # The stage gaps get a third of the tolerance, as they also feed the change between steps.
    enough, factor = tolerance / game.length / 3, game.discount * (1 + game.excess)
    values, newton, history = game.worth(0.0), _Newton(game), []
    best: tuple[float, Step, float | None] | None = None
    smallest, stalled = math.inf, 0
    while True:
        taken = bellman.step(game.worth(values), min(gap, enough), progress=progress)
        changes = taken.values - values
        change = float(np.abs(changes).max())
        distance = (taken.gap or 0.0) + factor * change
        bound = None if taken.gap is None else error_bound(game, taken.values, distance)
        history.append(Iteration(change, bound))
        # Past the deadline a solver with no bound may answer anything, so its step cannot win.
        if best is None or (distance < best[0] and not (bound is None and deadline.passed)):
            best = distance, taken, bound
        if factor * change <= enough or deadline.passed:
            break
        # With no discount, a step is sure to shrink the change only beside each state's length.
        size = change if game.lengths is None else float(np.abs(changes / game.lengths).max())
        stalled, smallest = 0 if size < smallest else stalled + 1, min(smallest, size)
        # Acceleration gets as many steps as value iteration would need to halve the change.
        noisy = taken.gap is None or change <= 4 * error_bound(game, taken.values, taken.gap)
        if stalled >= _PATIENCE + math.log(2) * game.length * (accelerated and not noisy):
            if not accelerated:
                break
            accelerated, smallest, stalled = False, math.inf, 0
        values = values + newton.move(taken, changes) if accelerated else taken.values
    return best[1], best[2], history


def backwards(
    bellman: Bellman, tolerance: float, gap: float, progress: Progress
) -> tuple[list[Step], float | None]:
    """A step's error is its own gap, and the discounted error of the step after it."""
    game, steps = bellman.game, list[Step]()
    gap, worth = min(gap, tolerance / 2 / game.length), game.worth(0.0)
    error, bound, before, total = 0.0, 0.0, 0, sum(map(len, game.schedule))
    for states in reversed(game.schedule):
        advance = _counting(progress, before, len(states), total)
        steps.append(taken := bellman.step(worth, gap, states, advance))
        own = math.inf if taken.gap is None else taken.gap
        rounding = max(_rounding(game, taken.values), _rounding(game, worth))
        error = own + rounding + (game.discount and game.discount * (1 + game.excess) * error)
        worth, bound = game.worth(taken.values, states), max(bound, error)
        before += len(states)
    return steps[::-1], bound if bound < math.inf else None


def error_bound(game: MarkovGame, values: Floats, residual: float) -> float:
    """From a bound on how far one exact step would move the values."""
    return (residual + _rounding(game, values)) * game.length


class _Newton:
    def __init__(self, game: MarkovGame) -> None:
        self._game, self._size = game, math.inf
        self._ahead = game.length  # how many steps a move looks ahead

    def move(self, taken: Step, changes: Floats) -> Floats:
        game, size = self._game, float(np.linalg.norm(changes))
        ahead = self._ahead * (2 if size < self._size else 1 / 4)
        self._size, self._ahead = size, min(max(ahead, 1.0), game.length)
        discount = game.discount if self._ahead == game.length else 1 - 1 / self._ahead
        return _carried(game.dynamics.outcomes(taken.profile).expected()[1], discount, changes)


def _carried(moves: Matrix, discount: float, changes: Floats) -> Floats:
    """Σ_k (discount·moves)^k·changes. A few digits suffice, which Krylov steps find cheaply."""
    if len(changes) > DENSE_UP_TO and not isinstance(moves, np.ndarray):
        from scipy.sparse import eye_array, linalg

        system = eye_array(len(changes), format="csr") - discount * moves
        scaled = changes / (unit := np.abs(changes).max())
        with np.errstate(all="ignore"):
            total, _ = linalg.bicgstab(system, scaled, scaled, rtol=1e-8, maxiter=300)
            if np.abs(system @ total - scaled).max() <= 1e-3:
                return np.asarray(unit * total)
    return discounted_sum(moves, discount, changes)


def _counting(progress: Progress, before: int, count: int, total: int) -> Progress:
    """A step's own progress, as a part of all the steps'."""
    return lambda done, of: progress(before + count * done // of, total)


def _rounding(game: MarkovGame, values: Floats) -> float:
    terms, largest = 32 + game.dynamics.most_moves / 2, float(np.abs(values).max(initial=0.0))
    largest = max(largest, 4 * game.dynamics.scale)  # A small value may be a difference.
    return terms * sys.float_info.epsilon * largest + game.dynamics.reward_error
