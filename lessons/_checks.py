"""Exercises that check themselves. No answer, however broken, stops the rest of a lesson."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from privgame.reports.notebook import escaped


@dataclass(frozen=True)
class Verdict:
    """`passed` is None while the exercise is unanswered."""

    passed: bool | None
    message: str = ""

    def _repr_markdown_(self) -> str:
        opening = {None: "○ Not answered yet.", True: "✓ Right.", False: "✗ Not yet."}[self.passed]
        return f"> **{opening}** {escaped(self.message)}"


_UNANSWERED = Verdict(None, "Replace the three dots above, and run the cell.")


def check(answer: Any, fault: Callable[[Any], object], hint: str = "") -> Verdict:
    """Judge an answer by `fault`, which says what is wrong with it, or returns None.

    An answer of `...` is no answer yet, and `fault` may return `...` to say the same.
    """
    try:
        found = ... if answer is ... else fault(answer)
    except Exception as error:  # a student's code may raise anything
        found = f"Trying it raised {error!r}."
    if found is ...:
        return _UNANSWERED
    return Verdict(False, f"{found} {hint}".strip()) if found else Verdict(True)


def check_function(
    attempt: Callable[..., Any],
    reference: Callable[..., Any],
    cases: Iterable[tuple[Any, ...]],
    hint: str = "",
) -> Verdict:
    """Compare a function's numbers with a reference's, to 1e-6, on each tuple of arguments."""
    for case in cases:
        try:
            given = attempt(*deepcopy(case))
        except Exception as error:
            return Verdict(False, f"Your function raised {error!r}. {hint}".strip())
        if given is ...:
            return _UNANSWERED
        if not _close(given, expected := reference(*case)):
            arguments = ", ".join(map(_shown, case))
            difference = f"it gives {_shown(given)}, and should give {_shown(expected)}"
            return Verdict(False, f"For ({arguments}) {difference}. {hint}".strip())
    return Verdict(True)


def _close(given: Any, expected: Any) -> bool:
    try:
        numbers = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        return False
    return numbers.shape == np.shape(expected) and bool(np.allclose(numbers, expected, 0, 1e-6))


def _shown(value: Any) -> str:
    is_numeric = isinstance(value, float | np.ndarray) and np.asarray(value).dtype.kind == "f"
    return f"{np.round(value, 6).tolist() if is_numeric else value!r}"[:200]
