"""The parameters of a family of games, and the numbers in their ranges."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from privgame.models.checks import number
from privgame.models.errors import InputError
from privgame.models.wording import listing, nearest

Span = tuple[float, float]
Parameters = dict[str, Any]


class Ranges:
    """In `over`, a (low, high) tuple is a range, a list holds choices, and all else is fixed."""

    def __init__(self, over: object) -> None:
        if not isinstance(over, Mapping) or not over:
            raise InputError(
                "Say which parameters to try: over={'cost': (0, 0.2), 'sensors': [2, 3]}, or "
                "--over cost=0:0.2 --over sensors=2,3."
            )
        self.names: list[str] = list(over)
        self.ranges: dict[str, Span] = {}
        self.choices: dict[str, list[object]] = {}
        for name, given in over.items():
            if isinstance(given, tuple):
                if len(given) != 2:
                    raise InputError(
                        f"A tuple is a range (low, high), and {name} is {given!r:.60}. Put the "
                        "values to try in a list, and a vector in a list of its own."
                    )
                low, high = span(name, given)
                if low < high:
                    self.ranges[name] = low, high
                    continue
                given = [given[0]]
            elif isinstance(given, np.ndarray):
                given = given.tolist()
            elif isinstance(given, set):
                given = sorted(given, key=str)
            self.choices[name] = list(given) if isinstance(given, list | range) else [given]
            if not self.choices[name]:
                raise InputError(f"There is no value of {name} to try.")

    def combinations(self) -> Iterator[Parameters]:
        """Each way to pick one of every parameter's listed values."""
        each = itertools.product(*self.choices.values())
        return (dict(zip(self.choices, values, strict=True)) for values in each)

    def taken_by(self, who: str, function: Callable[..., object]) -> list[str]:
        """Which of the parameters a function takes. It must need no others."""
        own = inspect.signature(function).parameters.values()
        plain = [each for each in own if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
        if absent := [p.name for p in plain if p.default is p.empty and p.name not in self.names]:
            raise InputError(
                f"{who} needs {listing(absent)}, and the parameters are {listing(self.names)}. It "
                "is called with them by name."
            )
        anything = any(each.kind is each.VAR_KEYWORD for each in own)
        return [name for name in self.names if anything or name in {each.name for each in plain}]

    def check_build(self, build: Callable[..., object]) -> None:
        """The function that builds the game must take all of the parameters."""
        taken = self.taken_by("The function that builds the game", build)
        for unused in (name for name in self.names if name not in taken):
            raise InputError(
                f"The function that builds the game has no parameter {unused!r}."
                f"{nearest(str(unused), inspect.signature(build).parameters)}"
            )


def written(parameters: Parameters) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in parameters.items())


def span(name: str, given: object, least: float = -math.inf, most: float = math.inf) -> Span:
    """A number, or a (low, high) pair, as a range."""
    ends = given if isinstance(given, tuple | list) else (given, given)
    if len(ends) != 2:
        raise InputError(f"{name} must be a number or a pair (low, high), not {given!r}.")
    low, high = (number(name, each, least, most) for each in ends)
    if low > high:
        raise InputError(f"The range of {name} runs backwards, from {low:g} to {high:g}.")
    return low, high


def within(value: float, limits: Span) -> float:
    return min(max(value, limits[0]), limits[1])


def roundings(value: float) -> list[float]:
    """Numbers near a value that have fewer digits, the shortest first."""
    return [each for digits in range(1, 12) if (each := float(f"{value:.{digits}g}")) != value]


def digits_in(*values: float) -> int:
    return sum(len(f"{each:.12g}") for each in values)


def shorter(value: float, candidates: Iterable[float], limits: Span) -> list[float]:
    """The candidates in a range that take fewer digits than a value: shortest, then nearest."""
    low, high = limits
    allowed = {e for e in candidates if low <= e <= high and digits_in(e) < digits_in(value)}
    return sorted(allowed, key=lambda each: (digits_in(each), abs(each - value)))


def spread(count: int) -> list[int]:
    """0 to count − 1, in an order that covers them evenly wherever it is cut short."""
    return sorted(range(count), key=lambda place: f"{place:032b}"[::-1])
