"""`sweep`: one stage at many prices, or a family of stages or games at many parameters."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from privgame.api.solving import SolverChoice, expect_stage
from privgame.inputs.python_files import resolve
from privgame.models.checks import Floats, naming, numbers, positive, refuse_masked
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import as_columns
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.progress import Progress, silent
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.loop import DEFAULT_TOLERANCE
from privgame.solvers.game.once import as_game
from privgame.solvers.stage.problem import problem_of
from privgame.solvers.stage.registry import choose, choose_for_all, find
from privgame.solvers.stage.solver import DEFAULT_GAP
from privgame.validation.checks.plugged_games import solve_with
from privgame.validation.checks.ranges import Parameters, Ranges, written

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("value", "lower_bound", "upper_bound", "status")


@dataclass(frozen=True, eq=False)
class Sweep:
    """One stage solved at many prices. Each array has the shape of `prices`."""

    prices: Floats
    """The prices, as given."""
    values: Floats
    """What the action found at each price earns."""
    lower_bounds: Floats | None
    """Each optimum is at least this. It is None if the solver gives no such bound."""
    upper_bounds: Floats | None
    """Each optimum is at most this. It is None if the solver gives no such bound."""
    accuracies: Floats | None
    """For a `Stage`, the accuracy of each release."""
    leaks: Floats | None
    """For a `Stage`, the chance that the attack on each release succeeds."""
    solver: str
    """The name of the solver."""


@overload
def sweep(stage: BaseStage, prices: ArrayLike, solver: SolverChoice = ..., **_: Any) -> Sweep: ...
@overload
def sweep(stage: Callable[..., object], *, over: Mapping[str, Any], **_: Any) -> "pd.DataFrame": ...
def sweep(  # type: ignore[misc]
    stage: BaseStage | Callable[..., object],
    prices: ArrayLike | None = None,
    solver: SolverChoice = "auto",
    *,
    over: Mapping[str, Any] | None = None,
    backend: str | None = None,
    gap: float | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> "Sweep | pd.DataFrame":
    """Solve a stage at many prices, or a whole family of stages or games.

    `sweep(stage, prices)` takes any stage that has one price, and ignores that price. It gives
    arrays in the shape of `prices`.

    `sweep(build, over={"cost": [1, 2, 3]})` solves `build(cost=...)` for every combination of the
    listed values. It gives a DataFrame of the parameters, "value", "lower_bound", "upper_bound" and
    "status", and for stages both players' variables. `progress(done, total)` counts each member
    twice: as it is built, and as it is solved. `gap` is a stage's gap, or a game's tolerance.
    """
    gap, deadline = None if gap is None else positive("gap", gap), Deadline.of(time_limit)
    if (prices is None) == (over is None) or callable(stage) == (over is None):
        raise InputError(
            "Give a stage and its prices, or a function that builds a stage or a game and "
            "over={name: values}. Name a solver with solver=."
        )
    if callable(stage):
        solving = partial(_solved, wanted=resolve(solver), backend=backend, gap=gap)
        return _family(stage, over, partial(solving, deadline=deadline), progress or silent)
    if (count := len(problem_of(expect_stage(stage)).prices)) != 1:
        raise InputError(
            f"This stage has {count} prices, and not one. To vary anything else, give "
            "a function that builds it, and over={name: values}."
        )
    given = numbers("prices", prices)
    chosen = choose(resolve(solver), stage, backend, given.size)
    gap = gap or DEFAULT_GAP
    if isinstance(stage, Stage):  # whose solvers may answer all prices as arrays
        flat = chosen.sweep(stage, given.ravel(), gap, deadline)
        columns = [flat.values, flat.values, flat.upper_bounds, flat.accuracies, flat.leaks]
    else:
        stages = [stage.at_prices([price]) for price in given.ravel().tolist()]
        results = list(chosen.solve_many(stages, gap, deadline))
        figures = ([getattr(each, name) for each in results] for name in _COLUMNS[:3])
        columns = [None if None in each else np.array(each) for each in figures] + [None, None]
    shaped: list[Any] = [None if each is None else each.reshape(given.shape) for each in columns]
    return Sweep(given, *shaped, solver=chosen.name)  # type: ignore[misc]


def _family(
    build: Callable[..., object],
    over: Any,
    solved: Callable[[list[Any]], Iterator[Any]],
    progress: Progress,
) -> "pd.DataFrame":
    import pandas as pd

    if not isinstance(over, Mapping) or not over:
        raise InputError("Say which values to try, as in over={'cost': [0, 0.1, 0.2]}.")
    for name in over.keys() & set(_COLUMNS):
        raise InputError(f"The table has a column {name!r} of its own. Rename that parameter.")
    ranges = Ranges({name: _listed(name, values) for name, values in over.items()})
    ranges.check_build(build)
    members, built, rows = list(ranges.combinations()), [], list[Parameters]()
    for parameters in members:
        built.append(_built(build, parameters))
        progress(len(built), 2 * len(members))
    answers, taken = solved(built), (*over, *_COLUMNS)
    for parameters in members:
        with naming(lambda: f"At {written(members[len(rows)])}"):
            answer = next(answers)
        figures = (answer.value, answer.lower_bound, answer.upper_bound, str(answer.status))
        actions = as_columns(answer.actions, taken) if isinstance(answer, StageResult) else {}
        rows.append(parameters | dict(zip(_COLUMNS, figures, strict=True)) | actions)
        progress(len(members) + len(rows), 2 * len(members))
    return pd.DataFrame(rows).astype(dict.fromkeys(_COLUMNS[:3], float))


def _solved(
    built: list[Any], wanted: object, backend: str | None, gap: float | None, deadline: Deadline
) -> Iterator[Any]:
    """The stages go to their solver as one batch."""
    wanted = wanted if isinstance(wanted, str) else find(wanted)
    stages = [each for each in built if isinstance(each, BaseStage)]
    results: Iterator[StageResult] = iter(())
    if stages:
        chosen = choose_for_all(wanted, stages, backend)
        results = chosen.solve_many(stages, gap or DEFAULT_GAP, deadline)
    tolerance = gap or DEFAULT_TOLERANCE
    return (
        solve_with(each, wanted, tolerance, backend=backend, deadline=deadline)
        if isinstance(each, MarkovGame)
        else next(results)
        for each in built
    )


def _listed(name: str, values: Any) -> list[Any]:
    refuse_masked(name, values)
    values = values.tolist() if hasattr(values, "tolist") else values
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    return list(values) if several else [values]


def _built(build: Callable[..., object], parameters: Parameters) -> object:
    with naming(lambda: f"At {written(parameters)}"):
        try:
            built = build(**parameters)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"building the game raised {error!r}.") from error
        return built if isinstance(built, BaseStage) else as_game(built)
