"""Reading a stage's settings, and a user's own constraints."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from privgame.models.checks import Floats, frozen, label, number, numbers
from privgame.models.context.settings import Kind, Setting
from privgame.models.errors import InfeasibleError, InputError
from privgame.models.limits import MAX_SENSORS
from privgame.models.maxmin.curves import Curve
from privgame.models.maxmin.polytope import Polytope
from privgame.models.wording import nearest


# Not compared by its functions: what they refer to may have changed since an earlier one was read.
@dataclass(frozen=True, eq=False)
class Constraint:
    """A user's own variables and linear constraints, written for Pyomo or for CVXPY.

    `pyomo(model)` adds components to the model. `cvxpy(program)` returns a list of constraints.
    Both may use `release`, `accuracy` and `leak`; `leak` may only be bounded from above. Each
    stage or game reads the function once into rows, which every solver then takes. Of two
    functions, Pyomo's is read.
    """

    name: str
    """What messages and saved files call it."""
    pyomo: Callable[[Any], object] | None = None
    """A function that adds components to a Pyomo model, or returns inequalities."""
    cvxpy: Callable[[Any], Iterable[Any]] | None = None
    """A function that returns a list of CVXPY constraints."""

    def __post_init__(self) -> None:
        if not (callable(self.pyomo) or callable(self.cvxpy)):
            raise InputError(f"The constraint {self.name!r} needs a pyomo= or a cvxpy= function.")


@dataclass(frozen=True)
class OwnRows:
    """Constraints as plain data, which is how they are solved and saved.

    The variables are the K releases, then the accuracy and the leak, and then the user's own.
    """

    name: str
    polytope: Polytope


def checked(setting: Setting, given: Any, sensors: tuple[str, ...], weights: Floats) -> object:
    """A further setting's value as a stage keeps it."""
    name = setting.name
    if setting.kind is Kind.NUMBER:
        return number(name, given, 0, setting.most)
    if setting.kind is Kind.PER_SENSOR:
        fill = weights if setting.fill is None else np.full(len(weights), setting.fill)
        return _per_sensor(name, in_order(name, given, sensors, fill), len(sensors), setting.most)
    if setting.kind is Kind.LEVELS:
        return _levels(given, sensors)
    if name == "constraints":
        return tuple(_instance(name, each, Constraint, OwnRows) for each in given)
    return _instance(name, given, Curve) if name == "quality" else given


def _instance(name: str, value: object, *kinds: type) -> object:
    if not isinstance(value, kinds):
        raise InputError(f"{name} takes privgame.{kinds[0].__name__} objects, not {value!r:.60}.")
    return value


def _per_sensor(name: str, given: object, count: int, most: float) -> Floats:
    values = numbers(name, given, 0, most)
    if values.shape != (count,):
        raise InputError(
            f"{name} needs one entry for each of the {count} sensors, not {values.size}."
        )
    return values


def _levels(given: Any, sensors: tuple[str, ...]) -> tuple[Floats | None, ...]:
    """Each sensor's levels in rising order, or None where it is continuous."""
    listed = in_order("levels", given, sensors, [None] * len(sensors))
    if not isinstance(listed, Iterable) or isinstance(listed, str):
        raise InputError(f"levels must be a list, such as [0, 0.5, 1], not {given!r:.60}.")
    rows = [None if isinstance(row, str) and row == "any" else row for row in listed]
    if not any(row is None or isinstance(row, Iterable) for row in rows):
        rows = [rows] * len(sensors)
    if len(rows) != len(sensors):
        raise InputError(
            f"levels needs one list, or one for each of {len(sensors)} sensors, not {len(rows)}."
        )
    return tuple(
        None if row is None else frozen(np.unique(numbers("levels", row, 0, 1))) for row in rows
    )


def limits(
    sensors: tuple[str, ...],
    at_least: Floats | None,
    at_most: Floats | None,
    levels: tuple[Floats | None, ...] | None,
) -> tuple[tuple[Floats, Floats], dict[int, Floats]]:
    """Each sensor's least and most release, and by position the levels that its limits leave.

    This catches the conflicts within one sensor. Those across sensors take a solver to find.
    """
    least = np.zeros(len(sensors)) if at_least is None else at_least.copy()
    most = np.ones(len(sensors)) if at_most is None else at_most.copy()

    def conflict(at: int, every: str, also: str = "") -> InfeasibleError:
        return InfeasibleError(
            f"These cannot {every} hold for the sensor {sensors[at]!r}: {also}"
            f"at_least {least[at]:g} and at_most {most[at]:g}."
        )

    if (least > most).any():
        raise conflict(int(np.argmax(least > most)), "both")
    choices = {at: each for at, each in enumerate(levels or ()) if each is not None}
    for at, given in choices.items():
        if not given.size:
            raise InputError(f"levels is empty for the sensor {sensors[at]!r}.")
        choices[at] = left = given[(given >= least[at]) & (given <= most[at])]
        if not left.size:
            raise conflict(at, "all", f"levels {given.tolist()}, ")
        least[at], most[at] = left[0], left[-1]
    return (frozen(least), frozen(most)), choices


def by_name(given: Any) -> dict[Any, Any] | None:
    """A mapping, or a pandas Series whose index is text, as a dictionary."""
    if not hasattr(given, "items"):
        return None
    table = dict(given.items())
    named = isinstance(given, Mapping) or all(isinstance(key, str) for key in table)
    return table if named else None


def in_order(name: str, given: Any, sensors: tuple[str, ...], fill: Iterable[object]) -> Any:
    """A table by sensor name as a list, with `fill` for those left out. A list stays as it is."""
    if (table := by_name(given)) is None:
        return given
    named = {label(key): value for key, value in table.items()}
    for unknown in sorted(named.keys() - set(sensors)):
        raise InputError(f"{name} names the unknown sensor {unknown!r}.{nearest(unknown, sensors)}")
    return [named.get(sensor, absent) for sensor, absent in zip(sensors, fill, strict=True)]


def scaled_weights(weights: Any) -> Floats:
    """Checking a short list takes a fifth of a solve, and a loop gives the same one again."""
    is_vector = type(weights) is np.ndarray and weights.dtype == float and weights.ndim == 1
    short = (is_vector or isinstance(weights, list | tuple)) and len(weights) <= 64
    if short and is_vector:
        return _scaled_again(tuple(weights.tolist()))
    if short and set(map(type, weights)) <= {int, float}:
        return _scaled_again(tuple(weights))
    return _scaled(weights)


def _scaled(weights: object) -> Floats:
    given = numbers("weights", weights, 0, 1e300)
    if given.ndim != 1 or not given.size:
        raise InputError("weights must be a flat list with one number for each sensor.")
    if given.size > MAX_SENSORS:
        raise InputError(
            f"There are {given.size:,} sensors, and the limit is {MAX_SENSORS:,}. "
            "Merge sensors that are always released together."
        )
    total = float(given.sum())
    if total == 0:
        raise InputError("weights must not all be 0.")
    # Weights that are already scaled stay bit for bit, so that a saved game reloads unchanged.
    return given if abs(total - 1) < 1e-15 else frozen(given / total)


_scaled_again = lru_cache(maxsize=16)(_scaled)


@lru_cache(maxsize=16)
def numbered(count: int) -> tuple[str, ...]:
    return tuple(f"sensor{position}" for position in range(1, count + 1))


def plain(value: object) -> object:
    if isinstance(value, tuple):
        return [plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def hashable(value: object) -> Hashable:
    if isinstance(value, dict):
        return tuple((name, hashable(each)) for name, each in value.items())
    if isinstance(value, tuple):
        return tuple(map(hashable, value))
    return value.tobytes() if isinstance(value, np.ndarray) else value
