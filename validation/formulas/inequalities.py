"""Proving that some quantities are at most 0: exactly if possible, or else to a tolerance."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import sympy

from privgame.solvers.deadline import Deadline
from privgame.solvers.symbolic import Boolean, Expr, Point
from privgame.solvers.symbolic.logic import all_of, any_of, negation, relation
from privgame.solvers.symbolic.polynomials import tidy
from privgame.solvers.symbolic.prover import Prover, centre
from privgame.validation.formulas.subdivision import Enclosures, collapsed

# Seconds for a question that has another way to an answer, and for one that Z3 seldom answers.
_GLANCE, _BLINK = 1.5, 0.3
_FIRST_BOXES = 200
_MOST_HALVINGS = 44  # of each range
_TOO_MANY_BOXES = (
    "it holds exp or log, and ball arithmetic did not finish. Keep one range and list values of "
    "the others, or state both players' actions"
)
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
    tolerance: Expr
    is_exact: bool = True
    boxes: int = 0
    hopeless: bool = False
    """Once a step has failed, the others are only glanced at, for counterexamples."""

    def possible(self, given: Boolean, title: str, matters: bool = True) -> bool:
        """False only if it is proved that no point of the ranges meets a condition."""
        with suppress(DoubtError):
            self._decide(sympy.false, given, title, _GLANCE if matters else _BLINK)
            return False
        return True

    def witness(self, given: Boolean) -> list[Point]:
        found = self.prover.assuming(given).check(sympy.false, seconds=_GLANCE).point
        return [] if found is None else [found]

    def holds(self, claim: Boolean, given: Boolean, step: str) -> None:
        if claim != sympy.true:
            self._decide(claim, given, step)

    def bounded(self, excesses: Sequence[Excess], given: Boolean, step: str) -> None:
        excesses = [each._replace(amount=tidy(each.amount)) for each in excesses]

        def within(factor: int, least: Expr = sympy.S.Zero) -> Boolean:
            return all_of(
                any_of([negation(where), relation(sympy.Le, amount, factor * (allowed or least))])
                for amount, allowed, where in excesses
            )

        is_algebraic = not sympy.Tuple(within(0), given).has(sympy.exp, sympy.log)
        seconds = _BLINK if not is_algebraic else _GLANCE if self.hopeless else self._share
        if (prover := self.prover.assuming(given)).proves(within(0), step, seconds):
            return
        try:
            self._decide(within(1), given, f"{step}, within the tolerance")
        except DoubtError as doubt:
            # The first point found often misses by too little for a solved program to confirm.
            factors = (10**9, 10**5, 10**3, 30) if doubt.points else ()
            wider = (within(factor, self.tolerance) for factor in factors)
            worse = (prover.check(each, seconds=_GLANCE) for each in wider)
            points = [each.point for each in worse if each.point is not None]
            raise DoubtError(step, [*points, *doubt.points], doubt.why) from None
        self.is_exact = False

    def _decide(self, claim: Boolean, given: Boolean, step: str, seconds: float = 0) -> None:
        """Balls decide at once what holds with room to spare, and Z3 what holds by algebra."""
        in_balls = sympy.Tuple(claim, given).has(sympy.exp, sympy.log)
        in_balls = in_balls and claim.free_symbols <= self.prover.box.keys()
        if in_balls and self._subdivided(claim, given, step, _FIRST_BOXES):
            return
        briefly, usual = seconds or self.hopeless, _GLANCE if in_balls else self._share
        seconds = seconds or (_GLANCE if self.hopeless else usual)
        if (answer := self.prover.assuming(given).check(claim, step, seconds)).holds:
            return
        if answer.point is not None:
            raise DoubtError(step, [answer.point])
        if briefly or not (in_balls and self._subdivided(claim, given, step)):
            raise DoubtError(step, why=_TOO_MANY_BOXES if in_balls else answer.why)

    def _subdivided(self, claim: Boolean, given: Boolean, step: str, most: int = 0) -> bool:
        """By halving the ranges, within `most` boxes or else within a share of the time."""
        deadline = Deadline(self._share)
        (claim, given), ranges, original = collapsed([claim, given], self.prover.box)
        varied = [each for each in ranges if claim.has(each) or given.has(each)]
        boxes = [(ranges, 0)]
        for count, (box, depth) in enumerate(boxes, 1):
            if count == most or deadline.passed:
                return False
            along = varied[depth % len(varied)] if varied else None
            enclosures = Enclosures(box, varied, along)
            if not enclosures.may_fail(claim, given):
                continue
            if enclosures.fails_at_centre(claim, given):
                raise DoubtError(step, [original(centre(box))])
            if depth < _MOST_HALVINGS * len(varied):
                (low, high), middle = box[along], centre(box)[along]
                boxes += [
                    (box | {along: half}, depth + 1) for half in ((low, middle), (middle, high))
                ]
                continue
            # It is still open, as where a slope or a value is infinite.
            near = replace(self.prover, box=box, assumed=given)
            if most or not near.proves(claim, f"{step}, on a small box", _GLANCE):
                return False
        self.boxes += len(boxes)
        return True

    @property
    def _share(self) -> float:
        return _SHARE * self.prover.deadline.left
