"""Both players' optimality (KKT) conditions, in every state, as one complementarity problem.

Each unknown u has a floor l and a slack F(u), with u ≥ l, F(u) ≥ 0, and one of the two tight. An
unknown with no floor has F(u) = 0.

    unknown                  slack
    a player's variable      what a rise in it would lose, given the rows' multipliers
    a row's multiplier       the row's own slack
    a state's value          what it lacks of Shapley's equation

If the payoff is concave in the user's variables and convex in the adversary's, then a solution is
a saddle point. The curvature is proved for every parameter of the box and every feasible action.
"""

import itertools
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

import sympy

from privgame.solvers.symbolic import Boolean, Expr, Point, Symbol
from privgame.solvers.symbolic.game import Obstacle, Player, SymbolicGame, SymbolicStage, shown
from privgame.solvers.symbolic.logic import all_of, any_of, inside_domains, parts_of, put, relation
from privgame.solvers.symbolic.polynomials import factors, tidy
from privgame.solvers.symbolic.prover import Answer, Prover, written


class Pair(NamedTuple):
    unknown: Symbol
    floor: Expr | None
    slack: Expr


class Conditions:
    """Whatever meets them is a saddle point in each state: making them proves as much.

    `stages` hold the next states' values, and each has variables of its own.
    """

    def __init__(self, game: SymbolicGame, prover: Prover) -> None:
        require_unique_values(game, prover)
        over_time = game.discount is not None
        self.values = {state: sympy.Dummy("value", real=True) for state in game.stages if over_time}
        self.stages: dict[Hashable, SymbolicStage] = {}
        self.pairs: list[Pair] = []
        smooth = []
        for state in game.stages:
            own = {each: sympy.Dummy(each.name, real=True) for each in game.stages[state].symbols}
            stage = game.stage_with(state, self.values) if over_time else game.stages[state]
            stage = self.stages[state] = stage.at(own)
            smooth.append(require_saddle(stage, prover))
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

    def met_by(self, solution: Point) -> Boolean:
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
            floor = None if row.equality else sympy.S.Zero
            priced.append(Pair(sympy.Dummy("multiplier", real=True), floor, row.slack))
    lagrangian = sympy.Add.make_args(gain) + tuple(each.unknown * each.slack for each in priced)
    for symbol in player.symbols:
        slope = sympy.Add(*(term.diff(symbol) for term in lagrangian if term.has(symbol)))
        yield Pair(symbol, floors.get(symbol), -slope)
    yield from priced


def require_saddle(stage: SymbolicStage, prover: Prover) -> Boolean:
    """Prove the curvature, and return the condition on actions under which the slopes exist.

    The payoff is then smooth on each segment from such an action to another, up to the far end,
    where it is taken at its limit, as u·log u is at 0.
    """
    if stage.integer:
        raise Obstacle("The game has integer variables, which optimality conditions do not cover.")
    for kink in stage.payoff.atoms(sympy.Abs, sympy.Min, sympy.Max, sympy.Piecewise):
        if kink.has(*stage.symbols):
            raise Obstacle(
                f"The payoff holds {shown(kink)}, which has a kink. Give it a variable of its "
                "own, with a row for each side."
            )
    smooth = all_of(inside_domains(stage.payoff))
    edges = (factor for each in parts_of(smooth) if each.args for factor, _ in factors(each.lhs)[1])
    for edge in dict.fromkeys(edge for edge in edges if edge.has(*stage.symbols)):
        _require_one_sign(edge, stage, prover)
    for player, sign, whose in ((stage.user, -1, "user"), (stage.adversary, 1, "adversary")):
        terms = _terms(sign * stage.payoff, player.symbols)
        doubtful = (each for each in terms if not _convex(each, player, stage, prover).holds)
        if (failed := next(doubtful, None)) is None:
            continue
        if not (answer := _convex(sympy.Add(*terms), player, stage, prover)).holds:
            shape = "convex" if sign == stage.sense else "concave"
            is_sigmoid = any(each.base.has(sympy.exp) for each in failed.atoms(sympy.Pow))
            hint = " Only one sigmoid is taken, of the user's, in a single stage." * is_sigmoid
            raise Obstacle(
                f"It is not proved that the payoff is {shape} in the {whose}'s variables: see "
                f"{shown(sign * stage.sense * failed)}{_where(answer, prover)}.{hint}"
            )
    return smooth


def require_unique_values(game: SymbolicGame, prover: Prover) -> None:
    """Prove that Shapley's equation has only one solution, whatever the parameters.

    It has if the discounted chances are those of a game that ends whatever is played: that is, if
    the states have an order in which each may end the game or lead to an earlier one.
    """
    if game.discount is None or game.horizon is not None:
        return

    def holds(stage: SymbolicStage, claims: list[Boolean], title: str) -> Answer:
        return _feasible(stage, prover, *stage.moves.values()).check(all_of(claims), title)

    for state, stage in game.stages.items():
        chances = [game.discount * each for each in stage.moves.values()]
        claims = [relation(sympy.Ge, each) for each in (*chances, 1 - sympy.Add(*chances))]
        if not (answer := holds(stage, claims, f"the chances in state {state!r} are chances"))[0]:
            raise Obstacle(
                f"It is not proved that the discounted chances in state {state!r:.100} are "
                f"probabilities{_where(answer, prover)}."
            )
    left = dict(game.stages)
    while left:
        before = len(left)
        for state, stage in [*left.items()]:
            staying = sympy.Add(*(chance for move, chance in stage.moves.items() if move in left))
            claim = relation(sympy.Gt, 1 - game.discount * staying)
            if (answer := holds(stage, [claim], f"play may leave the state {state!r}")).holds:
                del left[state]
        if len(left) == before:
            raise Obstacle(
                f"It is not proved that the game is discounted or ends{_where(answer, prover)}."
            )


def _where(answer: Answer, prover: Prover) -> str:
    if answer.point is None:
        return f" ({answer.why})"
    return f", at {written({each: answer.point[each] for each in prover.box})}"


def _require_one_sign(edge: Expr, stage: SymbolicStage, prover: Prover) -> None:
    """A linear edge of a domain may touch the sets. It is then 0 at most at a segment's far end."""
    sides = (stage.user.symbols, stage.adversary.symbols)
    linear = not any(edge.diff(each).has(*side) for side in sides for each in side)
    feasible, title = _feasible(stage, prover, edge), f"{shown(edge)} keeps its sign"
    for kind in (sympy.Ge, sympy.Le, sympy.Ne) if linear else (sympy.Ne,):
        if (answer := feasible.check(relation(kind, edge), title)).holds:
            return
    raise Obstacle(
        f"It is not proved that {shown(edge)} stays inside its function's domain"
        f"{_where(answer, prover)}."
    )


def _feasible(stage: SymbolicStage, prover: Prover, *about: Expr) -> Prover:
    """It assumes the sets of those players whose variables some expressions hold."""
    held = {symbol for each in about for symbol in each.free_symbols}
    sides = (each for each in (stage.user, stage.adversary) if held.intersection(each.symbols))
    return prover.assuming(*(row.constraint for each in sides for row in each.rows))


def _terms(expression: Expr, symbols: tuple[Symbol, ...]) -> list[Expr]:
    """Terms that add up to an expression, apart from what none of the symbols changes."""
    if not symbols or not expression.has(*symbols):
        return []
    weight, rest = expression.as_independent(*symbols, as_Add=False)
    if not rest.is_Add:
        return [expression]
    return [weight * term for each in rest.args for term in _terms(each, symbols)]


def _convex(term: Expr, player: Player, stage: SymbolicStage, prover: Prover) -> Answer:
    """Whether the second derivative in every direction is 0 or more."""
    held = [each for each in player.symbols if term.has(each)]
    steps = {each: sympy.Dummy("step", real=True) for each in held}
    slopes = {each: term.diff(each) for each in held}
    pairs = itertools.product(held, held)
    bend = tidy(sympy.Add(*(slopes[a].diff(b) * steps[a] * steps[b] for a, b in pairs)))
    if bend == 0:
        return Answer(True)
    inside = _feasible(stage, prover, term).assuming(*inside_domains(term))
    # A direction that leaves an equality row does not matter.
    others = set(player.symbols) - set(held)
    rows = (row.slack for row in player.rows if row.equality and not row.slack.has(*others))
    drifts = (sympy.Add(*(row.diff(each) * steps[each] for each in held)) for row in rows)
    bends_up = any_of([relation(sympy.Ge, bend), *(relation(sympy.Ne, each) for each in drifts)])
    title = f"{shown(term)} is convex in {', '.join(each.name for each in held)}"
    return inside.check(bends_up, title)
