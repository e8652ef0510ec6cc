"""`conform`: a solver on games with known answers."""

from collections.abc import Iterable

import numpy as np

from privgame.api.plain_games import built
from privgame.inputs.python_files import resolve
from privgame.models.checks import positive
from privgame.solvers.stage.registry import Auto, find
from privgame.solvers.stage.solver import DEFAULT_GAP, Solver
from privgame.validation.checks import conformance
from privgame.validation.checks.attempts import Entrant, Limits, Optimum


def as_solver(solver: object, backend: str | None = None) -> Solver:
    auto = isinstance(solver, str) and solver == "auto"
    return Auto(backend) if auto else find(resolve(solver), backend)


def conform(
    solver: object,
    *,
    features: Iterable[str] | str | None = None,
    backend: str | None = None,
    tolerance: float = 1e-6,
    gap: float = DEFAULT_GAP,
    time_limit: float | None = None,
) -> conformance.Conformance:
    """Run a solver on stages and games with known answers. In a test: `assert conform(mine)`.

    `features` picks some of the features that a report lists, and by default all are run. An answer
    is right within `tolerance` times the scale of the payoff. A stage is solved to `gap`, and a
    game to half the tolerance. `time_limit` is the seconds that the solver is told it has for each.
    """
    limits = Limits(positive("gap", gap), positive("tolerance", tolerance), time_limit)
    entrant = Entrant(as_solver, solver, backend)
    entrant.solver  # noqa: B018  (a wrong name is bad input, and no wrong answer)
    return conformance.conform(entrant, kit(features), limits)


def kit(features: Iterable[str] | str | None = None) -> list[Optimum]:
    cases = conformance.known_games([features] if isinstance(features, str) else features)
    return [
        Optimum(each["name"], built(each), value, value, each["feature"])
        for each in cases
        for value in [np.ravel(each["value"]).astype(float)]
    ]
