"""A Pyomo model's sets, parameters, variables, objective and rows, as tables with meanings."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_model import Component
from privgame.reports.algebra import Algebra
from privgame.reports.typesetting import Line, Math, Section, Table, filled, joined, number, prose

_MOST_VALUES = 12
_MOST_ROWS = 40
_COMMA = Math(", ", r",\allowbreak\ ")
_EQUATION_AND_MEANING = re.compile(r"((?:\[\d+[a-z]?\],? )*)(.*)", re.DOTALL)


def program_sections(algebra: Algebra, adversary: Sequence[Component] = ()) -> list[Section]:
    """`adversary` lists that player's variables and rows, in a model that holds both players."""
    theirs = {id(each) for each in adversary}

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

    aims = ["maximise", "minimise"]
    if any(each.is_minimizing() for each in of(pyo.Objective)):
        aims.reverse()
    aim = f"the user {aims[0]}s, and then the adversary {aims[1]}s" if theirs else aims[0]
    variables, rows = ("Variables", "Constraints")
    if theirs:
        variables, rows = ("The user's variables", "The user's constraints")
    sections = {
        "Sets": described(of(pyo.Set) + of(pyo.RangeSet), "members", _members),
        "Parameters": described(of(pyo.Param), "value", _values),
        variables: described(of(pyo.Var), "range", _range),
        "The adversary's variables": described(of(pyo.Var, True), "range", _range),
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
    names: list[list[Line]] = [[symbol, name] for name, symbol in algebra.aliases.items()]
    sections["Names"] = Table(["symbol", "stands for"], names)
    return [Section(title, [table]) for title, table in sections.items() if table.rows]


def _table(headings: list[str], rows: list[list[Line]]) -> Table:
    """Rows that end in an equation and a meaning. A column that no row fills is left out."""
    headings = [*headings, "paper", "meaning"]
    kept = [place for place in range(len(headings)) if any(row[place] for row in rows)]
    return Table([headings[at] for at in kept], [[row[at] for at in kept] for row in rows])


def _gloss(algebra: Algebra, component: Component) -> list[Line]:
    parts = _EQUATION_AND_MEANING.findall(algebra.meaning(component))[0]
    return [parts[0].strip(), prose(parts[1]) if parts[1] else ""]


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
    return filled("{%s}", r"\{%s\}", _listed(map(algebra.member, members), len(members)))


def _values(algebra: Algebra, parameter: Component) -> Line:
    values = (algebra.member(pyo.value(each, exception=False)) for each in parameter.values())
    return _listed(values, len(parameter))


def _range(_: Algebra, variable: Component) -> Line:
    def of(entry: Component) -> Math:
        if entry.fixed:
            return number(entry.value)
        if entry.is_binary():
            return Math("{0, 1}", r"\{0, 1\}")
        low = -math.inf if entry.lb is None else entry.lb
        high = math.inf if entry.ub is None else entry.ub
        span = "[("[entry.lb is None] + "%s, %s" + "])"[entry.ub is None]
        whole = [Math("integer", r"\text{integer}")] * entry.is_integer()
        return joined(Math(", ", ", "), [filled(span, span, number(low), number(high)), *whole])

    ranges = [of(entry) for entry in variable.values()]
    return ranges[0] if len(set(ranges)) == 1 else _listed(ranges, len(ranges))


def _listed(items: Iterable[Math], count: int) -> Math:
    shown = list(itertools.islice(items, _MOST_VALUES))
    if rest := count - len(shown):
        shown.append(Math(f"… ({rest} more)", rf"\dots \text{{ ({rest} more)}}"))
    return joined(_COMMA, shown)
