"""`compare`: several solvers on the same stages and games, with one gap and one time limit."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from privgame.api.conforming import as_solver
from privgame.api.isolation import attempts
from privgame.api.plain_games import built
from privgame.inputs.paths import is_reference
from privgame.inputs.python_files import load
from privgame.models.checks import positive, whole
from privgame.models.errors import InputError, PrivgameError
from privgame.models.maxmin.stage import BaseStage
from privgame.models.progress import Progress
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.solver import DEFAULT_GAP
from privgame.validation.checks.attempts import Attempt, Entrant, Limits, Subject
from privgame.validation.checks.comparison import REFERENCE, scored
from privgame.validation.checks.suites import SUITES, drawn

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_TIME_LIMIT = 10.0


def compare(
    solvers: object,
    stages: object = None,
    *,
    gap: float = DEFAULT_GAP,
    time_limit: float = DEFAULT_TIME_LIMIT,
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
    gap, time_limit = positive("gap", gap), positive("time_limit", time_limit)
    tolerance = max(1e-6, 2 * gap) if tolerance is None else positive("tolerance", tolerance)
    entrants, named = _entrants(solvers), _subjects(stages, whole("seed", seed))
    runs = [(each, Limits(gap, tolerance, time_limit)) for each in entrants.values()]
    runs.append((REFERENCE, Limits(min(gap, tolerance / 10), tolerance / 5, time_limit)))
    made: list[list[Attempt]] = []
    for entrant, limits in runs:
        made.append([])
        for attempt in attempts(entrant, list(named.values()), limits):
            made[-1].append(attempt)
            if progress:
                progress(sum(map(len, made)), len(runs) * len(named))
    return scored(named, dict(zip(entrants, made, strict=False)), made[-1], tolerance)


def _entrants(solvers: object) -> dict[str, Entrant]:
    """By label. A name that is wrong fails before any work."""
    if isinstance(solvers, str) or not isinstance(solvers, Iterable):
        solvers = [solvers]
    given = solvers.items() if isinstance(solvers, Mapping) else ((None, each) for each in solvers)
    entrants: dict[str, Entrant] = {}
    for label, solver in given:
        wanted, backend = solver, None
        if isinstance(solver, str) and "@" in solver.rpartition(":")[2]:
            wanted, _, backend = solver.rpartition("@")
        name = Entrant(as_solver, wanted, backend).name
        label = first = str(label or (f"{name}@{backend}" if backend else name))
        for copy in range(2, len(entrants) + 2):
            label = f"{first} ({copy})" if label in entrants else label
        entrants[label] = Entrant(as_solver, wanted, backend)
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
            return {name: built(data) for name, data in drawn(listed, seed).items()}
        given = {
            f"{'stage' if isinstance(each, BaseStage) else 'game'} {place}": each
            for place, each in enumerate(listed, start=1)
        }
    if not given:
        raise InputError("There is no stage or game to compare the solvers on.")
    for name, each in given.items():
        if not isinstance(each, Subject):
            raise InputError(
                f"{name} is a {type(each).__name__}, and compare takes stages or games."
            )
        if isinstance(each, BaseStage):
            feasible_point(each)
    return {str(name): each for name, each in given.items()}
