"""Running a solver in a process of its own, so that its crash or hang costs only one answer."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import cast

from privgame.models.context.stage import Stage
from privgame.solvers.deadline import Deadline
from privgame.solvers.shared import exclusively
from privgame.solvers.stage.plugins import PlugIn
from privgame.solvers.stage.problem import AnyStage
from privgame.solvers.stage.registry import BUILT_IN
from privgame.solvers.stage.solver import Solver
from privgame.validation.checks.conformance import Attempt

_SECONDS_TO_START = 120.0
# A solver may overrun its time limit by this many seconds, and this share, before it is stopped.
_GRACE, _GRACE_SHARE = 2.0, 0.2

# A fork needs no pickling, so it takes lambdas and a notebook's classes. Only Linux's is safe.
if sys.platform == "linux":
    _PROCESSES = multiprocessing.get_context("fork")
else:
    _PROCESSES = multiprocessing.get_context("spawn")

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
    reader, writer = _PROCESSES.Pipe(duplex=False)
    worker = _PROCESSES.Process(target=_work, args=(writer, make, stages, gap, time_limit))
    with exclusively():
        if "highspy" in sys.modules:  # A fork would wait for ever on threads that it lacks.
            sys.modules["highspy"].Highs.resetGlobalScheduler(True)
    worker.start()
    writer.close()
    started, patience = time.perf_counter(), time_limit * (1 + _GRACE_SHARE) + _GRACE
    try:
        _received(reader, worker, _SECONDS_TO_START)
        for _ in stages:
            started = time.perf_counter()
            yield _received(reader, worker, patience)
    except TimeoutError:
        yield Attempt(patience, detail=f"it hung, and was stopped after {patience:.3g} s")
    except EOFError:
        seconds = time.perf_counter() - started
        worker.join(_GRACE)
        yield Attempt(seconds, detail=f"it crashed: its process ended with {worker.exitcode}")
    finally:
        _stop_group(worker.pid)
        worker.kill()
        worker.join()
        reader.close()


def _received(reader: Connection, worker: BaseProcess, seconds: float) -> Attempt:
    """The worker's own children hold the pipe open, so its end does not always show a crash."""
    deadline = Deadline(seconds)
    while not reader.poll(min(deadline.left, 0.1)):
        if not (worker.is_alive() or reader.poll()):
            raise EOFError
        if deadline.passed:
            raise TimeoutError
    return cast(Attempt, reader.recv())


def _stop_group(leader: int | None) -> None:
    """A program that a solver started would otherwise run on, and slow the next solver down."""
    if leader and sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _stop_group(os.getpid())


def _work(
    writer: Connection, make: Make, stages: Sequence[AnyStage], gap: float, time_limit: float
) -> None:
    """Ctrl-C and standard output are left to the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    if sys.platform != "win32":
        os.setsid()
        threading.Thread(target=_end_with_the_parent, daemon=True).start()
    solver = make()
    # Imports are not timed. A plug-in is shown no stage but those that it is judged on.
    warming = BUILT_IN["highs"] if isinstance(solver, PlugIn) else solver
    writer.send(Attempt.of(warming, Stage(), gap, None))
    for stage in stages:
        writer.send(Attempt.of(solver, stage, gap, time_limit))
