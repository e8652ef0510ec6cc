"""The hook through which a user's `build` is read with symbols in place of numbers.

While a reader is set, each call that makes a stage or a game goes to that reader, by name.
"""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, ParamSpec, Self, TypeVar, cast

Arguments = ParamSpec("Arguments")
Made = TypeVar("Made")

reader: ContextVar[Callable[..., object] | None] = ContextVar("reader", default=None)


def intercepted(make: Callable[Arguments, Made]) -> Callable[Arguments, Made]:
    """Mark a function, or the function of a class method, that makes a stage or a game."""

    @functools.wraps(make)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Made:
        read = reader.get()
        return cast(Made, read(make.__name__, *args, **kwargs)) if read else make(*args, **kwargs)

    return call


class Intercepted:
    """Mark a class of stages or games."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # `copy` and `pickle` pass no arguments, and need the real thing.
        if (read := reader.get()) and (args or kwargs):
            return cast(Self, read(cls.__name__, *args, **kwargs))
        return super().__new__(cls)
