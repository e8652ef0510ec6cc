"""Timing a solver in a process of its own, so that its crash or hang costs only one answer."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from privgame.models.context.stage import Stage
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.processes import Worker
from privgame.solvers.stage.plugins import PlugIn
from privgame.solvers.stage.registry import BUILT_IN
from privgame.solvers.stage.solver import Solver
from privgame.validation.checks.conformance import Attempt

_SECONDS_TO_WARM_UP = 120.0
# A solver may overrun its time limit by this many seconds, and this share, before it is stopped.
_GRACE, _GRACE_SHARE = 2.0, 0.2

Make = Callable[[], Solver]


def attempts(
    make: Make, stages: Sequence[BaseStage], gap: float, time_limit: float
) -> Iterator[Attempt]:
    """One attempt for each stage. After a crash or a hang, a new process takes the next stage."""
    worker = Worker(_Entrant(make, stages, gap, time_limit).attempt)
    patience = time_limit * (1 + _GRACE_SHARE) + _GRACE
    try:
        for place in range(len(stages)):
            started = time.perf_counter()
            try:
                if not worker.running:
                    worker(None, seconds=_SECONDS_TO_WARM_UP)
                    started = time.perf_counter()
                yield worker(place, seconds=patience)
            except TimeoutError:
                yield Attempt(patience, detail=f"it hung, and was stopped after {patience:.3g} s")
            except ChildProcessError as crash:
                yield Attempt(time.perf_counter() - started, detail=f"it crashed: {crash}")
    finally:
        worker.stop()


@dataclass
class _Entrant:
    make: Make
    stages: Sequence[BaseStage]
    gap: float
    time_limit: float

    @cached_property
    def solver(self) -> Solver:
        return self.make()

    def attempt(self, place: int | None) -> Attempt:
        """With None it warms up, as imports are not timed. A plug-in sees no stage for that."""
        if place is not None:
            return Attempt.of(self.solver, self.stages[place], self.gap, self.time_limit)
        warming = BUILT_IN["highs"] if isinstance(self.solver, PlugIn) else self.solver
        return Attempt.of(warming, Stage(), self.gap, None)
