"""The one owner of what solves share: the lock on the modelling libraries, and the caches.

Nothing that is built for a stage depends on its prices, so it is kept for the next call.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

from privgame.models.errors import PrivgameError
from privgame.models.maxmin.stage import BaseStage

_KEPT = 32
_LOCK = threading.RLock()
_CACHES: list[dict[Hashable, Any]] = []

Subject = TypeVar("Subject", bound=BaseStage)
Options = ParamSpec("Options")
Built = TypeVar("Built")


@contextmanager
def exclusively() -> Iterator[None]:
    """Hold this while building, changing or running a Pyomo or CVXPY model.

    Pyomo redirects the process's file descriptors during a solve and hangs under threads, and CVXPY
    keeps global state.
    """
    with _LOCK:
        try:
            yield
        except PrivgameError:
            raise
        except BaseException:  # Ctrl-C may have left a kept program half changed.
            for kept in _CACHES:
                kept.clear()
            raise


def per_stage(
    build: Callable[Concatenate[Subject, Options], Built],
) -> Callable[Concatenate[Subject, Options], Built]:
    """Keep what `build(stage, *options)` returns, for the same stage at any prices.

    If that changes as it is used, use it only while holding `exclusively`.
    """
    kept: OrderedDict[Hashable, Built] = OrderedDict()
    _CACHES.append(kept)

    def lookup(stage: Subject, /, *options: Options.args, **named: Options.kwargs) -> Built:
        key = (stage.key, stage.reading, *options, *named.items())
        with _LOCK:
            if key in kept:
                kept.move_to_end(key)
                return kept[key]
            built = kept[key] = build(stage, *options, **named)
            if len(kept) > _KEPT:
                kept.popitem(last=False)
            return built

    return lookup
