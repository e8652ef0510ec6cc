"""Flags that several commands share. Each group is a dataclass, and None means "not given"."""

import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from privgame.cli.output import document_only
from privgame.models.context import settings as table
from privgame.models.context.settings import Kind, Setting
from privgame.models.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document instead of tables.")]
Seed = Annotated[int, typer.Option(min=0, help="The seed of every random choice.")]
Price = Annotated[float, typer.Option(help="What a leak costs, C.")]
Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SCENARIO|TRACE...", help="A scenario file, or a trace: files, or a folder of them."
    ),
]
IN_PYTHON = "a game that is declared in Python"


def names_python(source: str) -> bool:
    """Whether a source is `FILE.py:NAME`. The file then says what the game is, and no flag may."""
    return re.search(r"\.py(:[^:/\\]*)?$", source) is not None


def file_of(source: str) -> str:
    """The file behind any source, which an output must not overwrite."""
    return source.rpartition(":")[0] if names_python(source) and ":" in source else source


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
    values = number_list(name, ",".join(value for _, _, value in pairs))
    return dict(zip(sensors, values, strict=True))


def _levels(name: str, texts: list[str]) -> object:
    """One list for all sensors, or one for each: in order, or by name as in gps=0,1."""
    rows = [row.rpartition("=") for text in texts for row in text.split(";")]
    parsed = [None if row.strip() == "any" else number_list(name, row) for _, _, row in rows]
    if not any(equals for _, equals, _ in rows):
        return parsed[0] if len(parsed) == 1 else parsed
    sensors = [sensor.strip() for sensor, _, _ in rows]
    if not all(sensors) or len(set(sensors)) < len(sensors) or "=" in "".join(sensors):
        raise InputError(
            "Name the sensor of each list once, as in --levels gps=0,1 --levels wifi=0,.5,1, not "
            f"{';'.join(texts)!r:.60}."
        )
    return dict(zip(sensors, parsed, strict=True))


def _power(name: str, text: str) -> float | str:
    if text.strip().lower() == "unlimited":
        return "unlimited"
    from privgame.models.checks import number

    return number("--power, unless it is 'unlimited',", text, 0)


# What each kind of setting is on the command line, and how the help shows it.
_KINDS: dict[Kind, tuple[Any, str | None]] = {
    Kind.NUMBER: (float, "NUMBER"),
    Kind.PER_SENSOR: (str, "LIST"),
    Kind.LEVELS: (list[str], "LIST"),
    Kind.POWER: (str, "NUMBER"),
    Kind.SWITCH: (bool, None),
    Kind.ADVERSARY: (str, "online|offline"),
    Kind.SENSITIVE: (list[str], "LABEL"),
    Kind.COLUMN: (str, "COLUMN"),
    Kind.DURATION: (str, "DURATION"),
    Kind.NAME: (str, "NAME"),
}
_BY_KIND: dict[Kind, Any] = {Kind.PER_SENSOR: _per_sensor, Kind.LEVELS: _levels, Kind.POWER: _power}
_PARSERS = {each.name: _BY_KIND[each.kind] for each in table.OF_GAME if each.kind in _BY_KIND}
_HEADING_OF = {each: heading for heading, listed in table.HEADINGS.items() for each in listed}


class Flags:
    """A subclass is a frozen dataclass, with a field for each of its settings that has a flag."""

    def __init_subclass__(cls, settings: Iterable[Setting] = ()) -> None:
        if not settings:  # It declares its own fields.
            return
        cls.__annotations__ = {each.name: _flag(each) for each in settings if each.help}
        for name in cls.__annotations__:
            setattr(cls, name, None)
        dataclass(frozen=True)(cls)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def given(self) -> dict[str, Any]:
        """The flags that were given, parsed into keywords."""
        flags = {name: value for name, value in vars(self).items() if value is not None}
        return {
            name: _PARSERS[name](name, value) if name in _PARSERS else value
            for name, value in flags.items()
        }


def _flag(setting: Setting) -> Any:
    kind, metavar = _KINDS[setting.kind]
    names = "/".join(f"--{each}" for each in (setting.name, setting.opposite) if each)
    option = typer.Option(
        names.replace("_", "-"),
        help=setting.help,
        metavar=metavar,
        show_default=False,
        rich_help_panel=_HEADING_OF[setting],
    )
    return Annotated[kind | None, option]


class StageOptions(Flags, settings=table.OF_STAGE):
    """The keywords of `Stage`, apart from the price."""


class GameOptions(StageOptions, settings=table.OVER_TIME):
    """The keywords of `Game`."""


class SolverOptions(Flags, settings=table.OF_SOLVER):
    """The keywords of `solve_stage`."""


class LoopOptions(SolverOptions, settings=table.OF_LOOP):
    """The keywords of `solve`."""


class TraceOptions(Flags, settings=table.OF_TRACE):
    """The keywords of `read_traces`."""


class GroupedHelp(TyperCommand):
    """Plain help, with each flag under its heading. Typer groups only in its slower, boxed help."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for each in self.get_params(ctx):
            usual = "Arguments" if each.param_type_name == "argument" else "Options"
            if record := each.get_help_record(ctx):
                heading = getattr(each, "rich_help_panel", None) or usual
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter that is annotated with a dataclass into that dataclass's flags."""
    own = inspect.signature(command, eval_str=True).parameters
    groups = {
        name: inspect.signature(each.annotation).parameters
        for name, each in own.items()
        if isinstance(each.annotation, type) and dataclasses.is_dataclass(each.annotation)
    }
    members = (each for name in own for each in groups.get(name, {name: own[name]}).values())
    parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in members]

    @functools.wraps(command)
    def expanded(**flags: Any) -> None:
        for name, group in groups.items():
            flags[name] = own[name].annotation(**{each: flags.pop(each) for each in group})
        with document_only() if flags.get("as_json") else nullcontext():
            command(**flags)

    vars(expanded)["__signature__"] = inspect.Signature(parameters)
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded


def refuse_others(context: typer.Context, applying: set[str], subject: str) -> None:
    """Every flag but those listed, so that one added to the command later is never ignored."""
    given = [
        "/".join([max(each.opts, key=len), *each.secondary_opts])
        for each in context.command.params
        if each.name and each.name not in applying
        if (origin := context.get_parameter_source(each.name)) and origin.name == "COMMANDLINE"
    ]
    if given:
        verb = "does" if len(given) == 1 else "do"
        raise InputError(f"{', '.join(given)} {verb} not apply to {subject}.")
