"""Taking a Pyomo expression apart into weighted sigmoids and a polynomial of degree 2."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import pyomo.environ as pyo
from pyomo.core import expr as nodes
from pyomo.repn import generate_standard_repn

from privgame.formulations.maxmin.pyomo_model import Component, Expression
from privgame.formulations.maxmin.pyomo_reading import finite
from privgame.models.errors import InputError
from privgame.models.wording import shortened


class Affine(NamedTuple):
    terms: list[tuple[Component, float]]
    constant: float

    def times(self, factor: float, plus: float = 0.0) -> "Affine":
        terms = [(variable, factor * a) for variable, a in self.terms]
        return Affine(terms, factor * self.constant + plus)


class Logistic(NamedTuple):
    """weight / (1 + exp(−argument)), found in the component `owner`."""

    owner: str
    weight: float
    argument: Affine


@dataclass
class Parts:
    """Each term of the polynomial also names the component that it was found in."""

    constant: float = 0.0
    linear: list[tuple[Component, float]] = field(default_factory=list)
    products: list[tuple[Component, Component, float, str]] = field(default_factory=list)
    sigmoids: list[Logistic] = field(default_factory=list)


def parts_of(expression: Expression, owner: str) -> Parts:
    parts = Parts()
    try:
        for factor, term, name in _summands(expression, 1.0, owner):
            if _degree(term) is None:
                _add_sigmoid(parts, factor, term, name)
            else:
                _add_polynomial(parts, factor, term, name)
    except InputError:
        raise
    except (ValueError, TypeError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{owner} cannot be read: {error}") from error
    return parts


def _constant(term: Expression) -> float:
    """What Pyomo calls fixed. That includes 0·x, which has no value while x has none."""
    if pyo.is_potentially_variable(term):
        term = generate_standard_repn(term).constant
    value: float = pyo.value(term)
    return value


def _degree(term: Expression) -> int | None:
    degree: int | None = nodes.polynomial_degree(term)
    return degree


def _summands(
    term: Expression, factor: float, owner: str
) -> Iterator[tuple[float, Expression, str]]:
    """The terms of a sum, each with its constant factor. Affine ones are left whole."""
    waiting = [(factor, term, owner)]
    while waiting:
        factor, term, owner = waiting.pop()
        if not getattr(term, "is_expression_type", bool)() or isinstance(
            term, nodes.LinearExpression
        ):
            yield factor, term, owner
        elif term.is_named_expression_type():
            waiting.append((factor, term.expr, term.name))
        elif isinstance(term, nodes.SumExpression):
            waiting += [(factor, each, owner) for each in reversed(term.args)]
        elif isinstance(term, nodes.NegationExpression):
            waiting.append((-factor, term.args[0], owner))
        elif isinstance(term, nodes.ProductExpression) and pyo.is_fixed(term.args[0]):
            waiting.append((factor * _constant(term.args[0]), term.args[1], owner))
        elif isinstance(term, nodes.ProductExpression) and pyo.is_fixed(term.args[1]):
            waiting.append((factor * _constant(term.args[1]), term.args[0], owner))
        elif isinstance(term, nodes.DivisionExpression) and pyo.is_fixed(term.args[1]):
            waiting.append((factor / _constant(term.args[1]), term.args[0], owner))
        else:
            yield factor, term, owner


def _add_polynomial(parts: Parts, factor: float, term: Expression, owner: str) -> None:
    read = generate_standard_repn(term, quadratic=True)
    if read.nonlinear_expr is not None:
        raise InputError(f"{owner} multiplies more than two variables, in {shortened(term)}.")
    parts.constant += finite(factor * read.constant, owner)
    for variable, a in zip(read.linear_vars, read.linear_coefs, strict=True):
        parts.linear.append((variable, finite(factor * a, owner)))
    for (first, second), a in zip(read.quadratic_vars, read.quadratic_coefs, strict=True):
        parts.products.append((first, second, finite(factor * a, owner), owner))


def _add_sigmoid(parts: Parts, factor: float, term: Expression, owner: str) -> None:
    """Any (n₀ + n₁·eᵘ)/(d₀ + d₁·eᵘ) with d₀·d₁ > 0 is a sigmoid, scaled and shifted. So is tanh."""
    if _is_function(term, "tanh"):
        start, end, argument = -1.0, 1.0, _affine(term.args[0], owner).times(2.0)
    else:
        if isinstance(term, nodes.DivisionExpression):
            above, below = term.args
        elif isinstance(term, nodes.PowExpression) and _is_number(term.args[1], -1):
            above, below = 1.0, term.args[0]
        else:
            raise _no_sigmoid(term, owner)
        n0, n1, upper = _exponential(above, term, owner)
        d0, d1, lower = _exponential(below, term, owner)
        if lower is None or d0 * d1 <= 0 or (upper is not None and _key(upper) != _key(lower)):
            raise _no_sigmoid(term, owner)
        n1 *= 1.0 if upper is None else math.exp(upper.constant - lower.constant)
        start, end, argument = n0 / d0, n1 / d1, lower.times(1.0, math.log(d1 / d0))
    # σ(−u) = 1 − σ(u), so every weight can be positive.
    if factor * (end - start) < 0:
        start, end, argument = end, start, argument.times(-1.0)
    parts.constant += finite(factor * start, owner)
    if weight := finite(factor * (end - start), owner):
        parts.sigmoids.append(Logistic(owner, weight, argument))


def _exponential(
    side: Expression, whole: Expression, owner: str
) -> tuple[float, float, Affine | None]:
    """The a, b and u of a + b·exp(u)."""
    constant, multiple, argument = 0.0, 0.0, None
    for factor, term, _ in _summands(side, 1.0, owner):
        if pyo.is_fixed(term):
            constant += factor * _constant(term)
        elif argument is None and _is_function(term, "exp"):
            multiple, argument = factor, _affine(term.args[0], owner)
        else:
            raise _no_sigmoid(whole, owner)
    return constant, multiple, argument


def _affine(argument: Expression, owner: str) -> Affine:
    read = generate_standard_repn(argument, quadratic=False)
    if not read.is_linear():
        raise InputError(
            f"A sigmoid in {owner} has the argument {shortened(argument)}, which must be linear in "
            "the user's variables, with none of the adversary's."
        )
    pairs = zip(read.linear_vars, read.linear_coefs, strict=True)
    return Affine([(v, finite(a, owner)) for v, a in pairs if a], finite(read.constant, owner))


def _key(argument: Affine) -> dict[int, float]:
    return {id(variable): a for variable, a in argument.terms}


def _is_function(term: Expression, name: str) -> bool:
    return isinstance(term, nodes.UnaryFunctionExpression) and bool(term.getname() == name)


def _is_number(term: Expression, number: float) -> bool:
    return bool(pyo.is_fixed(term) and _constant(term) == number)


def _no_sigmoid(term: Expression, owner: str) -> InputError:
    return InputError(
        f"{owner} holds {shortened(term)}, which is outside the standard form. A payoff may have "
        "linear terms, products of one user's variable and one adversary's variable, and constant "
        "multiples of sigmoids, 1/(1 + exp(-u)), but no other function."
    )
