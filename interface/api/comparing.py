"""`compare`: several solvers on the same stages, with one gap and one time limit."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from privgame.api.conforming import as_solver
from privgame.api.isolation import Make, attempts
from privgame.inputs.paths import is_reference
from privgame.inputs.python_files import load
from privgame.models.checks import positive, whole
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, PrivgameError
from privgame.models.maxmin.stage import BaseStage
from privgame.models.progress import Progress
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.solver import DEFAULT_GAP
from privgame.validation.checks.comparison import scored
from privgame.validation.checks.conformance import Attempt
from privgame.validation.checks.reference import Reference
from privgame.validation.checks.suites import SUITES, suite_stages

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
    """A row for each solver and stage, with its verdict, shortfall and seconds.

    `solvers` is a list, or a table by label. "NAME@BACKEND" names a back end too. `stages` is a
    list or a table of stages, "FILE.py:NAME", or names of our suites; by default it is all of them.
    An answer is right within `tolerance`, by default the larger of 1e-6 and twice the gap.
    Each solver runs in its own process, and `time_limit` is for one stage.
    """
    gap, time_limit = positive("gap", gap), positive("time_limit", time_limit)
    tolerance = max(1e-6, 2 * gap) if tolerance is None else positive("tolerance", tolerance)
    entrants, named = _entrants(solvers), _stages(stages, whole("seed", seed))
    runs = [(each, gap) for each in entrants.values()] + [(Reference, min(gap, tolerance / 10))]
    made: list[list[Attempt]] = []
    for make, asked in runs:
        made.append([])
        for attempt in attempts(make, list(named.values()), asked, time_limit):
            made[-1].append(attempt)
            if progress:
                progress(sum(map(len, made)), len(runs) * len(named))
    return scored(named, dict(zip(entrants, made, strict=False)), made[-1], tolerance)


def _entrants(solvers: object) -> dict[str, Make]:
    """Each solver's label, and how to make it. A name that is wrong fails before any work."""
    if isinstance(solvers, str) or not isinstance(solvers, Iterable):
        solvers = [solvers]
    given = solvers.items() if isinstance(solvers, Mapping) else ((None, each) for each in solvers)
    entrants: dict[str, Make] = {}
    for label, solver in given:
        name, backend = solver, None
        if isinstance(solver, str) and "@" in solver.rpartition(":")[2]:
            name, _, backend = solver.rpartition("@")
        found = as_solver(name, backend)
        label = first = str(label or (f"{found.name}@{backend}" if backend else found.name))
        for copy in range(2, len(entrants) + 2):
            label = f"{first} ({copy})" if label in entrants else label
        entrants[label] = partial(as_solver, name, backend)
    if not entrants:
        raise InputError("There is no solver to compare.")
    return entrants


def _stages(given: Any, seed: int) -> dict[str, BaseStage]:
    if isinstance(given, str) and is_reference(given):
        reference, given = given, load(given)
        try:
            given = given() if callable(given) else given
            given = given if isinstance(given, Mapping | BaseStage) else list(given)
        except PrivgameError:
            raise
        except Exception as error:
            raise InputError(f"Getting the stages from {reference} raised {error!r}.") from error
    if given is None:
        return suite_stages(SUITES, seed)
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    if not isinstance(given, Mapping):
        listed = list(given)
        if listed and all(isinstance(each, str) for each in listed):
            return suite_stages(listed, seed)
        given = {f"stage {place}": each for place, each in enumerate(listed, start=1)}
    if not given:
        raise InputError("There is no stage to compare the solvers on.")
    for name, stage in given.items():
        if not isinstance(stage, BaseStage):
            raise InputError(f"{name} is a {type(stage).__name__}, and compare takes stages.")
        if isinstance(stage, Stage):
            feasible_point(stage)
    return {str(name): stage for name, stage in given.items()}
