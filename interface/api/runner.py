"""One piece of work for each of many keys, here or on any `concurrent.futures` executor.

A piece never raises. Its result or its error comes back with its warnings, so that one failure
costs no other piece, and the outcome is the same wherever it ran.
"""

import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import Generic, TypeVar

from privgame.models.errors import InputError, PrivgameError, SolverError
from privgame.models.wording import listing

Key = TypeVar("Key")
Result = TypeVar("Result")

_MOST_IN_FLIGHT = 1024  # Enough to feed a large cluster, and few enough to hold in memory.


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    result: Result | None = None
    error: PrivgameError | None = None
    warnings: tuple[str, ...] = ()


def run_each(
    pieces: Mapping[Key, Callable[[], Result]], executor: Executor | None = None
) -> Iterator[tuple[Key, Outcome[Result]]]:
    """Each key with its outcome, as they finish."""
    if executor is None:
        yield from ((key, _attempt(piece)) for key, piece in pieces.items())
        return
    waiting = iter(pieces.items())
    running: dict[Future[Outcome[Result]], Key] = {}
    finished: SimpleQueue[Future[Outcome[Result]]] = SimpleQueue()
    try:
        while True:
            for key, piece in islice(waiting, _MOST_IN_FLIGHT - len(running)):
                future = _submit(executor, piece)
                running[future] = key
                future.add_done_callback(finished.put)
            if not running:
                return
            future = finished.get()
            yield running.pop(future), _collect(future)
    finally:
        for future in running:
            future.cancel()


def grouped(messages: Mapping[Key, tuple[str, ...]], noun: str) -> list[str]:
    """Each distinct message once, with the keys that it concerns. The key None is nameless."""
    keys: dict[str, list[Key]] = {}
    for key, texts in messages.items():
        for text in texts:
            keys.setdefault(text, []).append(key)
    return [
        text if whose == [None] else f"{noun}{'s' * (len(whose) > 1)} {listing(whose, 50)}: {text}"
        for text, whose in keys.items()
    ]


def _submit(executor: Executor, piece: Callable[[], Result]) -> Future[Outcome[Result]]:
    try:
        # With no arguments, Dask has no lists or tuples to mistake for graphs of its own.
        return executor.submit(partial(_attempt, piece))
    except Exception as error:
        refused: Future[Outcome[Result]] = Future()
        refused.set_exception(error)
        return refused


def _collect(future: Future[Outcome[Result]]) -> Outcome[Result]:
    try:
        return future.result()
    except CancelledError:
        return Outcome(error=SolverError("The work was cancelled, as when a scheduler stops."))
    except Exception as error:
        return Outcome(error=_plain(error, "The workers could not run this:"))


def _attempt(piece: Callable[[], Result]) -> Outcome[Result]:
    with _LISTENER.listening() as heard:
        try:
            result, error = piece(), None
        except Exception as raised:
            result, error = None, _plain(raised, "The work raised")
    return Outcome(result, error, tuple(dict.fromkeys(heard)))


def _plain(error: BaseException, lead: str) -> PrivgameError:
    """One of our errors that holds only text, and so can be sent between processes."""
    if isinstance(error, PrivgameError):
        return (InputError if isinstance(error, InputError) else SolverError)(str(error))
    return SolverError(f"{lead} {type(error).__name__}: {error}".rstrip(": "))


class _Listener:
    """Records warnings for each thread apart, which `warnings.catch_warnings` alone cannot."""

    def __init__(self) -> None:
        self._lock, self._installed = threading.Lock(), ExitStack()
        self._heard: dict[int, list[list[str]]] = {}

    @contextmanager
    def listening(self) -> Iterator[list[str]]:
        thread = threading.get_ident()
        heard: list[str] = []
        with self._lock:
            if not self._heard:
                self._installed.enter_context(warnings.catch_warnings())
                warnings.simplefilter("always", UserWarning)
                warnings.showwarning = partial(self._show, warnings.showwarning)
            self._heard.setdefault(thread, []).append(heard)
        try:
            yield heard
        finally:
            with self._lock:
                self._heard[thread].pop()
                if not self._heard[thread]:
                    del self._heard[thread]
                if not self._heard:
                    self._installed.close()

    def _show(self, usual: Callable[..., None], message: Warning | str, *details: object) -> None:
        nested = self._heard.get(threading.get_ident())
        if nested and isinstance(message, UserWarning):
            nested[-1].append(str(message))
        else:
            usual(message, *details)


_LISTENER = _Listener()
