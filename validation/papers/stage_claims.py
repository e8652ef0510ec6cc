"""What Wang and Zhang claim about one stage game. Every optimum comes from a solved program."""

import itertools
from collections.abc import Iterable, Iterator
from typing import cast

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.stage import ContextResult, Stage
from privgame.models.maxmin.results import Draw, mean_release
from privgame.solvers.deadline import Deadline
from privgame.solvers.shared import exclusively
from privgame.solvers.stage.frontier import least_leak
from privgame.solvers.stage.problem import compiled, problem_of
from privgame.solvers.stage.registry import BUILT_IN
from privgame.solvers.stage.relaxation import Relaxation
from privgame.solvers.stage.replies import best_reply
from privgame.solvers.stage.search import Search
from privgame.solvers.stage.subsets import attacked_sets
from privgame.validation.papers.claims import Claims, Ruling

CLAIMS = Claims()
GAP = 1e-9
MARGIN = 1e-6  # A difference counts only if it is far above the gaps of the solves behind it.
_THREE = (0.5, 0.3, 0.2)


def _solved(stage: Stage) -> ContextResult:
    return cast(ContextResult, BUILT_IN["highs"].solve(stage, GAP))


def _named(stage: Stage) -> str:
    return f"κ = {_vector(stage.weights)}, L = {stage.power:g}, C = {stage.price:.4g}"


def _vector(values: Iterable[float]) -> str:
    return f"({', '.join(f'{each:.4g}' for each in values)})"


def _random_stages(count: int, seed: int) -> Iterator[Stage]:
    random = np.random.default_rng(seed)
    for _ in range(count):
        sensors = int(random.integers(2, 9))
        power, price = int(random.integers(1, sensors + 1)), random.uniform(0.05, 3)
        yield Stage(random.dirichlet(np.ones(sensors)), power, price)


def _on_the_largest(values: Floats, power: float) -> Floats:
    attack = np.zeros(len(values))
    attack[np.argsort(-values)[: int(power)]] = 1.0
    return attack


def _payoff_against(stage: Stage, attack: Floats, release: Floats) -> float:
    return stage.outcome((Draw(1.0, release),), attack).payoff(stage.price)


@CLAIMS.check("top-sensors", "The adversary takes the L sensors with the largest κx.")
def _top_sensors() -> Ruling:
    from scipy.optimize import linprog

    random, misses = np.random.default_rng(1), []
    for stage in _random_stages(100, seed=0):
        signal = stage.weights * random.random(len(stage.weights))
        inner = linprog(-signal, np.ones((1, len(signal))), [stage.power], bounds=(0, 1))
        misses.append(
            abs((inner.fun or 0.0) + float(_on_the_largest(signal, stage.power) @ signal))
        )
    return Ruling(
        max(misses) < MARGIN,
        "whole L and a positive price; with attack costs the order is by κx/w instead",
        f"On {len(misses)} random releases the adversary's own LP takes the same amount, "
        f"to {max(misses):.1e}.",
    )


def printed_value(stage: Stage, with_clause: bool = True) -> float:
    """The optimum of [21] as printed, with or without its clause that I holds the largest κx."""
    from privgame.formulations.context import pyomo_games
    from privgame.formulations.context.pyomo_program import PyomoProgram
    from privgame.solvers.backends.pyomo import PyomoBackend

    values = []
    with exclusively():
        model = pyomo_games.as_printed(stage)
        if not with_clause:
            model.holds_the_largest.deactivate()
        built = Relaxation(lambda _: (PyomoProgram(model, compiled(stage)), PyomoBackend()))
        for attacked in attacked_sets(stage):
            search = Search(problem_of(stage).against(attacked), GAP)
            built.pose(search.problem)
            search.maximise(built)
            values.append(search.value)
    return max(values)


@CLAIMS.check("eq-21", "Program [21], as printed, has the value of the stage game [20].")
def _equation_21() -> Ruling:
    wrong = []
    for stage in (Stage((0.5, 0.5), 1, 1), Stage((0.6, 0.4), 1, 1), Stage(_THREE, 1, 1)):
        printed, true = printed_value(stage), _solved(stage).value
        if abs(printed - true) > MARGIN:
            wrong.append(
                f"At {_named(stage)} it gives {printed:.6f}, and [20] gives {true:.6f} "
                f"({printed_value(stage, with_clause=False):.6f} without the clause on I)."
            )
    return Ruling(
        not wrong,
        "[21] with its ordering of x, and its clause that I holds the largest κx",
        " ".join(wrong) or "It agrees with [20] on each of three games.",
    )


def _gain(stage: Stage) -> tuple[float, float, float]:
    pure, mixed = _solved(stage).value, BUILT_IN["highs"].solve(stage.replace(mixed=True)).value
    return mixed - pure, pure, mixed


@CLAIMS.check("pure-equilibrium", "The maximin release and its attack are an equilibrium.")
def _pure_equilibrium() -> Ruling:
    example = Stage((0.6, 0.2, 0.2), 1, 1.8)
    gain, pure, mixed = _gain(example)
    random = np.random.default_rng(2)
    # If randomising ever pays, it does so where the user is about to give up releasing.
    shapes = [Stage(random.dirichlet(np.ones(3)), 2) for _ in range(40)]
    near = [each.at_price(least_leak(each, Deadline()).switching_prices()[-1]) for each in shapes]
    gains = [_gain(each)[0] for each in near]
    return Ruling(
        max(gain, *gains) < MARGIN,
        "Definition 2, under which the user may randomise unseen",
        f"At {_named(example)} the maximin value is {pure:.6f} and the mixed value {mixed:.6f}. "
        f"At K = 3, L = 2, at the price where the user stops releasing, randomising gains on "
        f"{sum(each > MARGIN for each in gains)} of {len(gains)} random games, by at most "
        f"{max(gains):.2g}.",
    )


@CLAIMS.check("unique-policy", "There is only one optimal pair of policies.")
def _unique_policy() -> Ruling:
    stage = Stage((0.5, 0.5), "unlimited", 0.9)
    best = _solved(stage)
    even, uneven = np.full(2, best.accuracy), np.array([1.0, 2 * best.accuracy - 1])
    tied = all(stage.payoff(each) >= best.value - GAP for each in (even, uneven))
    return Ruling(
        not (tied and np.abs(even - uneven).max() > 0.01),
        "the releases and attacks; the value itself is unique",
        f"At {_named(stage)}, an unlimited adversary, the optimum is {best.value:.6f}. The release "
        f"{_vector(even)} earns {stage.payoff(even):.6f}, and {_vector(uneven)} earns "
        f"{stage.payoff(uneven):.6f}.",
    )


@CLAIMS.check("proposition-1", "One attack is a best answer to the optimal release at every price.")
def _proposition_1() -> Ruling:
    concessions = []
    for shape, price in itertools.product(_random_stages(40, seed=3), np.geomspace(0.05, 8, 10)):
        stage = shape.at_price(price)
        best, heaviest = _solved(stage), _on_the_largest(stage.weights, stage.power)
        concessions.append(_payoff_against(stage, heaviest, np.asarray(best.release)) - best.value)
    return Ruling(
        max(concessions) < MARGIN,
        "as a best answer to the optimal release; see proposition-1-equilibrium for more",
        f"Attacking the L largest weights concedes at most {max(concessions):.1e} to the optimal "
        f"release, on {len(concessions)} pairs of a random game and a price.",
    )


@CLAIMS.check("proposition-1-equilibrium", "One attack is an equilibrium strategy at every price.")
def _proposition_1_equilibrium() -> Ruling:
    cheap, dear = Stage((0.4, 0.3, 0.3), 1, 0.3), Stage((0.4, 0.3, 0.3), 1, 2.5, mixed=True)
    low, high = BUILT_IN["highs"].solve(cheap.replace(mixed=True), GAP), _solved(dear)
    # An equilibrium attack is a best answer to the equilibrium release, and that is unique if
    # one signal is strictly the largest.
    second, first = np.sort(cheap.weights * mean_release(low.draws))[-2:]
    attack = cheap.best_attack(mean_release(low.draws))
    conceded = _payoff_against(dear, attack, best_reply(dear, attack)[0])
    return Ruling(
        not (first - second > MARGIN and conceded > high.value + MARGIN),
        "as an equilibrium strategy, which must also hold against a user who replies to it",
        f"At {_named(cheap)} the only equilibrium attack is {_vector(attack)}. At C = "
        f"{dear.price:g} it concedes {conceded:.4f}, and the value is {high.value:.4f}.",
    )


@CLAIMS.check("above-threshold", "The optimal accuracy is 0 or above the threshold (Fig. 7).")
def _above_threshold() -> Ruling:
    prices, lowest = np.linspace(0, 3, 601), 1.0
    grid = [(a, b, 40 - a - b) for a in range(1, 14) for b in range(a, (40 - a) // 2 + 1)]
    for weights in grid:
        accuracies = (
            BUILT_IN["frontier"].sweep(Stage(weights, 2), prices, GAP, Deadline()).accuracies
        )
        lowest = min(lowest, accuracies[accuracies > MARGIN].min())
    many = Stage((0.5, *[0.05] * 10), 1, 3)
    return Ruling(
        bool(lowest > many.threshold),
        "K = 3, L = 2 and the paper's sigmoid; not for any sensors",
        f"Over {len(grid)} sets of weights and {len(prices)} prices, the least accuracy above 0 is "
        f"{lowest:.3f}. With weights of 0.5 and ten times 0.05, L = 1 and C = 3, the optimum has "
        f"accuracy {_solved(many).accuracy:.2f}.",
    )


@CLAIMS.check("power-monotone", "The value falls as the adversary's power grows.")
def _power_monotone() -> Ruling:
    rises = []
    for stage in _random_stages(30, seed=4):
        powers = np.arange(0, len(stage.weights) + 0.5, 0.5)
        rises += list(np.diff([_solved(stage.replace(power=each)).value for each in powers]))
    return Ruling(
        bool(max(rises) < MARGIN < -min(rises)),
        "it never rises, and stays level once the user releases nothing",
        f"In {len(rises)} steps of half a sensor on random games, the value changes by between "
        f"{min(rises):.3f} and {max(rises):.1e}.",
    )
