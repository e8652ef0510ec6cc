"""A policy document from users' entries that are already text, and so take little memory."""

import json
from collections.abc import Iterable, Iterator

from privgame.inputs.documents import validated
from privgame.inputs.paths import PathLike
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.saved.context_schema import ContextEntry
from privgame.saved.form_schema import Json
from privgame.saved.migration import migrated
from privgame.saved.policies import POLICIES, Solved, user_entry
from privgame.saved.writing import text_stream


def entry_text(solved: Solved, **more: object) -> str:
    return json.dumps(user_entry(solved, None) | more, allow_nan=False, ensure_ascii=False)


def document_parts(entries: Iterable[str], more: Json) -> Iterator[str]:
    """The document's text in pieces, with the keys of `more` after its users."""
    document = POLICIES.document([], POLICIES.newest) | more
    before, after = json.dumps(document, allow_nan=False).split("[]", 1)
    yield before + "["
    for position, entry in enumerate(entries):
        yield ", " * bool(position) + entry
    yield "]" + after + "\n"


def write_entries(path: PathLike, entries: Iterable[str], more: Json) -> None:
    with text_stream(path) as stream:
        stream.writelines(document_parts(entries, more))


def printable_parts(entries: Iterable[str], more: Json) -> Iterator[str]:
    """In ASCII, which survives any terminal's encoding."""
    escaped = (each if each.isascii() else json.dumps(json.loads(each)) for each in entries)
    return document_parts(escaped, more)


def policy_in(text: str, game: Game) -> Policy:
    """The policy in an entry that we ourselves made from this game."""
    return validated(ContextEntry, migrated(json.loads(text)), "The checkpoint").policy(game)
