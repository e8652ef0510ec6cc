"""Solving equations with symbols, for the one solution that is known in numbers at one point.

Unknowns are eliminated one at a time. Every equation is factored first, and only the factor that
vanishes at the point is kept: so no other root is ever followed, and the equations stay small.
Nothing here is trusted, since each answer is put back into the conditions and proved.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import sympy

from privgame.solvers.symbolic import Expr, Point, Symbol
from privgame.solvers.symbolic.game import Obstacle, shown
from privgame.solvers.symbolic.numerics import relative_size, rounded, sign_at
from privgame.solvers.symbolic.polynomials import (
    as_whole_power,
    exponent_terms,
    factors,
    grouped,
    is_root,
    leaves,
    tidy,
)

_MOST_STEPS_PER_UNKNOWN = 12
# An equation, and either what replaces it or the unknown that it gives and its formula.
Step = tuple[Expr, Symbol | None, Expr]


def solve(equations: Iterable[Expr], unknowns: Iterable[Symbol], point: Point) -> Point:
    """Formulas for the unknowns. `point` has numbers for them, and for the parameters."""
    return _Elimination(unknowns, point).solve(equations)


def canonical(expression: Expr, point: Point) -> Expr:
    """Tidy from the inside out, with roots and logarithms split over their arguments' factors.

    It equals the expression wherever those factors have the signs that they have at the point.
    """
    inner = {leaf: _canonical_leaf(leaf, point) for leaf in leaves(expression) if leaf.args}
    return tidy(expression.xreplace(inner))


def _canonical_leaf(leaf: Expr, point: Point) -> Expr:
    if isinstance(leaf, sympy.log):
        return sympy.Add(*(k * _log(each, point) for each, k in _sizes(leaf.args[0], point)))
    if is_root(leaf):
        return sympy.Mul(*(each ** (k * leaf.exp) for each, k in _sizes(leaf.base, point)))
    if isinstance(leaf, sympy.Abs):
        return (sign_at(inner := canonical(leaf.args[0], point), point) or 1) * inner
    if leaf.is_Pow:
        return _canonical_leaf(sympy.exp(leaf.exp * sympy.log(leaf.base), evaluate=False), point)
    if isinstance(leaf, sympy.exp):
        return sympy.Mul(*map(sympy.exp, exponent_terms(canonical(leaf.args[0], point))))
    return leaf


def _log(factor: Expr, point: Point) -> Expr:
    base, exponent = factor.as_base_exp()
    if factor.is_Rational:
        return sympy.Add(*(k * sympy.log(p) for p, k in sympy.factorrat(factor, 1000).items()))
    return exponent * _log(base, point) if base != factor else sympy.log(factor)


def _sizes(expression: Expr, point: Point) -> list[tuple[Expr, int]]:
    """The factors of an expression's absolute value, none of them negative at the point."""
    constant, powers = factors(canonical(expression, point))
    return [(abs(constant), 1), *((each * (sign_at(each, point) or 1), k) for each, k in powers)]


class _Elimination:
    def __init__(self, unknowns: Iterable[Symbol], point: Point) -> None:
        self._unknowns, self._point = [*unknowns], dict(point)

    def solve(self, given: Iterable[Expr]) -> Point:
        wanted, solved = [*self._unknowns], []
        equations = self._essential(self._without_roots([*given]))
        rules = self._linear, self._inverted, self._radical, self._remainder
        for _ in range(_MOST_STEPS_PER_UNKNOWN * len(self._unknowns)):
            step = next((each for rule in rules for each in rule(equations)), None)
            if step is None:
                break
            used, unknown, formula = step
            equations.remove(used)
            if unknown is None:
                equations = self._essential([*equations, formula])
                continue
            solved.append((unknown, formula := tidy(formula)))
            self._unknowns.remove(unknown)
            changed = [each.xreplace({unknown: formula}) for each in equations if each.has(unknown)]
            equations = [each for each in equations if not each.has(unknown)]
            equations = sorted({*equations, *self._essential(changed)}, key=_size)
        if equations:
            raise Obstacle(f"no closed form was found for the equation {shown(equations[0])} = 0")
        # A tie leaves some unknowns open, and a simple number near the solution will do.
        solution = {u: self._point[u].limit_denominator(100) for u in self._unknowns}
        for unknown, formula in reversed(solved):
            solution[unknown] = canonical(formula.xreplace(solution), self._point)
        return {each: solution[each] for each in wanted}

    def _without_roots(self, equations: list[Expr]) -> list[Expr]:
        """Each root of an unknown becomes one more unknown, with an equation of its own."""
        named: dict[Expr, Symbol] = {}
        for at, equation in enumerate(equations):
            for leaf in {each for each in leaves(equation) if is_root(each) and self._holds(each)}:
                root, power = as_whole_power(leaf)
                if root not in named:
                    named[root] = sympy.Dummy("root", real=True)
                    self._unknowns.append(named[root])
                    self._point[named[root]] = rounded(root, self._point)
                    equations.append(named[root] ** leaf.exp.q - leaf.base)
                equations[at] = equations[at].xreplace({leaf: named[root] ** power})
        return equations

    def _holds(self, expression: Expr) -> bool:
        return not expression.free_symbols.isdisjoint(self._unknowns)

    def _essential(self, equations: Iterable[Expr]) -> list[Expr]:
        """Of each equation, the factor that vanishes at the point. The shortest come first."""
        kept = set()
        for equation in equations:
            powers = factors(canonical(equation, self._point))[1]
            if held := [each for each, power in powers if power > 0 and self._holds(each)]:
                kept.add(min(held, key=lambda each: relative_size(each, self._point)))
        return sorted(kept, key=_size)

    def _polynomials(self, equations: list[Expr]) -> Iterator[tuple[Expr, Symbol, dict[int, Expr]]]:
        """Each equation as a polynomial in each unknown that it holds in no other way."""
        for equation in equations:
            found = set(leaves(equation))
            inside = {symbol for each in found if each.args for symbol in each.free_symbols}
            for unknown in reversed(self._unknowns):
                if unknown in found and unknown not in inside:
                    terms = grouped(equation, lambda f, u=unknown: f.has(u))  # type: ignore[misc]
                    yield equation, unknown, {sympy.degree(k, unknown): v for k, v in terms.items()}

    def _linear(self, equations: list[Expr]) -> Iterator[Step]:
        """Solve for an unknown of the first degree, if possible without dividing by another."""
        later = []
        for equation, unknown, by_power in self._polynomials(equations):
            if max(by_power) == 1 and sign_at(by_power[1], self._point):
                step = equation, unknown, -by_power.get(0, 0) / by_power[1]
                if not self._holds(by_power[1]):
                    yield step
                later.append(step)
        yield from later

    def _inverted(self, equations: list[Expr]) -> Iterator[Step]:
        """Take the logarithm of two exponential terms, or the exponential of some logarithms."""
        for equation in equations:
            terms = grouped(equation, lambda f: isinstance(f, sympy.exp) and self._holds(f))
            if len(terms) == 2 and all(sign_at(each, self._point) for each in terms.values()):
                (left, first), (right, second) = terms.items()
                yield equation, None, sympy.log(-first * left / (second * right), evaluate=False)
            terms = grouped(equation, lambda f: isinstance(f, sympy.log) and self._holds(f))
            rest = terms.pop(sympy.S.One, sympy.S.Zero)
            if terms and all(isinstance(each, sympy.log) for each in terms):
                unit = next(iter(terms.values()))
                powers = {each.args[0]: tidy(weight / unit) for each, weight in terms.items()}
                if all(each.is_Rational for each in powers.values()) and not self._holds(rest):
                    whole = sympy.ilcm(1, *(each.q for each in powers.values()))
                    product = sympy.Mul(*(each ** (whole * k) for each, k in powers.items()))
                    yield equation, None, product - sympy.exp(-whole * rest / unit)

    def _radical(self, equations: list[Expr]) -> Iterator[Step]:
        """Complete the square, or a higher power, if no unknown is left under the root."""
        for equation, unknown, by_power in self._polynomials(equations):
            degree, lead = max(by_power), by_power[max(by_power)]
            shift = by_power.get(degree - 1, 0) / (degree * lead)
            power = tidy((unknown + shift) ** degree - equation / lead)
            if degree < 2 or power.has(unknown):
                continue
            if sign_at(lead, self._point):
                root = canonical(power ** sympy.Rational(1, degree), self._point)
                formula = (sign_at(unknown + shift, self._point) or 1) * root - shift
            elif degree == 2 and 1 in by_power:  # The usual formula would divide by 0 here.
                root = canonical(sympy.sqrt(tidy(4 * lead**2 * power)), self._point)
                below = by_power[1] + (sign_at(by_power[1], self._point) or 1) * root
                formula = -2 * by_power.get(0, 0) / below
            else:
                continue
            if not any(is_root(each) and self._holds(each) for each in leaves(root)):
                yield equation, unknown, formula

    def _remainder(self, equations: list[Expr]) -> Iterator[Step]:
        """Lower one equation's degree with another, as in Euclid's algorithm."""
        found = [*self._polynomials(equations)]
        for unknown in self._unknowns:
            own = sorted((each for each in found if each[1] == unknown), key=lambda e: max(e[2]))
            for (low, _, lows), (high, _, highs) in itertools.combinations(own, 2):
                if sign_at(lead := lows[max(lows)], self._point):
                    multiple = highs[max(highs)] * unknown ** (max(highs) - max(lows))
                    yield high, None, lead * high - multiple * low


def _size(equation: Expr) -> Any:
    return len(sympy.Add.make_args(equation)), equation.sort_key()
