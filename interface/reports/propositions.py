"""Formulas by region, laid out as a paper's proposition: in text, LaTeX or Markdown."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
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
_COMMANDS = {"≠": r"\ne", "≤": r"\le", "≥": r"\ge", "<": r"<", ">": r">", "=": "="}
_WORTH_A_NAME = 7
# Words, and formulas: each a list of expressions with a sign between each two.
Line = list[Any]


class Proposition:
    """The formulas of `regions` hold for the parameters in `ranges`, at the values in `fixed`.

    A region's value may be None, and it may leave actions out. The last of several regions
    may have the condition `true`, which reads as "otherwise".
    """

    def __init__(
        self,
        ranges: Mapping[str, tuple[float, float]],
        fixed: Mapping[str, object],
        regions: Sequence[Region],
        closing: str,
    ) -> None:
        self._count = len(regions)
        self._names = _abbreviations(regions, {*ranges, *fixed})
        terms: list[Line] = [
            [[exact(low), "≤", sympy.Symbol(name), "≤", exact(high)]]
            for name, (low, high) in ranges.items()
        ]
        terms += [[[sympy.Symbol(name), "=", as_constant(each)]] for name, each in fixed.items()]
        named = [[[name, "=", self._short(long, name)]] for long, name in self._names.items()]
        self._opening: Line = ["For ", *_joined(terms, ", ")]
        self._opening += [", and with ", *_joined(named, ", "), ":"] if named else [":"]
        self._items = [[*self._lines(region)] for region in regions]
        self._closing = closing

    def text(self) -> str:
        def written(line: Line) -> str:
            return _written(line, printable, _as_text)

        items = (
            f"{number}. " + "\n     ".join(map(written, lines))
            for number, lines in enumerate(self._items, 1)
        )
        return "\n\n".join([written(self._opening), *items, printable(self._closing)])

    def latex(self) -> str:
        def written(line: Line) -> str:
            return _written(line, latex_text, lambda formula: f"${_as_latex(formula)}$")

        items = [r"\item " + "\\\\\n".join(map(written, lines)) for lines in self._items]
        listed = [r"\begin{enumerate}", *items, r"\end{enumerate}"] if items else []
        return _DOCUMENT % "\n".join([written(self._opening), *listed, latex_text(self._closing)])

    def markdown(self) -> str:
        def shown(formula: list[Any]) -> str:
            # A notebook's mathematics has no safe way to write every character.
            names = (symbol.name for each in formula[::2] for symbol in each.free_symbols)
            is_safe = all(re.fullmatch(r"[\w\[\],. -]+", name, re.ASCII) for name in names)
            return f"${_as_latex(formula)}$" if is_safe else escaped(_as_text(formula))

        items = (
            f"{number}. " + "".join(f"{_written(line, escaped, shown)}\n    - " for line in lines)
            for number, lines in enumerate(self._items, 1)
        )
        listed = "\n".join(each.removesuffix("\n    - ") for each in items)
        return "\n\n".join(
            [_written(self._opening, escaped, shown), listed, escaped(self._closing)]
        )

    def _lines(self, region: Region) -> Iterator[Line]:
        if region.condition == sympy.true:
            yield ["Otherwise:" if self._count > 1 else "Everywhere:"]
        else:
            yield ["If ", *self._condition(region.condition), ":"]
        for state, own in region.states.items() or [(None, region)]:
            yield from [[f"In state {state!r}:"]] if region.states else []
            if own.value is not None:
                yield [[sympy.Symbol("value"), "=", self._short(own.value)]]
            alike: dict[Expr, list[Any]] = {}
            for name, formula in own.actions.items():
                alike.setdefault(formula, []).extend([sympy.Symbol(name), "="])
            yield from ([[*names, self._short(formula)]] for formula, names in alike.items())
            # The actions themselves show which bounds are tight.
            bounds = tuple(f"{name} {sign} " for name in own.actions for sign in "≥≤=")
            if rows := [name for name in own.binding if not name.startswith(bounds)]:
                yield [f"binding: {', '.join(rows)}"]

    def _condition(self, condition: Boolean, nested: bool = False) -> Line:
        if condition.is_Relational:
            left, right = map(self._short, condition.args)
            return [[left, _SIGNS[condition.rel_op], right]]
        if isinstance(condition, sympy.Not):
            return ["not (", *self._condition(condition.args[0]), ")"]
        if not isinstance(condition, sympy.And | sympy.Or):
            return [[condition]]
        parts = sorted(condition.args, key=lambda each: (length(each), str(each)))
        word = " and " if condition.func is sympy.And else " or "
        line = _joined([self._condition(each, True) for each in parts], word)
        return ["(", *line, ")"] if nested else line

    def _short(self, expression: Expr, but: Expr | None = None) -> Expr:
        return expression.xreplace({k: name for k, name in self._names.items() if name != but})


def _joined(lines: Sequence[Any], word: str) -> Line:
    return [part for line in lines for part in (word, *line)][1:]


def _written(line: Line, words: Callable[[str], str], formula: Callable[[Any], str]) -> str:
    return "".join(words(part) if isinstance(part, str) else formula(part) for part in line)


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
    return dict(
        zip(sorted(long, key=lambda each: (length(each), str(each))), letters, strict=False)
    )


class PositiveFirst:
    """Makes a SymPy printer write 1 − a, and not −a + 1."""

    def _as_ordered_terms(self, expression: Expr, order: object = None) -> list[Expr]:
        terms: list[Expr] = expression.as_ordered_terms()
        first = next((t for t in terms if not t.could_extract_minus_sign()), terms[0])
        return [first, *(each for each in terms if each is not first)]


class Text(PositiveFirst, StrPrinter):  # type: ignore[misc]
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


def _as_text(formula: list[Any]) -> str:
    parts = (each if isinstance(each, str) else Text().doprint(each) for each in formula)
    return printable(" ".join(parts))


def _as_latex(formula: list[Any]) -> str:
    words = any(len(s.name) > 1 for each in formula[::2] for s in each.free_symbols)
    printer = _Latex({"mul_symbol": r"\," if words else None})
    return " ".join(_COMMANDS[e] if isinstance(e, str) else printer.doprint(e) for e in formula)
