"""The inequalities that make given actions and values right, in a stage or a game over time.

A concave function lies below its tangent. So the user gains at most ∇f·(v − x) by moving from x to
any v, and that is largest at a vertex. If neither player gains, the actions are a saddle point and
their payoff is the value. A formula that gives less than both actions is compared with the derived
form. A game over time has one solution of Shapley's equation, so it is proved state by state.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import sympy

from privgame.solvers.symbolic import Boolean, Expr, Point
from privgame.solvers.symbolic.derivation import steps
from privgame.solvers.symbolic.game import Obstacle, Player, SymbolicGame, SymbolicStage, stage_only
from privgame.solvers.symbolic.logic import all_of, put, relation
from privgame.solvers.symbolic.optimality import require_saddle, require_unique_values
from privgame.solvers.symbolic.polynomials import tidy
from privgame.solvers.symbolic.prover import Prover, centre
from privgame.solvers.symbolic.regions import Region
from privgame.solvers.symbolic.sigmoid import sigmoid_in
from privgame.validation.formulas.inequalities import Excess, Inequalities
from privgame.validation.formulas.statements import Action, Statement

_MOST_BASES = 130  # With more, Z3 is left to search a player's whole set.
_ROUNDING = sympy.Rational(1, 10**12)


class Optimality:
    """Each method returns if its part is proved, or raises a `DoubtError` or an `Obstacle`."""

    def __init__(self, inequalities: Inequalities) -> None:
        self._steps, self._prover = inequalities, inequalities.prover
        self._tolerance = inequalities.tolerance
        self._known: dict[object, Any] = {}

    def prove(self, game: SymbolicGame, stated: Statement, given: Boolean) -> None:
        """That all which a formula states is right, wherever `given` holds."""
        self._steps.holds(game.defined, given, "the game's own numbers are defined")
        values, has_play = dict(stated.values), stated.releases or stated.attacks
        if game.discount is None:
            self._stage(game.stages[None], stated, None, given, self._tolerance)
        elif game.horizon is not None and (has_play or values.keys() != {game.start}):
            raise Obstacle("In a game with a horizon, only the value at the start can be proved.")
        elif game.horizon is None and len(values) == len(game.stages):
            self._states(game, values, stated, given)
        else:
            for region, inside in self._regions(game, given):
                regions = {**region.states, game.start: region}
                values = {state: each.value for state, each in regions.items()}
                for state, value in stated.values:
                    self._equal(value, values[state], inside, self._tolerance, state)
                if has_play:
                    policy = replace(stated, values=[*values.items()])
                    self._states(game, values, policy, inside)

    def _states(
        self, game: SymbolicGame, values: dict[object, Expr], stated: Statement, given: Boolean
    ) -> None:
        """An error at each step adds up to 1/(1 − γ) times as much, so at γ = 1 none may stay."""
        self._once(id(game), lambda: require_unique_values(game, self._prover))
        each_step = self._tolerance * (sympy.S.One - game.discount) / 3
        for stage in game.stages.values():
            total = relation(sympy.Le, sympy.Add(*stage.moves.values()), sympy.S.One)
            if not self._prover.assuming(*(row.constraint for row in stage.rows)).proves(total):
                each_step = sympy.S.Zero
        for state in game.stages:
            self._stage(game.stage_with(state, values), stated, state, given, each_step)

    def _stage(
        self, stage: SymbolicStage, stated: Statement, state: object, given: Boolean, allowed: Expr
    ) -> None:
        values = [value for at, value in stated.values if at == state]
        release, attack = stated.releases.get(state), stated.attacks.get(state)
        user, adversary = stage.user, stage.adversary
        for player, action, name in ((user, release, "action"), (adversary, attack, "attack")):
            if action is not None:
                step = f"its {name} is feasible{_in(state)}"
                self._steps.bounded([*self._breaches(player, action)], given, step)
        if not adversary.names and release is not None:
            attack = {}
        has_both = release is not None and attack is not None
        actions = {**(release or {}), **(attack or {})}
        if has_both and self._smoothness(stage, given) is not None:
            payoff = self._saddle(stage, _point(stage, actions), given, allowed / 2, state)
            for value in values:
                self._equal(value, stage.sense * payoff, given, allowed / 2, state)
            return
        over = sympy.true if state is None else given
        for region, inside in self._regions(stage_only(stage), given, over):
            for value in values:
                self._equal(value, region.value, inside, allowed, state)
            if all(tidy(each - region.actions[name]) == 0 for name, each in actions.items()):
                continue
            # Optimal actions are interchangeable, so the derived ones fill in for those not stated.
            at = _point(stage, {**region.actions, **actions})
            if self._smoothness(stage, given) is not None:
                self._saddle(stage, at, inside, allowed / 2, state)
                continue
            short = stage.sense * region.value - self._defined(stage.payoff, at, inside)
            gains = self._gains(stage, adversary, at, inside, allowed, short)
            self._steps.bounded(gains, inside, f"its action earns the value{_in(state)}")
            if attack and not sigmoid_in(stage):
                raise Obstacle("The payoff has a kink, and the attack is not the derived one.")
            if attack:
                gains = self._gains(stage, adversary, at, inside, allowed)
                self._steps.bounded(gains, inside, f"its attack is a best answer{_in(state)}")

    def _saddle(
        self, stage: SymbolicStage, at: Point, given: Boolean, allowed: Expr, state: object
    ) -> Expr:
        smooth = put(self._smoothness(stage, given), at)
        self._steps.holds(smooth, given, f"the payoff has slopes at its actions{_in(state)}")
        for player, name in ((stage.adversary, "adversary"), (stage.user, "user")):
            gains = self._gains(stage, player, at, given, allowed)
            self._steps.bounded(gains, given, f"the {name} has no better reply{_in(state)}")
        return self._defined(stage.payoff, at, given)

    def _smoothness(self, stage: SymbolicStage, given: Boolean) -> Boolean | None:
        """Where the payoff has slopes. It is None if the stage may have no saddle point."""
        # A stage of a game over time holds the formula's values, which may be for this path alone.
        for where in (sympy.true, given):
            with suppress(Obstacle):
                prove = partial(require_saddle, stage, self._prover.assuming(where))
                return self._once(("saddle", _key(stage), where), prove)
        return None

    def _regions(
        self, game: SymbolicGame, given: Boolean, over: Boolean = sympy.true
    ) -> Iterator[tuple[Region, Boolean]]:
        """The regions that meet `given`, of the form that is derived wherever `over` holds."""
        key = (game.discount, game.horizon, *game.stages, *map(_key, game.stages.values()))
        *_, derived = self._once((key, over), lambda: [*steps(game, self._prover.assuming(over))])
        for region in derived.regions:
            inside = all_of([given, region.condition])
            if self._steps.possible(inside, "a case of the formula misses a derived region", False):
                yield region, inside
        if derived.why:
            raise Obstacle(f"The game's closed form was not derived in full. {derived.why}")

    def _once(self, key: object, work: Callable[[], Any]) -> Any:
        if key not in self._known:
            try:
                self._known[key] = work()
            except Obstacle as obstacle:
                self._known[key] = obstacle
        if isinstance(self._known[key], Obstacle):
            raise self._known[key]
        return self._known[key]

    def _equal(
        self, stated: Expr, true: Expr, given: Boolean, allowed: Expr, state: object
    ) -> None:
        misses = [Excess(stated - true, allowed), Excess(true - stated, allowed)]
        self._steps.bounded(misses, given, f"the value that it states is right{_in(state)}")

    def _defined(self, expression: Expr, at: Point, given: Boolean) -> Expr:
        """An expression at the actions, where none of its parts may be undefined."""
        needs = [relation(sympy.Gt, each.args[0]) for each in expression.atoms(sympy.log)]
        powers = (each for each in expression.atoms(sympy.Pow) if each.exp.is_negative)
        needs += [relation(sympy.Ne, each.base) for each in powers]
        self._steps.holds(put(all_of(needs), at), given, "the payoff is smooth at its actions")
        return expression.xreplace(at)

    def _gains(
        self,
        stage: SymbolicStage,
        player: Player,
        at: Point,
        given: Boolean,
        allowed: Expr,
        start: Expr = sympy.S.Zero,
    ) -> list[Excess]:
        """The most that a player can gain by moving to each vertex, on top of `start`."""
        payoff = stage.payoff if player is stage.user else -stage.payoff
        slopes = {each: self._defined(payoff.diff(each), at, given) for each in player.symbols}
        return [
            Excess(start + sum(s * (vertex[v] - at[v]) for v, s in slopes.items()), allowed, where)
            for vertex, where in self._once(player, partial(_vertices, player, self._prover))
        ]

    def _breaches(self, player: Player, action: Action) -> Iterator[Excess]:
        """A row may be missed by the rounding of a formula's constants, such as 1/5 + 1/3."""
        at = _point(player, action)
        slacks = [row.slack.xreplace(centre(self._prover.box)) for row in player.rows]
        origin = dict.fromkeys(player.symbols, sympy.S.Zero)
        # A variable's size is that of the nearest limit on it, other than 0.
        reach = dict.fromkeys(player.symbols, sympy.S.Zero)
        for each in player.symbols:
            limits = (abs(s.xreplace(origin) / s.diff(each)) for s in slacks if s.has(each))
            reach[each] += min(filter(None, limits), default=0)
        for row, slack in zip(player.rows, slacks, strict=True):
            size = sum(abs(slack.diff(each)) * reach[each] for each in player.symbols)
            allowed = _ROUNDING * sympy.Rational(f"{float(size):.2g}")
            for sign in (-1, 1)[: 1 + row.equality]:
                yield Excess(sign * row.slack.xreplace(at), allowed)


def _vertices(player: Player, prover: Prover) -> list[tuple[Point, Boolean]]:
    """Points among which are all the vertices of a player's set, with where each lies in it."""
    symbols, feasible = player.symbols, all_of(player.constraints)
    origin = dict.fromkeys(symbols, sympy.S.Zero)
    rays = all_of(
        r._replace(slack=r.slack - r.slack.xreplace(origin)).constraint for r in player.rows
    )
    none = all_of(relation(sympy.Eq, each) for each in symbols)
    few = symbols and math.comb(len(player.rows), len(symbols)) <= _MOST_BASES
    if not (few and prover.assuming(rays).proves(none, "a player's set is bounded")):
        return [({each: each for each in symbols}, feasible)]
    found = {}
    for rows in itertools.combinations(player.rows, len(symbols)):
        matrix, right = sympy.linear_eq_to_matrix([each.slack for each in rows], *symbols)
        if (determinant := tidy(matrix.det())) != 0:
            vertex = tuple(tidy(each / determinant) for each in matrix.adjugate() * right)
            found[vertex] = dict(zip(symbols, vertex, strict=True))
    inside = ((each, put(feasible, each)) for each in found.values())
    return [(each, where) for each, where in inside if where != sympy.false]


def _point(variables: Player | SymbolicStage, actions: Action) -> Point:
    return {each: actions[each.name] for each in variables.symbols}


def _in(state: object) -> str:
    return "" if state is None else f" in state {state!r:.60}"


def _key(stage: SymbolicStage) -> object:
    return stage.payoff, stage.sense, stage.mixed, stage.user, stage.adversary, *stage.moves.items()
