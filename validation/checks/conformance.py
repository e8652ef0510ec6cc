"""The conformance kit: known games, ties and edge cases, for any stage solver."""

import enum
import time
from collections import Counter
from dataclasses import dataclass

from privgame.models.context.stage import Stage
from privgame.models.errors import SolverError
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.plugins import BadAnswerError
from privgame.solvers.stage.solver import Solver
from privgame.validation.checks.judging import judge
from privgame.validation.checks.known_games import known_games

_KNOWN_TO = 1e-8


class Verdict(enum.StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    FALSELY_CLAIMED = "falsely claimed"
    DECLINED = "declined"


@dataclass(frozen=True)
class Case:
    name: str
    verdict: Verdict
    seconds: float
    detail: str = ""


@dataclass(frozen=True, repr=False)
class Conformance:
    """True if the solver passed, so `assert privgame.conform(solver)` is a whole test."""

    solver: str
    cases: tuple[Case, ...]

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
        return f"{self.solver} {'passes' if self.passed else 'fails'}: {counts}"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join(
            [self.summary, *(f"  {each.name}: {each.detail}" for each in self.failures)]
        )


def conform(solver: Solver, tolerance: float, gap: float, time_limit: float | None) -> Conformance:
    cases = []
    for name, stage, value in known_games():
        started = time.perf_counter()
        verdict, detail = _try(solver, stage, value, tolerance, gap, Deadline.of(time_limit))
        cases.append(Case(name, verdict, time.perf_counter() - started, detail))
    return Conformance(solver.name, tuple(cases))


def _try(
    solver: Solver, stage: Stage, value: float, tolerance: float, gap: float, deadline: Deadline
) -> tuple[Verdict, str]:
    try:
        if (reason := solver.declines(stage)) is not None:
            return Verdict.DECLINED, reason
        claim = solver.answer(stage, gap, deadline)
    except SolverError as error:
        return Verdict.WRONG, f"it {error.fault}" if isinstance(error, BadAnswerError) else str(
            error
        )
    fault = judge(stage, claim, value - _KNOWN_TO, value + _KNOWN_TO, tolerance)
    if fault is None:
        return Verdict.RIGHT, ""
    return Verdict.FALSELY_CLAIMED if fault.false_claim else Verdict.WRONG, fault.reason
