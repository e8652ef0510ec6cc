"""The closed form of a symbolic game, by whichever method takes it."""

import functools
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import sympy

from privgame.solvers.symbolic import Boolean, Expr
from privgame.solvers.symbolic.game import (
    Obstacle,
    Player,
    Row,
    SymbolicGame,
    SymbolicStage,
    check_states,
    shown,
)
from privgame.solvers.symbolic.logic import all_of, relation
from privgame.solvers.symbolic.prover import Answer, Prover, written
from privgame.solvers.symbolic.regions import Derived, Region, cover, with_condition
from privgame.solvers.symbolic.sigmoid import sigmoid_in, with_sigmoid


def steps(game: SymbolicGame, prover: Prover) -> Iterator[Derived]:
    """Ever better answers, for the parameters that the prover's box and assumptions allow.

    It raises `Obstacle` for a game that no method takes.
    """
    game = game if game.horizon is None else _unrolled(game, game.horizon)
    smooth = {state: _without_kinks(each, prover) for state, each in game.stages.items()}
    start = smooth[game.start]
    if game.discount is None and (split := sigmoid_in(start)):
        found = with_sigmoid(start, split, prover)
    else:
        found = cover(replace(game, stages=smooth), prover)
    for derived in found:
        yield derived._replace(regions=tuple(_own(each, game) for each in derived.regions))


def where_defined(game: SymbolicGame, prover: Prover) -> Iterator[Derived]:
    """`steps`, without the points at which the game's own numbers are undefined.

    SymPy cancels a/a and exp(log a), so the formulas need not show those.
    """
    answer = Answer(True)
    if game.defined != sympy.true:
        title, seconds = "the game's own numbers are defined", 0.3 * prover.deadline.left
        answer = prover.check(game.defined, title, seconds)
    if answer.holds:
        yield from steps(game, prover)
        return
    doubt = f"whether the game's own numbers are defined was not decided: {answer.why}"
    if answer.point is not None:
        doubt = f"at {written(answer.point)}, there is no game, since its own numbers are undefined"

    @functools.cache
    def narrowed(condition: Boolean) -> Boolean:
        is_inside = prover.assuming(condition).easily(game.defined, "the region has a game")
        return condition if is_inside else all_of([condition, game.defined])

    for regions, why in steps(game, prover):
        kept = (with_condition(each, narrowed(each.condition)) for each in regions)
        yield Derived(tuple(kept), why or doubt)


def _own(region: Region, game: SymbolicGame, state: Hashable = None) -> Region:
    """Without the variables and rows that stand for kinks."""
    stage = game.stages[game.start if state is None else state]
    return replace(
        region,
        actions={each.name: region.actions[each.name] for each in stage.symbols},
        binding=tuple(filter(None, region.binding)),
        states={state: _own(each, game, state) for state, each in region.states.items()},
    )


def _unrolled(game: SymbolicGame, horizon: int) -> SymbolicGame:
    """The game whose states are pairs of a state and a step."""
    waiting, stages = [(game.start, 0)], dict[Hashable, SymbolicStage]()
    for state, step in waiting:
        moves = game.stages[state].moves if step + 1 < horizon else {}
        later: dict[Hashable, Expr] = {(move, step + 1): moves[move] for move in moves}
        stages[state, step] = replace(game.stages[state], moves=later)
        waiting += [(move, step + 1) for move in moves if (move, step + 1) not in waiting]
        check_states(len(waiting))
    return replace(game, stages=stages)


def _without_kinks(stage: SymbolicStage, prover: Prover) -> SymbolicStage:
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
        feasible = prover.assuming(*(row.constraint for row in stage.rows + rows))
        if not (
            is_own
            and not slopes.has(*stage.symbols)
            and feasible.proves(relation(sympy.Le, gain), f"{top.name} is only a cost")
        ):
            raise Obstacle(
                f"The payoff holds {top.name}. A kink must be in linear terms of one player's "
                "variables, and never a gain to that player."
            )
        wider = replace(player, symbols=(*player.symbols, top), rows=player.rows + rows)
        changes: dict[str, Any] = {side: wider, "payoff": payoff}
        stage = replace(stage, **changes)
    return stage
