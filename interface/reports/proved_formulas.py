"""A user's proved formula, as a proposition in LaTeX and a proof in SMT-LIB."""

import sympy

from privgame.reports import propositions
from privgame.solvers.deadline import Deadline
from privgame.solvers.symbolic import Boolean
from privgame.solvers.symbolic.form import as_constant
from privgame.solvers.symbolic.logic import all_of, relation
from privgame.solvers.symbolic.polynomials import exact, tidy
from privgame.solvers.symbolic.prover import Prover, as_smtlib, box_of
from privgame.solvers.symbolic.regions import Region
from privgame.solvers.symbolic.simplifying import cleared, simplified, union
from privgame.validation.checks.proposition import Case, Proposition

_SECONDS_TO_SIMPLIFY = 10


def files_of(proved: Proposition, formula: str, build: str) -> dict[str, str]:
    """The text of each file, by its name. Cases that state the same are written as one."""
    prover = Prover(box_of(proved.ranges), Deadline(_SECONDS_TO_SIMPLIFY))
    alike: dict[str, list[Case]] = {}
    for case in proved.cases:
        alike.setdefault(repr((case.fixed, _region(case, sympy.true))), []).append(case)
    listed = proved.cases[0].fixed
    varied = [name for name in listed if len({repr(c.fixed[name]) for c in proved.cases}) > 1]
    regions = []
    for first, *others in alike.values():
        chosen = (relation(sympy.Eq, sympy.Symbol(n), as_constant(first.fixed[n])) for n in varied)
        own = (cleared(_unrounded(each.condition), prover) for each in (first, *others))
        where = union([simplified(each, prover) for each in own], prover)
        if where != sympy.false:
            regions.append(_region(first, all_of([*chosen, where])))
    fixed = {name: value for name, value in listed.items() if name not in varied}
    closing = f"This is {formula}, which solves the game {build}. {proved.summary}"
    return {
        "proposition.tex": propositions.Proposition(proved.ranges, fixed, regions, closing).latex(),
        "proof.smt2": as_smtlib(proved.obligations),
    }


def _region(case: Case, condition: Boolean) -> Region:
    states = {
        state: Region(
            condition,
            _tidied(case.values[state]) if state in case.values else None,
            {name: _tidied(each) for name, each in case.actions.get(state, {}).items()},
        )
        for state in case.values | case.actions
    }
    return states.get(None) or Region(condition, None, states=states)


def _tidied(expression: sympy.Expr) -> sympy.Expr:
    return tidy(_unrounded(expression))


def _unrounded(expression: sympy.Basic) -> sympy.Basic:
    """A formula that adds 1/2 and 1/3 in floats misses 5/6 in the last digit, and means it."""
    long = (each for each in expression.atoms(sympy.Rational) if each.q > 10**12)
    return expression.xreplace({each: exact(float(each)) for each in long})
