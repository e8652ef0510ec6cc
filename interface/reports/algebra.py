"""A Pyomo model's components as mathematics, in the symbols that its `doc` strings give.

Pyomo's own `latex_printer` has no plain text, and puts index names into LaTeX unescaped. SymPy's
printers merge and reorder terms, and take longer to load than the rest of `explain` takes to run.
"""

import math
import random
import re
from collections.abc import Iterator, Sequence
from itertools import count, groupby, islice
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.log import LoggingIntercept
from pyomo.core import expr as nodes
from pyomo.core.expr import template_expr as templates

from privgame.formulations.maxmin.pyomo_model import Component, Expression, Model
from privgame.reports.typesetting import SYMBOLS, Math, formula, joined, number

_SIMPLE_NAME = re.compile(r"[A-Za-z0-9_.]{1,30}")
_SYMBOL_AND_MEANING = re.compile(rf"([A-Za-z]{{1,4}}|[{''.join(SYMBOLS)}]): (.*)", re.DOTALL)
_ONE_WORD = re.compile(r"[\w.#']+")
_INDEX_LETTERS = "ijklmn"
_MOST_TERMS = 60
_BRACKETS = r"\left(%s\right)"
# A bare | would end a cell of a Markdown table.
_FUNCTIONS = {"abs": r"\left\vert %s\right\vert", "sqrt": r"\sqrt{%s}"}
_NUMBERS: Any = (int, float, np.number)
_PRODUCTS = (nodes.ProductExpression, nodes.DivisionExpression, nodes.NegationExpression)
# Whether a term is negative, and its factors above and below a fraction bar.
_Term = tuple[bool, list[Expression], list[Expression]]


class Algebra:
    """Reads a model that is not used afterwards: it changes parameters and variables' values."""

    def __init__(self, model: Model) -> None:
        self.components = [_symbolic(each) for each in list(model.component_objects(active=True))]
        self.aliases: dict[str, Math] = {}
        """The number that stands for each name that cannot be set inside a formula."""
        self.used: set[str] = set()
        """The names of the components in the formulas so far."""
        self.meanings: dict[str, str] = {}
        self._symbols: dict[str, Math] = {}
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
        return self._entry(component, [*islice(self._free_letters(), dimensions or 0)])

    def member(self, value: object) -> Math:
        """An element of a set."""
        if isinstance(value, tuple):
            return formula("(%s)", joined(", ", map(self.member, value)))
        if isinstance(value, int | float):
            # Rounding would give two long indices one name.
            return formula(f"{value:d}") if isinstance(value, int) else number(value)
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
            row = self._defining(component, [*map(self._letter, indices)], expression)
            ranges = self._ranges(indices)
        except Exception:  # a user's rule may raise anything when its index is a symbol
            return None
        return (
            formula("%s  for %s", row, ranges, latex=r"%s \quad \forall\, %s") if indices else row
        )

    def row(self, component: Component, index: object) -> Math:
        return self._defining(component, self._members(index), component[index].expr)

    def _name(self, component: Component) -> None:
        name, doc = component.name, str(component.doc or "")
        if component.ctype in (pyo.Constraint, pyo.Objective):
            self.meanings[name] = doc or name
            return
        found, taken = _SYMBOL_AND_MEANING.fullmatch(doc), {s.text for s in self._symbols.values()}
        self.meanings[name] = found[2] if found else doc
        if found and found[1] not in taken:
            self._symbols[name] = self.member(found[1]) if found[1][1:] else formula(found[1])
        elif name in taken:
            self._symbols[name] = formula("%s'", self.member(name), latex="{%s'}")
        else:
            self._symbols[name] = self.member(name)

    def _defining(self, component: Component, index: Sequence[Math], node: Expression) -> Math:
        if component.ctype is pyo.Expression:
            return joined(" = ", [self._entry(component, index), self._sum(node)])
        if component.ctype is pyo.Objective:
            return self._sum(node)
        sides = [*map(self._sum, node.args)]
        if isinstance(node, nodes.EqualityExpression):
            return joined(" = ", sides)
        # Pyomo stores a ≥ b as b ≤ a.
        if len(sides) == 2 and not pyo.is_potentially_variable(node.args[0]):
            return joined(" ≥ ", sides[::-1])
        return joined(" ≤ ", sides)

    def _sum(self, node: Expression) -> Math:
        """Any expression, as a sum of products."""
        terms = list(_terms(node))
        shown = [self._product(*each) for each in terms[:_MOST_TERMS]] or [number(0)]
        total = joined(" + ", shown + ellipsis(len(terms) - _MOST_TERMS, " terms"))
        return Math(*(each.replace("+ -", "- ") for each in total))

    def _product(self, negative: bool, above: list[Expression], below: list[Expression]) -> Math:
        factors = [self._factor(each, alone=not (above[1:] or below)) for each in above]
        product = top = joined("·", factors or [number(1)])
        if below:
            bottom = joined("·", map(self._factor, below))
            # A fraction bar needs no brackets.
            bare = bottom if below[1:] else self._sum(below[0])
            text = f"{top.text}/({bottom.text})" if below[1:] else f"{top.text}/{bottom.text}"
            product = Math(text, rf"\dfrac{{{top.latex}}}{{{bare.latex}}}")
        return formula("-%s", product) if negative else product

    def _factor(self, node: Expression, alone: bool = False) -> Math:
        """In brackets if a neighbour could bind more tightly. A Σ that is `alone` has none."""
        if isinstance(node, _NUMBERS) and node >= 0:
            return number(node)
        if isinstance(node, (*_NUMBERS, nodes.SumExpression, *_PRODUCTS)):
            return formula("(%s)", self._sum(node), latex=_BRACKETS)
        if node.is_component_type():
            self.used.add(node.parent_component().name)
            return self._entry(node.parent_component(), self._members(node.index()))
        if isinstance(node, nodes.GetItemExpression):
            self.used.add(node.args[0].name)
            return self._entry(node.args[0], [*map(self._sum, node.args[1:])])
        if isinstance(node, nodes.IndexTemplate):
            return self._letter(node)
        if isinstance(node, nodes.TemplateSumExpression):
            ranges = self._ranges([each for group in node.template_iters() for each in group])
            term = self._sum(summand := node.template_args()[0])
            if [negative for negative, *_ in _terms(summand)] != [False]:
                term = formula("(%s)", term)
            total = formula("Σ(%s) %s", ranges, term, latex=r"\sum_{%s} %s")
            return total if alone else formula("(%s)", total, latex=_BRACKETS)
        if isinstance(node, nodes.PowExpression):
            return formula("%s^%s", *map(self._in_a_power, node.args), latex="{%s}^{%s}")
        if not node.is_expression_type():
            return self._factor(pyo.value(node))
        name, arguments = self.member(node.getname()), joined(", ", map(self._sum, node.args))
        latex = _FUNCTIONS.get(name.text, name.latex + _BRACKETS)
        return formula(f"{name.text}(%s)", arguments, latex=latex)

    def _in_a_power(self, node: Expression) -> Math:
        """A base or an exponent, in brackets if it is a power itself, as 1·10⁷ is."""
        shown = self._factor(node)
        is_long_number = isinstance(node, _NUMBERS) and node > 0 and "e" in shown.text
        is_power = is_long_number or isinstance(node, nodes.PowExpression)
        return formula("(%s)", shown, latex=_BRACKETS) if is_power else shown

    def _entry(self, component: Component, index: Sequence[Math]) -> Math:
        symbol, below = self._symbols[component.name], joined(",", index)
        # In plain text, x_i + 1 is not x_(i + 1).
        is_one_word = _ONE_WORD.fullmatch(below.text) and "_{" not in below.latex
        text = "%s_%s" if is_one_word else "%s_(%s)"
        return formula(text, symbol, below, latex="%s_{%s}") if index else symbol

    def _members(self, index: object) -> list[Math]:
        return [*map(self.member, _as_tuple(index))]

    def _letter(self, template: Expression) -> Math:
        unused = (each for each in self._free_letters() if each not in self._letters.values())
        return self._letters.setdefault(id(template), next(unused))

    def _free_letters(self) -> Iterator[Math]:
        """Those that can be an index, since no component has them for its symbol."""
        taken = {each.text for each in self._symbols.values()}
        letters = (letter + "'" * primes for primes in count() for letter in _INDEX_LETTERS)
        return (formula(each) for each in letters if each not in taken)

    def _ranges(self, indices: Sequence[Expression]) -> Math:
        """As in "i ∈ S". The letters of a set of tuples share one range."""
        ranges = []
        for _, (first, *rest) in groupby(indices, lambda each: (each._group, id(each._set))):
            letters = joined(", ", map(self._letter, [first, *rest]))
            members = self._set(first._set)
            ranges.append(formula("(%s) ∈ %s" if rest else "%s ∈ %s", letters, members))
        return joined(", ", ranges)

    def _set(self, members: Component) -> Math:
        if members.parent_block() is not None and members.name in self._symbols:
            return self._symbols[members.name]
        if isinstance(members, pyo.SetOf) or len(factors := list(members.subsets())) == 1:
            return formula("{%s}", joined(", ", map(self.member, members)))
        return joined(" × ", map(self._set, factors))


def ellipsis(left_out: int, noun: str = "") -> list[Math]:
    """What stands for the rest of a list, if there is any."""
    rest = f" ({left_out} more{noun})"
    return [Math(f"…{rest}", rf"\dots \text{{{rest}}}")] * (left_out > 0)


def _terms(node: Expression, negative: bool = False) -> Iterator[_Term]:
    """Without terms of 0, factors of 1, or brackets that only a sign stands before."""
    above, below = list[Expression](), list[Expression]()
    for factor, divides in _factors(node):
        if isinstance(factor, _NUMBERS):
            negative, factor = negative ^ (factor < 0), abs(factor)
            if factor == 0:
                return
            if factor == 1:
                continue
        (below if divides else above).append(factor)
    if len(above) == 1 and not below and isinstance(above[0], nodes.SumExpression):
        for each in above[0].args:
            yield from _terms(each, negative)
    else:
        yield negative, above, below


def _factors(node: Expression, divides: bool = False) -> Iterator[tuple[Expression, bool]]:
    if not isinstance(node, _PRODUCTS):
        yield node, divides
        return
    first, second = (-1, *node.args)[-2:]  # A negation has one argument.
    yield from _factors(first, divides)
    yield from _factors(second, divides ^ isinstance(node, nodes.DivisionExpression))


def _symbolic(component: Component) -> Component:
    """Pyomo turns a fixed scalar into its number, so rules are run again on a mutable twin."""
    if component.ctype is not pyo.Param or component.is_indexed() or component.mutable:
        return component
    twin = pyo.Param(
        initialize=component(exception=False), mutable=True, within=pyo.Any, doc=component.doc
    )
    block, name = component.parent_block(), component.local_name
    block.del_component(component)
    block.add_component(name, twin)
    return twin


def _template(component: Component) -> tuple[Expression, Sequence[Expression]]:
    """A rule's expression, and the free indices in it. It must give every row that was built."""
    block, members = component.parent_block(), component.index_set()
    if component.ctype is pyo.Constraint:
        expression, indices = templates.templatize_constraint(component)
    else:
        expression, indices = templates.templatize_rule(block, component._rule, members)
    for index in members:
        for template, value in zip(indices, _as_tuple(index), strict=True):
            template.set_value(value)
        # A rule may skip rows, or give something else now than it did when the model was built.
        built = index in component and getattr(component[index], "active", True)
        if not (built and _same(templates.resolve_template(expression), component[index].expr)):
            raise LookupError(index)
    return expression, indices


def _as_tuple(index: object) -> tuple[object, ...]:
    return () if index is None else index if isinstance(index, tuple) else (index,)


def _same(first: Expression, second: Expression) -> bool:
    """Whether two expressions, or each side of two relations, agree at the present point."""
    if isinstance(second, nodes.RelationalExpression):
        return type(first) is type(second) and all(map(_same, first.args, second.args))
    return math.isclose(pyo.value(first), pyo.value(second), rel_tol=1e-9, abs_tol=1e-12)
