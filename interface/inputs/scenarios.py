"""Scenario files: a game's settings, how to solve it, and its chain, in TOML or JSON."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, create_model

from privgame.inputs.decoding import opening_text, suffix_of
from privgame.inputs.documents import Listed, check_format, read_document, validated
from privgame.inputs.files import TABLE_SUFFIXES
from privgame.inputs.paths import PathLike, as_path
from privgame.inputs.places.kinds import pointing_to_places
from privgame.inputs.table import Report, to_standard_error
from privgame.models.checks import label, labels
from privgame.models.context import settings as table
from privgame.models.context.chain import Chain
from privgame.models.context.settings import Kind, Setting
from privgame.models.errors import InputError, located
from privgame.models.wording import listing, nearest

_FORMAT, _VERSION = "privgame-scenario", 1
# Pyomo takes any other name for a program on the path, and runs it.
_BACKENDS = ("highs", "scip", "clarabel", "glpk", "cbc", "gurobi", "cplex", "xpress", "mosek")
_NAMES_A_CHAIN = re.compile(r'^[ \t]*(\[chain\]|chain(\.\w+)?\s*=)|"chain"\s*:', re.MULTILINE)
_JSON_LINES = re.compile(r"\s*+\{[^\n]*\}[ \t]*\n\s*\{")
_OF_SOLVING = (*table.OF_SOLVER, *table.OF_LOOP)

Keys = dict[str, Any]
Name = str | int
Numbers = Listed[float] | dict[str, float]
Levels = Listed[float] | Literal["any"]
_TYPES: dict[Kind, Any] = {
    Kind.NUMBER: float | None,
    Kind.PER_SENSOR: Numbers | None,
    Kind.LEVELS: Listed[float] | Listed[Levels | None] | dict[str, Levels] | None,
    Kind.POWER: float | Literal["unlimited"],  # Not null, which could mean 2 or unlimited.
    Kind.SWITCH: bool | None,
    Kind.ADVERSARY: Literal["online", "offline"] | None,
    Kind.SENSORS: dict[str, float] | Listed[str] | None,
    Kind.SENSITIVE: Listed[Name] | Name | dict[str, float] | None,
    Kind.COLUMN: Name | None,
    Kind.DURATION: str | None,
    Kind.NAME: str | None,
}


def _schema(settings: Iterable[Setting], **others: Any) -> type[BaseModel]:
    keys: Keys = {each.name: (_TYPES[each.kind], None) for each in settings if each.kind in _TYPES}
    return create_model(
        "Keys", __config__=ConfigDict(extra="forbid", strict=True), **keys, **others
    )


_CHAIN = _schema(
    table.OF_TRACE,
    contexts=(Listed[Name] | None, None),
    transitions=(Listed[Listed[float]] | dict[str, dict[str, float]] | None, None),
    matrix=(str | None, None),
    trace=(str | Listed[str] | None, None),
    prior=(Numbers | None, None),
)
_FILE = _schema(
    (*table.OF_GAME, *_OF_SOLVING),
    by_context=(dict[str, _schema(table.OF_CONTEXT)] | None, None),  # type: ignore[misc]
    format=(str, None),
    version=(float, None),
    chain=(_CHAIN, ...),
)


class Scenario(NamedTuple):
    """The keywords that were given: of `Game`, of `solve`, and of `read_traces` for the chains."""

    settings: Keys
    solving: Keys
    chains: dict[str | None, Chain]
    reading: Keys


def is_scenario(path: PathLike) -> bool:
    """Whether a file is a scenario and not a trace. A pipe, which can be read once, is a trace."""
    suffix = suffix_of(path)
    if suffix in TABLE_SUFFIXES or suffix == ".toml" or not os.path.isfile(path):
        return suffix == ".toml"
    start = opening_text(path)
    if suffix == ".json":
        return not (start.lstrip().startswith("[") or _JSON_LINES.match(start))
    return bool(_NAMES_A_CHAIN.search(start)) and not _JSON_LINES.match(start)


def read_source(paths: Sequence[PathLike], options: Keys) -> Scenario:
    """What a command was given: one scenario, or the files and folders of a trace."""
    for path in filter(is_scenario, paths):
        scenario = read_scenario(path, trace_options=options)
        if len(paths) > 1:
            raise InputError(f"{path} is a scenario, which names its own files. Give it alone.")
        return scenario
    return Scenario({}, {}, _fitted([*map(as_path, paths)], options, None), options)


def read_scenario(
    path: PathLike, *, trace_options: Keys | None = None, report: Report | None = None
) -> Scenario:
    """Read a scenario and the files that it names. `trace_options` override its own."""
    with pointing_to_places(path):
        document = read_document(path)
        if isinstance(document, dict):
            check_format(
                {"format": _FORMAT, "version": _VERSION} | document, _FORMAT, _VERSION, path
            )
            _place_keys(document, path)
        file = validated(_FILE, document, path).model_dump(exclude_none=True)
    chain = file["chain"]
    options = _among(chain, table.OF_TRACE) | (trace_options or {})
    with located(path):
        settings, solving = _game_settings(_among(file, table.OF_GAME)), _among(file, _OF_SOLVING)
        _refuse_code(**solving)
        _check_source(chain, options)
    return Scenario(settings, solving, _chains(chain, path, options, report), options)


def _among(keys: Keys, settings: Iterable[Setting]) -> Keys:
    return {each.name: keys[each.name] for each in settings if each.name in keys}


def _place_keys(document: Keys, path: PathLike) -> None:
    """In TOML a key belongs to the table above it, so a setting added at the end goes astray."""
    for key in (key for key in document if key in _CHAIN.model_fields):
        raise InputError(f"{path}: {key} belongs in the table [chain].")
    for name in ("chain", "sensors", "weights"):
        keys = found if isinstance(found := document.get(name), dict) else {}
        for key in (key for key in keys if key in _FILE.model_fields):
            otherwise = "" if name == "chain" else " If it is a sensor, list sensors and weights."
            raise InputError(
                f"{path}: {key} stands inside [{name}]. Move it above the first table.{otherwise}"
            )
        # These two are easily swapped, and the value shows which was meant.
        if name == "chain" and len(given := keys.keys() & {"matrix", "transitions"}) == 1:
            value = keys.pop(given.pop())
            keys["matrix" if isinstance(value, str) else "transitions"] = value


def _game_settings(settings: Keys) -> Keys:
    if isinstance(named := settings.get("sensitive"), str | int | list):
        settings["sensitive"] = [*map(label, named if isinstance(named, list) else [named])]
    for key in ("sensitive", "by_context"):
        if isinstance(keyed := settings.get(key), dict):
            settings[key] = dict(zip(labels(key, keyed, len(keyed)), keyed.values(), strict=True))
    for key, other in (("sensors", "weights"), ("weights", "sensors")):
        if isinstance(keyed := settings.get(key), dict):
            if other in settings:
                raise InputError(f"the table [{key}] gives names and weights; leave {other} out.")
            settings |= {"sensors": list(keyed), "weights": list(keyed.values())}
    if "sensors" in settings:
        settings.setdefault("weights", [1 / len(settings["sensors"]) for _ in settings["sensors"]])
    return settings


def _refuse_code(solver: str = "auto", backend: str = "highs", **_: object) -> None:
    if not re.fullmatch(r"[\w-]+", solver):
        raise InputError(
            f"solver must be a plain name, not {solver!r:.60}. A scenario is data and runs "
            "no code, so give your own solver with --solver."
        )
    if backend.lower() not in _BACKENDS:
        raise InputError(
            f"backend cannot be {backend!r:.60}.{nearest(backend[:60], _BACKENDS)} A "
            "scenario is data and starts no other program, so give any other with --backend."
        )


def _check_source(chain: Keys, options: Keys) -> None:
    sources = [key for key in ("transitions", "matrix", "trace") if key in chain]
    if len(sources) != 1:
        has = f"; it has {' and '.join(sources)}" if sources else ""
        raise InputError(f"[chain] needs exactly one of transitions, matrix and trace{has}.")
    if options and "trace" not in chain:
        raise InputError(f"{listing(options)} can only describe a trace, and [chain] names none.")
    if "contexts" in chain and "trace" in chain:
        raise InputError("the trace names its own contexts; leave contexts out.")
    if "prior" in chain and "trace" in chain:
        raise InputError("the prior of a trace is its visit frequency; leave prior out.")


def _chains(
    chain: Keys, path: PathLike, options: Keys, report: Report | None
) -> dict[str | None, Chain]:
    if "trace" in chain:
        names = [chain["trace"]] if isinstance(chain["trace"], str) else chain["trace"]
        return _fitted([_beside(path, name) for name in names], options, report)
    rows, contexts = chain.get("transitions", []), chain.get("contexts")
    if "matrix" in chain:
        from privgame.inputs.matrices import read_matrix

        rows, contexts, lines = read_matrix(path := _beside(path, chain["matrix"]), contexts)
        for line in lines:
            (report or to_standard_error)(line)
    with located(path):
        if isinstance(rows, dict):
            rows, contexts = _by_name(rows, contexts)
        for number, row in enumerate(rows if isinstance(rows, list) else (), start=1):
            if len(row) != len(rows):
                raise InputError(
                    f"row {number} of transitions has {len(row)} entries, and there are "
                    f"{len(rows)} rows."
                )
        return {None: Chain(rows, contexts, chain.get("prior"))}


def _fitted(paths: list[Path], options: Keys, report: Report | None) -> dict[str | None, Chain]:
    from privgame.inputs.traces import read_traces

    return {trace.user: Chain.fit(trace) for trace in read_traces(paths, **options, report=report)}


def _by_name(transitions: Keys, named: list[Name] | None) -> tuple[Any, tuple[str, ...]]:
    """Transitions as {from: {to: probability}}, in which what is left out is 0."""
    from scipy import sparse

    rows = labels("transitions", transitions, len(transitions))
    contexts = rows if named is None else labels("contexts", named, len(rows))
    index = {name: position for position, name in enumerate(contexts)}
    matrix = sparse.dok_array((len(rows), len(rows)))
    for start, row in zip(rows, transitions.values(), strict=True):
        ends = labels(f"transitions.{start}", row, len(row))
        for name in (name for name in (start, *ends) if name not in index):
            raise InputError(f"transitions has no row for {name!r}.{nearest(name, contexts)}")
        for end, chance in zip(ends, row.values(), strict=True):
            matrix[index[start], index[end]] = chance
    return matrix, contexts


def _beside(scenario: PathLike, name: str) -> Path:
    """A path relative to the scenario, which may have been written on Windows."""
    folder = Path(scenario).parent
    return folder / (name if os.path.exists(folder / name) else name.replace("\\", "/"))
