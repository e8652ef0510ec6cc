"""The conformance kit: known games, ties and edge cases, for any stage solver."""

import enum
import math
import time
from collections import Counter
from dataclasses import dataclass, field

from privgame.models.errors import PrivgameError
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.claims import checked_claim
from privgame.solvers.stage.plugins import BadAnswerError, PlugIn
from privgame.solvers.stage.solver import Solver
from privgame.validation.checks.known_games import known_games
from privgame.validation.checks.stage_judging import earned, judge

_KNOWN_TO = 1e-8


class Verdict(enum.StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    FALSELY_CLAIMED = "falsely claimed"
    DECLINED = "declined"


@dataclass(frozen=True)
class Case:
    """`shortfall` is how much less than the optimum the answer earns.

    It is infinite where the answer was unusable, and None where the solver declined.
    """

    name: str
    verdict: Verdict
    seconds: float
    detail: str
    stage: BaseStage = field(repr=False)
    shortfall: float | None


@dataclass(frozen=True)
class Attempt:
    """What a solver made of one stage. Without a claim, `detail` says why."""

    seconds: float
    claim: Claim | None = None
    detail: str = ""
    declined: bool = False

    @classmethod
    def of(
        cls, solver: Solver, stage: BaseStage, gap: float, time_limit: float | None
    ) -> "Attempt":
        deadline, started, claim = Deadline.of(time_limit), time.perf_counter(), None
        try:
            declined = (detail := solver.declines(stage)) is not None
            if not declined and isinstance(solver, PlugIn):
                claim = solver.answer(stage, gap, deadline)
            elif not declined:
                claim = checked_claim(stage, solver.solve(stage, gap, deadline))
        except BadAnswerError as error:
            declined = error.misreads_a_declared_stage
            detail = BadAnswerError.MISREADING if declined else f"it {error.fault}"
        except PrivgameError as error:
            declined, detail = False, str(error)
        return cls(time.perf_counter() - started, claim, detail or "", declined)

    def judged(
        self, name: str, stage: BaseStage, lower: float, upper: float, tolerance: float
    ) -> Case:
        """The stage's value lies between `lower` and `upper`."""
        if self.declined:
            return Case(name, Verdict.DECLINED, self.seconds, self.detail, stage, None)
        if self.claim is None:
            return Case(name, Verdict.WRONG, self.seconds, self.detail, stage, math.inf)
        shortfall = max(lower - earned(stage, self.claim.draws), 0.0)
        if (fault := judge(stage, self.claim, lower, upper, tolerance)) is None:
            return Case(name, Verdict.RIGHT, self.seconds, "", stage, shortfall)
        verdict = Verdict.FALSELY_CLAIMED if fault.false_claim else Verdict.WRONG
        return Case(name, verdict, self.seconds, fault.reason, stage, shortfall)


@dataclass(frozen=True, repr=False)
class Conformance:
    """True if the solver passed, so `assert privgame.conform(solver)` is a whole test."""

    solver: str
    cases: tuple[Case, ...]
    backend: str | None = None

    @property
    def failures(self) -> list[Case]:
        return [
            each for each in self.cases if each.verdict in (Verdict.WRONG, Verdict.FALSELY_CLAIMED)
        ]

    @property
    def counts(self) -> dict[str, int]:
        counted = Counter(case.verdict for case in self.cases)
        return {str(verdict): counted[verdict] for verdict in Verdict}

    @property
    def passed(self) -> bool:
        """No answer was wrong, and there was one: declining every game is no pass."""
        return not self.failures and self.counts[Verdict.RIGHT] > 0

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.counts.items())
        on = f" on {self.backend}" if self.backend not in (None, self.solver) else ""
        return f"{self.solver}{on} {'passes' if self.passed else 'fails'}: {counts}"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join(
            [self.summary, *(f"  {each.name}: {each.detail}" for each in self.failures)]
        )


def conform(
    solver: Solver, backend: str | None, tolerance: float, gap: float, time_limit: float | None
) -> Conformance:
    cases = (
        Attempt.of(solver, stage, gap, time_limit).judged(
            name, stage, value, value, tolerance + _KNOWN_TO
        )
        for name, stage, value in known_games()
    )
    return Conformance(solver.name, tuple(cases), backend or getattr(solver, "backend", None))
