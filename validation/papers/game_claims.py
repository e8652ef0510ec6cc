"""What Wang and Zhang claim about the game over time, checked on synthetic chains."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.solvers.game import learners as learning
from privgame.solvers.game.baselines import solve_reduced
from privgame.solvers.game.outer_loop import Loop, solve_game
from privgame.solvers.stage.registry import BUILT_IN
from privgame.validation.checks.evaluating import evaluate
from privgame.validation.papers.claims import Claims, Ruling
from privgame.validation.papers.stage_claims import MARGIN

CLAIMS = Claims()
_SOLVER = BUILT_IN["frontier"]
_RANDOM_GAMES = 8


def _four_places(**changes: float) -> Game:
    """The bundled scenario of that name."""
    matrix = [
        [0.70, 0.20, 0.08, 0.02],
        [0.25, 0.65, 0.08, 0.02],
        [0.20, 0.20, 0.25, 0.35],
        [0.45, 0.10, 0.05, 0.40],
    ]
    chain = Chain(matrix, ["home", "work", "cafe", "clinic"])
    return Game(chain, ["clinic"], (0.5, 0.3, 0.2)).replace(**changes)


def _games() -> Iterator[Game]:
    """`four-places`, and random games in the paper's set-up."""
    yield _four_places()
    random = np.random.default_rng(0)
    for _ in range(_RANDOM_GAMES):
        size = int(random.integers(4, 12))
        chain = Chain(random.dirichlet(np.full(size, 0.5), size))
        yield Game(chain, chain.contexts[: size // 2], random.random(3))


def _optimum(game: Game) -> Floats:
    """By plain value iteration over every state, which assumes none of the paper's reductions."""
    return solve_game(game, _SOLVER, MARGIN / 10, loop=Loop.VALUE_ITERATION).values


def _largest_regret(game: Game, baseline: str) -> float:
    return float((_optimum(game) - evaluate(game, baseline).values).max())


def _beside_optimum(game: Game, baseline: str) -> str:
    optimum = game.chain.prior @ _optimum(game)[:, 0]
    return (
        f"With carryover {game.carryover:g} on four-places, the {baseline} policy earns "
        f"{evaluate(game, baseline).value:.4f} and the optimal one {optimum:.4f}."
    )


@CLAIMS.check("breach-lowers-value", "A successful attack lowers the value: Ṽ(1) < Ṽ(0).")
def _breach_lowers_value() -> Ruling:
    drops = [-np.diff(solve_reduced(game, _SOLVER)[0])[0] for game in _games()]
    safe, breached = solve_reduced(_four_places(carryover=0.5), _SOLVER)[0]
    return Ruling(
        bool(min(drops) > MARGIN),
        "the game as printed, where no reward or transition depends on the last attack's result",
        f"On {len(drops)} games the two values differ by at most {np.abs(drops).max():.1e}. With "
        f"carryover 0.5 on four-places, Ṽ(1) = {breached:.4f} and Ṽ(0) = {safe:.4f}.",
    )


@CLAIMS.check("beats-myopic", "Online, the proposed policy beats the myopic one (Fig. 4).")
def _beats_myopic() -> Ruling:
    regrets = [_largest_regret(game, "myopic") for game in _games()]
    return Ruling(
        max(regrets) > MARGIN,
        "the online game as printed",
        f"On {len(regrets)} games the myopic policy is within {np.abs(regrets).max():.1e} of the "
        f"optimum in every state. {_beside_optimum(_four_places(carryover=0.5), 'myopic')}",
    )


@CLAIMS.check(
    "theorem-1", "Two values, averaged over contexts, give an optimal policy (Lemma 1, Theorem 1)."
)
def _theorem_1() -> Ruling:
    misses = []
    for game in _games():
        means = game.chain.prior @ _optimum(game)
        misses += [
            np.abs(solve_reduced(game, _SOLVER)[0] - means).max(),
            _largest_regret(game, "reduced"),
        ]
    return Ruling(
        bool(max(misses) < MARGIN),
        "the game as printed; not with carryover",
        f"On {len(misses) // 2} games, [17] gives the mean values and [18] an optimal policy, to "
        f"{max(misses):.1e}. {_beside_optimum(_four_places(carryover=1), 'reduced')}",
    )


@CLAIMS.check("theorem-2", "Algorithm 1 converges to those two values (Lemma 2, Theorem 2).")
def _theorem_2() -> Ruling:
    game, decades = _four_places(), (100, 1_000, 10_000, 100_000)
    target, errors = solve_reduced(game, _SOLVER)[0], []
    for learner in (learning.Learner.ALGORITHM_1, learning.Learner.UPDATE_BOTH):
        history = learning.run(game, _SOLVER, learner, steps=decades[-1]).history
        errors.append(
            [np.abs(each.values - target).max() for each in history if each.step in decades]
        )
    visited, both = (", ".join(f"{each:.2f}" for each in row) for row in errors)
    exponent = np.log10(errors[1][-1] / errors[1][-2])
    return Ruling(
        all(later < 0.95 * earlier for row in errors for earlier, later in pairwise(row)),
        "four-places with steps of 1/t; a finite run shows a trend, and cannot show a limit",
        f"After 100, 1,000, 10,000 and 100,000 steps the error is {visited}. Updating both values "
        f"it is {both}, falling like t^{exponent:.2f}.",
    )


@CLAIMS.check("theorem-3", "Offline, the myopic policy is optimal (Theorem 3).")
def _theorem_3() -> Ruling:
    regrets = [_largest_regret(game.replace(adversary="offline"), "myopic") for game in _games()]
    return Ruling(
        max(regrets) < MARGIN,
        "the offline game",
        f"On {len(regrets)} games value iteration and the myopic policy agree to "
        f"{np.abs(regrets).max():.1e} in every context.",
    )
