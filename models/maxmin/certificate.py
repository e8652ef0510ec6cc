"""Why no action earns more than a bound, in a form that can be checked without a solver.

Take any attack y, a slope λ_j for each curve and a multiplier for each of the user's rows. Adding
λ_j·(a_j·x + b_j − u_j) and the rows' slacks to the payoff against y cannot lower it where x is
feasible. What results separates: each w_j·σ_j(u_j) − λ_j·u_j is a problem in one variable, and the
rest is linear over the box of x. The sum of their maxima bounds the payoff, whatever was chosen.
"""

from dataclasses import dataclass
from typing import NamedTuple

from privgame.models.checks import Floats


@dataclass(frozen=True, eq=False, slots=True)
class Multipliers:
    """A row's multiplier is positive for its upper side, and negative for its lower side.

    With no `attack`, the payoff is left out, and a bound below 0 shows that nothing is feasible.
    """

    attack: Floats | None
    slopes: Floats
    rows: Floats
    robust: tuple[tuple[float, Floats], ...] = ()
    """For each robust row, its multiplier and the attack at which it is taken."""


class Split(NamedTuple):
    """A curve's argument is at most `at` or at least it; an integer is at most `at` or above it."""

    integer: bool
    which: int
    at: float


# The tree of a search, each split before its lower branch and then its upper one. Its leaves cover
# every action by construction.
Tree = tuple[Split | Multipliers, ...]
