"""Solving a whole game: by the Bellman loop, backwards from its horizon, or in closed form.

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
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from privgame.models.checks import Floats, frozen, refuse_overrides
from privgame.models.context.game import Game
from privgame.models.context.policy import policy_of
from privgame.models.errors import InputError, no_such, warn
from privgame.models.markov import discounted_sum, roughly_discounted_sum
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import Iteration, MarkovPolicy, Solution
from privgame.models.maxmin.results import Status, status_of
from privgame.models.progress import Progress, silent
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.bellman import Bellman, Step, bellman_of
from privgame.solvers.game.fixed_play import scale_at, worst_case
from privgame.solvers.stage.closed_form import ClosedForm, water_filling
from privgame.solvers.stage.solver import LOOSE_BOUNDS, absolute_gap

DEFAULT_TOLERANCE = 1e-6
_PATIENCE = 5  # steps without a smaller change, after which a method is given up


class Loop(enum.StrEnum):
    AUTO = "auto"
    VALUE_ITERATION = "value-iteration"
    POLICY_ITERATION = "policy-iteration"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise no_such("loop", value, map(str, cls))


class _Aim(NamedTuple):
    """The error bound to reach, the widest gap of a stage, and the size of one step's payoff."""

    error: float
    gap: float
    scale: float


# The steps to keep, their bound, and the loop's history.
_Found = tuple[list[Step], float | None, list[Iteration]]


def solve_game(
    game: MarkovGame,
    solver: object = "auto",
    tolerance: float = DEFAULT_TOLERANCE,
    *,
    backend: str | None = None,
    loop: Loop = Loop.AUTO,
    gap: float = math.inf,
    deadline: Deadline | None = None,
    progress: Progress = silent,
) -> Solution[Any]:
    """`tolerance` and `gap` are relative to the scale of the payoff."""
    if game.horizon is not None and loop is not Loop.AUTO:
        raise InputError("A game with a horizon is solved backwards, so it has no loop to choose.")
    if isinstance(game, Game):
        refuse_overrides(game, Game)
        named = isinstance(solver, str) and solver in ("auto", ClosedForm.name)
        wanted = (named or isinstance(solver, ClosedForm)) and loop is Loop.AUTO and backend is None
        if wanted and not (game.escalation or game.by_context or game.extensions):
            return _by_closed_form(game, tolerance)

    def solved(scale: float) -> Solution[MarkovPolicy]:
        bellman = bellman_of(game, solver, backend, deadline)
        aim = _Aim(aimed_at(tolerance, scale), gap * min(scale, 1.0), scale)
        if game.horizon is None:
            steps, bound, history = _iterate(bellman, aim, loop != Loop.VALUE_ITERATION, progress)
        else:
            steps, bound, history = _backwards(bellman, aim, progress)
        profiles, values = [each.profile for each in steps], [each.values for each in steps]
        worth, name = None, bellman.name
        if bound is None:  # With no bound to stand behind the iterate, state what the actions earn.
            values, worth = worst_case(game, profiles)[1], steps[0].worth
        policy = judged(game, profiles, values, bound, tolerance, name, bellman.proves, worth)
        if not bellman.proves:
            mark_unproved(name, policy.error_bound, policy.status)
        return Solution(policy, tuple(history), bellman.solves)

    # Loose bounds inflate the scale, which only an answer shows. Then the aim was too low.
    first = solved(scale := game.dynamics.scale)
    closer = scale_at(game, first.policy.profiles)
    if closer == scale or (first.error_bound or 0.0) <= aimed_at(tolerance, closer):
        return first
    found = first if deadline and deadline.passed else solved(closer)
    if found.status is Status.FEASIBLE:
        warn(LOOSE_BOUNDS)
    return min(found, first, key=lambda each: each.error_bound or math.inf)


def aimed_at(tolerance: float, scale: float) -> float:
    """The error bound to aim for. It meets the tolerance as it stands too, if that costs little."""
    return max(tolerance * min(scale, 1.0), absolute_gap(min(tolerance, DEFAULT_TOLERANCE), scale))


def judged(
    game: MarkovGame,
    profiles: Sequence[Profile],
    values: Sequence[Floats],
    bound: float | None,
    tolerance: float,
    solver: str,
    proves: bool = True,
    worth: Floats | None = None,
) -> MarkovPolicy:
    """The policy, with the status that its bound earns."""
    sizes = np.sort(np.abs(np.concatenate(values)))
    per_step = abs(float(game.initial[game.schedule[0]] @ values[0])) / game.length
    scale = max(scale_at(game, profiles), per_step)
    # The rounding of a very long game, or of a huge penalty, may widen the tolerance, but not far.
    rounded = max(1e-3 * float(sizes[(len(sizes) - 1) // 2]), 1e-6 * float(sizes[-1]))
    allowed = tolerance * min(max(scale, rounded), 100 * scale)
    bound = None if game.doubt else bound
    status = status_of(bound, allowed, proves)
    return policy_of(game, profiles, values, bound, status, solver, allowed, worth)


def mark_unproved(solver: str, bound: float | None, status: Status) -> None:
    """The status "claimed" says this where the bounds meet, and nothing else does elsewhere."""
    if bound is not None and status is Status.FEASIBLE:
        warn(f"The bound from {solver!r} is its own claim, or its back end's, and unproved.")


def error_bound(game: MarkovGame, values: Floats, residual: float, scale: float) -> float:
    """From a bound on how far one exact step would move the values."""
    return (residual + _rounding(game, values, scale)) * game.length


def _iterate(bellman: Bellman, aim: _Aim, accelerated: bool, progress: Progress) -> _Found:
    game, deadline, (tolerance, gap, scale) = bellman.game, bellman.deadline, aim
    # The stage gaps get a third of the tolerance, as they also feed the change between steps.
    enough, factor = tolerance / game.length / 3, game.discount * (1 + game.excess)
    values, history = game.worth(0.0), []
    best: tuple[float, Step, float | None] | None = None
    smallest, stalled, last_norm, ahead = math.inf, 0, math.inf, game.length
    while True:
        taken = bellman.step(game.worth(values), min(gap, enough), progress=progress)
        changes = taken.values - values
        change = float(np.abs(changes).max())
        distance = (taken.gap or 0.0) + factor * change
        bound = None if taken.gap is None else error_bound(game, taken.values, distance, scale)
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
        noisy = taken.gap is None or change <= 4 * error_bound(game, taken.values, taken.gap, scale)
        if stalled >= _PATIENCE + math.log(2) * game.length * (accelerated and not noisy):
            if not accelerated:
                break
            accelerated, smallest, stalled = False, math.inf, 0
        if not accelerated:
            values = taken.values
            continue
        norm = float(np.linalg.norm(changes))
        ahead = min(max(ahead * (2 if norm < last_norm else 1 / 4), 1.0), game.length)
        discount = game.discount if ahead == game.length else 1 - 1 / ahead
        _, moves = game.dynamics.outcomes(taken.profile).expected()
        values, last_norm = values + roughly_discounted_sum(moves, discount, changes), norm
    return [best[1]], best[2], history


def _backwards(bellman: Bellman, aim: _Aim, progress: Progress) -> _Found:
    """A step's error is its own gap, and the discounted error of the step after it."""
    game, steps = bellman.game, list[Step]()
    gap, worth = min(aim.gap, aim.error / 2 / game.length), game.worth(0.0)
    error, bound, before, total = 0.0, 0.0, 0, sum(map(len, game.schedule))

    def advance(done: int, of: int) -> None:
        progress(before + len(states) * done // of, total)

    for states in reversed(game.schedule):
        steps.append(taken := bellman.step(worth, gap, states, advance))
        own = math.inf if taken.gap is None else taken.gap
        rounding = max(_rounding(game, each, aim.scale) for each in (taken.values, worth))
        error = own + rounding + (game.discount and game.discount * (1 + game.excess) * error)
        worth, bound = game.worth(taken.values, states), max(bound, error)
        before += len(states)
    return steps[::-1], bound if bound < math.inf else None, []


def _rounding(game: MarkovGame, values: Floats, scale: float) -> float:
    terms, largest = 32 + game.dynamics.most_moves / 2, float(np.abs(values).max(initial=0.0))
    largest = max(largest, 4 * scale)  # A small value may be a difference.
    return terms * sys.float_info.epsilon * largest + game.dynamics.reward_error


def _by_closed_form(game: Game, tolerance: float) -> Solution[MarkovPolicy]:
    """Without escalation V(c, 0) − V(c, 1) = λ·ℓ(c), so the prices ℓ + γλ·Pℓ are known at once."""
    stage, matrix, columns = game.stage, game.chain.matrix, game.shape[1]
    prices = game.loss + game.discount * game.carryover * (matrix @ game.loss)
    distinct, which = np.unique(prices, return_inverse=True)
    filling = water_filling(stage)
    accuracies, _, stage_values = filling.best(distinct)
    unbreached = discounted_sum(matrix, game.discount, stage_values[which])
    residual = np.abs(stage_values[which] + game.discount * (matrix @ unbreached) - unbreached)
    values = (unbreached[:, None] - game.breach_charges).ravel()
    rise = float(residual.max() + filling.rounding(distinct[-1]))
    bound = error_bound(game, values, rise, game.dynamics.scale)

    releases = filling.release(accuracies)
    # Many prices share a release, such as everything or nothing, and so share its attack.
    _, first, alike = np.unique(accuracies, return_index=True, return_inverse=True)
    attacks = np.array([stage.best_attack(releases[each]) for each in first])[alike]
    attacks *= (distinct > 0)[:, None]
    which = np.repeat(which, columns)
    profile = Profile(game.schedule[0], frozen(releases[which]), frozen(attacks[which]))
    policy = judged(game, [profile], [values], bound, tolerance, ClosedForm.name)
    return Solution(policy, (), len(distinct))
