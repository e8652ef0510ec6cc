"""Deciding claims about real numbers with Z3, over a box of parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import mpmath
import sympy
import z3

from privgame.models.wording import one_line, shortened
from privgame.solvers.deadline import Deadline
from privgame.solvers.symbolic.numerics import DIGITS, is_true
from privgame.solvers.symbolic.polynomials import Boolean, Expr, Point, Symbol, exact, relation
from privgame.solvers.symbolic.smtlib import Script, UntranslatableError

Box = Mapping[Symbol, tuple[Expr, Expr]]
_REFINEMENTS = 12
_LONGEST_SECONDS = 1e6


class Obligation(NamedTuple):
    """A step of a proof, as an SMT-LIB script to which any prover should answer `unsat`."""

    title: str
    smtlib: str


class Answer(NamedTuple):
    """`holds` is None where nothing was decided, and `why` then gives the reason.

    Where it is false, `point` breaks the claim or, unless it is `exact`, lies very near one that does.
    """

    holds: bool | None
    point: Point | None = None
    exact: bool = False
    why: str = ""


@dataclass
class Prover:
    """Symbols outside `box` range over all real numbers. Z3 is asked to stop at the deadline.

    Only a process of its own can stop it for certain, or SymPy at all: see `Worker`.
    """

    box: Box
    deadline: Deadline = field(default_factory=Deadline)
    obligations: list[Obligation] = field(default_factory=list)

    def proves(
        self,
        claim: Boolean,
        given: Boolean = sympy.true,
        title: str = "",
        seconds: float | None = None,
    ) -> bool:
        return self.check(claim, given, title, seconds).holds is True

    def check(
        self,
        claim: Boolean,
        given: Boolean = sympy.true,
        title: str = "",
        seconds: float | None = None,
    ) -> Answer:
        """Whether `claim` is true at every point of the box at which `given` is.

        A relation is false where a part of it is undefined. A proved claim that has a title is
        added to `obligations`.
        """
        deadline = Deadline(min(self.deadline.left, seconds or _LONGEST_SECONDS))
        try:
            claim, given = (self._plain(sympy.sympify(each)) for each in (claim, given))
            script = self._script(claim, given)
        except UntranslatableError as error:
            return Answer(None, why=shortened(error))
        for _ in range(_REFINEMENTS):
            verdict, model = _run(text := str(script), deadline)
            if verdict == z3.unsat:
                if title:
                    self.obligations.append(Obligation(title, f"; {one_line(title)}\n{text}"))
                return Answer(True)
            if verdict != z3.sat:
                return Answer(None, why="Z3 ran out of time")
            symbols = {each: name for each, name in script.names.items() if each.is_Symbol}
            found = {each: _value(model, z3.Real(name)) for each, name in symbols.items()}
            point = {each: (low + high) / 2 for each, (low, high) in self.box.items()}
            point |= {each: exact(value) for each, (value, _) in found.items()}
            rational = all(is_exact for _, is_exact in found.values())
            if script.is_algebraic or (is_true(given, point) and not is_true(claim, point)):
                return Answer(False, point, rational or not script.is_algebraic)
            for pair in script.on_graph:
                argument, power = (_value(model, _parsed(each, script))[0] for each in pair)
                for near in {float(argument), *([mpmath.log(float(power))] if power > 0 else [])}:
                    script.tighten(pair, Fraction(f"{float(near):.6g}"))
            if not script.on_graph:
                break
        return Answer(None, why="it rests on exp or log, which real arithmetic only approximates")

    def _script(self, claim: Boolean, given: Boolean) -> Script:
        script = Script(both := sympy.Tuple(claim, given))
        for symbol, (low, high) in self.box.items():
            if symbol in both.free_symbols:
                within = relation(sympy.Ge, symbol, low) & relation(sympy.Le, symbol, high)
                script.state(script.truth(within), "a range")
        script.state(script.truth(given), "what is given")
        script.state(f"(not {script.truth(claim)})", "the claim fails")
        script.order_the_graph()
        return script

    def _plain(self, condition: Boolean) -> Boolean:
        """With each power that has a varying exponent as an exponential."""
        for number in condition.atoms(sympy.Float):
            raise UntranslatableError(f"{number} is a float, and not a fraction")
        powers = (each for each in condition.atoms(sympy.Pow) if not each.exp.is_Rational)
        for power in sorted(powers, key=sympy.count_ops, reverse=True):
            if not self.proves(relation(sympy.Gt, power.base)):
                raise UntranslatableError(f"the base of {power} is not known to be positive")
            condition = condition.xreplace({power: sympy.exp(power.exp * sympy.log(power.base))})
        return condition


def _run(text: str, deadline: Deadline) -> tuple[Any, Any]:
    if deadline.passed:
        return z3.unknown, None
    solver = z3.SolverFor("QF_NRA")
    solver.set(timeout=max(int(1000 * deadline.left), 1), ctrl_c=False)
    solver.from_string(text)
    verdict = solver.check()
    return verdict, solver.model() if verdict == z3.sat else None


def _parsed(term: str, script: Script) -> Any:
    known = {name: z3.Real(name) for name in script.names.values()}
    return z3.parse_smt2_string(f"(assert (>= {term} 0.0))", decls=known)[0].arg(0)


def _value(model: Any, term: Any) -> tuple[Fraction, bool]:
    """A term's value in a model, and whether that fraction is exact."""
    value = model.eval(term, model_completion=True)
    is_exact = not z3.is_algebraic_value(value)
    return Fraction((value if is_exact else value.approx(DIGITS)).as_fraction()), is_exact
