"""What a file states of a declared stage or a stochastic game, with the trees that back it."""

from collections.abc import Mapping
from dataclasses import dataclass

from privgame.models.maxmin.certificate import Tree
from privgame.models.maxmin.declared import DeclaredResult
from privgame.models.maxmin.strategies import StochasticPolicy


@dataclass(frozen=True, eq=False)
class StageStatement:
    result: DeclaredResult
    tree: Tree | None
    user: str | None = None


@dataclass(frozen=True, eq=False)
class GameStatement:
    """`trees` is by step and then by entry of that step's profile. Arrays need none."""

    policy: StochasticPolicy
    value: float
    trees: Mapping[tuple[int, int], Tree]
    user: str | None = None
