"""The stage games in CVXPY, with the symbols and equation numbers of `pyomo_games`.

The sigmoid has no form that CVXPY's rules accept, so quality lies under an envelope of lines.
Everything that changes between solves is a parameter, and each problem is compiled once (DPP).
"""

import math
from collections.abc import Callable, Sequence

import cvxpy as cp
import numpy as np

from privgame.formulations.context.forms import LINES, Form, budget, point_of
from privgame.formulations.maxmin.envelope import Envelope
from privgame.formulations.maxmin.linear import Box, Program
from privgame.models.checks import Floats
from privgame.models.context.compiler import Compiled
from privgame.models.context.stage import Stage
from privgame.models.maxmin.form import Bilinear
from privgame.models.maxmin.polytope import Polytope

# A program's objective, and the constraints that define its leak.
Parts = tuple[cp.Expression, list[cp.Constraint]]


class CvxpyProgram(Program):
    """The variables and parameters of a stage game. `model` is its `cvxpy.Problem`."""

    lines = LINES

    def __init__(self, compiled: Compiled, form: Form) -> None:
        stage, self._compiled = compiled.stage, compiled
        count, (least, most) = len(stage.weights), stage.box
        self.stage, self.form = stage, form
        self.signal_variable = z = cp.Variable(
            count, name="signal", bounds=[stage.weights * least, stage.weights * most]
        )
        self.accuracy = cp.Variable(name="accuracy")
        self.quality = cp.Variable(name="quality")
        self.leak = cp.Variable(name="leak", nonneg=True)
        weighted = stage.weights > 0
        scale = np.divide(1.0, stage.weights, out=np.zeros(count), where=weighted)
        self.release = cp.multiply(scale, z) + least * ~weighted

        self.price = cp.Parameter(name="price", value=max(stage.price, 0.0))
        self.attack = cp.Parameter(count, name="attack", value=np.zeros(count))
        self._slopes = cp.Parameter(LINES, name="slopes")
        self._intercepts = cp.Parameter(LINES, name="intercepts")
        self._range = cp.Parameter(2, name="range")

        payoff, leak_constraints = _fitting(stage)(self)
        self._own, own_rows = ([], []) if compiled.own is None else _own_rows(self, compiled.own)
        self.model = cp.Problem(
            cp.Maximize(payoff),
            [
                self.accuracy == cp.sum(z),  # [1]
                self.quality <= self._intercepts + self._slopes * self.accuracy,  # [6], relaxed
                self.accuracy >= self._range[0],
                self.accuracy <= self._range[1],
                *leak_constraints,
                *_restrictions(self),
                *own_rows,
            ],
        )
        self.integer = bool(self.model.is_mixed_integer())
        self.relax([Envelope.over(stage.quality, 0.0, 1.0, LINES)], None)

    # `save_value` skips the checks of `value`, which cost as much as a solve.
    def pose(self, prices: Sequence[float], payoff: Bilinear, attack: Floats | None) -> bool:
        """The attack is the attacked set, as zeros and ones."""
        self.price.save_value(np.float64(prices[0]))
        if attack is not None:
            self.attack.save_value(attack)
        return True

    def relax(self, envelopes: Sequence[Envelope], box: Box | None) -> None:
        (envelope,) = envelopes
        slopes, intercepts = envelope.lines(LINES)
        self._slopes.save_value(slopes)
        self._intercepts.save_value(intercepts)
        self._range.save_value(np.array([envelope.low, envelope.high]))

    def point(self) -> Floats:
        own = np.array([float(each.value or 0.0) for each in self._own])
        return point_of(self._compiled, np.asarray(self.signal_variable.value, np.float64), own)


def limited(program: CvxpyProgram) -> Parts:
    """[20]: the online game against an adversary of power L."""
    return program.quality - program.price * program.leak, _worst_leak(program)


def unlimited(program: CvxpyProgram) -> Parts:
    """[22], [23]: the adversary takes everything that is released."""
    return program.quality - program.price * program.leak, [program.leak == program.accuracy]


def offline(program: CvxpyProgram) -> Parts:
    """[10], [24]: no attack is seen, so the worst is charged, at the price ω·Sens(c)."""
    privacy_loss = program.price * program.leak
    return program.quality - privacy_loss, _worst_leak(program)


def _fitting(stage: Stage) -> Callable[[CvxpyProgram], Parts]:
    if stage.adversary == "offline":
        return offline
    return unlimited if stage.unlimited else limited


def _worst_leak(program: CvxpyProgram) -> list[cp.Constraint]:
    return _leak_of_subset(program) if program.form is Form.SUBSETS else _leak_by_duality(program)


def _leak_of_subset(program: CvxpyProgram) -> list[cp.Constraint]:
    z, inside, power = program.signal_variable, program.attack, program.stage.power
    level = cp.Variable(name="level", nonneg=True)
    return [
        cp.multiply(inside, z - level) >= 0,  # [21b]
        cp.multiply(1 - inside, z - level) <= 0,  # [21c]
        program.leak == inside @ z + (power - math.floor(power)) * level,  # [21a]
    ]


def _leak_by_duality(program: CvxpyProgram) -> list[cp.Constraint]:
    # Written out, since `sum_largest` takes neither attack costs nor L = 0.
    z, (costs, power) = program.signal_variable, budget(program.stage)
    level = cp.Variable(name="level", nonneg=True)
    excess = cp.Variable(z.size, name="excess", nonneg=True)
    return [
        excess + costs * level >= z,
        program.leak == power * level + cp.sum(excess),
    ]


def _restrictions(program: CvxpyProgram) -> list[cp.Constraint]:
    stage, rows = program.stage, []
    for sensor, levels in stage.choices.items():
        picked = cp.Variable(len(levels), name=f"picked_{sensor}", boolean=True)
        signal = stage.weights[sensor] * levels @ picked
        rows += [cp.sum(picked) == 1, program.signal_variable[sensor] == signal]
    if stage.min_accuracy is not None:
        rows.append(program.accuracy >= stage.min_accuracy)
    if stage.max_leak is not None:
        rows.append(program.leak <= stage.max_leak)
    return rows


def _own_rows(
    program: CvxpyProgram, own: Polytope
) -> tuple[list[cp.Variable], list[cp.Constraint]]:
    """The user's own variables, and the user's constraints as they were read."""
    added = [
        cp.Variable(name=name, bounds=[lower, upper], integer=integer)
        for name, lower, upper, integer in own.variables[program.release.size + 2 :]
    ]
    sums = own.matrix.dense() @ cp.hstack([program.release, program.accuracy, program.leak, *added])
    rows = [sums[at] >= side for at, side in enumerate(own.row_lower) if side > -math.inf]
    rows += [sums[at] <= side for at, side in enumerate(own.row_upper) if side < math.inf]
    return added, rows
