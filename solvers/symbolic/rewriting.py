"""Games whose payoff has no slope at the solution, rewritten as games in which it has."""

from dataclasses import replace

import sympy

from privgame.solvers.symbolic.game import Obstacle, Player, Row, SymbolicStage
from privgame.solvers.symbolic.optimality import shown
from privgame.solvers.symbolic.polynomials import Boolean, Expr, Point, all_of, relation
from privgame.solvers.symbolic.prover import Prover


def without_kinks(stage: SymbolicStage, prover: Prover, given: Boolean) -> SymbolicStage:
    """Each abs, max or min of one player's variables becomes one more variable of that player's.

    It is held above what a max is of, and its owner is proved never to gain by raising it.
    """
    kinks = stage.payoff.atoms(sympy.Abs, sympy.Max, sympy.Min)
    for kink in sorted((each for each in kinks if each.has(*stage.symbols)), key=str):
        side = "user" if kink.has(*stage.user.symbols) else "adversary"
        player: Player = getattr(stage, side)
        sign, top = -1 if kink.func is sympy.Min else 1, sympy.Dummy(shown(kink), real=True)
        parts = [kink.args[0], -kink.args[0]] if kink.func is sympy.Abs else kink.args
        rows = tuple(Row("", top - sign * each) for each in parts)
        payoff = stage.payoff.xreplace({kink: sign * top})
        gain = payoff.diff(top) * (1 if side == "user" else -1)
        slopes = sympy.Tuple(*(part.diff(each) for part in parts for each in stage.symbols))
        is_own = not kink.has(*(set(stage.symbols) - set(player.symbols)))
        feasible = all_of([given, *(row.constraint for row in stage.rows + rows)])
        if not (
            is_own
            and not slopes.has(*stage.symbols)
            and prover.proves(relation(sympy.Le, gain), feasible, f"{top.name} is only a cost")
        ):
            raise Obstacle(
                f"The payoff holds {top.name}. A kink must be in linear terms of one player's "
                "variables, and never a gain to that player."
            )
        wider = replace(player, symbols=(*player.symbols, top), rows=player.rows + rows)
        stage = replace(stage, user=wider) if side == "user" else replace(stage, adversary=wider)
        stage = replace(stage, payoff=payoff)
    return stage


def pinned(stage: SymbolicStage, prover: Prover, given: Boolean) -> Point:
    """The variables that their set holds at a bound, as a budget of 0 does."""
    found = {}
    for player in (stage.user, stage.adversary):
        feasible = all_of([given, *player.constraints])
        for row in (each for each in player.rows if each.is_bound):
            if prover.proves(relation(sympy.Eq, row.slack), feasible, f"{row.name} must be tight"):
                (symbol,) = row.slack.free_symbols.intersection(player.symbols)
                found[symbol] = sympy.expand(symbol - row.slack / row.slack.diff(symbol))
    return found


def restricted(stage: SymbolicStage, values: Point) -> SymbolicStage:
    """With values for some parameters and variables."""
    user, adversary = (
        replace(
            player,
            symbols=tuple(each for each in player.symbols if each not in values),
            rows=tuple(
                row._replace(slack=slack, is_bound=row.is_bound and slack.has(*player.symbols))
                for row in player.rows
                for slack in [row.slack.xreplace(values)]
            ),
        )
        for player in (stage.user, stage.adversary)
    )
    return replace(stage, user=user, adversary=adversary, payoff=_limit(stage.payoff, values))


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
