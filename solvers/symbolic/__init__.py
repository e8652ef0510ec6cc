"""Games whose parameters are symbols: reading them, deciding claims, and deriving closed forms."""

from typing import Any, TypeAlias

# SymPy's own types, which it does not declare.
Expr: TypeAlias = Any
Boolean: TypeAlias = Any
Symbol: TypeAlias = Any
Point: TypeAlias = dict[Symbol, Expr]
Box: TypeAlias = dict[Symbol, tuple[Expr, Expr]]
