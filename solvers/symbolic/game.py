"""A game whose numbers are SymPy expressions in its parameters."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import sympy

from privgame.models.errors import InputError
from privgame.models.maxmin.stage import checked_mixed
from privgame.models.wording import shortened
from privgame.solvers.symbolic import Boolean, Expr, Point, Symbol
from privgame.solvers.symbolic.logic import relation

MAX_STATES = 50


class Obstacle(InputError):
    """What keeps a game from being read or solved with symbols."""


class Row(NamedTuple):
    """`slack` is linear in one player's variables, and is 0 or, unless an `equality`, above 0."""

    name: str
    slack: Expr
    equality: bool = False
    is_bound: bool = False

    @property
    def constraint(self) -> Boolean:
        return relation(sympy.Eq if self.equality else sympy.Ge, self.slack)


@dataclass(frozen=True)
class Player:
    """A player's variables, and the rows, bounds included, that make its set."""

    symbols: tuple[Symbol, ...]
    rows: tuple[Row, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.symbols)

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return tuple(row.constraint for row in self.rows)

    def at(self, values: Point) -> "Player":
        new = (each.xreplace(values) for each in self.symbols)
        symbols = tuple(each for each in new if each.is_Dummy)
        rows = (
            row._replace(slack=slack, is_bound=row.is_bound and slack.has(*symbols))
            for row in self.rows
            for slack in [row.slack.xreplace(values)]
        )
        return Player(symbols, tuple(rows))


@dataclass(frozen=True)
class SymbolicStage:
    """The user maximises `payoff`, which is the objective times `sense`.

    A claim about a stage that is `by_position` lists each player's variables, and names none.
    """

    user: Player
    adversary: Player
    payoff: Expr
    sense: int = 1
    mixed: bool = False
    moves: Mapping[Hashable, Expr] = field(default_factory=dict)
    by_position: bool = False
    integer: bool = False

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        return self.user.symbols + self.adversary.symbols

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.user.rows + self.adversary.rows

    def at(self, values: Point) -> Self:
        """With new variables, or formulas in the parameters, in place of some symbols."""
        user, adversary = self.user.at(values), self.adversary.at(values)
        return replace(self, user=user, adversary=adversary, payoff=_limit(self.payoff, values))

    def replace(self, *, mixed: bool) -> Self:
        return replace(self, mixed=checked_mixed(mixed))


@dataclass(frozen=True)
class SymbolicGame:
    """The first state is the start. A single stage has the state None, and no discount.

    `defined` holds where the arithmetic that `build` did on the parameters has a value.
    """

    stages: Mapping[Hashable, SymbolicStage]
    discount: Expr | None = None
    horizon: int | None = None
    defined: Boolean = sympy.true

    @property
    def start(self) -> Hashable:
        return next(iter(self.stages))

    def stage_with(self, state: Hashable, values: Mapping[Hashable, Expr]) -> SymbolicStage:
        """A state's stage, when the next states have these values in the objective's own sense."""
        stage = self.stages[state]
        future = sympy.Add(*(chance * values[move] for move, chance in stage.moves.items()))
        payoff = stage.payoff + stage.sense * (self.discount or 0) * future
        return replace(stage, payoff=payoff, moves={})


def check_states(count: int) -> None:
    if count > MAX_STATES:
        raise Obstacle(f"The game has over {MAX_STATES} states, which is the limit for symbols.")


def stage_only(stage: SymbolicStage) -> SymbolicGame:
    return SymbolicGame({None: stage})


def variable(name: str) -> Symbol:
    """A player's variable. It is the same at each call, and never a parameter of that name."""
    return sympy.Dummy(name, dummy_index=0, real=True)


def between(lower: Expr | None, body: Expr, upper: Expr | None, name: str = "") -> list[Row]:
    """The rows that keep `body` within two ends, either of which may be absent or infinite.

    With no name, they are a variable's bounds.
    """
    ends = [(lower, 1, "=")] if lower == upper else [(lower, 1, "≥"), (upper, -1, "≤")]
    return [
        Row(name or f"{body.name} {order} {end}", sign * (body - end), order == "=", not name)
        for end, sign, order in ends
        if end is not None and not end.is_infinite
    ]


def players(
    symbols: Iterable[Symbol], theirs: set[Symbol], rows: list[Row]
) -> tuple[Player, Player]:
    """Share out the variables and the rows. `theirs` are the adversary's variables."""
    everything = list(symbols)
    if len(known := set(everything)) < len(everything):
        raise Obstacle("Two variables have one name.")
    own: tuple[list[Row], list[Row]] = [], []
    for row in rows:
        held = row.slack.free_symbols & known
        if held & theirs and held - theirs:
            raise Obstacle(f"The row {row.name} ties both players.")
        if any(row.slack.diff(each).free_symbols & known for each in held):
            raise Obstacle(f"The row {row.name} is not linear.")
        own[bool(held & theirs)].append(row)
    others, ours = sympy.sift(everything, theirs.__contains__, binary=True)
    return Player(tuple(ours), tuple(own[False])), Player(tuple(others), tuple(own[True]))


def shown(expression: Expr) -> str:
    """An expression for a message, with its variables under their own names."""
    named = {each: sympy.Symbol(each.name) for each in expression.atoms(sympy.Dummy)}
    return shortened(expression.xreplace(named))


def _limit(expression: Expr, values: Point) -> Expr:
    """An expression with values put in, where 0·log 0 is 0."""
    if not (expression.is_Add or expression.is_Mul):
        return expression.xreplace(values)
    parts = [_limit(each, values) for each in expression.args]
    pairs = zip(expression.args, parts, strict=True)
    others = [part for each, part in pairs if not isinstance(each, sympy.log)]
    return (
        sympy.S.Zero if expression.is_Mul and sympy.Mul(*others) == 0 else expression.func(*parts)
    )
