"""Formulas by region, laid out as a paper's proposition: in text, LaTeX or Markdown."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter, greek_letters_set
from sympy.printing.str import StrPrinter

from privgame.models.wording import printable
from privgame.reports.markup import escaped
from privgame.reports.typesetting import latex_text
from privgame.solvers.symbolic import Boolean, Expr
from privgame.solvers.symbolic.form import as_constant
from privgame.solvers.symbolic.polynomials import exact, is_root
from privgame.solvers.symbolic.regions import Region
from privgame.solvers.symbolic.simplifying import length

_DOCUMENT = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath, amsthm}
\theoremstyle{definition}
\newtheorem{proposition}{Proposition}
\everymath{\displaystyle}
\begin{document}
\raggedright\lineskiplimit=4pt\lineskip=4pt
\begin{proposition}
%s
\end{proposition}
\end{document}
"""
_SIGNS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥", "<": "<", ">": ">"}
_COMMANDS = {"≠": r"\ne", "≤": r"\le", "≥": r"\ge"}
_WORTH_A_NAME = 7


@dataclass
class Proposition:
    """The formulas of `regions` hold for the parameters in `ranges`, at the values in `fixed`.

    A region's value may be None, and it may leave actions out. The last of several regions
    may have the condition `true`, which reads as "otherwise".
    """

    ranges: Mapping[str, tuple[float, float]]
    fixed: Mapping[str, object]
    regions: Sequence[Region]
    closing: str

    def text(self) -> str:
        opening, items = self._parts(printable, _as_text, "\n     ")
        numbered = (f"{number}. {item}" for number, item in enumerate(items, 1))
        return "\n\n".join([opening, *numbered, printable(self.closing)])

    def latex(self) -> str:
        opening, items = self._parts(latex_text, _as_latex, "\\\\\n")
        listed = [r"\begin{enumerate}", *(rf"\item {each}" for each in items), r"\end{enumerate}"]
        return _DOCUMENT % "\n".join(
            [opening, *(listed if items else ()), latex_text(self.closing)]
        )

    def markdown(self) -> str:
        opening, items = self._parts(escaped, _as_markdown, "\n    - ")
        numbered = (f"{number}. {item}" for number, item in enumerate(items, 1))
        return "\n\n".join([opening, "\n".join(numbered), escaped(self.closing)])

    def _parts(
        self, words: Callable[[str], str], formula: Callable[..., str], new_line: str
    ) -> tuple[str, list[str]]:
        """The opening and the regions. `formula` takes expressions, with signs between them."""
        names = _abbreviations(self.regions, {*self.ranges, *self.fixed})

        def compared(part: Boolean) -> str:
            if not part.is_Relational:
                return formula(part)
            return formula(part.lhs.xreplace(names), _SIGNS[part.rel_op], part.rhs.xreplace(names))

        def lines(region: Region) -> Iterator[str]:
            if region.condition == sympy.true:
                yield "Otherwise:" if len(self.regions) > 1 else "Everywhere:"
            else:
                yield f"If {spelled(region.condition, compared)}:"
            for state, own in region.states.items() or [(None, region)]:
                if region.states:
                    yield words(f"In state {state!r}:")
                if own.value is not None:
                    yield formula(sympy.Symbol("value"), "=", own.value.xreplace(names))
                alike = defaultdict[Expr, list[Any]](list)
                for name, action in own.actions.items():
                    alike[action] += sympy.Symbol(name), "="
                yield from (formula(*left, each.xreplace(names)) for each, left in alike.items())
                # The actions themselves show which bounds are tight.
                bounds = tuple(f"{name} {sign} " for name in own.actions for sign in "≥≤=")
                if rows := [name for name in own.binding if not name.startswith(bounds)]:
                    yield words(f"binding: {', '.join(rows)}")

        given = [
            formula(exact(low), "≤", sympy.Symbol(name), "≤", exact(high))
            for name, (low, high) in self.ranges.items()
        ]
        given += [
            formula(sympy.Symbol(name), "=", as_constant(each)) for name, each in self.fixed.items()
        ]
        defined = ", ".join(
            formula(name, "=", long.func(*(each.xreplace(names) for each in long.args)))
            for long, name in names.items()
        )
        opening = f"For {', '.join(given)}{defined and ', and with '}{defined}:"
        return opening, [new_line.join(lines(each)) for each in self.regions]


def spelled(condition: Boolean, compared: Callable[[Boolean], str], nested: bool = False) -> str:
    """A condition with `and`, `or` and `not`, which read alike in English and in Python."""
    if isinstance(condition, sympy.Not):
        return f"not ({spelled(condition.args[0], compared)})"
    if not isinstance(condition, sympy.And | sympy.Or):
        return compared(condition)
    # The short relations come first, since they keep the long ones defined.
    parts = (spelled(each, compared, True) for each in sorted(condition.args, key=_shortest_first))
    text = (" and " if condition.func is sympy.And else " or ").join(parts)
    return f"({text})" if nested else text


def _shortest_first(expression: Expr) -> tuple[int, str]:
    return length(expression), str(expression)


def _abbreviations(regions: Sequence[Region], taken: set[str]) -> dict[Expr, Expr]:
    """A letter for each long root or logarithm that is written more than twice."""
    counts = Counter[Expr]()
    for region in regions:
        for own in region.states.values() or [region]:
            taken |= {name.partition("[")[0] for name in own.actions}
            for formula in {region.condition, own.value, *own.actions.values()} - {None}:
                counts.update(sympy.preorder_traversal(formula))
    long = (
        part
        for part, count in counts.items()
        if count > 2 and (is_root(part) or isinstance(part, sympy.log))
        if part.free_symbols and length(part) >= _WORTH_A_NAME
    )
    letters = (sympy.Symbol(each) for each in "rstuvw" if each not in taken)
    return dict(zip(sorted(long, key=_shortest_first), letters, strict=False))


class PositiveFirst:
    """Makes a SymPy printer write 1 − a, and not −a + 1."""

    def _as_ordered_terms(self, expression: Expr, order: object = None) -> list[Expr]:
        terms: list[Expr] = expression.as_ordered_terms()
        first = next((t for t in terms if not t.could_extract_minus_sign()), terms[0])
        return [first, *(each for each in terms if each is not first)]


class _Text(PositiveFirst, StrPrinter):  # type: ignore[misc]
    """Prints an expression as Python would read it."""


class _Latex(PositiveFirst, LatexPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: Expr, style: str = "plain") -> str:
        parts = re.fullmatch(r"([^\[\]]+)\[(.+)\]|([A-Za-z])(\d+)", symbol.name)
        if not parts:
            return _latex_name(symbol.name)
        stem, index = filter(None, parts.groups())
        below = index if re.fullmatch(r"[0-9,]+", index) else rf"\text{{{latex_text(index)}}}"
        return f"{_latex_name(stem)}_{{{below}}}"


def _latex_name(name: str) -> str:
    if name in greek_letters_set - {"omicron"}:
        return f"\\{name}"
    return name if re.fullmatch("[A-Za-z]", name) else rf"\text{{{latex_text(name)}}}"


def _as_text(*formula: Any) -> str:
    return printable(" ".join(map(_Text().doprint, formula)))


def _as_latex(*formula: Any) -> str:
    has_words = any(len(each.name) > 1 for each in sympy.Tuple(*formula[::2]).free_symbols)
    printer = _Latex({"mul_symbol": r"\," if has_words else None})
    parts = (_COMMANDS.get(e, e) if isinstance(e, str) else printer.doprint(e) for e in formula)
    return f"${' '.join(parts)}$"


def _as_markdown(*formula: Any) -> str:
    """A notebook's mathematics has no safe way to write every character."""
    names = (each.name for each in sympy.Tuple(*formula[::2]).free_symbols)
    is_safe = all(re.fullmatch(r"[\w\[\],. -]+", name, re.ASCII) for name in names)
    return _as_latex(*formula) if is_safe else escaped(_as_text(*formula))
