"""All that a saved file states of one answer. A stage is a game of one state and one step."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Certificate, Evidence
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.moves import Stages
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.stage import StageResult


class ContextFigures(NamedTuple):
    """What a file of the context game states, and the game itself also gives."""

    omega: float
    prior: Floats
    sensitivity: Floats
    sensitive: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Statement:
    """A policy, the figures beside it, and the certificate with which a proof confirms them."""

    kind: str
    """As in a file: "context_game", "context_stage", "stage" or "stochastic_game"."""
    policy: MarkovPolicy
    value: float
    certificate: Certificate
    contexts: ContextFigures | None = None
    result: StageResult | None = None
    """The answer to a single stage, for which `policy` stands. Its error bound is the gap."""

    @classmethod
    def of_stage(cls, kind: str, result: StageResult, user: str | None, evidence: Evidence) -> Self:
        profile = Profile.of(np.zeros(1, np.intp), [result.draws], [result.attack])
        alone = Stages((result.stage,), (np.empty(0, np.intp),))  # type: ignore[arg-type]
        policy = MarkovPolicy(
            MarkovGame(["stage"], alone, 0.0),
            (profile,),
            (np.array([result.value]),),
            *(result.gap, result.status, result.solver, user, result.tolerance),
        )
        return cls(kind, policy, result.value, {(0, 0): evidence}, result=result)

    def placed(self, fault: str, state: int, step: int) -> str:
        return fault if self.result else f"{self.policy.game.where(state, step)}: {fault}"
