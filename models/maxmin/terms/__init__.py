"""The kinds of term that a payoff may hold. Any class in this folder with a `kind` is one."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import Any

from privgame.models.errors import InputError
from privgame.models.maxmin.terms.function import Function
from privgame.models.wording import listing


@cache
def kinds() -> Mapping[str, type[Function]]:
    """Every kind, by the name under which it is saved."""
    modules = [
        importlib.import_module(f"{__name__}.{each.name}")
        for each in pkgutil.iter_modules(__path__)
    ]
    return {
        each.kind: each
        for module in modules
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, Function) and each.kind
    }


def read_function(saved: Mapping[str, Any]) -> Function:
    """The reverse of `Function.saved`."""
    given = {
        key: read_function(each) if isinstance(each, Mapping) else each
        for key, each in saved.items()
    }
    kind = given.pop("kind", None)
    if not isinstance(kind, str) or kind not in kinds():
        raise InputError(f"{kind!r:.60} is no kind of term. The kinds are {listing(kinds(), 99)}.")
    try:
        if not all(isinstance(each, int | float | Function) for each in given.values()):
            raise TypeError("each must be a number")
        return kinds()[kind](**given)
    except TypeError as error:
        raise InputError(f"A term of the kind {kind} has wrong parameters: {error}.") from error
