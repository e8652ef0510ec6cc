"""The closed form of a symbolic game, by whichever method takes it."""

from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import replace

import sympy

from privgame.solvers.symbolic.game import SymbolicGame, SymbolicStage, check_states
from privgame.solvers.symbolic.polynomials import Boolean, Expr
from privgame.solvers.symbolic.prover import Prover
from privgame.solvers.symbolic.regions import Derived, Region, cover
from privgame.solvers.symbolic.rewriting import without_kinks
from privgame.solvers.symbolic.sigmoid import sigmoid_in, with_sigmoid


def steps(game: SymbolicGame, prover: Prover, given: Boolean = sympy.true) -> Iterator[Derived]:
    """Ever better answers, over those parameters of the prover's box for which `given` holds.

    It raises `Obstacle` for a game that no method takes.
    """
    game = game if game.horizon is None else _unrolled(game, game.horizon)
    smooth = {state: without_kinks(each, prover, given) for state, each in game.stages.items()}
    start = smooth[game.start]
    if game.discount is None and (split := sigmoid_in(start)):
        found = with_sigmoid(start, split, prover, given)
    else:
        found = cover(replace(game, stages=smooth), prover, given)
    for derived in found:
        yield derived._replace(regions=tuple(_own(each, game) for each in derived.regions))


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


def derive_game(game: SymbolicGame, prover: Prover, given: Boolean = sympy.true) -> Derived:
    """The last of `steps`."""
    return deque(steps(game, prover, given), maxlen=1)[0]
