"""A game whose numbers are SymPy expressions in its parameters."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import sympy

from privgame.models.errors import InputError
from privgame.solvers.symbolic.polynomials import Boolean, Expr, Symbol, relation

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
    integer: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.symbols)

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return tuple(row.constraint for row in self.rows)

    def renamed(self, names: Mapping[Symbol, Symbol]) -> Self:
        rows = []
        for row in self.rows:
            name = row.name
            for old in row.slack.free_symbols & names.keys() if row.is_bound else ():
                name = name.replace(old.name, names[old].name, 1)
            rows.append(row._replace(name=name, slack=row.slack.xreplace(names)))
        return replace(self, symbols=tuple(names.get(s, s) for s in self.symbols), rows=tuple(rows))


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

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        return self.user.symbols + self.adversary.symbols

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.user.rows + self.adversary.rows

    def renamed(self, names: Mapping[Symbol, Symbol]) -> Self:
        moves = {state: chance.xreplace(names) for state, chance in self.moves.items()}
        user, adversary = self.user.renamed(names), self.adversary.renamed(names)
        payoff = self.payoff.xreplace(names)
        return replace(self, user=user, adversary=adversary, payoff=payoff, moves=moves)

    def replace(self, *, mixed: bool) -> Self:
        return replace(self, mixed=bool(mixed))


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


def between(name: str, lower: Expr | None, body: Expr, upper: Expr | None) -> list[Row]:
    """The rows that keep `body` within two ends, either of which may be absent or infinite."""
    if lower is not None and lower == upper:
        return [Row(name, body - lower, equality=True)]
    ends = ((lower, 1), (upper, -1))
    return [Row(name, sign * (body - end)) for end, sign in ends if _is_an_end(end)]


def bounds(symbol: Symbol, lower: Expr | None, upper: Expr | None) -> list[Row]:
    if lower is not None and lower == upper:
        return [Row(f"{symbol.name} = {lower}", symbol - lower, True, True)]
    return [
        Row(f"{symbol.name} {order} {end}", sign * (symbol - end), is_bound=True)
        for end, sign, order in ((lower, 1, "≥"), (upper, -1, "≤"))
        if _is_an_end(end)
    ]


def _is_an_end(end: Expr | None) -> bool:
    return end is not None and not end.is_infinite


def players(
    symbols: Iterable[Symbol], theirs: set[Symbol], integers: set[Symbol], rows: list[Row]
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
    user, adversary = (
        Player(mine, tuple(own[side]), bool(integers.intersection(mine)))
        for side in (False, True)
        for mine in [tuple(each for each in everything if (each in theirs) == side)]
    )
    return user, adversary
