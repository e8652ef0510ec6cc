"""The search for a counterexample in any space of games, and its verdict."""

import enum
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from privgame.models.errors import InputError
from privgame.models.progress import Progress
from privgame.models.wording import shortened
from privgame.solvers.deadline import Deadline
from privgame.validation.checks.ranges import Parameters, Span
from privgame.validation.checks.trials import NoGameError, Trial

if TYPE_CHECKING:
    from privgame.validation.checks.proposition import Proposition

Case = TypeVar("Case")
# The seconds for a search, for a slow family's first round and for a proof, unless one is set.
SEARCHING, _COVERING, _PROVING = 8.0, 120.0, 60.0
_PROVING_SHARE = 0.8  # of what is left of a time limit
_SHRINKING_SHARE = 0.3  # of the time limit, on top of it
_MOST_SKIPPED_PER_TRIAL = 256


class Verdict(enum.StrEnum):
    """What `verify` concludes about a formula."""

    PROVED = "proved"
    """It holds at every point of the ranges, exactly or to a stated tolerance."""
    REFUTED = "refuted"
    """A solved program confirms that it fails on the counterexample."""
    UNREFUTED = "unrefuted"
    """The search found nothing, and no proof was reached."""
    INCONCLUSIVE = "inconclusive"
    """Most of the ranges gave no game, or none that could be solved. It is not a pass."""


@dataclass(frozen=True, repr=False)
class Verification:
    """What `verify` found. It is true if the formula is proved or unrefuted."""

    verdict: Verdict
    """One of "proved", "refuted", "unrefuted" and "inconclusive"."""
    why: str
    """The ground for the verdict. If it is "unrefuted", what stood in the way of a proof."""
    counterexample: Trial | None
    """A game on which the formula fails, made as simple as it could be."""
    proposition: "Proposition | None"
    """What was proved over the ranges, with the steps of its proof."""
    tried: dict[str, int]
    """How many games of each kind were tried."""
    tolerance: float
    """The share of the payoff's scale by which a figure could be off."""
    timed_out: bool
    """Whether the time limit ended the search."""
    swept: int
    """How many more prices were tried, close together, on a few stages."""
    skipped: int
    """How many values of a family's parameters gave no game, or none that could be solved."""
    gaps: tuple[str, ...]
    """Where those values lie, and why they gave no game: a sentence for each cause."""
    untried: dict[str, float]
    """For each of a family's ranges, its longest stretch with no trial, as a share of it."""
    first: Trial | None = field(compare=False)
    """The first trial, whose game is the simplest."""

    @property
    def passed(self) -> bool:
        """Whether the formula is proved or unrefuted."""
        return self.verdict in (Verdict.PROVED, Verdict.UNREFUTED)

    @property
    def games(self) -> int:
        """How many games were tried."""
        return sum(self.tried.values())

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        where = f" at {self.counterexample.where}" if self.counterexample else ""
        if self.verdict is Verdict.UNREFUTED:
            where = f" on {self.games:,} games within {self.tolerance:g}"
            for name, share in self.untried.items():
                where += f", with no trial in {share:.0%} of {name}'s range" * (share > 0.01)
            where += ", which is no proof"
        return f"<{self.verdict}{where}: {' '.join([self.why, *self.gaps])}>"


class Space(ABC, Generic[Case]):
    """Where a formula is claimed to hold. A case is whatever the space builds a game from."""

    ranges: dict[str, Span] = {}  # noqa: RUF012
    """The parameters whose untried stretches are reported."""
    is_finite = False
    """Whether a `scan` that comes to its end has offered every case."""

    @abstractmethod
    def trial(self, case: Case, tolerance: float) -> Trial:
        """Build a game, ask the formula, and judge its reply. This may raise a `NoGameError`."""

    @abstractmethod
    def draw(self, search: "Search[Case]") -> None:
        """Offer the search simple cases, which refute most wrong formulas."""

    def scan(self, search: "Search[Case]") -> None:
        """Offer it more, after a proof has been tried."""

    @abstractmethod
    def simpler(self, case: Case, found: Trial) -> Iterator[Case]:
        """Cases that are strictly simpler than one that failed, the boldest steps first."""

    @abstractmethod
    def around(self, trial: Trial) -> tuple[Any, Parameters]:
        """A `Family` through a trial's game, for a plot, and the parameters of that game in it."""


# Given a search, the absolute tolerance and a deadline: a proposition, or what stood in the way.
Prove = Callable[["Search[Any]", float, Deadline], "Proposition | str"]


class _EndedError(Exception):
    """A counterexample was found, or the games or the time are spent."""


class Search(Generic[Case]):
    """Searches briefly, tries to prove, searches on, and shrinks what it finds."""

    def __init__(
        self,
        space: Space[Case],
        tolerance: float,
        games: int,
        time_limit: float | None,
        progress: Progress,
    ) -> None:
        self._space, self._tolerance, self._progress = space, tolerance, progress
        self.games, self.seconds, self._is_set = games, time_limit or SEARCHING, bool(time_limit)
        self.deadline, self._covering = Deadline(self.seconds), Deadline(time_limit or _COVERING)
        self.is_covering = False
        """While a space is covering its ranges once, the usual time limit gives way."""
        self._tried: Counter[str] = Counter()
        self._judged: list[tuple[Parameters, float, float]] = []
        self._skipped: list[tuple[Parameters, str]] = []
        self._first: Trial | None = None
        self._found: tuple[Case, Trial] | None = None

    def run(self, prove: Prove | None) -> Verification:
        space, is_complete = self._space, False
        outcome: Proposition | str = "Too few values gave a game."
        with suppress(_EndedError):
            space.draw(self)
        if not (self._judged or self._skipped):
            raise InputError(
                "There is no game to try: none is feasible and accepted in these ranges."
            )
        if space.is_finite:
            outcome = "Not all of the listed values were tried and gave a game."
        elif not space.ranges:
            outcome = "A proof needs a family: a function that builds the game, and ranges for it."
        elif prove is None:
            outcome = "No proof was asked for."
        elif not (self._found or self._is_thin):
            seconds = _PROVING_SHARE * self.deadline.left if self._is_set else _PROVING
            with suppress(_EndedError):
                outcome = prove(self, self._tolerance * self._least_scale, Deadline(seconds))
            self.deadline = self.deadline if self._is_set else Deadline(self.seconds)
        if isinstance(outcome, str) and not self._found:
            with suppress(_EndedError):
                space.scan(self)
                is_complete = space.is_finite
        return self._concluded(outcome, is_complete)

    def attempt(self, kind: str | None, case: Case) -> Trial | None:
        """Try a case while there is time. One of no kind does not count against `games`."""
        self.end_if_spent(counting=bool(kind))
        return self.examine(kind, case)

    def end_if_spent(self, counting: bool = True) -> None:
        """End the search if its games or its time are spent."""
        hopeless = len(self._skipped) > _MOST_SKIPPED_PER_TRIAL * (1 + len(self._judged))
        spent = counting and self._tried.total() >= self.games
        if spent or hopeless or (self._is_late and (self._judged or self._skipped)):
            raise _EndedError

    def examine(self, kind: str | None, case: Case) -> Trial | None:
        """Try a case, whatever the limits. The result is None if it gives no game."""
        try:
            trial = self._space.trial(case, self._tolerance)
        except NoGameError as error:
            self._skipped.append((error.parameters, str(error)))
            return None
        self._tried.update([kind] if kind else [])
        self._judged.append((trial.parameters, trial.scale, abs(trial.optimal)))
        self._first = self._first or trial
        self._progress(min(self._tried.total(), self.games), self.games)
        if trial.reason:
            self._found = case, trial
            raise _EndedError
        return trial

    @property
    def _is_late(self) -> bool:
        return (self._covering if self.is_covering else self.deadline).passed

    @property
    def _is_thin(self) -> bool:
        return len(self._skipped) > len(self._judged)

    @property
    def _least_scale(self) -> float:
        """A proof holds to one tolerance, which is no looser than the search's was anywhere."""
        _, scales, values = zip(*self._judged, strict=True)
        return float(min(min(scales), max(max(values), min(scales) / 1000)))

    def _concluded(self, outcome: "Proposition | str", is_complete: bool) -> Verification:
        found, proposition = self._found and self._shrunk(*self._found), None
        if found:
            verdict, why = Verdict.REFUTED, f"{found.reason[0].upper()}{found.reason[1:]}."
        elif self._is_thin:
            counts = f"{len(self._skipped):,} of {len(self._skipped) + len(self._judged):,}"
            verdict, why = Verdict.INCONCLUSIVE, f"{counts} values gave no game to judge by."
        elif not isinstance(outcome, str):
            verdict, why, proposition = Verdict.PROVED, outcome.summary, outcome
        elif is_complete and not self._skipped:
            verdict, why = Verdict.PROVED, "Every listed value was tried, and it holds at each."
        else:
            verdict, why = Verdict.UNREFUTED, outcome
        untried = {
            name: float(np.diff(sorted([*ends, *(each[name] for each, *_ in self._judged)])).max())
            / (ends[1] - ends[0])
            for name, ends in self._space.ranges.items()
        }
        return Verification(
            verdict,
            why,
            found,
            proposition,
            dict(self._tried),
            self._tolerance,
            timed_out=not (found or proposition or is_complete) and self._is_late,
            swept=len(self._judged) - self._tried.total(),
            skipped=len(self._skipped),
            gaps=tuple(self._gaps()),
            untried=untried,
            first=self._first,
        )

    def _shrunk(self, case: Case, found: Trial) -> Trial:
        """Take any simpler case that still fails, until there is none."""
        deadline = Deadline(_SHRINKING_SHARE * self.seconds)
        waiting = self._space.simpler(case, found)
        while not deadline.passed and (simpler := next(waiting, None)) is not None:
            with suppress(NoGameError):
                if (trial := self._space.trial(simpler, self._tolerance)).reason:
                    found, waiting = trial, self._space.simpler(simpler, trial)
        return found

    def _gaps(self) -> Iterator[str]:
        """Messages that differ only in their numbers have one cause."""
        causes: dict[str, list[tuple[Parameters, str]]] = {}
        for each in self._skipped:
            causes.setdefault(re.sub(r"[-+]?\d[\d.e+-]*", "", each[1]), []).append(each)
        for group in sorted(causes.values(), key=len, reverse=True)[:5]:
            spans = (self._extent(name, [each[name] for each, _ in group]) for name in group[0][0])
            yield f"No game for {', '.join(spans)}: {group[0][1]}"

    def _extent(self, name: str, values: list[Any]) -> str:
        if name in self._space.ranges and min(values) < max(values):
            return f"{name} from {min(values):.4g} to {max(values):.4g}"
        return f"{name}={shortened(' or '.join(dict.fromkeys(map(repr, values))))}"
