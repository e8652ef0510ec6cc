"""The closed form of a symbolic game, by whichever method takes it."""

from collections import deque
from collections.abc import Iterator

import sympy

from privgame.solvers.symbolic.game import SymbolicGame
from privgame.solvers.symbolic.polynomials import Boolean
from privgame.solvers.symbolic.prover import Prover
from privgame.solvers.symbolic.regions import Derived, cover
from privgame.solvers.symbolic.sigmoid import sigmoid_in, with_sigmoid


def steps(game: SymbolicGame, prover: Prover, given: Boolean = sympy.true) -> Iterator[Derived]:
    """Ever better answers, over those parameters of the prover's box for which `given` holds.

    It raises `Obstacle` for a game that no method takes.
    """
    start = game.stages[game.start]
    if game.discount is None and (split := sigmoid_in(start)):
        return with_sigmoid(start, split, prover, given)
    return cover(game, prover, given)


def derive_game(game: SymbolicGame, prover: Prover, given: Boolean = sympy.true) -> Derived:
    """The last of `steps`."""
    return deque(steps(game, prover, given), maxlen=1)[0]
