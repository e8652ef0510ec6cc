"""`FILE.py:NAME` as a problem: a declared stage or game, or a function that returns one."""

from typing import Any

from privgame.inputs.python_files import load
from privgame.models.errors import InputError, PrivgameError


def load_problem(reference: str, *kinds: type) -> Any:
    """What the name stands for or returns, which must be of one of these kinds."""
    found, verb = load(reference), "is"
    if callable(found):
        try:
            found, verb = found(), "returned something"
        except PrivgameError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(
                f"Calling {reference} with no arguments raised {type(error).__name__}: {error}"
            ) from error
    if not isinstance(found, kinds):
        raise InputError(
            f"{reference} {verb} of the type {type(found).__name__}. Name what privgame.declare or "
            "privgame.StochasticGame gives, or a function that returns it."
        )
    return found
