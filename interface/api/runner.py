"""One piece of work for each of many keys, here or on any `concurrent.futures` executor.

A piece never raises. Its result or its error comes back with its warnings, so that one failure
costs no other piece, and the outcome is the same wherever it ran.
"""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Executor, Future
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from privgame.models.errors import InputError, PrivgameError, SolverError
from privgame.models.wording import listing

Key = TypeVar("Key")

_MOST_IN_FLIGHT = 1024  # Enough to feed a large cluster, and few enough to hold in memory.
# For each thread that is running a piece, the warnings of the innermost one.
_heard: dict[int, list[str]] = {}
_lock, _recording = threading.Lock(), ExitStack()


class Outcome(NamedTuple):
    result: Any = None
    error: PrivgameError | None = None
    warnings: Sequence[str] = ()


def run_each(
    pieces: Mapping[Key, Callable[[], object]], executor: Executor | None = None
) -> Iterator[tuple[Key, Outcome]]:
    """Each key with its outcome, as they finish."""
    if executor is None:
        yield from ((key, _attempt(piece)) for key, piece in pieces.items())
        return
    waiting, running = iter(pieces.items()), dict[Future[Outcome], Key]()
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    try:
        for _ in pieces:
            for key, piece in islice(waiting, _MOST_IN_FLIGHT - len(running)):
                try:  # With no arguments, Dask has no lists to mistake for graphs of its own.
                    future = executor.submit(partial(_attempt, piece))
                except Exception as error:
                    (future := Future()).set_exception(error)
                running[future] = key
                future.add_done_callback(finished.put)
            future = finished.get()
            yield running.pop(future), _collect(future)
    finally:
        for future in running:
            future.cancel()


def grouped(messages: Mapping[Key, Iterable[str]], noun: str) -> list[str]:
    """Each distinct message once, with the keys that it concerns. The key None is nameless."""
    keys: dict[str, list[Key]] = {}
    for key, texts in messages.items():
        for text in texts:
            keys.setdefault(text, []).append(key)
    return [
        text if whose == [None] else f"{noun}{'s' * (len(whose) > 1)} {listing(whose, 50)}: {text}"
        for text, whose in keys.items()
    ]


def _collect(future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except CancelledError:
        return Outcome(error=SolverError("The work was cancelled, as when a scheduler stops."))
    except Exception as error:
        return Outcome(error=_plain(error, "The workers could not run this:"))


def _attempt(piece: Callable[[], object]) -> Outcome:
    with _listening() as heard:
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


@contextmanager
def _listening() -> Iterator[list[str]]:
    """Record warnings for each thread apart, which `warnings.catch_warnings` alone cannot."""
    thread = threading.get_ident()
    with _lock:
        if not _heard:
            _recording.enter_context(warnings.catch_warnings(action="always", category=UserWarning))
            warnings.showwarning = partial(_show, warnings.showwarning)
        outer, _heard[thread] = _heard.get(thread), []
    try:
        yield _heard[thread]
    finally:
        with _lock:
            del _heard[thread]
            if outer is not None:
                _heard[thread] = outer
            if not _heard:
                _recording.close()


def _show(usual: Callable[..., None], message: Warning | str, *details: object) -> None:
    if threading.get_ident() in _heard and isinstance(message, UserWarning):
        _heard[threading.get_ident()].append(str(message))
    else:
        usual(message, *details)
