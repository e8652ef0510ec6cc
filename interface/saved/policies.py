"""Solved games as JSON: the format `privgame-policy`, which docs/formats.md describes.

A cohort keeps its users' entries as text, which takes little memory.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from operator import methodcaller
from typing import Any

from privgame.inputs.documents import validated
from privgame.inputs.paths import PathLike
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError, located, no_such
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import StageResult
from privgame.models.maxmin.statements import Statement
from privgame.saved.context_schema import ContextEntry, ContextStageEntry
from privgame.saved.declared_schema import GameEntry, StageEntry
from privgame.saved.form_schema import Entry, Json
from privgame.saved.formats import POLICY
from privgame.saved.users import UsersFormat, source
from privgame.saved.writing import text_stream

POLICIES = UsersFormat(POLICY, 3, "policy", "policies", "solve")
Solved = StageResult | MarkovPolicy | Solution  # type: ignore[type-arg]  # It is also for isinstance.
_UNMARKED = "context_game"
_KINDS: dict[str, type[Entry]] = {
    _UNMARKED: ContextEntry,
    "context_stage": ContextStageEntry,
    "stage": StageEntry,
    "stochastic_game": GameEntry,
}


def save_policy(policies: Solved | Iterable[Solved] | Mapping[Any, Solved], path: PathLike) -> None:
    """Save a solved game or stage as JSON, with the certificate that `prove` checks.

    A mapping saves one for each user. The file is written whole or not at all.
    """
    named = POLICIES.by_user(policies, Solved)
    write_entries(path, [entry_text(each, user) for user, each in named.items()], {})


def entry_text(solved: Solved, user: str | None = None, **more: object) -> str:
    from privgame.solvers.game.certificates import certified

    statement = certified(solved, user)
    policy = statement.policy
    entry: Json = {"user": policy.user, "value": statement.value}
    entry |= {"status": policy.status, "solver": policy.solver}
    if policy.tolerance is not None:
        entry["tolerance"] = policy.tolerance
    if statement.kind != _UNMARKED:
        entry["kind"] = statement.kind
    entry |= _KINDS[statement.kind].written(statement) | more
    return json.dumps(entry, allow_nan=False, ensure_ascii=False, default=methodcaller("tolist"))


def write_entries(path: PathLike, entries: Iterable[str], more: Json) -> None:
    with text_stream(path) as stream:
        stream.writelines(_document_parts(entries, more))


def printable_parts(entries: Iterable[str], more: Json) -> Iterator[str]:
    """In ASCII, which survives any terminal's encoding."""
    escaped = (each if each.isascii() else json.dumps(json.loads(each)) for each in entries)
    return _document_parts(escaped, more)


def _document_parts(entries: Iterable[str], more: Json) -> Iterator[str]:
    """The document's text in pieces, with the keys of `more` after its users."""
    before, after = json.dumps(POLICIES.document([]) | more, allow_nan=False).split("[]", 1)
    yield before + "["
    for position, entry in enumerate(entries):
        yield ", " * bool(position) + entry
    yield "]" + after + "\n"


@contextmanager
def opened(given: Json, path: PathLike) -> Iterator[Entry]:
    """One user's entry, checked against its schema. An error in using it says whose it is."""
    where, kind = source(path, given["user"]), str(given.get("kind", _UNMARKED))
    if kind not in _KINDS:
        raise InputError(f"{where}: {no_such('kind of entry', kind, _KINDS)}")
    entry = validated(_KINDS[kind], given, where)
    with located(where):
        yield entry


def statement_in(given: Json, path: PathLike) -> Statement:
    with opened(given, path) as entry:
        return entry.read()


def load_context_policies(path: PathLike, users: Iterable[str]) -> list[Policy]:
    policies = []
    for given in POLICIES.entries(path, users).values():
        with opened(given, path) as entry:
            if not isinstance(entry, ContextEntry):
                raise InputError(
                    "it holds a single stage or a game declared in Python, which has no contexts "
                    "or sensors to follow. This takes a policy of the context game."
                )
            policies.append(entry.load())
    return policies


def restored_policy(text: str, game: Game) -> Policy:
    """The policy in an entry that we ourselves made from this game."""
    return validated(ContextEntry, json.loads(text), "The checkpoint").policy(game)
