"""What every stage solver is, and the check that each answer goes through."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import Any, cast

import numpy as np

from privgame.models.checks import Floats, frozen
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, SolverError, warn
from privgame.models.maxmin.form import Structure
from privgame.models.maxmin.results import Claim, Mixture, Status, Sweep, mean_release, status_of
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.problem import Problem, problem_of

DEFAULT_GAP = 1e-7
LOOSE_BOUNDS = (
    "The gap is open, and some variables' bounds are far wider than this answer, which costs "
    "precision. Tighten them."
)
# A point may miss a row by a tolerance, and so earn this share more than any feasible one.
_FORGIVEN = 2e-9


class Solver(ABC):
    """Our own solvers, and the wrapper that holds a user's.

    A `gap` is a share of the payoff's scale, unless it is said to be `absolute`.
    """

    name: str
    summary: str
    accepts: str
    takes: frozenset[Structure] = frozenset()
    """What a form may have beyond that of the paper's stage."""
    proves = True
    """Whether its upper bound is proved here, and not only claimed by other code."""

    def missing(self) -> str | None:
        """How to install what it lacks, if anything."""
        return None

    def declines(self, stage: BaseStage) -> str | None:
        """Why it cannot take this stage, or None."""
        present = problem_of(stage).form.structure | ({Structure.MIXING} if stage.mixed else set())
        used = [each for each in Structure if each in present and each not in self.takes]
        return f"it does not take {' or '.join(used)}" if used else None

    @abstractmethod
    def answer(self, stage: BaseStage, gap: float, deadline: Deadline) -> Claim:
        """A feasible action or mixture, with an upper bound if there is one. `gap` is absolute."""

    def solve(
        self,
        stage: BaseStage,
        gap: float = DEFAULT_GAP,
        deadline: Deadline | None = None,
        *,
        absolute: bool = False,
    ) -> StageResult:
        """Solve one stage. At the `deadline`, the best so far comes back."""
        problem, deadline = problem_of(stage), deadline or Deadline()
        # The scale depends on the value, so first guess that, and try again if it was less.
        guess = stage.size.total / 16 if self.proves else 0.0
        sought = gap if absolute else absolute_gap(gap, problem.scale(guess))
        found = self.checked(problem, self.answer(stage, sought, deadline), gap, absolute)
        wanted = wanted_gap(problem, found, gap, absolute)
        if wanted < (found.gap or 0.0) <= sought and not deadline.passed:
            sought = min(absolute_gap(gap, problem.scale()), wanted)
            again = self.checked(problem, self.answer(stage, sought, deadline), gap)
            found = min(found, again, key=lambda each: np.inf if each.gap is None else each.gap)
        is_open = found.status is Status.FEASIBLE and found.gap is not None and not absolute
        if is_open and (found.tolerance or 0.0) < gap * problem.scale(found.value):
            warn(LOOSE_BOUNDS)
        return found

    def solve_many(
        self,
        stages: Sequence[BaseStage],
        gap: float = DEFAULT_GAP,
        deadline: Deadline | None = None,
        *,
        absolute: bool = False,
    ) -> Iterator[StageResult]:
        """Each stage's result, in order. An error is raised at the turn of the stage at fault."""
        return (self.solve(each, gap, deadline, absolute=absolute) for each in stages)

    def checked(
        self, problem: Problem, claim: Claim, gap: float, absolute: bool = False
    ) -> StageResult:
        """Check the play and recompute its payoff: a solver's objective can be off by 1e-6."""
        draws = claim.draws
        for _, action in draws:
            if broken := problem.violation(frozen(action)):
                raise SolverError(
                    f"The solver {self.name!r} gave an infeasible action for {problem.stage!r}: "
                    f"{broken}."
                )
        offered = None if claim.attack is None else np.asarray(claim.attack)
        value, attack = problem.answered(draws, offered)
        scale, upper = problem.scale_at(value, draws, attack), claim.upper_bound
        allowed = gap if absolute else gap * scale
        if (blur := problem.rounding()) > max(DEFAULT_GAP * scale, allowed):
            raise InputError(
                f"The payoff of {problem.stage!r} is the difference of numbers so large that "
                f"rounding blurs it by {blur:.2g}. Is a sigmoid with a huge weight used only in "
                "its far tail? Then bound its variables so that it stays there."
            )
        if upper is None or upper == np.inf:
            upper = None
        elif not problem.stage.size.total:  # Nothing that either player does changes the payoff.
            upper = value
        elif upper >= value - _FORGIVEN * max(scale, abs(value)):
            upper = max(float(upper), value)
        else:
            upper = self.beaten(problem.stage, upper, value, allowed)
        return self.result(problem.stage, draws, attack, value, upper, allowed)

    def result(
        self,
        stage: BaseStage,
        draws: Mixture,
        attack: Floats,
        value: float,
        upper: float | None,
        allowed: float,
        name: str | None = None,
    ) -> StageResult:
        """From bounds on the form's value, which may be `allowed` apart."""
        status = status_of(None if upper is None else upper - value, allowed, self.proves)
        bound = None if upper is None else stage.sense * upper + 0.0
        value = stage.sense * value + 0.0
        found = (value, bound, draws, frozen(attack), status, name or self.name, allowed)
        return stage.result_type(stage, *found)

    def beaten(self, stage: BaseStage, bound: float, value: float, gap: float) -> float | None:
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
        warn(
            f"The solver {self.name!r} gave an upper bound that its own release beats; "
            "the bound is ignored."
        )
        return None

    def sweep(self, stage: BaseStage, prices: Floats, gap: float, deadline: Deadline) -> Sweep:
        """A stage that has one price, at each of a flat array. Array solvers do better."""
        distinct, places = np.unique(prices, return_inverse=True)
        stages = [stage.at_prices([price]) for price in distinct.tolist()]
        results = list(self.solve_many(stages, gap, deadline))

        def column(name: str) -> Any:
            figures = [getattr(each, name) for each in results]
            return None if None in figures else np.array(figures)[places]

        values, lower, upper = map(column, ("value", "lower_bound", "upper_bound"))
        accuracies, leaks = map(column, ("accuracy", "leak")) if stage.sensors else (None, None)
        return Sweep(prices, values, lower, upper, accuracies, leaks, self.name)


class ContextSolver(Solver):
    """A solver that reads a `Stage`'s own keywords, and is asked nothing about any other stage."""

    settings: Collection[str] = ()
    """Those that it takes beyond the paper's."""

    def declines(self, stage: BaseStage) -> str | None:
        return beyond_settings(stage, self.settings)

    @abstractmethod
    def best(self, stage: Stage, deadline: Deadline) -> Claim:
        """The `answer` to a stage that it does not decline."""

    def answer(self, stage: BaseStage, gap: float, deadline: Deadline) -> Claim:
        return self.best(cast(Stage, stage), deadline)


def context_stage(stage: BaseStage, accepted: Collection[str] = ()) -> Stage | None:
    """The same stage, if it is the paper's with no further settings but these."""
    return None if stage.beyond(accepted) else cast(Stage, stage)


def absolute_gap(gap: float, scale: float) -> float:
    """The distance between the bounds to aim for.

    Loose bounds on the variables inflate a scale. So `gap` is met in the payoff's own units too,
    as far as rounding allows.
    """
    return gap * min(scale, max(1.0, scale / 1000))


def wanted_gap(problem: Problem, found: StageResult, gap: float, absolute: bool) -> float:
    """How close the bounds should be, now that the scale near an answer is known."""
    wanted = found.tolerance or 0.0
    if absolute or (found.gap or 0.0) <= gap:
        return wanted
    near = problem.scale_near(mean_release(found.draws), found.attack)
    return min(wanted, gap * max(near, 1.0))  # Loose bounds may have inflated the tolerance.


def beyond_settings(stage: BaseStage, accepted: Collection[str] = ()) -> str | None:
    """For a solver that reads a stage's keywords: why it declines any that it does not list."""
    return (beyond := stage.beyond(accepted)) and f"it does not take {beyond}"
