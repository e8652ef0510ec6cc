"""`sweep`: one stage at many prices, or a family of stages or games at many parameters."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from privgame.api.solving import Solvable, SolverChoice, SweepOptions, expect_stage
from privgame.inputs.python_files import resolve
from privgame.models.checks import numbers, positive, refuse_masked
from privgame.models.errors import InputError, located
from privgame.models.maxmin.policy import as_columns
from privgame.models.maxmin.results import Sweep
from privgame.models.maxmin.stage import BaseStage
from privgame.models.progress import Progress, silent
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.once import as_game
from privgame.solvers.game.outer_loop import DEFAULT_TOLERANCE
from privgame.solvers.stage.registry import choose, choose_for_all
from privgame.solvers.stage.solver import DEFAULT_GAP
from privgame.validation.checks.plugged_games import found, solve_with
from privgame.validation.checks.ranges import Parameters, Ranges, written

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("value", "lower_bound", "upper_bound", "status")
_FOR_GAMES = "To vary a game, give a function that builds it, and over={name: values}."


@overload
def sweep(
    stage: BaseStage, prices: ArrayLike, solver: SolverChoice = ..., **_: Unpack[SweepOptions]
) -> Sweep: ...
@overload
def sweep(
    stage: Callable[..., object],
    *,
    over: Mapping[str, Any],
    solver: SolverChoice = ...,
    **_: Unpack[SweepOptions],
) -> "pd.DataFrame": ...
def sweep(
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
        members, wanted = _members(stage, over), found(resolve(solver), backend)
        return _family(stage, members, wanted, backend, gap, deadline, progress or silent)
    if (count := len(expect_stage(stage, _FOR_GAMES).prices)) != 1:
        raise InputError(
            f"This stage has {count} prices, and not one. To vary anything else, give "
            "a function that builds it, and over={name: values}."
        )
    given = numbers("prices", prices)
    chosen = choose(resolve(solver), stage, backend, given.size)
    flat = chosen.sweep(stage, given.ravel(), gap or DEFAULT_GAP, deadline)
    arrays: Any = {name: each for name, each in vars(flat).items() if isinstance(each, np.ndarray)}
    return replace(flat, **{name: each.reshape(given.shape) for name, each in arrays.items()})


def _members(build: Callable[..., object], over: object) -> list[Parameters]:
    if not isinstance(over, Mapping) or not over:
        raise InputError("Say which values to try, as in over={'cost': [0, 0.1, 0.2]}.")
    listed = {}
    for name, given in over.items():
        if name in _COLUMNS:
            raise InputError(f"The table has a column {name!r} of its own. Rename that parameter.")
        refuse_masked(name, given)
        values = given.tolist() if hasattr(given, "tolist") else given
        several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        listed[name] = list(values) if several else [values]
    (ranges := Ranges(listed)).check_build(build)
    return list(ranges.combinations())


def _family(
    build: Callable[..., object],
    members: list[Parameters],
    solver: Any,
    backend: str | None,
    gap: float | None,
    deadline: Deadline,
    progress: Progress,
) -> "pd.DataFrame":
    """The stages go to their solver as one batch."""
    import pandas as pd

    def where() -> str:
        return f"At {written(parameters)}"

    built, rows = list[Solvable](), []
    for parameters in members:
        with located(where):
            try:
                made = build(**parameters)
            except InputError:
                raise
            except Exception as error:
                raise InputError(f"building the game raised {error!r}.") from error
            built.append(made if isinstance(made, BaseStage) else as_game(made))
        progress(len(built), 2 * len(members))
    if stages := [each for each in built if isinstance(each, BaseStage)]:
        chosen = choose_for_all(solver, stages, backend)
        results = chosen.solve_many(stages, gap or DEFAULT_GAP, deadline)
    for parameters, each in zip(members, built, strict=True):
        with located(where):
            if isinstance(each, BaseStage):
                answer: Any = next(results)
                actions = as_columns(answer.actions, (*parameters, *_COLUMNS))
            else:
                tolerance, actions = gap or DEFAULT_TOLERANCE, {}
                answer = solve_with(each, solver, tolerance, deadline, backend=backend)
        figures = (answer.value, answer.lower_bound, answer.upper_bound, str(answer.status))
        rows.append(parameters | dict(zip(_COLUMNS, figures, strict=True)) | actions)
        progress(len(members) + len(rows), 2 * len(members))
    return pd.DataFrame(rows).astype(dict.fromkeys(_COLUMNS[:3], float))
