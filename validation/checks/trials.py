"""The outcome of trying a formula on one game, and what goes into judging any reply."""

import numbers
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, SupportsFloat, TypeGuard

import numpy as np

from privgame.models.checks import Floats, real
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stage import StageResult
from privgame.validation.checks.expressions import is_symbolic
from privgame.validation.checks.ranges import Parameters, written

PARTS = frozenset(each.name for each in fields(Claim))
_LIBRARIES = {
    *sys.stdlib_module_names,
    *["cvxpy", "numpy", "pandas", "privgame", "pyomo", "scipy", "sympy"],
}


@dataclass(frozen=True, eq=False)
class Trial:
    """A formula on one game, beside a solved program. A counterexample is a trial that failed."""

    game: Any = field(repr=False)
    """The stage or game."""
    solved: Any = field(repr=False)
    """Its `StageResult` or `Solution`."""
    scale: float = field(repr=False)
    """What the tolerance was multiplied by."""
    optimal: float
    """The true figure where the fault lies, or else the value of the game."""
    claimed: float | None = None
    """What the formula states or earns in place of `optimal`, if it gave a usable answer."""
    reason: str = ""
    """What is wrong. It is empty if nothing is."""
    parameters: Parameters = field(default_factory=dict)
    """The numbers that the search chose."""
    state: str | None = None
    """The name of the state in which the fault lies, if it lies in one."""
    release: Floats | None = field(default=None, repr=False)
    """The formula's action in a stage; for a mixture, its mean."""

    @property
    def stage(self) -> Any:
        """Another name for `game`."""
        return self.game

    @property
    def where(self) -> str:
        """The parameters, as text."""
        return written(self.parameters)


@dataclass(frozen=True)
class Fault:
    """What is wrong with a reply, or why there is none."""

    reason: str
    claimed: float | None = None
    """What the reply earns or states."""
    false_claim: bool = False
    """Whether it states an untrue figure."""
    solved: StageResult | None = None
    """The optimum that it was held to, where that is not the stage's own."""

    @classmethod
    def raised(cls, error: BaseException) -> "Fault":
        return cls(f"it raised {type(error).__name__}: {error}")


class NoGameError(InputError):
    """These parameters give no valid game, or none that was solved closely enough to judge by."""

    def __init__(self, why: str, parameters: Parameters) -> None:
        super().__init__(why)
        self.parameters = parameters


def is_number(reply: object) -> TypeGuard[SupportsFloat]:
    """Whether a formula's reply is one number: Python's, NumPy's or SymPy's."""
    is_scalar_array = getattr(reply, "shape", None) == ()
    return isinstance(reply, numbers.Number) or is_scalar_array or is_symbolic(reply)


def stated(reply: object) -> object:
    """One number is a claim about the value."""
    if reply is None:
        return Fault("it returned None")
    try:
        return Claim(value=float(real(reply))) if is_number(reply) else reply
    except TypeError:
        return Fault(f"it returned {reply!r:.60}, which is not a real number")


def holds_values(
    reply: object, start: object, variables: int, is_one: Callable[[object], bool] = is_number
) -> bool:
    """Whether a table or list has one number for each state, and so cannot be a policy.

    It could be one if the user has a single variable, or if whole numbers name the actions.
    """
    if isinstance(reply, Mapping):
        entries = [*reply.values()] if start in reply else []
    else:
        entries = (
            [*reply] if isinstance(reply, Sequence | np.ndarray) and np.iterable(reply) else []
        )
    are_whole = all(isinstance(each, numbers.Integral) for each in entries)
    return variables > 1 and not are_whole and all(map(is_one, entries))


def judging_scale(scale: float, value: float, near: float) -> float:
    """Loose bounds on the variables inflate a payoff's scale, and must not hide a fault.

    So it is cut down to the value, or to the size of the payoff's parts `near` the solution.
    """
    return min(scale, max(10 * abs(value), near, 1.0))


def loses(sense: int, amount: float) -> str:
    less = f"earns {amount:.3g} less" if sense > 0 else f"costs {amount:.3g} more"
    return f"{less} than the optimum"


def is_users(module: str | None) -> bool:
    """Whether a module is neither ours nor a library's. Our examples stand for the user's code."""
    top = (module or "").partition(".")[0]
    return top not in _LIBRARIES or (module or "").startswith("privgame.examples")
