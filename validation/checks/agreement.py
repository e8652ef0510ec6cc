"""Do two solvers' answers to a stage or a stochastic game agree, within their bounds?

An answer with no bound states what its actions really earn, so it may fall short of the other by
the tolerance and no more. Two that both lack a bound could share a mistake, so each is held against
our own optimum.
"""

import numpy as np

from privgame.models.maxmin.strategies import StochasticSolution
from privgame.solvers.game.state_solvers import solver_for
from privgame.solvers.game.stochastic import solve_stochastic
from privgame.solvers.stage.registry import choose
from privgame.solvers.stage.solver import AnyResult
from privgame.validation.checks.evaluating import Comparison


def compare_stages(first: AnyResult, second: AnyResult, gap: float) -> Comparison:
    results = [first, second]
    if first.gap is None and second.gap is None:
        results.append(choose("auto", first.stage).solve(first.stage, gap))
    values = [each.value for each in results]
    allowed = sum(gap if each.gap is None else each.gap for each in results)
    return Comparison(max(values) - min(values), allowed + 1e-12 * abs(first.value), "the stage")


def compare_games(
    first: StochasticSolution, second: StochasticSolution, tolerance: float
) -> Comparison:
    game, solutions = first.policy.game, [first, second]
    if first.error_bound is None and second.error_bound is None:
        solutions.append(solve_stochastic(game, solver_for(game), tolerance))
    differences = np.ptp([each.values for each in solutions], axis=0)
    allowed = sum(tolerance if each.error_bound is None else each.error_bound for each in solutions)
    place = int(differences.argmax())
    return Comparison(
        float(differences[place]), allowed, game.where(place, game.first_steps[place])
    )
