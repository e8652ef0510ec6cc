"""The one owner of what solves share: the lock on the modelling libraries, and the caches.

Nothing that is built for a stage depends on its prices, so it is kept for the next call.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from typing import Concatenate, ParamSpec, TypeVar

from privgame.models.maxmin.stage import BaseStage

_KEPT = 32
_LOCK = threading.RLock()


Subject = TypeVar("Subject", bound=BaseStage)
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
    """Keep what `build(stage, *options)` returns, for the same stage at any prices.

    If that changes as it is used, use it only while holding `exclusively`.
    """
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
