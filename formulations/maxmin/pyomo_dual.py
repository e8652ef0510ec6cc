"""The compact program as a Pyomo model for people and for other solvers, with every name kept.

    maximise    Σ_j w_j·q_j + c₀ + c·x + worst
    subject to  the user's rows,   q_j ≤ σ_j(a_j·x + b_j),   worst ≤ the adversary's minimum

`Compact` derives the rows. Here they only get their names and their meanings.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pyomo.environ as pyo

from privgame.formulations.maxmin.compact import Compact, Removal
from privgame.formulations.maxmin.linear import LinearProgram
from privgame.formulations.maxmin.pyomo_model import Component, Model
from privgame.formulations.maxmin.pyomo_names import Meanings, add, add_rows, add_variables
from privgame.formulations.maxmin.pyomo_pieces import add_pieces, formula
from privgame.models.checks import Floats
from privgame.models.maxmin.form import StandardForm
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.models.maxmin.scaling import Scaled, Scaling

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
    model: Model, compact: Compact, made: Sequence[Component], meanings: Meanings, arguments: bool
) -> list[Component]:
    """Add the rows, and the columns after those `made` already. Return all of the columns.

    `meanings` are for the user's own variables and rows. The curves' arguments may be left out.
    """
    form, linear = compact.form, compact.linear
    columns, rows = _columns(linear), _rows(compact)
    for piece in compact.pieces:
        columns[piece] = columns[piece]._replace(lower=-np.inf, upper=np.inf)
    own, own_rows = len(form.user), len(form.user.row_names)
    skipped = 0 if arguments else len(form.terms)
    derived = _meanings(form)
    variables = [
        *made,
        *add_variables(model, columns[len(made) : own], meanings, "the user's"),
        *[None] * skipped,
        *add_variables(model, columns[own + skipped :], derived),
    ]
    add_rows(model, rows[:own_rows], variables, meanings)
    add_rows(model, rows[own_rows + skipped :], variables, derived)
    return variables


class Dual:
    """`model` leaves each q_j free, until one of the methods ties it to its curve."""

    def __init__(
        self,
        model: Model,
        compact: Compact,
        sense: int = 1,
        made: Sequence[Component] = (),
        meanings: Meanings | None = None,
    ) -> None:
        self.model, self._form = model, compact.form
        columns = add_compact(model, compact, made, meanings or {}, arguments=True)
        self._arguments = [columns[piece] for piece in compact.pieces]
        heights = [Variable(f"quality[{t.name}]", -np.inf, np.inf) for t in compact.form.terms]
        self._heights = add_variables(model, heights, {}, "q: the height of each curve")

        gains = [
            *zip((term.weight for term in compact.form.terms), self._heights, strict=True),
            *zip(
                compact.costs.tolist(), (columns[at] for at in compact.linear.costed), strict=True
            ),
        ]
        payoff = sum(sense * gain * each for gain, each in gains if gain) + sense * compact.offset
        model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize if sense > 0 else pyo.minimize)

    def exact(self) -> Self:
        if self._heights:
            doc = "each height is under its sigmoid, and the optimum makes this tight"
            rows = add(self.model, "sigmoid", pyo.ConstraintList(doc=doc))
            for term, argument, height in zip(
                self._form.terms, self._arguments, self._heights, strict=True
            ):
                rows.add(height <= formula(term.curve, argument))
        return self

    def piecewise(self) -> Self:
        form = self._form
        for term, *rest in zip(
            form.terms, self._arguments, self._heights, form.ranges, strict=True
        ):
            add_pieces(add(self.model, f"curve_{term.name}", pyo.Block()), term.curve, *rest)
        return self


def row_units(polytope: Polytope) -> Floats:
    """What each row is divided by: 1, or a power of ten."""
    sizes = polytope.row_sizes
    return np.where((sizes < 1e-3) | (sizes > 1e3), 10 ** np.round(np.log10(sizes)), 1.0)


def _legible(polytope: Polytope) -> Polytope:
    origin, units = np.zeros(len(polytope)), np.ones(len(polytope))
    return Scaled.of(polytope, origin, units, row_units(polytope)).polytope


def _columns(linear: LinearProgram) -> list[Variable]:
    parts = (linear.columns.lower, linear.columns.upper, linear.is_integer)
    return list(map(Variable, linear.columns.names, *(each.tolist() for each in parts)))


def _rows(compact: Compact) -> list[Row]:
    linear, floors = compact.linear, compact.linear.rows.lower
    floors[linear.floored] = compact.floors
    terms = map(dict, linear.matrix.merged().by_row())
    return list(map(Row, linear.rows.names, terms, floors.tolist(), linear.rows.upper.tolist()))


def _meanings(form: StandardForm) -> dict[str, str]:
    meanings = {
        "argument": "a: the argument of each curve",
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
