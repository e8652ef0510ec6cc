"""Do two solvers' answers to a stage or a game agree, within their bounds?

An answer with no bound states what its actions really earn, so it may fall short of the other by
the tolerance and no more. Two that both lack a bound could share a mistake, so each is held against
our own optimum.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.policy import Policy
from privgame.models.maxmin.strategies import StochasticSolution
from privgame.solvers.game.outer_loop import solve_game
from privgame.solvers.game.state_solvers import solver_for
from privgame.solvers.game.stochastic import solve_stochastic
from privgame.solvers.stage.registry import choose, choose_for_game
from privgame.solvers.stage.solver import AnyResult


@dataclass(frozen=True)
class Difference:
    """Two solvers' values for one game: where they differ most, and how much they may."""

    difference: float
    allowed: float
    state: str

    @property
    def agree(self) -> bool:
        return self.difference <= self.allowed


def compare_stages(first: AnyResult, second: AnyResult, gap: float) -> Difference:
    results = [first, second]
    if first.gap is None and second.gap is None:
        results.append(choose("auto", first.stage).solve(first.stage, gap))
    answers = [(np.array([each.value]), each.gap) for each in results]
    return _largest(answers, gap, lambda _: "the stage", rounding=1e-12 * abs(first.value))


def compare_policies(first: Policy, second: Policy, tolerance: float) -> Difference:
    game, policies = first.game, [first, second]
    if first.error_bound is None and second.error_bound is None:
        policies.append(solve_game(game, choose_for_game("auto", game)).policy)
    answers = [(each.values, each.error_bound) for each in policies]
    return _largest(answers, tolerance, lambda at: game.state_name(*divmod(at, game.shape[1])))


def compare_games(
    first: StochasticSolution, second: StochasticSolution, tolerance: float
) -> Difference:
    game, solutions = first.policy.game, [first, second]
    if first.error_bound is None and second.error_bound is None:
        solutions.append(solve_stochastic(game, solver_for(game), tolerance))
    answers = [(each.values, each.error_bound) for each in solutions]
    return _largest(answers, tolerance, lambda at: game.where(at, game.first_steps[at]))


def _largest(
    answers: list[tuple[Floats, float | None]],
    tolerance: float,
    name: Callable[[int], str],
    rounding: float = 0.0,
) -> Difference:
    """From each answer's values and their bound."""
    differences = np.ptp([values for values, _ in answers], axis=0)
    bounds = [bound for _, bound in answers if bound is not None]
    allowed = sum(bounds) + tolerance * (len(bounds) < len(answers)) + rounding
    return Difference(float(differences.max()), allowed, name(int(differences.argmax())))
