"""Judging an action of the user's own in one stage: its exact value, and play by Monte Carlo."""

import sys
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from privgame.models.checks import Floats, frozen, whole
from privgame.models.context.results import StageResult
from privgame.models.errors import InputError
from privgame.models.maxmin.declared import DeclaredResult
from privgame.models.maxmin.results import Claim, Draw, Mixture, mean_release
from privgame.solvers.stage.claims import checked_attack
from privgame.solvers.stage.problem import AnyStage, problem_of, sense_of
from privgame.solvers.stage.registry import choose
from privgame.solvers.stage.solver import DEFAULT_GAP, AnyResult
from privgame.validation.checks.given_policies import as_draws, by_position
from privgame.validation.checks.simulation import Simulation


@dataclass(frozen=True, eq=False)
class StageEvaluation:
    """What a play earns, in the sense of the stage's objective, and the attack that it meets."""

    stage: AnyStage = field(repr=False)
    value: float
    draws: Mixture = field(repr=False)
    attack: Floats = field(repr=False)

    def __float__(self) -> float:
        return self.value

    @property
    def actions(self) -> dict[str, float]:
        """Both players' variables by name. For a mixture, the user's are its means."""
        form, mean = problem_of(self.stage).form, mean_release(self.draws).tolist()
        # A `Stage`'s play holds only the releases, which come first.
        return dict(zip(form.user.names, mean, strict=False)) | form.adversary.named(self.attack)

    @cached_property
    def optimum(self) -> AnyResult:
        """The solved stage, on first use. Its `gap` is the error of `regret`."""
        return choose("auto", self.stage).solve(self.stage, DEFAULT_GAP)

    @property
    def regret(self) -> float:
        """How much worse than the optimal value the play is."""
        return sense_of(self.stage) * (self.optimum.value - self.value)


def evaluate_stage(stage: AnyStage, play: object, against: object) -> StageEvaluation:
    problem = problem_of(stage)
    try:
        draws = as_draws(stage, _user_side(play))
    except (TypeError, ValueError) as error:
        raise InputError(f"The user's play has {error}.") from error
    if len(draws) > 1 and not stage.mixed:
        raise InputError("The user's play randomises, which needs a stage with mixed=True.")
    try:
        attack = (
            problem.answer_to(mean_release(draws))
            if against is None
            else checked_attack(stage, by_position(stage, _adversary_side(against)))
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"The adversary's play has {error}.") from error
    value = sense_of(stage) * float(problem.earned(draws, attack))
    return StageEvaluation(stage, value, draws, frozen(attack))


def simulate_stage(
    stage: AnyStage, play: object, against: object, episodes: int, seed: int
) -> Simulation:
    """Only the user's action is drawn, since the payoff is linear in the attack."""
    count, random = whole("episodes", episodes, 2), np.random.default_rng(whole("seed", seed))
    played, problem = evaluate_stage(stage, play, against), problem_of(stage)
    payoffs = [problem.earned((Draw(1.0, point),), played.attack) for _, point in played.draws]
    totals = random.choice(payoffs, count, p=[draw.probability for draw in played.draws])
    rounding = 64 * sys.float_info.epsilon * float(np.abs(totals).max())
    return Simulation.of(sense_of(stage) * totals, rounding)


def _user_side(play: object) -> object:
    """A declared result is read by name, so that it may come from a variation of the stage."""
    if isinstance(play, DeclaredResult):
        return [(chance, play.stage.form.user.named(point)) for chance, point in play.draws]
    return list(play.draws) if isinstance(play, StageResult) else play


def _adversary_side(play: object) -> object:
    if isinstance(play, DeclaredResult):
        return play.stage.form.adversary.named(play.attack)
    return play.attack if isinstance(play, StageResult | Claim) else play
