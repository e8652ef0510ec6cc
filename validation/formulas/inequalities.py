"""Proving that some quantities are at most 0: exactly if possible, or else to a tolerance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sympy

from privgame.solvers.deadline import Deadline
from privgame.solvers.symbolic.polynomials import (
    Boolean,
    Expr,
    Point,
    all_of,
    any_of,
    relation,
    tidy,
)
from privgame.solvers.symbolic.prover import Box, Prover
from privgame.validation.formulas.subdivision import subdivide

_GLANCE = 1.5  # seconds, for a question that has another way to an answer
_SHARE = 1 / 3  # of the time that is left, for any one step


class Excess(NamedTuple):
    """An `amount` that must not pass 0, or at worst `allowed`, wherever `where` holds."""

    amount: Expr
    allowed: Expr
    where: Boolean = sympy.true


class DoubtError(Exception):
    """A step was not proved. `points` are where it may fail, the most promising first."""

    def __init__(self, step: str, points: Sequence[Point] = (), why: str = "") -> None:
        super().__init__(step)
        self.step, self.points, self.why = step, points, why


@dataclass
class Inequalities:
    """Each method returns if its step is proved, and otherwise raises a `DoubtError`."""

    prover: Prover
    is_exact: bool = True
    boxes: int = 0
    hopeless: bool = False
    """Once a step has failed, the others are only glanced at, for counterexamples."""

    def possible(self, given: Boolean, title: str) -> bool:
        """False only if it is proved that no point of the ranges meets a condition."""
        return not self.prover.proves(sympy.false, given, title, _GLANCE)

    def witness(self, given: Boolean) -> list[Point]:
        found = self.prover.check(sympy.false, given, seconds=_GLANCE).point
        return [] if found is None else [found]

    def holds(self, claim: Boolean, given: Boolean, step: str) -> None:
        if claim != sympy.true:
            self._decide(claim, given, step)

    def bounded(self, excesses: Sequence[Excess], given: Boolean, step: str) -> None:
        excesses = [each._replace(amount=tidy(each.amount)) for each in excesses]

        def within(factor: int) -> Boolean:
            return all_of(
                any_of([_unless(where), relation(sympy.Le, amount, factor * allowed)])
                for amount, allowed, where in excesses
            )

        if self.prover.proves(within(0), given, step, self._seconds(within(0), given)):
            return
        try:
            self._decide(within(1), given, f"{step}, within the tolerance")
        except DoubtError as doubt:
            # The first point found often misses by too little for a solved program to confirm.
            factors = (10**5, 10**3, 30) if doubt.points else ()
            worse = (self.prover.check(within(each), given, seconds=_GLANCE) for each in factors)
            points = [each.point for each in worse if each.point is not None]
            raise DoubtError(step, [*points, *doubt.points], doubt.why) from None
        self.is_exact = False

    def _decide(self, claim: Boolean, given: Boolean, step: str) -> None:
        answer = self.prover.check(claim, given, step, self._seconds(claim, given))
        if answer.holds:
            return
        if answer.point is not None:
            raise DoubtError(step, [answer.point])
        if not claim.free_symbols <= self.prover.box.keys():
            raise DoubtError(step, why=answer.why)

        def holds_on(part: Box) -> bool:
            near = Prover(part, self.prover.deadline, self.prover.obligations)
            return near.proves(claim, given, f"{step}, on a small box", _GLANCE)

        deadline = Deadline(_GLANCE if self.hopeless else _SHARE * self.prover.deadline.left)
        done, left = subdivide(claim, given, self.prover.box, deadline, holds_on)
        self.boxes += done
        if left is not None:
            centre = {each: (low + high) / 2 for each, (low, high) in left.items()}
            why = "Z3 and ball arithmetic ran out of time" if deadline.passed else ""
            raise DoubtError(step, [centre], why)

    def _seconds(self, *question: Boolean) -> float:
        brief = self.hopeless or any(each.has(sympy.exp, sympy.log) for each in question)
        return _GLANCE if brief else _SHARE * self.prover.deadline.left


def _unless(condition: Boolean) -> Boolean:
    """Unlike SymPy's negation, it is true where the condition is undefined."""
    return sympy.false if condition == sympy.true else sympy.Not(condition, evaluate=False)
