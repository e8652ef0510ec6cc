"""What every stage solver is, and the check that each answer goes through."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import overload

import numpy as np

from privgame.models.checks import Floats, frozen
from privgame.models.context.results import StageResult, Sweep
from privgame.models.context.stage import Stage
from privgame.models.errors import PrivgameWarning, SolverError
from privgame.models.maxmin.declared import DeclaredResult, DeclaredStage
from privgame.models.maxmin.form import Structure
from privgame.models.maxmin.results import Claim, Draw, mean_release, status_of
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.problem import AnyStage, problem_of
from privgame.solvers.stage.relaxation import scaling_of

DEFAULT_GAP = 1e-7
# A point may miss a row by a tolerance, and so earn this share more than any feasible one.
_FORGIVEN = 1e-9

AnyResult = StageResult | DeclaredResult


class Solver(ABC):
    """Our own solvers, and the wrapper that holds a user's."""

    name: str
    summary: str
    accepts: str
    proves = True
    """Whether its upper bound is proved here, and not only claimed by other code."""

    def missing(self) -> str | None:
        """How to install what it lacks, if anything."""
        return None

    @abstractmethod
    def declines(self, stage: AnyStage) -> str | None:
        """Why it cannot take this game, or None."""

    @abstractmethod
    def answer(self, stage: AnyStage, gap: float, deadline: Deadline) -> Claim:
        """A feasible release or mixture, with an upper bound if there is one."""

    @overload
    def solve(
        self, stage: Stage, gap: float = ..., deadline: Deadline | None = ...
    ) -> StageResult: ...

    @overload
    def solve(
        self, stage: DeclaredStage, gap: float = ..., deadline: Deadline | None = ...
    ) -> DeclaredResult: ...

    def solve(
        self, stage: AnyStage, gap: float = DEFAULT_GAP, deadline: Deadline | None = None
    ) -> AnyResult:
        deadline = deadline or Deadline()
        if isinstance(stage, Stage):
            return self.result(stage, self.answer(stage, gap, deadline), gap)
        # With a payoff in tiny units, any action at all would be within an absolute gap.
        sought = gap if stage.moves else gap * min(scaling_of(stage).payoff_unit, 1.0)
        return self._declared_result(stage, self.answer(stage, sought, deadline), gap)

    def result(self, stage: Stage, claim: Claim, gap: float) -> StageResult:
        """Recompute the payoff from the release: a solver's objective can be off by 1e-6."""
        draws = tuple(Draw(chance, frozen(release)) for chance, release in claim.draws)
        release = mean_release(draws)
        attack = stage.answer_to(release)
        outcome = stage.outcome(draws, attack)
        value, leak = outcome.payoff(stage.price), outcome.leak
        if stage.mixed and claim.attack is not None:
            attack = np.asarray(claim.attack)
            leak = stage.leak_against(release, attack)
        upper = self._bound(stage, claim, value, gap)
        return StageResult(
            stage=stage,
            value=value,
            upper_bound=upper,
            release=None if stage.mixed else release,
            attack=frozen(attack),
            accuracy=stage.accuracy(release),
            leak=leak,
            status=status_of(None if upper is None else upper - value, gap, self.proves),
            solver=self.name,
            mixture=draws if stage.mixed else None,
        )

    def _declared_result(self, stage: DeclaredStage, claim: Claim, gap: float) -> DeclaredResult:
        problem = problem_of(stage)
        draws = tuple(Draw(chance, frozen(point)) for chance, point in claim.draws)
        attack = problem.answer_to(mean_release(draws))
        value = problem.earned(draws, attack)
        if claim.attack is not None:
            # Among best answers, that of the multipliers also holds the user, where one can.
            offered, slack = np.asarray(claim.attack), _FORGIVEN * (1 + abs(value))
            if stage.mixed or problem.earned(draws, offered) <= value + slack:
                attack = offered
        upper = self._bound(stage, claim, value, gap)
        status = status_of(None if upper is None else upper - value, gap, self.proves)
        bound = None if upper is None else stage.sense * upper
        value = stage.sense * value + 0.0
        return DeclaredResult(stage, value, bound, draws, frozen(attack), status, self.name)

    def _bound(self, stage: AnyStage, claim: Claim, value: float, gap: float) -> float | None:
        if claim.upper_bound is None or claim.upper_bound == np.inf:
            return None
        if not claim.upper_bound >= value - _FORGIVEN * (1 + abs(value)):
            return self.beaten(stage, claim.upper_bound, value, gap)
        return max(float(claim.upper_bound), value)

    def beaten(self, stage: AnyStage, bound: float, value: float, gap: float) -> float | None:
        """A proved bound that the solver's own answer beats is a fault of ours.

        One that was only claimed is dropped, as the answer is still worth having.
        """
        if self.proves:
            raise SolverError(
                f"The solver {self.name!r} bounds the value by {bound:.10g}, and its own answer "
                f"earns {value:.10g}, on {stage!r}. Its program or its back end is wrong: try "
                "another solver."
            )
        if bound >= value - gap:
            return value
        warnings.warn(
            f"The solver {self.name!r} gave an upper bound that its own release beats; "
            "the bound is ignored.",
            PrivgameWarning,
            stacklevel=2,
        )
        return None

    def sweep(self, stage: Stage, prices: Floats, gap: float, deadline: Deadline) -> Sweep:
        """A flat array of prices, one distinct price at a time. Array solvers do better."""
        distinct, places = np.unique(prices, return_inverse=True)
        results = [self.solve(stage.at_price(price), gap, deadline) for price in distinct.tolist()]

        def column(name: str) -> Floats:
            return np.array([getattr(each, name) for each in results], dtype=np.float64)[places]

        bounded = all(each.upper_bound is not None for each in results)
        bounds = column("upper_bound") if bounded else None
        return Sweep(prices, column("value"), bounds, column("accuracy"), column("leak"), self.name)


def beyond_settings(stage: AnyStage, accepted: Collection[str] = ()) -> str | None:
    """For a solver that reads a stage's keywords: why it declines any that it does not list."""
    if isinstance(stage, DeclaredStage) and "declared" not in accepted:
        return "it does not take a declared stage"
    used = [each for each in stage.extensions if each not in accepted]
    return f"it does not take {' or '.join(used)}" if used else None


def beyond_structure(stage: AnyStage, accepted: Collection[Structure]) -> str | None:
    """For a solver that reads the standard form: the same, for what the form has."""
    present = problem_of(stage).form.structure | ({Structure.MIXING} if stage.mixed else set())
    used = [each for each in Structure if each in present and each not in accepted]
    return f"it does not take {' or '.join(used)}" if used else None
