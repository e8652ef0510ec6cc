"""Work in a child process, so that a crash or a hang costs one call and can be stopped."""

import multiprocessing
import operator
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, Generic, TypeVar, cast

import cloudpickle
from pebble import ProcessExpired, ProcessPool

from privgame.models.errors import SolverError
from privgame.solvers.shared import exclusively

Result = TypeVar("Result")

# A fork is quick, and takes any object. Only Linux's is safe.
_FORK_IF_SAFE = "fork" if sys.platform == "linux" else "spawn"
_SECONDS_TO_START = 120.0
_ATTEMPTS = 3
_work: Callable[..., object]


class Worker(Generic[Result]):
    """`work` as a function that runs in a process of its own, which is kept between calls.

    A call raises TimeoutError after `seconds`, and ChildProcessError if the process dies. The next
    call starts another. Call `stop` at the end: it also ends whatever the work has started.
    """

    def __init__(self, work: Callable[..., Result], start_method: str = "") -> None:
        self._work, self._method = work, start_method or _FORK_IF_SAFE
        self._pool: ProcessPool | None = None
        self._process, self._cancelled = 0, False

    @property
    def running(self) -> bool:
        return self._pool is not None

    def __call__(self, *arguments: object, seconds: float | None = None) -> Result:
        try:
            pool = self._pool or self._start()
            if self._cancelled:
                raise CancelledError
            return cast(Result, pool.schedule(_call, arguments).result(seconds))
        except (ProcessExpired, BrokenProcessPool) as death:
            self.stop()
            status = getattr(death, "exitcode", "an error")
            raise ChildProcessError(f"its process ended with {status}") from None
        except TimeoutError:
            self.stop()
            raise

    def cancel(self) -> None:
        """End the call in progress, from another thread, and refuse any more."""
        self._cancelled = True
        _kill_group(self._process)

    def stop(self) -> None:
        if self._pool:
            self._pool.stop()  # type: ignore[no-untyped-call]
            _kill_group(self._process)
            self._pool.join()
        self._pool, self._process = None, 0

    def _start(self) -> ProcessPool:
        with exclusively():
            if "highspy" in sys.modules:  # A fork would wait for ever on threads that it lacks.
                sys.modules["highspy"].Highs.resetGlobalScheduler(True)
        # Plain pickle cannot carry a lambda, or a function from a notebook, to a spawned process.
        work = self._work if self._method == "fork" else cloudpickle.dumps(self._work)
        context: Any = multiprocessing.get_context(self._method)
        self._pool = ProcessPool(1, 0, _detach, [work], context)
        self._process = self._pool.schedule(os.getpid).result(_SECONDS_TO_START)
        return self._pool


class SpawnedPool(ThreadPoolExecutor):
    """Each thread hands its task to a spawned process, and again to a new one if that dies."""

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self._workers: list[Worker[Any]] = [Worker(operator.call, "spawn") for _ in range(jobs)]
        self._idle: SimpleQueue[Worker[Any]] = SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return super().submit(self._run, partial(fn, *args, **kwargs))

    def __exit__(self, *_: object) -> None:
        """Tasks that are still running, as after Ctrl-C, are stopped."""
        self.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.cancel()
        self.shutdown()
        for worker in self._workers:
            worker.stop()

    def _run(self, task: Callable[[], Any]) -> Any:
        worker = self._idle.get()
        try:
            for _ in range(_ATTEMPTS):
                with suppress(ChildProcessError):
                    return worker(task)
        finally:
            self._idle.put(worker)
        raise SolverError(
            f"The worker process died in each of {_ATTEMPTS} attempts. A solver may have crashed, "
            "or run out of memory."
        )


def _detach(work: Callable[..., object] | bytes) -> None:
    """Leave standard output to the parent, and never outlive it."""
    global _work
    _work = cloudpickle.loads(work) if isinstance(work, bytes) else work
    os.dup2(2, 1)
    if sys.platform != "win32":
        os.setsid()
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _call(*arguments: object) -> object:
    return _work(*arguments)


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _kill_group(os.getpid())


def _kill_group(leader: int) -> None:
    with suppress(OSError):
        if leader and sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        elif leader:
            os.killpg(leader, signal.SIGKILL)
