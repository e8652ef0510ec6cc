"""Scenario files: a game's settings, how to solve it, and its chain, in TOML or JSON."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from privgame.inputs.decoding import as_text, open_bytes, suffix_of
from privgame.inputs.documents import Listed, check_format, read_document, validated
from privgame.inputs.game_keys import GameKeys, game_settings
from privgame.inputs.paths import PathLike
from privgame.inputs.traces import Report, read_traces, to_standard_error
from privgame.models.checks import labels
from privgame.models.context.chain import Chain
from privgame.models.errors import InputError, listing, nearest

if TYPE_CHECKING:
    from privgame.cli.trace_options import TraceOptions

_FORMAT, _VERSION = "privgame-scenario", 1
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")
# Pyomo takes any other name for a program on the path, and runs it.
_BACKENDS = ("highs", "scip", "clarabel", "glpk", "cbc", "gurobi", "cplex", "xpress", "mosek")
_NAMES_A_CHAIN = re.compile(r'^[ \t]*(\[chain\]|chain(\.\w+)?\s*=)|"chain"\s*:', re.MULTILINE)
_JSON_LINES = re.compile(r"\s*+\{[^\n]*\}[ \t]*\n\s*\{")

Name = str | int


@dataclass(frozen=True)
class Scenario:
    """`settings` holds keywords of `Game`, and `solving` of `solve`: only those that were given."""

    settings: dict[str, Any]
    solving: dict[str, Any]
    chains: dict[str | None, Chain]


class _Strict(BaseModel, extra="forbid", strict=True):
    pass


class _TraceKeys(_Strict):
    context_column: Name | None = None
    user_column: Name | None = None
    time_column: Name | None = None
    end_column: Name | None = None
    slot: str | None = None
    max_silence: str | None = None
    date_order: str | None = None


class _ChainKeys(_TraceKeys):
    contexts: Listed[Name] | None = None
    transitions: Listed[Listed[float]] | dict[str, dict[str, float]] | None = None
    matrix: str | None = None
    trace: str | None = None
    prior: Listed[float] | dict[str, float] | None = None


class _SolverKeys(_Strict):
    solver: str | None = None
    backend: str | None = None
    time_limit: float | None = None
    gap: float | None = None
    tolerance: float | None = None


class _File(GameKeys, _SolverKeys):
    format: str = _FORMAT
    version: float = _VERSION
    chain: _ChainKeys


def is_scenario(path: PathLike) -> bool:
    """Whether a file is a scenario and not a trace. A pipe, which can be read once, is a trace."""
    suffix = suffix_of(path)
    if suffix in _TABLE_SUFFIXES or suffix == ".toml" or not os.path.isfile(path):
        return suffix == ".toml"
    with open_bytes(path) as stream, as_text(stream) as text:
        start = text.read(2**16)
    if suffix == ".json":
        return not (start.lstrip().startswith("[") or _JSON_LINES.match(start))
    return bool(_NAMES_A_CHAIN.search(start)) and not _JSON_LINES.match(start)


def read_scenario(
    path: PathLike, *, trace_options: "TraceOptions | None" = None, report: Report | None = None
) -> Scenario:
    """Read a scenario and the files that it names. `trace_options` override its own."""
    document = read_document(path)
    if isinstance(document, dict):
        check_format({"format": _FORMAT, "version": _VERSION} | document, _FORMAT, _VERSION, path)
        _check_placement(document, path)
        _match_key_to_value(document.get("chain"))
    file = validated(_File, document, path)
    flags = asdict(trace_options) if trace_options else {}
    with _naming(path):
        settings, solving = game_settings(file), _solving(file)
        options = _given(file.chain, _TraceKeys) | {
            name: value for name, value in flags.items() if value is not None
        }
        _check_source(file.chain, options)
    return Scenario(settings, solving, _chains(file.chain, path, options, report))


def _given(model: BaseModel, keys: type[BaseModel]) -> dict[str, Any]:
    values = {
        key: getattr(model, key) for key in keys.model_fields if key in model.model_fields_set
    }
    return {key: value for key, value in values.items() if value is not None}


def _check_placement(document: Mapping[str, Any], path: PathLike) -> None:
    """In TOML a key belongs to the table above it, so a setting added at the end goes astray."""
    for key in (key for key in document if key in _ChainKeys.model_fields):
        raise InputError(f"{path}: {key} belongs in the table [chain].")
    for name in ("chain", "sensors", "weights"):
        table = document[name] if isinstance(document.get(name), dict) else {}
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
    if file.solver is not None and not re.fullmatch(r"[\w-]+", file.solver):
        raise InputError(
            f"solver must be a plain name, not {file.solver!r:.60}. A scenario is data and runs "
            "no code, so give your own solver with --solver."
        )
    if file.backend is not None and file.backend.lower() not in _BACKENDS:
        raise InputError(
            f"backend cannot be {file.backend!r:.60}.{nearest(file.backend[:60], _BACKENDS)} A "
            "scenario is data and starts no other program, so give any other with --backend."
        )
    return _given(file, _SolverKeys)


def _check_source(chain: _ChainKeys, options: Mapping[str, Any]) -> None:
    sources = [key for key in ("transitions", "matrix", "trace") if getattr(chain, key) is not None]
    if len(sources) != 1:
        has = f"; it has {' and '.join(sources)}" if sources else ""
        raise InputError(f"[chain] needs exactly one of transitions, matrix and trace{has}.")
    if options and chain.trace is None:
        raise InputError(f"{listing(options)} can only describe a trace, and [chain] names none.")
    if chain.contexts is not None and chain.transitions is None:
        raise InputError(f"the {sources[0]} names its own contexts; leave contexts out.")
    if chain.prior is not None and chain.trace is not None:
        raise InputError("the prior of a trace is its visit frequency; leave prior out.")


def _chains(
    chain: _ChainKeys, path: PathLike, options: Mapping[str, Any], report: Report | None
) -> dict[str | None, Chain]:
    if chain.trace is not None:
        traces = read_traces(_beside(path, chain.trace), **options, report=report)
        return {trace.user: Chain.fit(trace) for trace in traces}
    if chain.matrix is not None:
        from privgame.inputs.matrices import read_matrix

        matrix, contexts, lines = read_matrix(_beside(path, chain.matrix))
        for line in lines:
            (report or to_standard_error)(line)
        with _naming(_beside(path, chain.matrix)):
            return {None: Chain(matrix, contexts, chain.prior)}
    with _naming(path):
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


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None
