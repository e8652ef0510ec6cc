"""Exercises that check themselves. No answer, however broken, stops the rest of a lesson."""

import inspect
import sys
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from privgame.reports.markup import escaped


@dataclass(frozen=True)
class Verdict:
    """Whether an answer has `passed`, or None if there is none, and a `message` on its fault."""

    passed: bool | None
    message: str = ""

    def _repr_markdown_(self) -> str:
        opening = {None: "○ Not answered yet.", True: "✓ Right.", False: "✗ Not yet."}[self.passed]
        return f"> **{opening}** {escaped(self.message)}"


def _unanswered() -> Verdict:
    marimo = sys.modules.get("marimo")
    if marimo and marimo.app_meta().mode == "run":
        return Verdict(None, "To answer it, open this lesson without --present.")
    return Verdict(None, "Replace the three dots above, and run the cell with Ctrl+Enter.")


def check(answer: Any, fault: Callable[[Any], object], hint: str = "") -> Verdict:
    """Judge an answer by `fault`, which says what is wrong with it, or returns None.

    An answer of `...` is no answer yet, and `fault` may return `...` to say the same.
    """
    try:
        found = ... if answer is ... else fault(answer)
    except Exception as error:  # a student's code may raise anything
        found = f"Trying it raised {_raised(error)}."
    if found is ...:
        return _unanswered()
    return Verdict(False, f"{found} {hint}".strip()) if found else Verdict(True)


def check_calls(
    attempt: Callable[..., Any],
    fault: Callable[..., object],
    cases: Iterable[tuple[Any, ...]],
    hint: str = "",
) -> Verdict:
    """Call a function on each tuple of arguments, where several answers may be right.

    `fault(returned, *case)` ends a sentence that starts with the call, or returns None. A failure
    shows that call in the function's own argument names, so that the student can repeat it.
    """
    for case in cases:
        try:
            given = attempt(*deepcopy(case))
        except Exception as error:
            return Verdict(False, f"{_call(attempt, case)} raised {_raised(error)}. {hint}".strip())
        if given is ...:
            return _unanswered()
        try:
            found = fault(given, *case)
        except Exception:
            found = f"gives {_shown(given)}, which is not the kind of answer that was asked for."
        if found:
            return Verdict(False, f"{_call(attempt, case)} {found} {hint}".strip())
    return Verdict(True)


def check_function(
    attempt: Callable[..., Any],
    reference: Callable[..., Any],
    cases: Iterable[tuple[Any, ...]],
    hint: str = "",
) -> Verdict:
    """Compare a function's numbers with a reference's, to 1e-6, on each tuple of arguments."""

    def fault(given: Any, *case: Any) -> str | None:
        if _close(given, expected := reference(*case)):
            return None
        return f"gives {_shown(given)}, and should give {_shown(expected)}."

    return check_calls(attempt, fault, cases, hint)


def _call(attempt: Callable[..., Any], case: tuple[Any, ...]) -> str:
    try:
        named = inspect.signature(attempt).bind(*case).arguments
        arguments = [f"{name}={_shown(value)}" for name, value in named.items()]
    except (TypeError, ValueError):  # It is no function, or takes other arguments.
        arguments = list(map(_shown, case))
    return f"{getattr(attempt, '__name__', 'Your function')}({', '.join(arguments)})"


def _raised(error: Exception) -> str:
    return f"{type(error).__name__}: {error!s:.300}".rstrip(". ")


def _close(given: Any, expected: Any) -> bool:
    try:
        numbers = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        return False
    return numbers.shape == np.shape(expected) and bool(np.allclose(numbers, expected, 0, 1e-6))


def _shown(value: Any) -> str:
    if inspect.isroutine(value):
        return str(value.__name__)
    if isinstance(value, list | tuple):
        parts = ", ".join(map(_shown, value[:20])) + ", …" * (len(value) > 20)
        return f"[{parts}]" if isinstance(value, list) else f"({parts})"
    is_numeric = isinstance(value, float | np.ndarray) and np.asarray(value).dtype.kind == "f"
    return f"{np.round(value, 6).tolist() if is_numeric else value!r}"[:300]
