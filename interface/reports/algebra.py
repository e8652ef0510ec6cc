"""A Pyomo model's components as mathematics, in the symbols that its `doc` strings give.

Pyomo's own `latex_printer` has no plain text, and puts index names into LaTeX unescaped.
"""

import math
import random
import re
from collections.abc import Sequence

import pyomo.environ as pyo
from pyomo.common.log import LoggingIntercept
from pyomo.core import expr as nodes
from pyomo.core.expr.template_expr import (
    resolve_template,
    templatize_constraint,
    templatize_rule,
)

from privgame.formulations.maxmin.pyomo_model import Component, Expression, Model
from privgame.reports.formulas import written
from privgame.reports.typesetting import SYMBOLS, Math, filled, joined, number

_SIMPLE_NAME = re.compile(r"[A-Za-z0-9_.]{1,30}")
_SYMBOL_AND_MEANING = re.compile(rf"([A-Za-z]{{1,4}}|[{''.join(SYMBOLS)}]): (.*)", re.DOTALL)
_INDEX_LETTERS = "ijklmn"
_AT_MOST, _AT_LEAST, _EQUALS = Math(" ≤ ", r" \le "), Math(" ≥ ", r" \ge "), Math(" = ", " = ")


class Algebra:
    """Reads a model that is not used afterwards: it changes parameters and variables' values."""

    def __init__(self, model: Model) -> None:
        self.components = [_symbolic(each) for each in list(model.component_objects(active=True))]
        self.aliases: dict[str, Math] = {}
        """The number that stands for each name that cannot be set inside a formula."""
        self.used: set[str] = set()
        """The names of the components in the formulas so far."""
        self._symbols: dict[str, Math] = {}
        self._meanings: dict[str, str] = {}
        self._letters: dict[int, Math] = {}
        for component in self.components:
            self._name(component)
        draw = random.Random(0)
        for variable in model.component_data_objects(pyo.Var):
            if not variable.fixed:
                variable.set_value(draw.uniform(0.1, 0.9), skip_validation=True)

    def symbol(self, component: Component) -> Math:
        """A component's symbol, with a letter for each of its indices."""
        dimensions = component.dim() if component.is_indexed() else 0
        letters = [Math(each, each) for each in _INDEX_LETTERS[: dimensions or 0]]
        return _subscripted(self._symbols[component.name], letters)

    def meaning(self, component: Component) -> str:
        return self._meanings[component.name]

    def member(self, value: object) -> Math:
        """An element of a set."""
        if isinstance(value, tuple):
            return filled("(%s)", "(%s)", joined(Math(", ", ", "), map(self.member, value)))
        if isinstance(value, int | float):
            return number(value)
        name = str(value)
        if _SIMPLE_NAME.fullmatch(name):
            return Math(name, rf"\mathrm{{{name}}}".replace("_", r"\_"))
        place = len(self.aliases) + 1
        return self.aliases.setdefault(name, Math(f"#{place}", rf"\#{place}"))

    def general(self, component: Component) -> Math | None:
        """One formula for all rows of a component, if its rule can be read with a free index."""
        self._letters = {}
        try:
            with LoggingIntercept(module="pyomo"):
                expression, indices = _template(component)
                if not _matches_every_row(component, expression, indices):
                    return None
            formula = self._defining(component, [*map(self._letter, indices)], expression)
            ranges = self._ranges(indices)
        except Exception:  # a user's rule may raise anything when its index is a symbol
            return None
        return (
            filled("%s  for %s", r"%s \quad \forall\, %s", formula, ranges) if indices else formula
        )

    def row(self, component: Component, index: object) -> Math:
        return self._defining(component, self._members(index), component[index].expr)

    def _name(self, component: Component) -> None:
        doc = str(component.doc or "")
        found = _SYMBOL_AND_MEANING.fullmatch(doc)
        if component.ctype in (pyo.Constraint, pyo.Objective):
            self._meanings[component.name] = doc or component.name
        elif found and all(found[1] != each.text for each in self._symbols.values()):
            name = found[1]
            latex = SYMBOLS.get(name, name) if len(name) == 1 else rf"\mathrm{{{name}}}"
            self._symbols[component.name] = Math(name, latex)
            self._meanings[component.name] = found[2]
        else:
            taken = any(component.name == each.text for each in self._symbols.values())
            symbol = self.member(component.name)
            self._symbols[component.name] = filled("%s'", "{%s'}", symbol) if taken else symbol
            self._meanings[component.name] = found[2] if found else doc

    def _defining(
        self, component: Component, index: Sequence[Math], expression: Expression
    ) -> Math:
        if component.ctype is pyo.Expression:
            symbol = _subscripted(self._symbols[component.name], index)
            return joined(_EQUALS, [symbol, self._written(expression)])
        if component.ctype is pyo.Objective:
            return self._written(expression)
        sides = [self._written(side) for side in expression.args]
        if isinstance(expression, nodes.EqualityExpression):
            return joined(_EQUALS, sides)
        # Pyomo stores a ≥ b as b ≤ a.
        if len(sides) == 2 and not pyo.is_potentially_variable(expression.args[0]):
            return joined(_AT_LEAST, sides[::-1])
        return joined(_AT_MOST, sides)

    def _written(self, node: Expression) -> Math:
        return written(node, self._leaf)

    def _leaf(self, node: Expression) -> Math | None:
        """What only this model can name: its components, free indices, and sums over sets."""
        if node.is_component_type():
            return self._entry(node.parent_component(), self._members(node.index()))
        if isinstance(node, nodes.IndexTemplate):
            return self._letter(node)
        if isinstance(node, nodes.GetItemExpression):
            return self._entry(node.args[0], [*map(self._written, node.args[1:])])
        if isinstance(node, nodes.TemplateSumExpression):
            ranges = self._ranges([each for group in node.template_iters() for each in group])
            term = written(node.template_args()[0], self._leaf, as_factor=True)
            return filled("Σ(%s) %s", r"\sum_{%s} %s", ranges, term)
        return None

    def _entry(self, component: Component, index: Sequence[Math]) -> Math:
        self.used.add(component.name)
        return _subscripted(self._symbols[component.name], index)

    def _members(self, index: object) -> list[Math]:
        return [self.member(each) for each in _as_tuple(index)]

    def _letter(self, template: Expression) -> Math:
        place = len(self._letters)
        letter = _INDEX_LETTERS[place % len(_INDEX_LETTERS)] + "'" * (place // len(_INDEX_LETTERS))
        return self._letters.setdefault(id(template), Math(letter, letter))

    def _ranges(self, templates: Sequence[Expression]) -> Math:
        """As in "i ∈ S". The letters of a set of tuples share one range."""
        by_set: dict[tuple[int, int], list[Expression]] = {}
        for each in templates:
            by_set.setdefault((each._group, id(each._set)), []).append(each)
        ranges = []
        for group in by_set.values():
            letters = joined(Math(", ", ", "), map(self._letter, group))
            if len(group) > 1:
                letters = filled("(%s)", "(%s)", letters)
            ranges.append(filled("%s ∈ %s", r"%s \in %s", letters, self._set(group[0]._set)))
        return joined(Math(", ", r",\ "), ranges)

    def _set(self, members: Component) -> Math:
        if members.parent_block() is not None and members.name in self._symbols:
            return self._symbols[members.name]
        if isinstance(members, pyo.SetOf) or len(factors := list(members.subsets())) == 1:
            return filled("{%s}", r"\{%s\}", joined(Math(", ", ", "), map(self.member, members)))
        return joined(Math(" × ", r" \times "), map(self._set, factors))


def _symbolic(component: Component) -> Component:
    """Pyomo turns a fixed scalar into its number, so rules are run again on a mutable twin."""
    if component.ctype is not pyo.Param or component.is_indexed() or component.mutable:
        return component
    block, name, value = component.parent_block(), component.local_name, component(exception=False)
    block.del_component(component)
    block.add_component(
        name, pyo.Param(initialize=value, mutable=True, within=pyo.Any, doc=component.doc)
    )
    return block.component(name)


def _template(component: Component) -> tuple[Expression, Sequence[Expression]]:
    """A rule's expression, and the free indices in it."""
    if component.ctype is pyo.Constraint:
        expression, indices = templatize_constraint(component)
    else:
        block, members = component.parent_block(), component.index_set()
        expression, indices = templatize_rule(block, component._rule, members)
    return expression, indices


def _matches_every_row(
    component: Component, expression: Expression, indices: Sequence[Expression]
) -> bool:
    """A rule may skip rows, or give something else now than it did when the model was built."""
    for index in component.index_set():
        if index not in component or not getattr(component[index], "active", True):
            return False
        for template, value in zip(indices, _as_tuple(index), strict=True):
            template.set_value(value)
        if not _same(resolve_template(expression), component[index].expr):
            return False
    return True


def _subscripted(symbol: Math, index: Sequence[Math]) -> Math:
    if not index:
        return symbol
    text = "%s_%s" if len(index) == 1 else "%s_(%s)"
    return filled(text, "%s_{%s}", symbol, joined(Math(",", ","), index))


def _as_tuple(index: object) -> tuple[object, ...]:
    return () if index is None else index if isinstance(index, tuple) else (index,)


def _same(first: Expression, second: Expression) -> bool:
    """Whether two expressions, or each side of two relations, agree at the present point."""
    if isinstance(second, nodes.RelationalExpression):
        return type(first) is type(second) and all(
            _same(*sides) for sides in zip(first.args, second.args, strict=True)
        )
    return math.isclose(pyo.value(first), pyo.value(second), rel_tol=1e-9, abs_tol=1e-12)
