"""`conform`: a solver on stages and games whose values are known without our solvers.

The cases are in known_games.json. They are synthetic, or from the literature where their `source`
says so, and benchmarks/known_answers.py recomputes every value with SciPy alone.
"""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from typing import Any

import numpy as np

from privgame.api.plain_games import built
from privgame.api.solving import solve
from privgame.inputs.python_files import resolve
from privgame.models.checks import one_of, positive
from privgame.models.errors import DeclinedError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.bellman import AllAtOnce
from privgame.solvers.game.once import as_game
from privgame.solvers.stage.claims import checked_claim
from privgame.solvers.stage.plugins import PlugIn
from privgame.solvers.stage.registry import Auto, find
from privgame.solvers.stage.solver import DEFAULT_GAP, Solver, absolute_gap
from privgame.validation.checks.attempts import (
    Attempt,
    GameAnswer,
    Optimum,
    SolverCase,
    StageAnswer,
)
from privgame.validation.checks.conformance import Conformance

_KNOWN_TO = 1e-8
_BATCHES, _MOST_IN_A_BATCH = "batches", 12


def conform(
    solver: object,
    *,
    features: Iterable[str] | str | None = None,
    backend: str | None = None,
    tolerance: float = 1e-6,
    gap: float = DEFAULT_GAP,
    time_limit: float | None = None,
) -> Conformance:
    """Run a solver on stages and games with known answers. In a test: `assert conform(mine)`.

    `features` picks some of the features that a report lists, and by default all are run. An answer
    is right within `tolerance` times the scale of the payoff. A stage is solved to `gap`, and a
    game to half the tolerance. `time_limit` is the seconds that the solver is told it has for each.
    """
    gap, tolerance = positive("gap", gap), positive("tolerance", tolerance)
    entrant = Entrant(solver, backend, gap, tolerance, time_limit)
    name, optima, tolerance = entrant.name, kit(features), tolerance + _KNOWN_TO
    cases = [entrant.attempt(each.subject).judged(each, tolerance) for each in optima]
    if isinstance(entrant.solver, PlugIn) and entrant.solver.takes_batches:
        right = (each for each, case in zip(optima, cases, strict=True) if case.verdict == "right")
        cases += _in_one_batch(entrant.solver, right, gap, tolerance, time_limit)
    return Conformance(name, tuple(cases), backend or getattr(entrant.solver, "backend", None))


def kit(features: Iterable[str] | str | None = None) -> list[Optimum]:
    """The cases of these features, or of all. A batch is drawn from all."""
    file = resources.files("privgame.validation.checks") / "known_games.json"
    cases = json.loads(file.read_bytes())
    known = [*dict.fromkeys(each["feature"] for each in cases), _BATCHES]
    features = [features] if isinstance(features, str) else features
    wanted = known if features is None else [one_of("feature", each, known) for each in features]
    return [
        Optimum(each["name"], built(each), value, value, each["feature"])
        for each in cases
        if each["feature"] in wanted or _BATCHES in wanted
        for value in [np.ravel(each["value"]).astype(float)]
    ]


def as_solver(solver: object, backend: str | None = None) -> Solver:
    auto = isinstance(solver, str) and solver == "auto"
    return Auto(backend) if auto else find(resolve(solver), backend)


@dataclass
class Entrant:
    """A solver as `solve` takes it, with its limits for one stage or game."""

    wanted: Any
    backend: str | None
    gap: float
    tolerance: float
    seconds: float | None

    @cached_property
    def solver(self) -> Solver | None:
        """Made in the process that runs it. Our solver of games from arrays has none."""
        for_arrays = isinstance(self.wanted, str) and self.wanted == AllAtOnce.name
        return None if for_arrays else as_solver(self.wanted, self.backend)

    @property
    def name(self) -> str:
        return self.solver.name if self.solver else AllAtOnce.name

    def attempt(self, subject: object) -> Attempt:
        game, deadline = as_game(subject), Deadline.of(self.seconds)

        def answer() -> StageAnswer | GameAnswer:
            if game.single_stage:
                return StageAnswer(self.claim(game.single_stage, deadline))
            policy = self.policy(game)
            bound = math.inf if policy.error_bound is None else policy.error_bound
            return GameAnswer(policy.profiles, game.sense * policy.values.ravel(), bound)

        return Attempt.of(answer)

    def claim(self, stage: BaseStage, deadline: Deadline) -> Claim:
        if (solver := self.solver) is None:
            raise DeclinedError("it takes only games from arrays")
        if reason := solver.declines(stage):
            raise DeclinedError(reason)
        if isinstance(solver, PlugIn):  # Its result would hold our figures in place of its own.
            return solver.answer(stage, absolute_gap(self.gap, stage.scale()), deadline)
        return checked_claim(stage, solver.solve(stage, self.gap, deadline))

    def policy(self, game: MarkovGame) -> MarkovPolicy:
        solver = self.solver if isinstance(self.solver, PlugIn) else self.wanted
        return solve(
            game,
            solver,
            backend=self.backend,
            tolerance=self.tolerance / 2,
            time_limit=self.seconds,
        ).policy


def _in_one_batch(
    solver: Solver, right: Iterable[Optimum], gap: float, tolerance: float, seconds: float | None
) -> Iterator[SolverCase]:
    """Some stages that it got right alone. A batch has one gap, so they are of one size."""
    alike = [e for e in right if as_game(e.subject).single_stage and 0.01 <= e.scale <= 100]
    alike = alike[:: 1 + len(alike) // _MOST_IN_A_BATCH]
    deadline = Deadline(seconds and seconds * len(alike))
    results = solver.solve_many([each.subject for each in alike], gap, deadline)
    answers = (StageAnswer(checked_claim(each.stage, each)) for each in results)
    for each in alike:
        attempt = Attempt.of(answers.__next__)
        named = each._replace(name=f"{each.name}, in a batch", feature=_BATCHES)
        yield attempt.judged(named, tolerance)
        if attempt.answer is None:  # An error ends the batch.
            return
