"""Both players' optimality (KKT) conditions, in every state, as one complementarity problem.

Each unknown u has a floor l and a slack F(u), with u ≥ l, F(u) ≥ 0, and one of the two tight. An
unknown with no floor has F(u) = 0.

    unknown                  slack
    a player's variable      what a rise in it would lose, given the rows' multipliers
    a row's multiplier       the row's own slack
    a state's value          what it lacks of Shapley's equation
"""

from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import sympy

from privgame.solvers.symbolic.game import Player, SymbolicGame, SymbolicStage
from privgame.solvers.symbolic.optimality import require_saddle, require_unique_values
from privgame.solvers.symbolic.polynomials import (
    Boolean,
    Expr,
    Symbol,
    all_of,
    any_of,
    put,
    relation,
    tidy,
)
from privgame.solvers.symbolic.prover import Prover


class Pair(NamedTuple):
    unknown: Symbol
    floor: Expr | None
    slack: Expr


class Conditions:
    """Whatever meets them is a saddle point in each state: making them proves as much.

    `stages` hold the next states' values, and each has variables of its own.
    """

    def __init__(self, game: SymbolicGame, prover: Prover, given: Boolean = sympy.true) -> None:
        require_unique_values(game, prover, given)
        over_time = game.discount is not None
        self.values = {state: sympy.Dummy("value", real=True) for state in game.stages if over_time}
        self.stages: dict[Hashable, SymbolicStage] = {}
        self.pairs: list[Pair] = []
        smooth = []
        for state in game.stages:
            own = {each: sympy.Dummy(each.name, real=True) for each in game.stages[state].symbols}
            stage = game.stage_with(state, self.values) if over_time else game.stages[state]
            stage = self.stages[state] = stage.renamed(own)
            smooth.append(require_saddle(stage, prover, given))
            self.pairs += _pairs(stage.user, stage.payoff)
            self.pairs += _pairs(stage.adversary, -stage.payoff)
        self.smooth = all_of(smooth)
        for state, value in self.values.items():
            stage = self.stages[state]
            self.pairs.append(Pair(value, None, value - stage.sense * stage.payoff))
        self.unknowns = [pair.unknown for pair in self.pairs]

    @cached_property
    def jacobian(self) -> list[list[Expr]]:
        return [
            [slack.diff(each) if each in held else sympy.S.Zero for each in self.unknowns]
            for _, _, slack in self.pairs
            for held in [slack.free_symbols]
        ]

    @cached_property
    def curved(self) -> list[bool]:
        """For each slack, whether it is other than linear in the unknowns."""
        unknowns = set(self.unknowns)
        return [any(each.free_symbols & unknowns for each in row) for row in self.jacobian]

    def met_by(self, solution: Mapping[Symbol, Expr]) -> Boolean:
        """The condition on the parameters under which some formulas are a solution."""
        claims = [self.smooth]
        for unknown, floor, slack in self.pairs:
            tight = relation(sympy.Eq, slack)
            if floor is None:
                claims += [tight, relation(sympy.Eq, unknown, unknown)]
            else:
                claims += [relation(sympy.Ge, unknown, floor), relation(sympy.Ge, slack)]
                claims.append(any_of([relation(sympy.Eq, unknown, floor), tight]))
        return put(all_of(claims), solution)


def _pairs(player: Player, gain: Expr) -> Iterator[Pair]:
    """A variable's first lower bound is its floor, and needs no multiplier."""
    floors: dict[Symbol, Expr] = {}
    priced = []
    for row in player.rows:
        held = [each for each in player.symbols if row.slack.has(each)]
        is_floor = row.is_bound and not row.equality and row.slack.diff(held[0]) == 1
        if is_floor and held[0] not in floors:
            floors[held[0]] = tidy(held[0] - row.slack)
        else:
            priced.append(Pair(sympy.Dummy("multiplier", real=True), sympy.S.Zero, row.slack))
            priced[-1] = priced[-1]._replace(floor=None) if row.equality else priced[-1]
    lagrangian = sympy.Add.make_args(gain) + tuple(each.unknown * each.slack for each in priced)
    for symbol in player.symbols:
        slope = sympy.Add(*(term.diff(symbol) for term in lagrangian if term.has(symbol)))
        yield Pair(symbol, floors.get(symbol), -slope)
    yield from priced
