"""Flags that several commands share. Each group is a dataclass, and None means "not given"."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Annotated, Any, get_type_hints

import typer

from privgame.cli.output import document_only
from privgame.models.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document instead of tables.")]
Seed = Annotated[int, typer.Option(min=0, help="The seed of every random choice.")]
Price = Annotated[float, typer.Option(help="What a leak costs, C.")]
Source = Annotated[
    str, typer.Argument(metavar="SCENARIO|TRACE", help="A scenario file, or a trace.")
]


def _flag(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


class _Group:
    def given(self) -> dict[str, Any]:
        """The flags that were given, parsed into keywords."""
        flags = {name: value for name, value in vars(self).items() if value is not None}
        return {
            name: _PARSERS[name](name, value) if name in _PARSERS else value
            for name, value in flags.items()
        }


@dataclass(frozen=True)
class StageOptions(_Group):
    """The keywords of `Stage`, apart from the price."""

    weights: Annotated[
        str | None,
        _flag("Sensor weights: .5,.3,.2 or gps=.5,wifi=.5. [default: three equal]", "LIST"),
    ] = None
    power: Annotated[
        str | None, _flag("Sensors attacked at once, L, or 'unlimited'. [default: 2]", "NUMBER")
    ] = None
    steepness: Annotated[float | None, _flag("The sigmoid's steepness, θ. [default: 10]")] = None
    threshold: Annotated[float | None, _flag("The sigmoid's midpoint, η. [default: 0.7]")] = None
    adversary: Annotated[str | None, _flag("[default: online]", "online|offline")] = None
    mixed: Annotated[
        bool | None,
        typer.Option("--mixed/--maximin", help="Let the user randomise unseen, or not."),
    ] = None
    attack_costs: Annotated[
        str | None, _flag("The power that each sensor takes to attack.", "LIST")
    ] = None
    at_least: Annotated[str | None, _flag("Each sensor's least granularity.", "LIST")] = None
    at_most: Annotated[str | None, _flag("Each sensor's most granularity.", "LIST")] = None
    levels: Annotated[
        list[str] | None,
        _flag("Allowed granularities: 0,.5,1 for all, or by sensor as '0,1;0,.5,1;any'.", "LIST"),
    ] = None
    min_accuracy: Annotated[float | None, _flag("A floor on the accuracy.")] = None
    max_leak: Annotated[float | None, _flag("A cap on the worst-case leak.")] = None


@dataclass(frozen=True)
class GameOptions(StageOptions):
    """The keywords of `Game`."""

    sensitive: Annotated[
        list[str] | None, _flag("A sensitive context; repeat for more.", "LABEL")
    ] = None
    discount: Annotated[float | None, _flag("The discount, γ. [default: 0.8]")] = None
    omega: Annotated[
        float | None, _flag("What privacy is worth in quality, ω. [default: the paper's]")
    ] = None
    carryover: Annotated[
        float | None, _flag("How far a breach exposes the next context. [default: 0]")
    ] = None
    escalation: Annotated[
        float | None, _flag("How much more a second leak costs. [default: 0]")
    ] = None


@dataclass(frozen=True)
class SolverOptions(_Group):
    """The keywords of `solve_stage`."""

    solver: Annotated[
        str | None,
        _flag("A name from `privgame solvers`, or FILE.py:NAME. [default: auto]", "SOLVER"),
    ] = None
    backend: Annotated[
        str | None, _flag("Any solver that Pyomo or CVXPY knows. [default: highs]", "NAME")
    ] = None
    time_limit: Annotated[
        float | None, _flag("Return the best so far after this long.", "SECONDS")
    ] = None
    gap: Annotated[float | None, _flag("The absolute gap of one stage. [default: 1e-7]")] = None


@dataclass(frozen=True)
class LoopOptions(SolverOptions):
    """The keywords of `solve`."""

    tolerance: Annotated[
        float | None, _flag("The error bound of a whole game. [default: 1e-6]")
    ] = None
    loop: Annotated[
        str | None, _flag("value-iteration or policy-iteration. [default: auto]", "NAME")
    ] = None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter that is annotated with a dataclass into that dataclass's flags."""
    hints = get_type_hints(command, include_extras=True)
    groups = {
        name: hint
        for name, hint in hints.items()
        if isinstance(hint, type) and dataclasses.is_dataclass(hint)
    }
    parameters = []
    for name, parameter in inspect.signature(command).parameters.items():
        members = (
            inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]
        )
        parameters += [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in members]

    @functools.wraps(command)
    def expanded(**flags: Any) -> None:
        for name, group in groups.items():
            flags[name] = group(
                **{field.name: flags.pop(field.name) for field in dataclasses.fields(group)}
            )
        with document_only() if flags.get("as_json") else nullcontext():
            command(**flags)

    vars(expanded)["__signature__"] = inspect.Signature(parameters)
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded


def number_list(name: str, text: str) -> list[float]:
    flag = "--" + name.replace("_", "-")
    try:
        return [float(each) for each in text.strip("[] ").removesuffix(",").split(",")]
    except ValueError:
        raise InputError(
            f"{flag} takes numbers between commas, such as .5,.3,.2, not {text!r:.60}."
        ) from None


def _per_sensor(name: str, text: str) -> list[float] | dict[str, float]:
    if "=" not in text:
        return number_list(name, text)
    pairs = [each.rpartition("=") for each in text.split(",")]
    sensors = [sensor.strip() for sensor, _, _ in pairs]
    if "" in sensors or len(set(sensors)) < len(sensors):
        raise InputError(f"Name each sensor once, as in gps=.5,wifi=.5, not {text!r:.60}.")
    return dict(
        zip(sensors, number_list(name, ",".join(value for _, _, value in pairs)), strict=True)
    )


def _levels(name: str, texts: list[str]) -> Any:
    rows = [row.strip() for text in texts for row in text.split(";")]
    parsed = [None if row == "any" else number_list(name, row) for row in rows]
    return parsed[0] if len(parsed) == 1 else parsed


def _power(name: str, text: str) -> float | str:
    if text.strip().lower() == "unlimited":
        return "unlimited"
    from privgame.models.checks import number

    return number("--power, unless it is 'unlimited',", text, 0)


_PARSERS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("weights", "attack_costs", "at_least", "at_most"), _per_sensor),
    "levels": _levels,
    "power": _power,
}
