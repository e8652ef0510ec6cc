"""What real phones add to the paper's game: limits on the release, and a user's own constraints."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from privgame.models.checks import Floats, frozen, label, numbers
from privgame.models.errors import InfeasibleError, InputError, nearest

# How far a release may miss a restriction and still count as feasible.
FEASIBILITY = 1e-9


@dataclass(frozen=True)
class Constraint:
    """A user's own variables and linear constraints, for the Pyomo model, the CVXPY one, or both.

    `pyomo(model)` adds components to the model. `cvxpy(program)` returns a list of constraints.
    Both may use `release`, `accuracy` and `leak`; `leak` may only be bounded from above.
    """

    name: str
    pyomo: Callable[[Any], object] | None = None
    cvxpy: Callable[[Any], Iterable[Any]] | None = None

    def __post_init__(self) -> None:
        if not (callable(self.pyomo) or callable(self.cvxpy)):
            raise InputError(f"The constraint {self.name!r} needs a pyomo= or a cvxpy= function.")


def per_sensor(
    name: str, given: Any, sensors: tuple[str, ...], default: float, most: float
) -> Floats:
    """One number for each sensor, from a list, or from a table by name that may leave some out."""
    values = numbers(name, _in_order(name, given, sensors, default), 0, most)
    if values.shape != (len(sensors),):
        raise InputError(
            f"{name} needs one entry for each of the {len(sensors)} sensors, not {values.size}."
        )
    return values


def sensor_levels(given: Any, sensors: tuple[str, ...]) -> tuple[Floats | None, ...]:
    """Each sensor's levels in rising order, or None where it is continuous."""
    listed = _in_order("levels", given, sensors, None)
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


def open_levels(levels: Floats, least: float, most: float, sensor: str) -> Floats:
    """The levels that a sensor's own limits leave."""
    if not levels.size:
        raise InputError(f"levels is empty for the sensor {sensor!r}.")
    left = levels[(levels >= least) & (levels <= most)]
    if not left.size:
        raise InfeasibleError(
            f"These cannot all hold for the sensor {sensor!r}: levels {levels.tolist()}, "
            f"at_least {least:g} and at_most {most:g}."
        )
    return left


def by_name(given: Any) -> dict[Any, Any] | None:
    """A mapping, or a pandas Series whose index is text, as a dictionary."""
    if not hasattr(given, "items"):
        return None
    table = dict(given.items())
    return (
        table if isinstance(given, Mapping) or all(isinstance(key, str) for key in table) else None
    )


def _in_order(name: str, given: Any, sensors: tuple[str, ...], default: float | None) -> Any:
    if (table := by_name(given)) is None:
        return given
    named = {label(key): value for key, value in table.items()}
    for unknown in sorted(named.keys() - set(sensors)):
        raise InputError(f"{name} names the unknown sensor {unknown!r}.{nearest(unknown, sensors)}")
    return [named.get(sensor, default) for sensor in sensors]
