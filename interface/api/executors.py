"""The executors behind `--jobs` and `--scheduler`."""

import logging
import operator
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from privgame.models.errors import InputError, SolverError, require
from privgame.solvers.processes import Worker

Result = TypeVar("Result")

_ATTEMPTS = 3
_SECONDS_TO_CONNECT = 10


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


@contextmanager
def on_cluster(address: str, report: Callable[[str], object]) -> Iterator[Executor]:
    """An executor on a Dask scheduler, which itself moves a dead worker's tasks to another."""
    distributed = require("distributed", "cluster")
    try:
        # A client that is given a malformed address hangs as it closes.
        distributed.comm.get_address_host(address)
    except (ValueError, RuntimeError):
        raise InputError(
            f"--scheduler takes an address such as tcp://127.0.0.1:8786, not {address!r:.60}."
        ) from None
    for logger in ("distributed", "distributed.client"):  # We report its failures, by user.
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from error
    try:
        if not client.nthreads():
            report(f"The scheduler has no worker yet. Waiting for `dask worker {address}`.")
        yield client.get_executor(pure=False)
    finally:
        client.close()
