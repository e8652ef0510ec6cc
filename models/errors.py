"""Every error and warning that privgame raises on purpose."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class PrivgameError(Exception):
    """The base of our errors. The message names the cause."""


class InputError(PrivgameError, ValueError):
    """A file, an argument or a model is not valid."""


class InfeasibleError(InputError):
    """Constraints cannot all hold."""


class DeclinedError(InputError):
    """The chosen solver does not take this problem."""


class MissingDependencyError(InputError):
    """An optional package or program is not installed."""


class SolverError(PrivgameError):
    """A solver gave no usable answer."""


class PrivgameWarning(UserWarning):
    """Something that the user should know, and that does not stop the work."""


NOTHING_CAN_LEAK = (
    "No context tells the adversary anything about a sensitive one, so nothing can leak: "
    "every price is 0."
)


def install_command(extra: str) -> str:
    return f'pip install ".[{extra}]" in a clone of privgame (the privgame[{extra}] extra)'


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(
            f"This needs {module}, which is not installed: run {install_command(extra)}."
        ) from error


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that suggests the choices closest to a mistyped word."""
    known = list(choices)
    folded = word.casefold()
    ranked = sorted(
        known, key=lambda choice: -difflib.SequenceMatcher(None, folded, choice.casefold()).ratio()
    )
    close = [
        choice
        for choice in ranked
        if folded in choice.casefold() or difflib.get_close_matches(folded, [choice.casefold()])
    ]
    if close:
        return f" Did you mean {' or '.join(map(repr, close[:3]))}?"
    return f" The choices are {listing(ranked, 24)}." if known else ""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short when there are many."""
    shown = [repr(str(name)) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
