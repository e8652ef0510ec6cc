"""One Pyomo expression, set by SymPy's printers as it was written."""

from collections.abc import Callable

import pyomo.environ as pyo
import sympy
from pyomo.core import expr as nodes
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from privgame.formulations.maxmin.pyomo_model import Expression
from privgame.reports.typesetting import Math, number
from privgame.solvers.symbolic.from_pyomo import Reader
from privgame.solvers.symbolic.polynomials import Expr

_MOST_TERMS = 60
Naming = Callable[[Expression], Math | None]


def written(node: Expression, naming: Naming, as_factor: bool = False) -> Math:
    """`naming` gives the symbol of each part that has one. `as_factor` brackets a sum."""
    reader = _Literal(naming)
    expression = reader(node)
    text = _Text(reader.symbols).doprint(expression).replace("**", "^").replace("*", "·")
    latex = _Latex(reader.symbols, {"mul_symbol": "dot"}).doprint(expression)
    if as_factor and (text.startswith("-") or isinstance(expression, sympy.Add)):
        return Math(f"({text})", f"({latex})")
    return Math(text, latex.replace(r"\frac", r"\dfrac"))


class _Literal(Reader):
    """Each mention of a name or a number is a new symbol, so SymPy merges and reorders nothing."""

    def __init__(self, naming: Naming) -> None:
        self._naming = naming
        self.symbols: dict[Expr, Math] = {}

    def __call__(self, node: Expression) -> Expr:
        if not hasattr(node, "is_component_type"):
            size = abs(node)
            size = sympy.Integer(int(size)) if size in (0, 1) else self._symbol(number(size))
            return -size if node < 0 else size
        if named := self._naming(node):
            return self._symbol(named)
        if not node.is_expression_type():
            return self(pyo.value(node))
        if isinstance(node, nodes.SumExpression) and (rest := len(node.args[_MOST_TERMS:])):
            shown = [*map(self, node.args[:_MOST_TERMS])]
            more = Math(f"… ({rest} more terms)", rf"\dots \text{{ ({rest} more terms)}}")
            return sympy.Add(*shown, self._symbol(more))
        # SymPy would write exp as a power of e, which may be one of the model's own symbols.
        if isinstance(node, nodes.UnaryFunctionExpression) and node.getname() in ("exp", "curve"):
            return sympy.Function(node.getname())(self(node.args[0]))
        return super().__call__(node)

    def _symbol(self, math: Math) -> Expr:
        symbol = sympy.Symbol(f"{len(self.symbols):09}")
        self.symbols[symbol] = math
        return symbol


class _InOrder:
    def __init__(self, symbols: dict[Expr, Math], *settings: object) -> None:
        super().__init__(*settings)
        self._symbols = symbols

    def _as_ordered_terms(self, total: Expr, order: object = None) -> list[Expr]:
        def place(term: Expr) -> str:
            return min((each.name for each in term.free_symbols), default="" if term == 1 else "~")

        return sorted(total.args, key=place)


class _Text(_InOrder, StrPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: Expr) -> str:
        return self._symbols[symbol].text


class _Latex(_InOrder, LatexPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: Expr, style: str = "plain") -> str:
        return self._symbols[symbol].latex
