"""The attack that makes a node's decomposed bound least, by Kelley's cutting planes.

The linear relaxation picks its attack against chords, and with many sigmoids that attack can be far
from one that holds the user down. The decomposed bound is convex in the attack. Each evaluation
gives a plane under it, and the least of the planes is found by the mixture program.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from privgame.formulations.maxmin.envelope import Envelope
from privgame.formulations.maxmin.mixtures import MixtureProgram
from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Multipliers, Split
from privgame.models.maxmin.decomposition import Decomposition
from privgame.models.maxmin.lagrangian import sigmoids
from privgame.solvers.backends.highs import HighsBackend
from privgame.solvers.backends.run import Stop
from privgame.solvers.stage.nodes import Node
from privgame.solvers.stage.problem import Problem
from privgame.solvers.stage.relaxation import scaling_of

_MOST_ROUNDS = 25
_CLOSE_ENOUGH = 0.2  # of what is left between the bound and the cutoff
_TRUST_IN_BEST = 0.3


class Sharpened(NamedTuple):
    """`split` divides the argument that the best mixture is least decided about."""

    best: Decomposition
    split: Split | None = None


def sharpened(problem: Problem, node: Node, given: Multipliers, cutoff: float) -> Sharpened:
    """All multipliers but the attack stay as given."""
    within = (node.ranges, *node.bounds)

    def against(attack: Floats | None) -> Decomposition:
        return Decomposition(problem.form, problem.payoff, replace(given, attack=attack), *within)

    tried = [against(given.attack if node.hint is None else node.hint)]
    best, fixed = tried[0], problem.attack is not None or not len(problem.form.adversary)
    if fixed or best.bound <= cutoff or best.bound == math.inf:
        return Sharpened(best)
    program = MixtureProgram(problem.form, problem.prices, scaling_of(problem.stage))
    backend = HighsBackend(program.model)
    for _ in range(_MOST_ROUNDS):
        last = tried[-1]
        program.add(last.point, last.bound - problem.payoff(last.point, last.attack))
        run = backend.run(program.model)
        if run.stop is not Stop.SOLVED or (duals := backend.duals(True)) is None:
            return Sharpened(best)
        if best.bound - program.payoff(run.bound) <= _CLOSE_ENOUGH * (best.bound - cutoff):
            break
        if (attack := problem.admissible(program.attack(duals))) is None:
            break
        tried.append(against(attack + _TRUST_IN_BEST * (best.attack - attack)))
        best = min(best, tried[-1], key=lambda each: each.bound)
        if best.bound <= cutoff:
            return Sharpened(best)
    chances = program.chances()
    arguments = np.array([each.arguments for each in tried[: len(chances)]])
    means, form = chances @ arguments, problem.form
    curve, weights = sigmoids(form)[0].curve, [each.weight for each in sigmoids(form)]
    gains = weights * (chances @ curve.values(arguments) - curve.values(means))
    spreads = weights * (chances @ np.abs(arguments - means)) * (np.abs(gains) > 1e-12)
    spreads *= arguments[chances > 0].min(axis=0) < curve.inflection
    at = int(spreads.argmax())
    return Sharpened(best, Split(False, at, float(means[at])) if spreads[at] > 0 else None)


def near(node: Node, arguments: Floats) -> list[Envelope]:
    """Lines that follow the curves at these arguments, for finding an incumbent and no bound."""
    curve = sigmoids(node.form)[0].curve
    return [
        Envelope.over(curve, max(low, curve.inflection), high, node.lines)
        if at > curve.inflection
        else Envelope.line(low, max(low, min(high, curve.inflection)), curve.slope_at(at))
        for at, (low, high) in zip(arguments.tolist(), node.ranges, strict=True)
    ]
