"""The conformance kit: a solver on stages and games whose values are known without our solvers.

The cases are in known_games.json. They are synthetic, or from the literature where their `source`
says so, and benchmarks/known_answers.py recomputes every value with SciPy alone.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import resources
from typing import Any

from privgame.models.checks import one_of
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.claims import checked_claim
from privgame.solvers.stage.solver import Solver
from privgame.validation.checks.attempts import (
    Attempt,
    Entrant,
    Limits,
    Optimum,
    SolverCase,
    SolverVerdict,
)

_KNOWN_TO = 1e-8
_BATCHES, _MOST_IN_A_BATCH = "batches", 12


@dataclass(frozen=True, repr=False)
class Conformance:
    """A solver's record on the kit. It is true if the solver passed, so it can be asserted."""

    solver: str
    """The solver's name."""
    cases: tuple[SolverCase, ...]
    """Its verdict on each stage and game."""
    backend: str | None = None
    """The back end that it ran on, if it has one."""

    @property
    def failures(self) -> list[SolverCase]:
        """The cases that are wrong or falsely claimed."""
        return [each for each in self.cases if each.failed]

    @property
    def counts(self) -> dict[str, int]:
        """How many cases have each verdict."""
        counted = Counter(case.verdict for case in self.cases)
        return {str(verdict): counted[verdict] for verdict in SolverVerdict}

    @property
    def features(self) -> dict[str, "Conformance"]:
        """The record on each feature alone."""
        return {
            name: replace(self, cases=tuple(each for each in self.cases if each.feature == name))
            for name in dict.fromkeys(each.feature for each in self.cases)
        }

    @property
    def failed_features(self) -> list[str]:
        """The features that have a failure."""
        return list(dict.fromkeys(each.feature for each in self.failures))

    @property
    def passed(self) -> bool:
        """No answer was wrong, and there was one: declining every game is no pass."""
        return not self.failures and self.counts[SolverVerdict.RIGHT] > 0

    @property
    def summary(self) -> str:
        """The outcome and the counts, in one line."""
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.counts.items())
        on = f" on {self.backend}" if self.backend not in (None, self.solver) else ""
        return f"{self.solver}{on} {'passes' if self.passed else 'fails'}: {counts}"

    def failure_lines(self) -> Iterator[str]:
        """Each feature that fails, and under it what went wrong."""
        for name, part in self.features.items():
            if part.failures:
                yield f"{name}: {len(part.failures)} of {len(part.cases)} fail"
                yield from (f"  {each.name}: {each.detail}" for each in part.failures)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return "\n".join([self.summary, *self.failure_lines()])


def known_games(features: Iterable[str] | None = None) -> list[dict[str, Any]]:
    """The cases of these features, or of all, as plain data. A batch is drawn from all."""
    text = (resources.files(__package__) / "known_games.json").read_text(encoding="utf-8")
    cases = json.loads(text)
    known = [*dict.fromkeys(each["feature"] for each in cases), _BATCHES]
    wanted = known if features is None else [one_of("feature", each, known) for each in features]
    return [each for each in cases if each["feature"] in wanted or _BATCHES in wanted]


def conform(entrant: Entrant, kit: Sequence[Optimum], limits: Limits) -> Conformance:
    tolerance, solver = limits.tolerance + _KNOWN_TO, entrant.solver
    cases = [
        entrant.attempt(each.subject, limits).evaluated(each.subject).judged(each, tolerance)
        for each in kit
    ]
    if solver and hasattr(getattr(solver, "plugged", None), "solve_many"):
        right = (each for each, case in zip(kit, cases, strict=True) if case.verdict == "right")
        cases += _in_one_batch(solver, right, limits._replace(tolerance=tolerance))
    backend = entrant.backend or getattr(solver, "backend", None)
    return Conformance(entrant.name, tuple(cases), backend)


def _in_one_batch(solver: Solver, right: Iterable[Optimum], limits: Limits) -> Iterator[SolverCase]:
    """Some stages that it got right alone. A batch has one gap, so they are of one size."""
    alike = (each for each in right if 0.01 <= each.scale <= 100)
    pairs = [(each, each.subject) for each in alike if isinstance(each.subject, BaseStage)]
    pairs = pairs[:: 1 + len(pairs) // _MOST_IN_A_BATCH]
    deadline = Deadline.of(limits.seconds and limits.seconds * len(pairs))
    results = solver.solve_many([stage for _, stage in pairs], limits.gap, deadline)
    for optimum, stage in pairs:
        attempt = Attempt.of(lambda: checked_claim(stage, next(results)))  # noqa: B023
        named = replace(optimum, name=f"{optimum.name}, in a batch", feature=_BATCHES)
        yield attempt.evaluated(stage).judged(named, limits.tolerance)
        if attempt.claim is None:  # An error ends the batch.
            return
