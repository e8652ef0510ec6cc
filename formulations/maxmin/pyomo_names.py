"""Named variables and rows as the components of a Pyomo model, for people to read and edit.

The names `x[gps]` and `x[wifi]` become one indexed component, `model.x`, as a person would have
written them. A name that the model already has gets an underscore after it.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_model import (
    Component,
    Model,
    as_bound,
    relation,
    weighted_sum,
)
from privgame.models.maxmin.polytope import Row, Variable

Index = tuple[str | int, ...]
# The `doc` of each component, by its name.
Meanings = Mapping[str, str]
OBJECTIVE = "payoff"


def add(model: Model, name: str, component: Component) -> Component:
    while name == OBJECTIVE or hasattr(model, name):
        name += "_"
    model.add_component(name, component)
    return component


def add_variables(
    model: Model, variables: Sequence[Variable], meanings: Meanings, otherwise: str = ""
) -> list[Component]:
    """Pyomo's variables, in the order given."""
    made: list[Component] = [None] * len(variables)
    for stem, places in _families([each.name for each in variables]):
        family = add(model, stem, pyo.Var(*_index_set(places), doc=meanings.get(stem, otherwise)))
        for index, place in places.items():
            made[place] = entry = family[index or None]
            _, lower, upper, integer = variables[place]
            entry.domain = pyo.Integers if integer else pyo.Reals
            entry.bounds = (as_bound(lower), as_bound(upper))
    return made


def add_rows(
    model: Model, rows: Sequence[Row], variables: Sequence[Component], meanings: Meanings
) -> list[Component]:
    """The components that hold the rows. A row's terms number `variables`."""
    rows = [each for each in rows if math.isfinite(each.lower) or math.isfinite(each.upper)]
    families = []
    for stem, places in _families([each.name for each in rows]):
        family = add(model, stem, pyo.Constraint(*_index_set(places), doc=meanings.get(stem, stem)))
        for index, place in places.items():
            _, terms, lower, upper = rows[place]
            body = weighted_sum(variables, list(terms.items()) or [(0, 0.0)])
            family[index or None] = relation(as_bound(lower), body, as_bound(upper))
        families.append(family)
    return families


def _index_set(places: Mapping[Index, int]) -> list[Component]:
    sizes = {len(index) for index in places}
    if sizes == {0}:
        return []
    return [pyo.Set(initialize=list(places), dimen=sizes.pop() if len(sizes) == 1 else None)]


def _families(names: Sequence[str]) -> Iterator[tuple[str, dict[Index, int]]]:
    """Each component's name, and the places of its members. A repeated name stands apart."""
    families: dict[tuple[str, bool], dict[Index, int]] = {}
    apart = []
    for place, name in enumerate(names):
        stem, index = _split(name)
        if families.setdefault((stem, bool(index)), {}).setdefault(index, place) != place:
            apart.append((name, {index[:0]: place}))
    yield from ((stem, places) for (stem, _), places in families.items())
    yield from apart


def _split(name: str) -> tuple[str, Index]:
    """What stands outside brackets, and what stands inside: `b[1].x[gps]` is `b_x[1, gps]`."""
    stem, depth = "", 0
    index: list[str | int] = []
    for token in re.findall(r"'[^']*'|[\[\],]|[^\[\],]+", name):
        depth += (token == "[") - (token == "]")
        if token in "[]" or (depth > 0 and token == ","):
            continue
        if depth > 0:
            index.append(int(token) if re.fullmatch(r"0|-?[1-9][0-9]{0,5}", token) else token)
        else:
            stem += token
    unquoted = (each.strip("'.") or each if isinstance(each, str) else each for each in index)
    return stem.replace(".", "_") or "unnamed", tuple(unquoted)
