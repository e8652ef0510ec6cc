"""What a file states of the context game's policy, or of one of its stages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from privgame.models.checks import Floats
from privgame.models.context.policy import Policy
from privgame.models.context.results import StageResult
from privgame.models.maxmin.certificate import Tree


@dataclass(frozen=True, eq=False)
class ContextStageStatement:
    """The stage has its constraints as rows, and `witnesses` their own variables in each draw."""

    result: StageResult
    tree: Tree | None
    witnesses: Sequence[Floats] = ()
    user: str | None = None


@dataclass(frozen=True, eq=False)
class PolicyStatement:
    """A policy with the figures that a file states beside it, all of which a proof must confirm."""

    policy: Policy
    value: float
    omega: float
    prior: Floats
    sensitivity: Floats
    sensitive: tuple[str, ...]

    @classmethod
    def of(cls, policy: Policy) -> Self:
        game = policy.game
        return cls(
            policy, policy.value, game.omega, game.chain.prior, game.sensitivity, game.sensitive
        )
