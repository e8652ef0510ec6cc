"""A stage as one Pyomo model for people and for other solvers, with every name kept.

    maximise    Σ_j w_j·q_j + c₀ + c·x + worst
    subject to  the user's rows,   q_j ≤ h_j(its arguments),   worst ≤ the adversary's minimum

A term is convex in an argument a of the adversary's, and so is the highest of its tangents,
h(t) + g·(a − t) with g = h′(t). The user picks t, which leaves the adversary a linear program.
`Compact` derives that program's dual. Here the rows only get their names and their meanings.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pyomo.environ as pyo

from privgame.formulations.maxmin.compact import Compact, Removal
from privgame.formulations.maxmin.pyomo_model import Component, Expression, Model
from privgame.formulations.maxmin.pyomo_names import Meanings, add, add_rows, add_variables
from privgame.formulations.maxmin.pyomo_pieces import add_pieces, close_knots
from privgame.models.checks import Floats
from privgame.models.errors import InputError
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.models.maxmin.scaling import Scaled, Scaling
from privgame.models.maxmin.sparse import Sparse
from privgame.models.maxmin.terms.function import Function, Univariate

# The endings of the names that `adversary.by_duality` gives. Its own docstring has the program.
_OF_A_DUAL = {
    "_t": "t: the multiplier of each upper side of the adversary's rows",
    "_s": "s: the multiplier of each lower side of the adversary's rows",
    "_e": "m: the multiplier of each of the adversary's equations",
    "_u": "u: the multiplier of each upper bound on the adversary's variables",
    "_by_duality": "the dual objective, which no attack gets below",
    "_cover": "dual feasibility: one row for each of the adversary's variables",
}


def readable_compact(
    form: StandardForm, prices: Sequence[float], lines: int = 1, attacked: bool = True
) -> Compact:
    """In the form's own units, but for rows so large or small that a solver would misread them."""
    form = replace(form, user=_legible(form.user), adversary=_legible(form.adversary))
    removal = Removal.DUALITY if attacked and len(form.adversary) else Removal.FIXED_ATTACK
    compact = Compact(form, prices, removal, lines, Scaling.none(form))
    compact.pose(prices, form.at(prices), None)
    return compact


def add_compact(
    model: Model, compact: Compact, made: Sequence[Component], meanings: Meanings
) -> list[Component]:
    """Add the rows, and the columns after those `made` already. Return all of the columns."""
    linear, meanings = compact.linear, {**_meanings(compact.form), **meanings}
    columns, rows, terms = linear.columns, linear.rows, map(dict, linear.matrix.merged().by_row())
    listed = [*map(Variable, columns.names, columns.lower, columns.upper, linear.is_integer)]
    variables = [*made, *add_variables(model, listed[len(made) :], meanings, "the user's")]
    add_rows(model, [*map(Row, rows.names, terms, rows.lower, rows.upper)], variables, meanings)
    return variables


class Dual:
    """`model` leaves each q_j free, until one of the methods ties it to its curve."""

    def __init__(
        self,
        model: Model,
        form: StandardForm,
        prices: Sequence[float],
        sense: int = 1,
        made: Sequence[Component] = (),
        meanings: Meanings | None = None,
    ) -> None:
        self.model, self._form = model, form
        compact = readable_compact(_lifted(form), prices)
        columns = add_compact(model, compact, made, meanings or {})
        lifted = columns[len(form.user) :]
        self._arguments = [lifted[places.start : places.stop] for places in form.places]
        terms = [j for j in range(len(form.terms)) if not self._tied_by_rows(j)]
        stem = "term" if form.curved else "quality"
        heights = [Variable(f"{stem}[{form.terms[j].name}]", -np.inf, np.inf) for j in terms]
        made = add_variables(model, heights, {}, "q: the height of each curve")
        self._heights = dict(zip(terms, made, strict=True))
        gains = [(form.terms[j].weight, height) for j, height in self._heights.items()]
        gains += zip(compact.linear.costs.tolist(), columns, strict=True)
        payoff = sum(sense * gain * each for gain, each in gains if gain) + sense * compact.offset
        model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize if sense > 0 else pyo.minimize)

    def exact(self) -> Model:
        """The terms themselves, for a nonlinear solver."""
        form, labels = self._form, _labels(self._form)
        if not form.terms:
            return self.model
        touched = [at for j in self._heights for at in form.places[j] if form.attacked[at]]
        listed = [Variable(f"tangent_at[{labels[at]}]", *form.ranges[at]) for at in touched]
        made = add_variables(self.model, listed, {}, "t: where each tangent touches its curve")
        points = dict(zip(touched, made, strict=True))
        doc = "each height is held by its curve, and the optimum makes this tight"
        rows = add(self.model, "curve" if form.curved else "sigmoid", pyo.ConstraintList(doc=doc))
        for j, (_, weight, function) in enumerate(form.terms):
            own, places = self._arguments[j], form.places[j]
            if j in self._heights:
                at_points = [points.get(at, each) for at, each in zip(places, own, strict=True)]
                held, limit = self._heights[j], function.expression(pyo, *at_points)
                for i in (i for i, at in enumerate(places) if at in points):
                    rows.add(own[i] == _derivative(function, i)(*at_points))
                    limit -= own[i] * at_points[i]
            elif curve := form.users_curve(j):
                held, limit = own[1], curve.expression(pyo, own[0])
            else:
                continue
            rows.add(held <= limit if weight > 0 else held >= limit)
        return self.model

    def piecewise(self) -> Model:
        """Linear pieces, which are exact for a curve with a kink, and close for a quality curve."""
        form = self._form
        for name, _, function in form.terms if form.curved else ():
            if not (isinstance(function, Univariate) and function.linear_pieces):
                raise InputError(
                    f"LP and MPS files are linear, and cannot hold the payoff's {function.kind} "
                    f"term {name}. End the file's name in .nl, which holds every term exactly."
                )
        for j, height in self._heights.items():
            (name, weight, _), curve, span = form.terms[j], form.users_curve(j), form.ranges[j]
            assert curve is not None  # The adversary's kinks are tied by rows.
            knots = (
                np.union1d(span, np.clip(0, *span)) if form.curved else close_knots(curve, *span)
            )
            block = add(self.model, f"curve_{name}", pyo.Block())
            add_pieces(block, curve, self._arguments[j][0], height, knots, wanted=weight > 0)
        return self.model

    def _tied_by_rows(self, term: int) -> bool:
        """Whether a term is its slope times its argument. At a kink, rows then bound that slope."""
        form, curve = self._form, self._form.terms[term].curve.curve
        slope, *weight = self._arguments[term]
        if curve is None or form.users_curve(term):
            return bool(curve and weight)
        if pieces := curve.linear_pieces:
            rows = add(self.model, f"kink_{form.terms[term].name}", pyo.ConstraintList())
            rows.add(slope >= min(pieces) * math.prod(weight))
            rows.add(slope <= max(pieces) * math.prod(weight))
        return bool(pieces)


def _lifted(form: StandardForm) -> StandardForm:
    """The form without its terms. The user gains a variable for each argument: its value if it is
    the user's own, and otherwise the slope g, which the payoff multiplies by that argument.
    """
    first, variables, rows = len(form.user), form.user.variables, form.user.rows
    own, offsets = form.arguments.by_row(), form.offsets.tolist()
    for at, label in enumerate(_labels(form)):
        if form.attacked[at]:
            variables.append(Variable(f"slope[{label}]", -np.inf, np.inf))
        else:
            span = form.ranges[at] if form.curved else (-np.inf, np.inf)
            variables.append(Variable(f"argument[{label}]", *span))
            terms = {**dict(own[at]), first + at: -1.0}
            rows.append(Row(f"argument_of[{label}]", terms, -offsets[at], -offsets[at]))
    shape = (len(variables), len(form.adversary))

    def widened(part: Bilinear) -> Bilinear:
        return replace(part, x=np.pad(part.x, (0, len(offsets))), xy=replace(part.xy, shape=shape))

    base = widened(form.base)
    if (theirs := form.attack_arguments) is not None:
        weights = np.repeat([each.weight for each in form.terms], list(map(len, form.places)))
        xy = Sparse(
            shape, first + theirs.rows, theirs.columns, weights[theirs.rows] * theirs.values
        )
        x = np.pad(weights * form.offsets * form.attacked, (first, 0))
        base = Bilinear.total([base, Bilinear.of(shape, x=x, xy=xy)], [1.0, 1.0])
    return StandardForm(
        Polytope.of(variables, rows),
        form.adversary,
        (),
        Sparse.of((0, len(variables))),
        np.empty(0),
        base,
        tuple(map(widened, form.priced)),
        tuple(each._replace(slack=widened(each.slack)) for each in form.robust_rows),
    )


def _labels(form: StandardForm) -> list[str]:
    """Each argument's index in the model: its term's name, and its number if there are several."""
    return [
        f"{term.name},{number}" if len(places) > 1 else term.name
        for term, places in zip(form.terms, form.places, strict=True)
        for number in range(1, len(places) + 1)
    ]


@cache
def _derivative(function: Function, argument: int) -> Callable[..., Expression]:
    import sympy

    symbols = sympy.symbols(f"u:{len(function.domain)}", positive=True)
    slope = sympy.factor_terms(function.expression(sympy, *symbols).diff(symbols[argument]))
    made: Callable[..., Expression] = sympy.lambdify(symbols, slope, [vars(pyo)])
    return made


def row_units(polytope: Polytope) -> Floats:
    """What each row is divided by: 1, or a power of ten."""
    sizes = polytope.row_sizes
    return np.where((sizes < 1e-3) | (sizes > 1e3), 10 ** np.round(np.log10(sizes)), 1.0)


def _legible(polytope: Polytope) -> Polytope:
    origin, units = np.zeros(len(polytope)), np.ones(len(polytope))
    return Scaled.of(polytope, origin, units, row_units(polytope)).polytope


def _meanings(form: StandardForm) -> dict[str, str]:
    meanings = {
        "argument": "a: the argument of each curve",
        "slope": "g: the slope of each term in an argument of the adversary's",
        "argument_of": "each curve's argument",
        "worst": "v: the least that the adversary can make the terms that hold its variables",
        **{f"worst{ending}": doc for ending, doc in _OF_A_DUAL.items()},
    }
    for name in (row.name for row in form.robust_rows):
        meanings[name] = f"{name} holds against every attack"
        meanings[f"{name}_worst"] = f"minus the most that an attack takes, for {name}"
        for ending, doc in _OF_A_DUAL.items():
            meanings[f"{name}_worst{ending}"] = f"for {name}, {doc[3:] if doc[1] == ':' else doc}"
    return meanings
