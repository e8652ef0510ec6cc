"""A stage's program in words and symbols, read from the Pyomo model that the solvers run."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pyomo.environ as pyo

from privgame.api.programs import program
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, nearest
from privgame.models.maxmin.curves import Sigmoid
from privgame.reports.algebra import Algebra, Component, filled, joined, number
from privgame.reports.guard_step import guard_step
from privgame.reports.steps import solve_sections
from privgame.reports.typesetting import FORMATS, Line, Math, Section, Table, prose
from privgame.solvers.observer.guard import Guard
from privgame.solvers.shared import exclusively

_MOST_VALUES = 12
_MOST_ROWS = 40
_COMMA = Math(", ", r",\allowbreak\ ")
_EQUATION_AND_MEANING = re.compile(r"((?:\[\d+[a-z]?\],? )*)(.*)", re.DOTALL)
_TITLES = {
    "limited": "The online game against an adversary of limited power",
    "unlimited": "The online game against an adversary of unlimited power",
    "offline": "The offline game",
}
_SOURCE = (
    "Numbers in brackets are the equations of Wang and Zhang, Privacy Preservation for Context "
    "Sensing on Smartphone."
)


def explain(
    stage: Stage | Guard,
    form: str = "subsets",
    *,
    format: str = "text",
    steps: bool = False,
    last: object = None,
    silent: int = 0,
) -> str:
    """A stage's sets, parameters, variables, objective and constraints, each with its meaning.

    `form` is "subsets" or "dual". `format` is "text", "latex" (a whole document) or "markdown".
    With `steps`, the stage is also solved, and each step of the solve is shown.

    Given a guard, it is the program that is solved `silent` steps after a release of `last`, with
    its answer.
    """
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}.{nearest(str(format), FORMATS)}")
    if isinstance(stage, Guard):
        if form != "subsets":
            raise InputError("A guard's program has one form: leave out form.")
        with exclusively():
            opening, model, closing = guard_step(stage, last, silent)
            return FORMATS[format]([opening, *_program_sections(Algebra(model)), *closing])
    if not isinstance(stage, Stage):
        raise InputError(f"This takes a privgame.Stage or a guard, not {type(stage).__name__}.")
    if last is not None or silent:
        raise InputError("last and silent are for a guard: a stage has no history.")
    # To read a rule with a free index, Pyomo patches how every set in the process iterates.
    with exclusively():
        model = _model(stage, form)
        by_sets = model.component("attacked") is not None
        sections = [_opening(stage, model.name, by_sets), *_program_sections(Algebra(model))]
    return FORMATS[format](sections + (solve_sections(stage, by_sets) if steps else []))


def _model(stage: Stage, form: str) -> Any:
    if isinstance(stage.quality, Sigmoid):
        return program(stage, form)
    model = program(stage.replace(quality=None), form)
    for name in ("sigmoid", "steepness", "threshold"):
        model.del_component(name)
    model.quality.doc += ", at most your own curve at g, which is code and has no formula here"
    return model


def _opening(stage: Stage, name: str, by_sets: bool) -> Section:
    size = math.floor(stage.power)
    if by_sets:
        method = (
            f"There is one program for each attacked set I, which holds {size:,} of the "
            f"{len(stage.weights):,} sensors, and the best of them wins. This is the program for "
            "the heaviest set; the others differ only in a."
        )
    elif name == "unlimited":
        method = "Everything that is released leaks, so the adversary has nothing to choose."
    else:
        method = (
            "For a fixed release the adversary solves a linear program. Its dual is a minimum that "
            "the user wants small too, so one program holds both players."
        )
    unattacked = " At this price the adversary does not attack, so C is 0." * (stage.price < 0)
    return Section(_TITLES[name], [method + unattacked, _SOURCE])


def _program_sections(algebra: Algebra) -> list[Section]:
    def of(kind: type) -> list[Component]:
        return [each for each in algebra.components if each.ctype is kind]

    def described(components: list[Component], heading: str, detail: Any) -> Table:
        rows = [[algebra.symbol(c), detail(algebra, c), *_gloss(algebra, c)] for c in components]
        return _table(["symbol", heading], rows)

    def stated(components: list[Component], heading: str) -> Table:
        return _table([heading], [row for each in components for row in _rows(algebra, each)])

    is_least = any(each.sense == pyo.minimize for each in of(pyo.Objective))
    sections = {
        "Sets": described(of(pyo.Set) + of(pyo.RangeSet), "members", _members),
        "Parameters": described(of(pyo.Param), "value", _values),
        "Variables": described(of(pyo.Var), "range", _range),
        "Objective": stated(of(pyo.Objective), "minimise" if is_least else "maximise"),
        "Constraints": stated(of(pyo.Constraint), "subject to"),
    }
    # The release x is defined for users' constraints, and is clutter where none uses it.
    defined = [each for each in of(pyo.Expression) if each.name in algebra.used or not each.doc]
    sections["Definitions"] = stated(defined, "where")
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
    return [parts[0].strip(), prose(parts[1])]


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
    def of(entry: Any) -> Math:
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
