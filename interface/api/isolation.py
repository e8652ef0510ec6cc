"""Running a solver in a process of its own, so that its crash or hang costs only one answer."""

import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection

from privgame.models.context.stage import Stage
from privgame.solvers.shared import exclusively
from privgame.solvers.stage.plugins import PlugIn
from privgame.solvers.stage.problem import AnyStage
from privgame.solvers.stage.registry import BUILT_IN
from privgame.solvers.stage.solver import Solver
from privgame.validation.checks.conformance import Attempt

_SECONDS_TO_START = 120.0
# A solver may overrun its time limit by this many seconds, and this share, before it is stopped.
_GRACE, _GRACE_SHARE = 2.0, 0.2

Make = Callable[[], Solver]


def attempts(
    make: Make, stages: Sequence[AnyStage], gap: float, time_limit: float
) -> Iterator[Attempt]:
    """One attempt for each stage. After a crash or a hang, a new process takes the next stage."""
    done = 0
    while done < len(stages):
        for attempt in _in_one_process(make, stages[done:], gap, time_limit):
            done += 1
            yield attempt


def _in_one_process(
    make: Make, stages: Sequence[AnyStage], gap: float, time_limit: float
) -> Iterator[Attempt]:
    # A fork needs no pickling, so it takes lambdas and a notebook's classes. Only Linux's is safe.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    reader, writer = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(writer, make, stages, gap, time_limit))
    with exclusively():
        if "highspy" in sys.modules:  # A fork would wait for ever on threads that it lacks.
            sys.modules["highspy"].Highs.resetGlobalScheduler(True)
    worker.start()
    writer.close()
    started, patience = time.perf_counter(), time_limit * (1 + _GRACE_SHARE) + _GRACE
    try:
        if reader.poll(_SECONDS_TO_START):
            reader.recv()
        for _ in stages:
            started = time.perf_counter()
            if not reader.poll(patience):
                yield Attempt(patience, detail=f"it hung, and was stopped after {patience:.3g} s")
                return
            yield reader.recv()
    except EOFError:
        seconds = time.perf_counter() - started
        worker.join(_GRACE)
        yield Attempt(seconds, detail=f"it crashed: its process ended with {worker.exitcode}")
    finally:
        worker.kill()
        worker.join()
        reader.close()


def _work(
    writer: Connection, make: Make, stages: Sequence[AnyStage], gap: float, time_limit: float
) -> None:
    """Ctrl-C and standard output are left to the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    solver = make()
    # Imports are not timed. A plug-in is shown no stage but those that it is judged on.
    warming = BUILT_IN["highs"] if isinstance(solver, PlugIn) else solver
    Attempt.of(warming, Stage(), gap, None)
    writer.send(None)
    for stage in stages:
        writer.send(Attempt.of(solver, stage, gap, time_limit))
