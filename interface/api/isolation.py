"""Timing a solver in a process of its own, so that its crash or hang costs only one answer."""

import time
from collections.abc import Iterator, Sequence
from functools import partial

# Solvers import these on first use, which must not be timed.
import scipy.optimize
import scipy.sparse.linalg  # noqa: F401

from privgame.models.context.stage import Stage
from privgame.solvers.processes import Worker
from privgame.solvers.stage.plugins import PlugIn
from privgame.validation.checks.attempts import Attempt, Entrant, Limits, Subject

_SECONDS_TO_WARM_UP = 120.0
# A solver may overrun its time limit by this many seconds, and this share, before it is stopped.
_GRACE, _GRACE_SHARE = 2.0, 0.2


def attempts(entrant: Entrant, subjects: Sequence[Subject], limits: Limits) -> Iterator[Attempt]:
    """One attempt at each. After a crash or a hang, a new process takes the next."""
    worker = Worker(partial(_attempt, entrant, subjects, limits))
    assert limits.seconds is not None
    patience = limits.seconds * (1 + _GRACE_SHARE) + _GRACE
    try:
        for place in range(len(subjects)):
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


def _attempt(
    entrant: Entrant, subjects: Sequence[Subject], limits: Limits, place: int | None
) -> Attempt:
    """With None it warms up, as imports are not timed. A plug-in sees no stage for that."""
    if place is not None:
        return entrant.attempt(subjects[place], limits)
    warming = Entrant(entrant.find, "highs") if isinstance(entrant.solver, PlugIn) else entrant
    return warming.attempt(Stage(), limits._replace(seconds=None))
