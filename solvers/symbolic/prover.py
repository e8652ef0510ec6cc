"""Deciding claims about real numbers with Z3, over a box of parameters."""

import random
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, TypeVar

import sympy
import z3

from privgame.models.wording import one_line, shortened
from privgame.solvers.deadline import Deadline
from privgame.solvers.processes import Worker
from privgame.solvers.symbolic import Boolean, Box, Expr, Point, Symbol
from privgame.solvers.symbolic.logic import all_of, parts_of, put, relation
from privgame.solvers.symbolic.numerics import DIGITS, enclosure, is_true, sign_at
from privgame.solvers.symbolic.polynomials import exact
from privgame.solvers.symbolic.smtlib import Script, UntranslatableError

Step = TypeVar("Step")
_BOXES, _HALVINGS, _SAMPLES = 60, 16, 30
_OUT_OF_TIME = "Z3 ran out of time"
_FIRST_TURN, _PATIENCE, _LEAST_PATIENCE, _LONGEST_SECONDS = 0.1, 3.0, 0.3, 1e6


class Obligation(NamedTuple):
    """A step of a proof, as an SMT-LIB script to which any prover should answer `unsat`."""

    title: str
    smtlib: str


def as_smtlib(obligations: Iterable[tuple[str, str]]) -> str:
    """One file of several scripts, to which a prover answers with one `unsat` for each."""
    return "(reset)\n".join(script for _, script in obligations)


class Answer(NamedTuple):
    """`holds` is None where nothing was decided, and `why` then gives the reason.

    Where it is false, `point` breaks the claim, or is near an irrational one that does.
    """

    holds: bool | None
    point: Point | None = None
    why: str = ""


@dataclass
class Prover:
    """Symbols outside `box` range over all real numbers. Z3 is asked to stop at the deadline."""

    box: Box
    deadline: Deadline = field(default_factory=Deadline)
    obligations: list[Obligation] = field(default_factory=list)
    assumed: Boolean = sympy.true
    """What is given in every question."""
    hard: list[Boolean] = field(default_factory=list)
    """The claims that `easily` left undecided."""

    def assuming(self, *conditions: Boolean) -> Self:
        return replace(self, assumed=all_of([self.assumed, *conditions]))

    def proves(self, claim: Boolean, title: str = "", seconds: float = 0) -> bool:
        return self.check(claim, title, seconds).holds is True

    def excludes(self, *conditions: Boolean) -> bool:
        """Whether it is easily proved that some conditions never hold together."""
        return self.assuming(*conditions).easily(sympy.false)

    def easily(self, claim: Boolean, title: str = "") -> bool:
        """`proves`, for a claim that only shortens an answer. Each hard one costs some patience."""
        patience = max(_PATIENCE * 0.6 ** len(self.hard), _LEAST_PATIENCE)
        if (holds := self.check(claim, title, patience).holds) is None:
            self.hard.append(claim)
        return holds is True

    def check(self, claim: Boolean, title: str = "", seconds: float = 0) -> Answer:
        """Whether `claim` is true at every point of the box at which `assumed` is.

        A relation is false where a part of it is undefined. A proved claim that has a title is
        added to `obligations`. With no `seconds`, it may take all the time that is left.
        """
        if self.deadline.passed:
            return Answer(None, why=_OUT_OF_TIME)
        try:
            claim, given = self._plain(claim), self._plain(self.assumed)
            scripts = [fine := self._script(claim, given, coarse=False)]
            if not fine.is_algebraic:
                if point := self._sampled(claim, given):
                    return Answer(False, point)
                scripts.insert(0 if fine.is_slow else 1, self._script(claim, given, coarse=True))
        except UntranslatableError as error:
            return Answer(None, why=shortened(error))
        deadline = Deadline(min(self.deadline.left, seconds or _LONGEST_SECONDS))
        for place, script in enumerate(scripts):
            share = 1 if len(scripts) == 1 or (place and title) else 0.4
            answer = self._decided(script, claim, given, Deadline(share * deadline.left))
            if answer.holds is not None:
                break
        if answer.holds and title:
            self.obligations.append(Obligation(title, f"; {one_line(title)}\n{script}"))
        return answer

    def _sampled(self, claim: Boolean, given: Boolean) -> Point | None:
        """A point that breaks a claim, if one is easy to find."""
        is_boxed = (claim.free_symbols | given.free_symbols) <= {*self.box}
        points = samples(self.box, _SAMPLES) if is_boxed else ()
        return next((p for p in points if is_true(given, p) and not is_true(claim, p)), None)

    def _decided(
        self, script: Script, claim: Boolean, given: Boolean, deadline: Deadline
    ) -> Answer:
        """Each spurious solution is ruled out by a true fact, and Z3 is asked again."""
        for _ in range(_BOXES):
            verdict, model = _run(str(script), deadline)
            if verdict != z3.sat:
                return Answer(True) if verdict == z3.unsat else Answer(None, why=_OUT_OF_TIME)
            point = centre(self.box)
            point |= {
                each: _value(model, name) for each, name in script.names.items() if each.is_Symbol
            }
            if script.is_algebraic or (is_true(given, point) and not is_true(claim, point)):
                return Answer(False, point)
            if not self._add_boxes(script, model, point):
                break
        return Answer(None, why="it rests on exp or log, which real arithmetic only approximates")

    def _add_boxes(self, script: Script, model: Any, point: Point) -> bool:
        """For each factor whose sign the model has wrong, state it on a box around the point."""
        added = False
        for factor, name in script.opaque.items():
            sign = sign_at(factor, point)
            if sign * _value(model, name) > 0:
                continue
            for halvings in range(_HALVINGS * abs(sign)):
                box = {
                    each: self._around(each, point[each], halvings) for each in factor.free_symbols
                }
                if (ends := enclosure(factor, box)) and min(sign * end for end in ends) > 0:
                    fact = f"({'>' if sign > 0 else '<'} {name} 0)"
                    script.state(f"(=> {script.truth(_within(box))} {fact})", "by ball arithmetic")
                    added = True
                    break
        return added

    def _around(self, symbol: Symbol, value: Expr, halvings: int) -> tuple[Expr, Expr]:
        low, high = self.box.get(symbol, (value - 1 - abs(value), value + 1 + abs(value)))
        step = (high - low) / 2 ** (halvings + 1)
        middle = low + step * round((value - low) / step) if step else low
        return max(low, middle - step), min(high, middle + step)

    def _script(self, claim: Boolean, given: Boolean, coarse: bool) -> Script:
        script = Script(coarse)
        held = claim.free_symbols | given.free_symbols
        ranges = _within({each: self.box[each] for each in self.box if each in held})
        script.state(script.truth(ranges), "the ranges")
        script.state(script.truth(given), "what is given")
        script.state(f"(not {script.truth(claim)})", "the claim fails")
        script.order_the_graph()
        return script

    def _plain(self, condition: Boolean) -> Boolean:
        """With each power that has a varying exponent as an exponential."""
        for number in condition.atoms(sympy.Float):
            raise UntranslatableError(f"{number} is a float, and not a fraction")
        for power in sorted(_varying_powers(condition), key=sympy.count_ops, reverse=True):
            known = (each for each in parts_of(self.assumed) if not _varying_powers(each))
            if not replace(self, assumed=all_of(known)).proves(relation(sympy.Gt, power.base)):
                raise UntranslatableError(f"the base of {power} is not known to be positive")
            condition = put(condition, {power: sympy.exp(power.exp * sympy.log(power.base))})
        return condition


def _varying_powers(condition: Boolean) -> list[Expr]:
    return [each for each in condition.atoms(sympy.Pow) if not each.exp.is_Rational]


def box_of(ranges: Mapping[str, tuple[float, float]], read: Callable[[float], Expr] = exact) -> Box:
    return {
        sympy.Symbol(n, real=True): (read(low), read(high)) for n, (low, high) in ranges.items()
    }


def centre(box: Box) -> Point:
    return {each: (low + high) / 2 for each, (low, high) in box.items()}


def samples(box: Box, count: int) -> Iterator[Point]:
    """Points drawn evenly from a box, the same each time."""
    chance = random.Random(0)
    for _ in range(count if box else 1):
        shares = {each: sympy.Rational(chance.randrange(1, 10007), 10007) for each in box}
        yield {each: low + shares[each] * (high - low) for each, (low, high) in box.items()}


def written(point: Point) -> str:
    listed = (
        f"{each.name}={float(value):.6g}" for each, value in point.items() if not each.is_Dummy
    )
    return ", ".join(listed) or "these values"


def _within(box: Box) -> Boolean:
    ends = ((sympy.Ge, 0), (sympy.Le, 1))
    return all_of(relation(kind, each, box[each][end]) for each in box for kind, end in ends)


def _run(text: str, deadline: Deadline) -> tuple[Any, Any]:
    """Z3's two engines take ever longer turns: each decides at once what the other cannot."""
    seconds = _FIRST_TURN
    while not deadline.passed:
        for solver in (z3.SimpleSolver(), z3.SolverFor("QF_NRA")):
            solver.set(timeout=max(int(1000 * min(seconds, deadline.left)), 1), ctrl_c=False)
            solver.from_string(text)
            if (verdict := solver.check()) != z3.unknown:
                return verdict, solver.model() if verdict == z3.sat else None
        if (seconds := 4 * seconds) > _LONGEST_SECONDS:
            break
    return z3.unknown, None


def _value(model: Any, name: str) -> Expr:
    value = model.eval(z3.Real(name), model_completion=True)
    return exact((value.approx(DIGITS) if z3.is_algebraic_value(value) else value).as_fraction())


def in_child(steps: Iterable[Step], deadline: Deadline) -> Generator[Step, None, None]:
    """Iterate in a child process, which is the only sure way to stop SymPy and Z3.

    It raises what a `Worker` does. Closing it ends the process.
    """
    worker = Worker(_Stepper(steps))
    try:
        while (step := worker(seconds=deadline.left)) is not None:
            yield step
    finally:
        worker.stop()


@dataclass
class _Stepper:
    """The iteration starts in the child, since a generator cannot be sent to one."""

    steps: Iterable[Any]

    def __call__(self) -> Any:
        self.steps = iter(self.steps)
        return next(self.steps, None)
