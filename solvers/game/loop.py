"""The one Bellman loop, for the context game and for any stochastic game.

The Bellman operator T is a γ-contraction. If V is one step from W, with stage gaps of at most ε,
then the optimal values and those of the step's own policy both lie within

    (ε + γ·max|V − W|) / (1 − γ)

of V. That holds for any W, so an accelerated loop reports the same bound as a plain one.
"""

import enum
import math
from typing import NoReturn, Protocol, TypeVar

import numpy as np

from privgame.models.checks import Floats
from privgame.models.errors import no_such
from privgame.models.maxmin.solution import Iteration
from privgame.solvers.deadline import Deadline

DEFAULT_TOLERANCE = 1e-6
_PATIENCE = 5  # steps without a smaller change, after which a method is given up


class Loop(enum.StrEnum):
    AUTO = "auto"
    VALUE_ITERATION = "value-iteration"
    POLICY_ITERATION = "policy-iteration"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        raise no_such("loop", value, map(str, cls))


class Step(Protocol):
    """The exact operator's result lies between `values` and `values + gap`, if that is known."""

    @property
    def values(self) -> Floats: ...

    @property
    def gap(self) -> float | None: ...


Taken = TypeVar("Taken", bound=Step)


class Operator(Protocol[Taken]):
    @property
    def discount(self) -> float: ...

    def step(self, values: Floats) -> Taken:
        """Solve the stage of every state, when the future is worth `values`."""

    def extrapolate(self, taken: Taken) -> Floats:
        """A better start than the step's own values, such as what its policy earns for ever."""

    def error_bound(self, values: Floats, residual: float) -> float:
        """From a bound on |TV − V|, with rounding and any error in the rewards added."""


def stage_gap(tolerance: float, discount: float) -> float:
    """The stage gaps get a third of the tolerance, as they also feed the change between steps."""
    return tolerance * (1 - discount) / 3


def iterate(
    operator: Operator[Taken],
    values: Floats,
    tolerance: float,
    accelerated: bool,
    deadline: Deadline,
) -> tuple[Taken, float | None, list[Iteration]]:
    """The best step taken, and its bound.

    Accelerated, each step starts from `extrapolate`, as in policy iteration (Hoffman and Karp). If
    that stops helping, value iteration takes over. If that stops too, only noise is left.
    """
    discount = operator.discount
    history: list[Iteration] = []
    best: tuple[float, Taken, float | None] | None = None
    smallest_change, stalled = math.inf, 0
    while True:
        taken = operator.step(values)
        change, gap = float(np.abs(taken.values - values).max()), taken.gap
        distance = (gap or 0.0) + discount * change
        bound = None if gap is None else operator.error_bound(taken.values, distance)
        history.append(Iteration(change, bound))
        # Past the deadline a solver with no bound may answer anything, so its step cannot win.
        if best is None or (distance < best[0] and not (gap is None and deadline.passed)):
            best = distance, taken, bound
        if discount * change <= stage_gap(tolerance, discount) or deadline.passed:
            break
        stalled = 0 if change < smallest_change else stalled + 1
        smallest_change = min(smallest_change, change)
        # Acceleration gets as many steps as value iteration would need to halve the change.
        noisy = gap is None or change <= 4 * operator.error_bound(taken.values, gap)
        grace = math.log(2) / (1 - discount) if accelerated and not noisy else 0
        if stalled >= _PATIENCE + grace:
            if not accelerated:
                break
            accelerated, smallest_change, stalled = False, math.inf, 0
        values = operator.extrapolate(taken) if accelerated else taken.values
    return best[1], best[2], history
