"""When the players' optimality conditions prove a saddle point, and Shapley's equation a value.

If the payoff is concave in the user's variables and convex in the adversary's, then a pair of
actions from which neither gains to first order is a saddle point. The curvature is proved here for
every parameter of the box and every feasible action.
"""

import itertools
from collections.abc import Iterator

import sympy

from privgame.models.wording import shortened
from privgame.solvers.symbolic.game import Obstacle, Player, SymbolicGame, SymbolicStage
from privgame.solvers.symbolic.polynomials import (
    Boolean,
    Expr,
    Symbol,
    all_of,
    any_of,
    factors,
    parts_of,
    relation,
    tidy,
)
from privgame.solvers.symbolic.prover import Answer, Prover, written


def require_saddle(stage: SymbolicStage, prover: Prover, given: Boolean = sympy.true) -> Boolean:
    """Prove the curvature, and return the condition on actions under which the slopes exist.

    The payoff is then smooth on each segment from such an action to another, up to the far end,
    where it is taken at its limit, as u·log u is at 0.
    """
    if stage.user.integer or stage.adversary.integer:
        raise Obstacle("The game has integer variables, which optimality conditions do not cover.")
    for kink in stage.payoff.atoms(sympy.Abs, sympy.Min, sympy.Max, sympy.Piecewise):
        if kink.has(*stage.symbols):
            raise Obstacle(
                f"The payoff holds {shown(kink)}, which has a kink. Give it a variable of its "
                "own, with a row for each side."
            )
    smooth = all_of(_inside_domains(stage.payoff))
    edges = (factor for each in parts_of(smooth) if each.args for factor in _edges(each))
    for edge in dict.fromkeys(edge for edge in edges if edge.has(*stage.symbols)):
        _require_one_sign(edge, stage, prover, given)
    for player, sign, whose in ((stage.user, -1, "user"), (stage.adversary, 1, "adversary")):
        terms = _terms(sign * stage.payoff, player.symbols)
        failed = next(
            (t for t in terms if not _convex(t, player, stage, prover, given).holds), None
        )
        if failed is None:
            continue
        if not (answer := _convex(sympy.Add(*terms), player, stage, prover, given)).holds:
            shape = "convex" if sign == stage.sense else "concave"
            is_sigmoid = any(each.base.has(sympy.exp) for each in failed.atoms(sympy.Pow))
            raise Obstacle(
                f"It is not proved that the payoff is {shape} in the {whose}'s variables: see "
                f"{shown(sign * stage.sense * failed)}{_where(answer, prover)}."
                + " Only one sigmoid is taken, of the user's, in a single stage."
                * is_sigmoid
            )
    return smooth


def require_unique_values(game: SymbolicGame, prover: Prover, given: Boolean = sympy.true) -> None:
    """Prove that Shapley's equation has only one solution, whatever the parameters.

    It has if the discounted chances are those of a game that ends whatever is played: that is, if
    the states have an order in which each may end the game or lead to an earlier one.
    """
    if game.discount is None or game.horizon is not None:
        return

    def holds(stage: SymbolicStage, claims: list[Boolean], title: str) -> Answer:
        return prover.check(all_of(claims), _feasible(stage, given, *stage.moves.values()), title)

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


def shown(expression: Expr) -> str:
    """An expression for a message, with its variables under their own names."""
    named = {each: sympy.Symbol(each.name) for each in expression.atoms(sympy.Dummy)}
    return shortened(expression.xreplace(named))


def _where(answer: Answer, prover: Prover) -> str:
    if answer.point is None:
        return f" ({answer.why})"
    return f", at {written({each: answer.point[each] for each in prover.box})}"


def _inside_domains(expression: Expr) -> Iterator[Boolean]:
    for logarithm in expression.atoms(sympy.log):
        yield relation(sympy.Gt, logarithm.args[0])
    for power in expression.atoms(sympy.Pow):
        if not (power.exp.is_Integer and power.exp > 0):
            yield relation(sympy.Ne if power.exp.is_Integer else sympy.Gt, power.base)


def _edges(condition: Boolean) -> Iterator[Expr]:
    return (factor for factor, _ in factors(condition.lhs)[1])


def _require_one_sign(edge: Expr, stage: SymbolicStage, prover: Prover, given: Boolean) -> None:
    """A linear edge of a domain may touch the sets. It is then 0 at most at a segment's far end."""
    sides = (stage.user.symbols, stage.adversary.symbols)
    linear = not any(edge.diff(each).has(*side) for side in sides for each in side)
    feasible, title = _feasible(stage, given, edge), f"{shown(edge)} keeps its sign"
    for kind in (sympy.Ge, sympy.Le, sympy.Ne) if linear else (sympy.Ne,):
        if (answer := prover.check(relation(kind, edge), feasible, title)).holds:
            return
    raise Obstacle(
        f"It is not proved that {shown(edge)} stays inside its function's domain"
        f"{_where(answer, prover)}."
    )


def _feasible(stage: SymbolicStage, given: Boolean, *about: Expr) -> Boolean:
    """The sets of those players whose variables some expressions hold."""
    held = {symbol for each in about for symbol in each.free_symbols}
    sides = (each for each in (stage.user, stage.adversary) if held.intersection(each.symbols))
    return all_of([given, *(constraint for each in sides for constraint in each.constraints)])


def _terms(expression: Expr, symbols: tuple[Symbol, ...]) -> list[Expr]:
    """Terms that add up to an expression, apart from what none of the symbols changes."""
    if not symbols or not expression.has(*symbols):
        return []
    weight, rest = expression.as_independent(*symbols, as_Add=False)
    if not rest.is_Add:
        return [expression]
    return [weight * term for each in rest.args for term in _terms(each, symbols)]


def _convex(
    term: Expr, player: Player, stage: SymbolicStage, prover: Prover, given: Boolean
) -> Answer:
    """Whether the second derivative in every direction is 0 or more."""
    held = [each for each in player.symbols if term.has(each)]
    steps = {each: sympy.Dummy("step", real=True) for each in held}
    slopes = {each: term.diff(each) for each in held}
    pairs = itertools.product(held, held)
    bend = tidy(sympy.Add(*(slopes[a].diff(b) * steps[a] * steps[b] for a, b in pairs)))
    if bend == 0:
        return Answer(True)
    inside = all_of([_feasible(stage, given, term), *_inside_domains(term)])
    # A direction that leaves an equality row does not matter.
    others = set(player.symbols) - set(held)
    rows = (row.slack for row in player.rows if row.equality and not row.slack.has(*others))
    drifts = (sympy.Add(*(row.diff(each) * steps[each] for each in held)) for row in rows)
    bends_up = any_of([relation(sympy.Ge, bend), *(relation(sympy.Ne, each) for each in drifts)])
    title = f"{shown(term)} is convex in {', '.join(each.name for each in held)}"
    return prover.check(bends_up, inside, title)
