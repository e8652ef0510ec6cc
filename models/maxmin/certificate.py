"""Why no action earns more than a bound, in a form that can be checked without a solver.

Take any attack y, a slope λ_k for each argument u_k = a_k·x + b_k of the terms, and a multiplier
for each user's row. Adding λ_k·(a_k·x + b_k − u_k) and the rows' slacks to the payoff against y
cannot lower it where x is feasible. What results separates: each term less λ·u is a problem in its
own arguments, and the rest is linear over the box of x. The sum of their maxima bounds the payoff,
whatever was chosen. With the players exchanged, the same sum bounds what an action earns.
"""

from collections.abc import Mapping, Sequence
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
    """An argument is at most `at` or at least it; an integer is at most `at` or above it."""

    integer: bool
    which: int
    at: float


# The tree of a search, each split before its lower branch and then its upper one. Its leaves cover
# every action by construction.
Tree = tuple[Split | Multipliers, ...]


class Evidence(NamedTuple):
    """What backs the two bounds in one state at one step."""

    tree: Tree | None = None
    reply: Floats | None = None
    """For each draw, a slope for each argument: they bound the adversary's best reply."""
    attacks: Floats | None = None
    """In place of a tree, for a convex stage of the context game: they serve at every price."""
    witnesses: Sequence[Floats] = ()
    """For each draw of a release, values of the further variables in the user's constraints."""


# By the step, and then by the entry of that step's profile. None of it is trusted.
Certificate = Mapping[tuple[int, int], Evidence]
