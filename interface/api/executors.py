"""The executors behind `--jobs` and `--scheduler`."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from privgame.models.errors import InputError, SolverError, require

Result = TypeVar("Result")

_ATTEMPTS = 3
_SECONDS_TO_CONNECT = 10


class SpawnedPool(Executor):
    """Spawned processes that are replaced when they die.

    In one `ProcessPoolExecutor` a death fails every task and hides which one caused it. So each
    process has a pool and a thread to itself, and only its own task is tried again.
    """

    def __init__(self, jobs: int) -> None:
        self._threads, self._own = ThreadPoolExecutor(jobs), threading.local()
        self._pools: list[ProcessPoolExecutor] = []
        self._lifeline, self._held_end = multiprocessing.Pipe(duplex=False)

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return self._threads.submit(self._run, fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """With `cancel_futures`, tasks that are running are stopped too."""
        if cancel_futures:
            self._threads.shutdown(wait=False, cancel_futures=True)
            self._held_end.close()
        self._threads.shutdown()
        for pool in self._pools:
            pool.shutdown()
        self._held_end.close()
        self._lifeline.close()

    def _run(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Result:
        for _ in range(_ATTEMPTS):
            if self._held_end.closed:
                break
            if getattr(self._own, "pool", None) is None:
                context = multiprocessing.get_context("spawn")
                self._own.pool = ProcessPoolExecutor(1, context, _start_worker, (self._lifeline,))
                self._pools.append(self._own.pool)
            pool: ProcessPoolExecutor = self._own.pool
            try:
                return pool.submit(fn, *args, **kwargs).result()
            except (BrokenProcessPool, BrokenPipeError):
                pool.shutdown()
                self._own.pool = None
        raise SolverError(
            f"The worker process died in each of {_ATTEMPTS} attempts. A solver may have crashed, "
            "or run out of memory."
        )


def _start_worker(lifeline: Connection) -> None:
    """Leave Ctrl-C and standard output to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)

    def exit_when_cut() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=exit_when_cut, daemon=True).start()


@contextmanager
def spawned(jobs: int) -> Iterator[Executor]:
    with SpawnedPool(jobs) as pool:
        try:
            yield pool
        except BaseException:
            pool.shutdown(cancel_futures=True)
            raise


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
