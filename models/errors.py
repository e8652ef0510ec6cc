"""Every error and warning that privgame raises on purpose."""

import importlib
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType

from privgame.models.wording import nearest

_NOT_THE_USERS = {"privgame", *sys.stdlib_module_names}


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


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in this package the cause was found."""
    frames = traceback.walk_stack(sys._getframe())
    packages = (frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in frames)
    levels = (level for level, name in enumerate(packages, 1) if name not in _NOT_THE_USERS)
    warnings.warn(message, PrivgameWarning, stacklevel=next(levels, 2))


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


def no_such(noun: str, given: object, choices: Iterable[str]) -> InputError:
    return InputError(f"There is no {noun} {given!r:.100}.{nearest(str(given)[:100], choices)}")


@contextmanager
def located(where: object) -> Iterator[None]:
    """Begin the message of any of our errors with where it arose, keeping its kind and cause.

    A place that is costly to name may be given as a function.
    """
    try:
        yield
    except PrivgameError as error:
        error.args = (f"{where() if callable(where) else where}: {error}",)
        raise
