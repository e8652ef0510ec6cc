"""The one owner of what solves share: the lock on the modelling libraries, and the caches.

Nothing that is built for a stage depends on its prices, so it is kept for the next call.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Concatenate, ParamSpec, Protocol, TypeVar

_KEPT = 32
_LOCK = threading.RLock()


class Keyed(Protocol):
    @property
    def key(self) -> Hashable: ...


Subject = TypeVar("Subject", bound=Keyed)
Options = ParamSpec("Options")
Built = TypeVar("Built")


def exclusively() -> AbstractContextManager[object]:
    """Hold this while building, changing or running a Pyomo or CVXPY model.

    Pyomo redirects the process's file descriptors during a solve and hangs under threads, and CVXPY
    keeps global state.
    """
    return _LOCK


def per_stage(
    build: Callable[Concatenate[Subject, Options], Built],
) -> Callable[Concatenate[Subject, Options], Built]:
    """Keep what `build(stage, *options)` returns, which must never change afterwards."""
    kept: OrderedDict[Hashable, Built] = OrderedDict()

    def lookup(stage: Subject, /, *options: Options.args, **named: Options.kwargs) -> Built:
        key = (stage.key, *options, *named.items())
        with _LOCK:
            if key in kept:
                kept.move_to_end(key)
                return kept[key]
            built = kept[key] = build(stage, *options, **named)
            if len(kept) > _KEPT:
                kept.popitem(last=False)
            return built

    return lookup


def lent_per_stage(
    build: Callable[Concatenate[Subject, Options], Built],
) -> Callable[Concatenate[Subject, Options], AbstractContextManager[Built]]:
    """Keep something that changes as it is used. A `with` block is the only way to reach it."""
    lookup = per_stage(build)

    @contextmanager
    def lent(stage: Subject, /, *options: Options.args, **named: Options.kwargs) -> Iterator[Built]:
        with _LOCK:
            yield lookup(stage, *options, **named)

    return lent
