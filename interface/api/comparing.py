"""`compare`: several solvers on the same stages and games, with one gap and one time limit.

As in qpbenchmark, whether a solver found the optimum is kept apart from whether it told the truth.
"""

import math
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

# Solvers import these on first use, which must not be timed.
import scipy.optimize
import scipy.sparse.linalg  # noqa: F401

from privgame.api.conforming import Entrant
from privgame.api.suites import SUITES, drawn
from privgame.inputs.paths import is_reference
from privgame.inputs.python_files import load
from privgame.models.checks import positive, whole
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, PrivgameError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stage import BaseStage
from privgame.models.progress import Progress
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.once import as_game
from privgame.solvers.processes import Worker
from privgame.solvers.stage.claims import checked_claim
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.plugins import PlugIn
from privgame.solvers.stage.solver import DEFAULT_GAP
from privgame.validation.checks.attempts import Attempt, Optimum
from privgame.validation.checks.evaluating import Subject
from privgame.validation.checks.reference import reference_for, solve_by_program

if TYPE_CHECKING:
    import pandas as pd

_SECONDS_TO_WARM_UP = 120.0
# A solver may overrun its time limit by this many seconds, and this share, before it is stopped.
_GRACE, _GRACE_SHARE = 2.0, 0.2


def compare(
    solvers: object,
    stages: object = None,
    *,
    gap: float = DEFAULT_GAP,
    time_limit: float = 10.0,
    tolerance: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> "pd.DataFrame":
    """A row for each solver and each stage or game, with its verdict, shortfall and seconds.

    `solvers` is a list, or a table by label. `NAME@BACKEND` names a back end too. `stages` is a
    stage or a game, a list or a table of them, `FILE.py:NAME`, or names of our suites; by default
    it is all the suites, drawn from `seed`.

    An answer is right within `tolerance` times the payoff's `scale`, in every state. By default
    that is the larger of 1e-6 and twice the gap. A stage is solved to `gap`, and a game to half the
    tolerance. Each solver runs in its own process, with `time_limit` seconds for each answer. One
    that crashes, or overruns by a fifth and two seconds, is wrong there and starts again on the
    next. Outside Linux, a solver that is an object must be one that can be pickled.

    `value` is what an answer earns, and `best` the most that anyone earned, the reference of
    `verify` included. `proved` says whether the reference's bound shows that to be the optimum.
    """
    import pandas as pd

    gap, time_limit = positive("gap", gap), positive("time_limit", time_limit)
    tolerance = max(1e-6, 2 * gap) if tolerance is None else positive("tolerance", tolerance)
    entrants = _entrants(solvers, gap, tolerance, time_limit)
    named = _subjects(stages, whole("seed", seed))
    referee = _Referee("highs", None, min(gap, tolerance / 10), tolerance / 5, time_limit)
    made: list[Attempt] = []
    for entrant in (*entrants.values(), referee):
        for attempt in _attempts(entrant, [*named.values()], time_limit):
            made.append(attempt)
            if progress:
                progress(len(made), (len(entrants) + 1) * len(named))
    by_game = [
        [*_scored(*each, made[place :: len(named)], tolerance)]
        for place, each in enumerate(named.items())
    ]
    return pd.DataFrame(
        {"solver": label, **rows[place]} for place, label in enumerate(entrants) for rows in by_game
    )


class _Referee(Entrant):
    """What `verify` holds a formula to."""

    def claim(self, stage: BaseStage, deadline: Deadline) -> Claim:
        solver = reference_for(stage, built_in_on_trial=True)
        return checked_claim(stage, solver.solve(stage, self.gap, deadline))

    def policy(self, game: MarkovGame) -> MarkovPolicy:
        return solve_by_program(game, self.tolerance / 2).policy


def _attempts(entrant: Entrant, subjects: list[Subject], seconds: float) -> Iterator[Attempt]:
    """In a process of its own. After a crash or a hang, a new process takes the next game."""

    def attempt(place: int | None) -> Attempt:
        """With None it warms up, as imports are not timed. A plug-in sees no stage for that."""
        if place is not None:
            return entrant.attempt(subjects[place])
        wanted = "highs" if isinstance(entrant.solver, PlugIn) else entrant.wanted
        return replace(entrant, wanted=wanted, seconds=None).attempt(Stage())

    worker, patience = Worker(attempt), seconds * (1 + _GRACE_SHARE) + _GRACE
    try:
        for place in range(len(subjects)):
            started = time.perf_counter()
            try:
                if not worker.running:
                    worker(None, seconds=_SECONDS_TO_WARM_UP)
                    started = time.perf_counter()
                yield worker(place, seconds=patience)
            except TimeoutError:
                yield Attempt(patience, f"it hung, and was stopped after {patience:.3g} s")
            except ChildProcessError as crash:
                yield Attempt(time.perf_counter() - started, f"it crashed: {crash}")
    finally:
        worker.stop()


def _scored(
    name: str, subject: Any, attempts: list[Attempt], tolerance: float
) -> Iterator[dict[str, object]]:
    """Each state is held to the most that anyone earned there. The referee's attempt is last."""
    game, reference = as_game(subject), attempts[-1].answer
    nothing = np.full(len(game.states), math.nan)
    earned = [each.answer.earns(subject) if each.answer else nothing for each in attempts]
    best, at_start = np.fmax.reduce(earned), game.sense * game.initial
    upper = np.maximum(best, reference.upper if reference else math.inf)
    most_scale = reference.scale(subject) if reference else math.inf
    optimum = Optimum(name, subject, best, upper, most_scale=most_scale)
    for attempt, earns in zip(attempts[:-1], earned, strict=False):
        case = attempt.judged(optimum, tolerance, earns)
        yield {
            "stage": name,
            "verdict": str(case.verdict),
            "shortfall": math.nan if case.shortfall is None else case.shortfall,
            "scale": case.scale,
            "seconds": case.seconds,
            "value": at_start @ earns,
            "best": at_start @ best,
            "proved": (upper - best).max() <= tolerance * case.scale,
            "detail": case.detail,
        }


def _entrants(solvers: object, *limits: float) -> dict[str, Entrant]:
    """By label. A name that is wrong fails before any work."""
    if isinstance(solvers, str) or not isinstance(solvers, Iterable):
        solvers = [solvers]
    given = solvers.items() if isinstance(solvers, Mapping) else ((None, each) for each in solvers)
    entrants: dict[str, Entrant] = {}
    for label, solver in given:
        wanted, backend = solver, None
        if isinstance(solver, str) and "@" in solver.rpartition(":")[2]:
            wanted, _, backend = solver.rpartition("@")
        name = Entrant(wanted, backend, *limits).name
        label = first = str(label or (f"{name}@{backend}" if backend else name))
        for copy in range(2, len(entrants) + 2):
            label = f"{first} ({copy})" if label in entrants else label
        entrants[label] = Entrant(wanted, backend, *limits)
    if not entrants:
        raise InputError("There is no solver to compare.")
    return entrants


def _subjects(given: Any, seed: int) -> dict[str, Subject]:
    if isinstance(given, str) and is_reference(given):
        reference, given = given, load(given)
        try:
            given = given() if callable(given) else given
            given = given if isinstance(given, Mapping | Subject) else list(given)
        except PrivgameError:
            raise
        except Exception as error:
            raise InputError(f"Getting the games from {reference} raised {error!r}.") from error
    given = list(SUITES) if given is None else given
    if not isinstance(given, Mapping):
        listed = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
        if listed and all(isinstance(each, str) for each in listed):
            return drawn(listed, seed)
        given = {
            f"{'stage' if isinstance(each, BaseStage) else 'game'} {place}": each
            for place, each in enumerate(listed, start=1)
        }
    if not given:
        raise InputError("There is no stage or game to compare the solvers on.")
    subjects: dict[str, Subject] = {}
    for name, each in given.items():
        if not isinstance(each, Subject):
            raise InputError(
                f"{name} is a {type(each).__name__}, and compare takes stages or games."
            )
        if stage := as_game(each).single_stage:
            feasible_point(stage)
        subjects[str(name)] = stage or each
    return subjects
