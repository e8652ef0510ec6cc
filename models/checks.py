"""Turning users' values into validated numbers, read-only arrays and labels."""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from privgame.models.errors import InputError, no_such
from privgame.models.wording import listing

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]
_NUMPYS = (np.ndarray, np.generic)


def number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    """A finite float in [least, most]."""
    try:
        result = math.nan if isinstance(value, bool) else float(real(value))
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        raise InputError(f"{name} must be a finite number, not {value!r:.60}.")
    if not least <= result <= most:
        raise InputError(f"{name} must be {_span(least, most)}, not {result:g}.")
    return result


def positive(name: str, value: Any) -> float:
    result = number(name, value)
    if result <= 0:
        raise InputError(f"{name} must be above 0, not {result:g}.")
    return result


def whole(name: str, value: Any, least: int = 0, most: float = math.inf) -> int:
    """An integer in [least, most]."""
    result = int(value) if isinstance(value, float) and value.is_integer() else value
    if (
        isinstance(result, int | np.integer)
        and not isinstance(result, bool)
        and least <= result <= most
    ):
        return int(result)
    span = f"from {least:,} up" if most == math.inf else f"from {least:,} to {most:,}"
    raise InputError(f"{name} must be a whole number {span}, not {value!r:.60}.")


def numbers(name: str, values: Any, least: float = -math.inf, most: float = math.inf) -> Floats:
    """A read-only copy, of any shape, whose entries are finite and in [least, most]."""
    refuse_masked(name, values)
    try:
        result = np.array(real(np.asarray(values)), dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a regular list of numbers, not {values!r:.60}.") from None
    if result.size:
        number(f"Each entry of {name}", float(result.min()), least, most)
        number(f"Each entry of {name}", float(result.max()), least, most)
    return frozen(result)


def real(given: Any) -> Any:
    """NumPy's conversions drop an imaginary part. This raises a TypeError, as Python's do."""
    if not (isinstance(given, _NUMPYS) and given.dtype.kind == "c"):
        return given
    if np.any(given.imag):
        raise TypeError("it has an imaginary part")
    return given.real


def refuse_masked(name: str, values: object) -> None:
    """NumPy's conversions drop a mask, and would expose the numbers that it hides."""
    if isinstance(values, list | tuple):
        for each in values:
            if not isinstance(each, float | int):
                refuse_masked(name, each)
    elif isinstance(values, np.ndarray) and hasattr(values, "mask") and np.any(values.mask):
        raise InputError(
            f"There are masked entries in {name}, and a number is needed for each. Say what they "
            "stand for with the array's filled(value)."
        )


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def label(value: object) -> str:
    """A name as we compare it: text, trimmed, in Unicode's composed form."""
    return unicodedata.normalize("NFC", str(value)).strip()


def labels(name: str, values: Iterable[object], count: int) -> tuple[str, ...]:
    """Exactly `count` distinct, non-empty names."""
    result = tuple(map(label, values))
    if len(result) != count:
        raise InputError(f"{name} has {len(result)} names where {count} are needed.")
    if "" in result:
        raise InputError(f"{name} has an empty name at position {result.index('') + 1}.")
    if len(set(result)) < count:
        repeated = [each for each, times in Counter(result).items() if times > 1]
        raise InputError(f"{name} repeats {listing(repeated)}.")
    return result


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise no_such(name, value, choices)
    return value


def _span(least: float, most: float) -> str:
    if most == math.inf:
        return f"at least {least:g}"
    return f"at most {most:g}" if least == -math.inf else f"between {least:g} and {most:g}"


def refuse_overrides(instance: object, base: type) -> None:
    """The solvers read a game's settings, and would ignore a subclass's own idea of it."""
    if type(instance) is base:
        return
    for name in dir(base):
        inherited = getattr(type(instance), name) is getattr(base, name)
        if not (inherited or name.startswith("_")):
            raise InputError(
                f"{type(instance).__name__} overrides {base.__name__}.{name}, which no solver "
                "would follow. Use the settings, such as release_costs or quality, or declare the "
                "game that you mean with privgame.declare."
            )
