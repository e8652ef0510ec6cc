"""A declared stage as a Pyomo model of both players again: the reverse of `declare`."""

from collections.abc import Sequence
from typing import NamedTuple

import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_model import Component, Expression, Model
from privgame.formulations.maxmin.pyomo_names import add, add_rows, add_variables
from privgame.models.maxmin.form import Bilinear, StandardForm


class Players(NamedTuple):
    """A model, and those of its components that are the adversary's variables and rows."""

    model: Model
    adversary: list[Component]


def both_players(form: StandardForm, prices: Sequence[float], sense: int) -> Players:
    """In the sense of the objective that was declared. Moves are numbered from 1."""
    model: Model = pyo.ConcreteModel("maxmin")
    x = add_variables(model, form.user.variables, {})
    y = add_variables(model, form.adversary.variables, {})
    add_rows(model, form.user.rows, x, {})
    adversary = [each.parent_component() for each in y]
    adversary += add_rows(model, form.adversary.rows, y, {})

    def numbered(name: str, parts: Sequence[Expression], doc: str) -> list[Component]:
        if not parts:
            return []
        family = pyo.Expression(range(1, len(parts) + 1), rule=lambda _, k: parts[k - 1], doc=doc)
        return list(add(model, name, family).values())

    sums: list[Expression] = form.offsets.tolist()
    for matrix, variables in ((form.arguments, x), (form.attack_arguments, y)):
        for row, place, factor in matrix.entries() if matrix else ():
            sums[row] += factor * variables[place]
    arguments = numbered("argument", sums, "a: the arguments of the curves")
    chances = [_polynomial(each, x, y) for each in form.priced]
    chances = numbered("chance", chances, "p: the chance of each move")

    curves = sum(
        weight * function.expression(pyo, *arguments[places.start : places.stop])
        for (_, weight, function), places in zip(form.terms, form.places, strict=True)
    )
    payoff = _polynomial(Bilinear.total([form.base], [sense]), x, y, sense * curves)
    if chances:
        prices = prices or (0.0,) * len(chances)
        worth = pyo.Param(
            range(1, len(chances) + 1),
            initialize=lambda _, k: sense * prices[k - 1] + 0.0,
            mutable=True,
            doc="W: what each move is worth",
        )
        pairs = zip(add(model, "worth", worth).values(), chances, strict=True)
        payoff += sum(price * chance for price, chance in pairs)
    model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize if sense > 0 else pyo.minimize)
    return Players(model, adversary)


def _polynomial(
    part: Bilinear, x: Sequence[Component], y: Sequence[Component], start: Expression = 0
) -> Expression:
    linear = zip([*part.x.tolist(), *part.y.tolist()], [*x, *y], strict=True)
    terms = [factor * variable for factor, variable in linear if factor]
    terms += [factor * x[row] * y[column] for row, column, factor in part.xy.entries()]
    return sum(terms, start + float(part.constant))
