"""A solver's record on the conformance kit."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from privgame.validation.checks.attempts import SolverCase, SolverVerdict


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
