"""Step sizes for the learners."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from privgame.models.checks import number, positive
from privgame.models.errors import InputError

_DECAYING = re.compile(r"1/([tn])(?:(?:\^|\*\*)(.+))?")


@dataclass(frozen=True)
class Schedule:
    """`size(count)` is the step size. The count is of all steps, or of one value's own updates."""

    size: Callable[[int], float]
    counts_visits: bool = False

    def sizes(self) -> Iterator[float]:
        """The sizes at the counts 1, 2, 3 and so on, each computed when it is asked for."""
        return map(self.size, itertools.count(1))

    @classmethod
    def of(cls, given: str | float | Callable[[int], float]) -> "Schedule":
        """From "1/t", "1/t^0.6", the same with n for visits, a constant, or a function of t."""
        if callable(given):
            return cls(lambda step: _asked(given, step))
        if match := _DECAYING.fullmatch(str(given).replace(" ", "")):
            exponent = positive("The schedule's exponent", match[2] or 1)
            # count ** -exponent, without the cost of a Python call at every step.
            return cls((-exponent).__rpow__, counts_visits=match[1] == "n")
        try:
            constant = positive("schedule", number("schedule", given, 0, 1))
        except InputError:
            raise InputError(
                "The schedule must be 1/t, 1/t^POWER, 1/n, 1/n^POWER or a constant in (0, 1], "
                f"not {given!r:.60}."
            ) from None
        return cls(lambda _: constant)


def _asked(function: Callable[[int], float], step: int) -> float:
    try:
        size = function(step)
    except Exception as error:
        raise InputError(f"At step {step}, the schedule raised {error!r}.") from error
    return number(f"The schedule's size at step {step}", size, 0, 1)


PAPERS = Schedule.of("1/t")
