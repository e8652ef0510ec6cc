"""A policy document from users' entries that are already text, and so take little memory."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from privgame.inputs.paths import PathLike
from privgame.models.checks import numbers
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.maxmin.results import Draw, Mixture, Status
from privgame.saved.policies import policy_document, user_entry
from privgame.saved.writing import replacing


def entry_text(policy: Policy, **more: Any) -> str:
    return json.dumps(user_entry(policy) | more, allow_nan=False, ensure_ascii=False)


def document_parts(entries: Iterable[str], more: dict[str, Any]) -> Iterator[str]:
    """The document's text in pieces, with the keys of `more` after its users."""
    before, after = json.dumps(policy_document([]) | more, allow_nan=False).split("[]", 1)
    yield before + "["
    for position, entry in enumerate(entries):
        yield ", " * bool(position) + entry
    yield "]" + after + "\n"


def write_entries(path: PathLike, entries: Iterable[str], more: dict[str, Any]) -> None:
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
    ):
        stream.writelines(document_parts(entries, more))


def printable_parts(entries: Iterable[str], more: dict[str, Any]) -> Iterator[str]:
    """In ASCII, which survives any terminal's encoding."""
    escaped = (each if each.isascii() else json.dumps(json.loads(each)) for each in entries)
    return document_parts(escaped, more)


def policy_in(text: str, game: Game) -> Policy:
    """The policy in an entry that we ourselves made from this game, so it needs no checks."""
    entry = json.loads(text)
    rows = [context["states"] for context in entry["contexts"]]
    attacks, prices, values = (
        numbers(name, [[state[name] for state in row] for row in rows])
        for name in ("attack", "price", "value")
    )
    plays = tuple(tuple(map(_draws, row)) for row in rows)
    about = (entry["error_bound"], Status(entry["status"]), entry["solver"], entry["user"])
    return Policy(game, plays, attacks, prices, values, *about)


def _draws(state: dict[str, Any]) -> Mixture:
    draws = state.get("mixture") or [{"probability": 1.0, "release": state["release"]}]
    return tuple(Draw(each["probability"], numbers("release", each["release"])) for each in draws)
