"""Scenario files: a game's settings, how to solve it, and its chain, in TOML or JSON."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from privgame.inputs.decoding import opening_text, suffix_of
from privgame.inputs.documents import Listed, check_format, read_document, validated
from privgame.inputs.files import TABLE_SUFFIXES
from privgame.inputs.game_keys import GameKeys, Name, SolverKeys, TraceKeys, game_settings
from privgame.inputs.paths import PathLike, as_path
from privgame.inputs.places.kinds import pointing_to_places
from privgame.inputs.table import Report, to_standard_error
from privgame.models.checks import labels
from privgame.models.context.chain import Chain
from privgame.models.errors import InputError, located
from privgame.models.wording import listing, nearest

_FORMAT, _VERSION = "privgame-scenario", 1
# Pyomo takes any other name for a program on the path, and runs it.
_BACKENDS = ("highs", "scip", "clarabel", "glpk", "cbc", "gurobi", "cplex", "xpress", "mosek")
_NAMES_A_CHAIN = re.compile(r'^[ \t]*(\[chain\]|chain(\.\w+)?\s*=)|"chain"\s*:', re.MULTILINE)
_JSON_LINES = re.compile(r"\s*+\{[^\n]*\}[ \t]*\n\s*\{")


@dataclass(frozen=True)
class Scenario:
    """`settings` holds keywords of `Game`, and `solving` of `solve`: only those that were given.

    `reading` has those with which a trace was read.
    """

    settings: dict[str, Any]
    solving: dict[str, Any]
    chains: dict[str | None, Chain]
    reading: dict[str, Any]


class _ChainKeys(TraceKeys):
    contexts: Listed[Name] | None = None
    transitions: Listed[Listed[float]] | dict[str, dict[str, float]] | None = None
    matrix: str | None = None
    trace: str | Listed[str] | None = None
    prior: Listed[float] | dict[str, float] | None = None


class _File(GameKeys, SolverKeys):
    format: str = _FORMAT
    version: float = _VERSION
    chain: _ChainKeys


def is_scenario(path: PathLike) -> bool:
    """Whether a file is a scenario and not a trace. A pipe, which can be read once, is a trace."""
    suffix = suffix_of(path)
    if suffix in TABLE_SUFFIXES or suffix == ".toml" or not os.path.isfile(path):
        return suffix == ".toml"
    start = opening_text(path)
    if suffix == ".json":
        return not (start.lstrip().startswith("[") or _JSON_LINES.match(start))
    return bool(_NAMES_A_CHAIN.search(start)) and not _JSON_LINES.match(start)


def read_source(paths: Sequence[PathLike], trace_options: Mapping[str, Any]) -> Scenario:
    """What a command was given: one scenario, or the files and folders of a trace."""
    for path in filter(is_scenario, paths):
        scenario = read_scenario(path, trace_options=trace_options)
        if len(paths) > 1:
            raise InputError(f"{path} is a scenario, which names its own files. Give it alone.")
        return scenario
    options = _set(trace_options)
    return Scenario({}, {}, _fitted([*map(as_path, paths)], options, None), options)


def read_scenario(
    path: PathLike, *, trace_options: Mapping[str, Any] | None = None, report: Report | None = None
) -> Scenario:
    """Read a scenario and the files that it names. `trace_options` override its own."""
    with pointing_to_places(path):
        document = read_document(path)
        if isinstance(document, dict):
            stated = {"format": _FORMAT, "version": _VERSION} | document
            check_format(stated, _FORMAT, _VERSION, path)
            _check_placement(document, path)
            _match_key_to_value(document.get("chain"))
        file = validated(_File, document, path)
    with located(path):
        settings, solving = game_settings(file), _solving(file)
        options = _given(file.chain, TraceKeys) | _set(trace_options or {})
        _check_source(file.chain, options)
    return Scenario(settings, solving, _chains(file.chain, path, options, report), options)


def _given(model: BaseModel, keys: type[BaseModel]) -> dict[str, Any]:
    return model.model_dump(include=set(keys.model_fields), exclude_none=True)


def _set(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in options.items() if value is not None and value is not False
    }


def _check_placement(document: Mapping[str, object], path: PathLike) -> None:
    """In TOML a key belongs to the table above it, so a setting added at the end goes astray."""
    for key in (key for key in document if key in _ChainKeys.model_fields):
        raise InputError(f"{path}: {key} belongs in the table [chain].")
    for name in ("chain", "sensors", "weights"):
        table = found if isinstance(found := document.get(name), dict) else {}
        for key in (key for key in table if key in _File.model_fields):
            otherwise = "" if name == "chain" else " If it is a sensor, list sensors and weights."
            raise InputError(
                f"{path}: {key} stands inside [{name}]. Move it above the first table.{otherwise}"
            )


def _match_key_to_value(chain: object) -> None:
    """`matrix` and `transitions` are easily swapped, and the value shows which was meant."""
    if isinstance(chain, dict) and len(given := chain.keys() & {"matrix", "transitions"}) == 1:
        value = chain.pop(given.pop())
        chain["matrix" if isinstance(value, str) else "transitions"] = value


def _solving(file: _File) -> dict[str, Any]:
    solving = _given(file, SolverKeys)
    solver, backend = solving.get("solver", "auto"), solving.get("backend", "highs")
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
    return solving


def _check_source(chain: _ChainKeys, options: Mapping[str, Any]) -> None:
    sources = [key for key in ("transitions", "matrix", "trace") if getattr(chain, key) is not None]
    if len(sources) != 1:
        has = f"; it has {' and '.join(sources)}" if sources else ""
        raise InputError(f"[chain] needs exactly one of transitions, matrix and trace{has}.")
    if options and chain.trace is None:
        raise InputError(f"{listing(options)} can only describe a trace, and [chain] names none.")
    if chain.contexts is not None and chain.trace is not None:
        raise InputError("the trace names its own contexts; leave contexts out.")
    if chain.prior is not None and chain.trace is not None:
        raise InputError("the prior of a trace is its visit frequency; leave prior out.")


def _chains(
    chain: _ChainKeys, path: PathLike, options: Mapping[str, Any], report: Report | None
) -> dict[str | None, Chain]:
    if chain.trace is not None:
        names = [chain.trace] if isinstance(chain.trace, str) else chain.trace
        return _fitted([_beside(path, name) for name in names], options, report)
    if chain.matrix is not None:
        from privgame.inputs.matrices import read_matrix

        matrix, contexts, lines = read_matrix(_beside(path, chain.matrix), chain.contexts)
        for line in lines:
            (report or to_standard_error)(line)
        with located(_beside(path, chain.matrix)):
            return {None: Chain(matrix, contexts, chain.prior)}
    with located(path):
        if isinstance(chain.transitions, dict):
            return {None: _by_name(chain.transitions, chain)}
        rows = chain.transitions or []
        for number, row in enumerate(rows, start=1):
            if len(row) != len(rows):
                raise InputError(
                    f"row {number} of transitions has {len(row)} entries, and there are "
                    f"{len(rows)} rows."
                )
        return {None: Chain(rows, chain.contexts, chain.prior)}


def _fitted(
    paths: list[Path], options: Mapping[str, Any], report: Report | None
) -> dict[str | None, Chain]:
    from privgame.inputs.traces import read_traces

    return {trace.user: Chain.fit(trace) for trace in read_traces(paths, **options, report=report)}


def _by_name(transitions: Mapping[str, Mapping[str, float]], chain: _ChainKeys) -> Chain:
    """Transitions as {from: {to: probability}}, in which what is left out is 0."""
    from scipy import sparse

    rows = labels("transitions", transitions, len(transitions))
    contexts = rows if chain.contexts is None else labels("contexts", chain.contexts, len(rows))
    index = {name: position for position, name in enumerate(contexts)}
    matrix = sparse.dok_array((len(rows), len(rows)))
    for start, row in zip(rows, transitions.values(), strict=True):
        ends = labels(f"transitions.{start}", row, len(row))
        for name in (name for name in (start, *ends) if name not in index):
            raise InputError(f"transitions has no row for {name!r}.{nearest(name, contexts)}")
        for end, chance in zip(ends, row.values(), strict=True):
            matrix[index[start], index[end]] = chance
    return Chain(matrix, contexts, chain.prior)


def _beside(scenario: PathLike, name: str) -> Path:
    """A path relative to the scenario, which may have been written on Windows."""
    folder = Path(scenario).parent
    return folder / (name if os.path.exists(folder / name) else name.replace("\\", "/"))
