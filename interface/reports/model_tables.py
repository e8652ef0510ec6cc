"""A Pyomo model's sets, parameters, variables, objective and rows, as tables with meanings."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_model import Component, Model
from privgame.reports.algebra import Algebra, ellipsis
from privgame.reports.typesetting import Line, Math, Section, Table, formula, joined, number, prose

_MOST_VALUES = 12
_MOST_ROWS = 40
_EQUATION_AND_MEANING = re.compile(r"((?:\[\d+[a-z]?\],? )*)(.*)", re.DOTALL)


def program_sections(model: Model, adversary: Sequence[Component] = ()) -> list[Section]:
    """`adversary` lists that player's variables and rows, in a model that holds both players."""
    algebra, theirs = Algebra(model), {id(each) for each in adversary}

    def of(kind: type, adversarys: bool = False) -> list[Component]:
        kept = (each for each in algebra.components if (id(each) in theirs) == adversarys)
        return [each for each in kept if each.ctype is kind]

    def described(
        components: list[Component], heading: str, detail: Callable[[Algebra, Component], Line]
    ) -> Table:
        rows = [[algebra.symbol(c), detail(algebra, c), *_gloss(algebra, c)] for c in components]
        return _table(["symbol", heading], rows)

    def stated(components: list[Component], heading: str) -> Table:
        return _table([heading], [row for each in components for row in _rows(algebra, each)])

    aim, reply = ("maximise", "minimise")[:: -1 if of(pyo.Objective)[0].is_minimizing() else 1]
    variables, rows = ("Variables", "Constraints")
    if theirs:
        aim = f"the user {aim}s, and then the adversary {reply}s"
        variables, rows = ("The user's variables", "The user's constraints")
    sections = {
        "Sets": described(of(pyo.Set) + of(pyo.RangeSet), "members", _members),
        "Parameters": described(of(pyo.Param), "value", _values),
        variables: described(of(pyo.Var), "range", _ranges),
        "The adversary's variables": described(of(pyo.Var, True), "range", _ranges),
        "Objective": stated(of(pyo.Objective), aim),
        rows: stated(of(pyo.Constraint), "subject to"),
        "The adversary's constraints": stated(of(pyo.Constraint, True), "subject to"),
    }
    # The release x is defined for users' constraints, and is clutter where none uses it.
    defined: list[list[Line]] = []
    for each in reversed(of(pyo.Expression)):  # A later one may use an earlier one.
        if each.name in algebra.used or not each.doc:
            defined[:0] = _rows(algebra, each)
    sections["Definitions"] = _table(["where"], defined)
    sections["Names"] = Table(["symbol", "stands for"], [n[::-1] for n in algebra.aliases.items()])
    return [Section(title, [table]) for title, table in sections.items() if table.rows]


def _table(headings: list[str], rows: list[list[Line]]) -> Table:
    """Rows that end in an equation and a meaning. A column that no row fills is left out."""
    headings = [*headings, "paper", "meaning"]
    kept = [place for place in range(len(headings)) if any(row[place] for row in rows)]
    return Table([headings[at] for at in kept], [[row[at] for at in kept] for row in rows])


def _gloss(algebra: Algebra, component: Component) -> list[Line]:
    equations, meaning = _EQUATION_AND_MEANING.findall(algebra.meanings[component.name])[0]
    return [equations.strip(), meaning and prose(meaning)]


def _rows(algebra: Algebra, component: Component) -> Iterator[list[Line]]:
    gloss = _gloss(algebra, component)
    if general := algebra.general(component):
        yield [general, *gloss]
        return
    indices = [index for index, row in component.items() if getattr(row, "active", True)]
    for place, index in enumerate(indices[:_MOST_ROWS]):
        yield [algebra.row(component, index), *(["", ""] if place else gloss)]
    if len(indices) > _MOST_ROWS:
        yield [f"… and {len(indices) - _MOST_ROWS:,} more rows", "", ""]


def _members(algebra: Algebra, members: Component) -> Line:
    if members.is_indexed() or not members.isfinite():
        return "a family of sets" if members.is_indexed() else "infinitely many"
    return formula("{%s}", _listed(map(algebra.member, members), len(members)))


def _values(algebra: Algebra, parameter: Component) -> Line:
    values = (algebra.member(pyo.value(each, exception=False)) for each in parameter.values())
    return _listed(values, len(parameter))


def _ranges(_: Algebra, variable: Component) -> Line:
    kinds = {(v.fixed, v.fixed and v.value, v.bounds, v.is_integer()) for v in variable.values()}
    ranges = map(_range, variable.values())
    return next(ranges) if len(kinds) == 1 else _listed(ranges, len(variable))


def _range(entry: Component) -> Math:
    if entry.fixed:
        return number(entry.value)
    if entry.is_binary():
        return formula("{0, 1}")
    low = formula("(-∞") if entry.lb is None else formula("[%s", number(entry.lb))
    high = formula("∞)") if entry.ub is None else formula("%s]", number(entry.ub))
    return joined(", ", [low, high, *[Math("integer", r"\text{integer}")] * entry.is_integer()])


def _listed(items: Iterable[Math], count: int) -> Math:
    shown = [*islice(items, _MOST_VALUES), *ellipsis(count - _MOST_VALUES)]
    return joined(", ", shown, latex=r",\allowbreak\ ")
