"""Keeping what was built for a stage, since none of it depends on the price."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

from privgame.models.context.stage import Stage

Built = TypeVar("Built")
_KEPT = 32


class _ByKey:
    __slots__ = ("stage",)

    def __init__(self, stage: Stage) -> None:
        self.stage = stage

    def __hash__(self) -> int:
        return hash(self.stage.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByKey) and self.stage.key == other.stage.key


def per_stage(build: Callable[..., Built]) -> Callable[..., Built]:
    """Cache `build(stage, *options)` across stages that differ only in price."""

    @lru_cache(maxsize=_KEPT)
    def cached(holder: _ByKey, *options: Hashable) -> Built:
        return build(holder.stage, *options)

    def lookup(stage: Stage, *options: Any) -> Built:
        return cached(_ByKey(stage), *options)

    return lookup
