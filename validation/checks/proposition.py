"""A formula that was proved over its ranges, as something to cite."""

from dataclasses import dataclass, field
from typing import Any

from privgame.models.wording import counted
from privgame.solvers.symbolic.logic import Conditional
from privgame.validation.checks.ranges import Parameters, Span


@dataclass(frozen=True)
class Case(Conditional):
    """One way through a formula, and what it states there, in SymPy."""

    fixed: Parameters
    """The value of each parameter that has no range."""
    condition: Any
    """Where in the ranges the formula goes this way."""
    values: dict[object, Any]
    """The values that it states, by state. A single stage has the state None."""
    actions: dict[object, dict[str, Any]]
    """The variables that it states, by state and then by name."""


@dataclass(frozen=True)
class Proposition:
    """What was proved. It is about real numbers, and says nothing of rounding in floats."""

    ranges: dict[str, Span]
    """The ranges, ends included."""
    cases: tuple[Case, ...] = field(repr=False)
    """The formula, case by case. Their conditions cover the ranges."""
    error: float
    """By how much a value or a payoff may be off, in the payoff's units. It is 0 if exact."""
    obligations: tuple[tuple[str, str], ...] = field(repr=False)
    """Each step's title and SMT-LIB script, to which any prover should answer `unsat`."""
    boxes: int
    """How many boxes were decided in ball arithmetic. Those steps have no script."""

    @property
    def summary(self) -> str:
        """The proposition's last sentences: how closely it holds, and what the proof rests on."""
        closely = f"to within {self.error:.2g}" if self.error else "exactly"
        boxes = f", and ball arithmetic on {self.boxes:,} boxes" * bool(self.boxes)
        steps = counted(len(self.obligations), "step")
        return (
            f"It holds {closely} at every point of the ranges. The proof is {steps} of "
            f"real arithmetic{boxes}."
        )
