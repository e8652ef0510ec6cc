"""The stage games in CVXPY, with the symbols and equation numbers of `pyomo_games`.

The sigmoid has no form that CVXPY's rules accept, so quality lies under an envelope of lines.
Everything that changes between solves is a parameter, and each problem is compiled once (DPP).
"""

import math
from typing import Any

import cvxpy as cp
import numpy as np

from privgame.formulations.context.program import USER_TOLERANCE, Form
from privgame.formulations.maxmin.envelope import LINES, Envelope
from privgame.models.checks import Floats
from privgame.models.context.restrictions import Constraint
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError

# A program's objective, and the constraints that define its leak.
Parts = tuple[Any, list[Any]]


class CvxpyProgram:
    """The variables and parameters of a stage game. `model` is its `cvxpy.Problem`."""

    def __init__(self, stage: Stage, form: Form) -> None:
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

        payoff, leak_constraints = _fitting(stage, form)(self)
        self._users = [row for each in stage.constraints for row in _users_rows(self, each)]
        self.model = cp.Problem(
            cp.Maximize(payoff),
            [
                self.accuracy == cp.sum(z),  # [1]
                self.quality <= self._intercepts + self._slopes * self.accuracy,  # [6], relaxed
                self.accuracy >= self._range[0],
                self.accuracy <= self._range[1],
                *leak_constraints,
                *_restrictions(self),
                *self._users,
            ],
        )
        self.integer = bool(self.model.is_mixed_integer())
        self._attack = np.zeros(count)
        self.relax(max(stage.price, 0.0), Envelope.over(stage.quality, 0.0, 1.0))

    def relax(self, price: float, envelope: Envelope) -> None:
        # `save_value` skips the checks of `value`, which cost as much as a solve.
        self.price.save_value(np.float64(price))
        self._slopes.save_value(envelope.slopes)
        self._intercepts.save_value(envelope.intercepts)
        self._range.save_value(np.array([envelope.low, envelope.high]))
        self.attack.save_value(price * self._attack if self.form is Form.REPLY else self._attack)

    def fix_attack(self, attack: Floats) -> None:
        self._attack = attack

    def signal(self) -> Floats:
        return np.asarray(self.signal_variable.value, dtype=np.float64)

    def obeys_user(self) -> bool:
        return all(np.max(row.violation()) <= USER_TOLERANCE for row in self._users)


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


def best_reply(program: CvxpyProgram) -> Parts:
    """The payoff against one attack. `attack` holds C·y, as DPP allows no product of parameters."""
    return program.quality - program.attack @ program.signal_variable, _leak_by_duality(program)


def _fitting(stage: Stage, form: Form) -> Any:
    if form is Form.REPLY:
        return best_reply
    if stage.adversary == "offline":
        return offline
    return unlimited if stage.unlimited else limited


def _worst_leak(program: CvxpyProgram) -> list[Any]:
    return _leak_of_subset(program) if program.form is Form.SUBSETS else _leak_by_duality(program)


def _leak_of_subset(program: CvxpyProgram) -> list[Any]:
    z, inside, power = program.signal_variable, program.attack, program.stage.power
    level = cp.Variable(name="level", nonneg=True)
    return [
        cp.multiply(inside, z - level) >= 0,  # [21b]
        cp.multiply(1 - inside, z - level) <= 0,  # [21c]
        program.leak == inside @ z + (power - math.floor(power)) * level,  # [21a]
    ]


def _leak_by_duality(program: CvxpyProgram) -> list[Any]:
    # Written out, since `sum_largest` takes neither attack costs nor L = 0.
    z, stage = program.signal_variable, program.stage
    level = cp.Variable(name="level", nonneg=True)
    excess = cp.Variable(z.size, name="excess", nonneg=True)
    return [
        excess + stage.costs * level >= z,
        program.leak == stage.power * level + cp.sum(excess),
    ]


def _restrictions(program: CvxpyProgram) -> list[Any]:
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


def _users_rows(program: CvxpyProgram, constraint: Constraint) -> list[Any]:
    if constraint.cvxpy is None:
        raise InputError(f"The constraint {constraint.name!r} has no cvxpy= function.")
    try:
        returned = constraint.cvxpy(program)
        rows = [returned] if isinstance(returned, cp.Constraint) else list(returned)
        linear = cp.Problem(cp.Maximize(0), rows).is_lp()
    except Exception as error:
        raise InputError(f"The constraint {constraint.name!r} raised {error!r}.") from error
    if not linear:
        raise InputError(f"The constraint {constraint.name!r} is not linear.")
    return rows
