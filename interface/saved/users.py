"""What policy and guard files share: an entry for each user, checked only when it is wanted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import UnionType
from typing import Any

from pydantic import Field

from privgame.inputs.documents import Listed, check_format, read_document, validated
from privgame.inputs.paths import PathLike
from privgame.models.checks import label
from privgame.models.errors import InputError, no_such
from privgame.saved.form_schema import Closed, Json

User = str | None


class _Named(Closed, extra="allow"):
    """An entry of which only the name has been checked, as a file may hold thousands."""

    user: User


class _Document(Closed):
    """`failures` and `against` are a command's report of its run."""

    format: str
    version: float
    users: Listed[_Named] = Field(min_length=1)
    failures: object = None
    against: object = None


@dataclass(frozen=True)
class UsersFormat:
    """`noun` and `plural` say what an entry holds, and `verb` names the function that makes one."""

    name: str
    newest: int
    noun: str
    plural: str
    verb: str

    def document(self, entries: Iterable[Json]) -> Json:
        return {"format": self.name, "version": self.newest, "users": list(entries)}

    def by_user(self, given: object, kind: type | UnionType) -> dict[User, Any]:
        """One thing to save, several, or a mapping that names their users."""
        if isinstance(given, Mapping):
            pairs = [(None if user is None else label(user), each) for user, each in given.items()]
        else:
            listed = given if isinstance(given, Iterable) else [given]
            pairs = [(getattr(getattr(e, "policy", e), "user", None), e) for e in listed]
        for each in (each for _, each in pairs if not isinstance(each, kind)):
            raise InputError(
                f"Only a solved {self.noun} can be saved, not {each!r:.100}. "
                f"Call {self.verb} first."
            )
        if not pairs or len(named := dict(pairs)) < len(pairs):
            raise InputError(
                f"Each {self.noun} in a file needs its own user: pass a mapping "
                f"{{user: {self.noun}}}."
            )
        return named

    def entries(self, path: PathLike, users: Iterable[str] = ()) -> dict[User, Json]:
        """The entries of these users, or of all if none is named."""
        document = read_document(path)
        check_format(document, self.name, self.newest, path)
        listed = validated(_Document, document, path).users
        entries = {each.user: {"user": each.user, **(each.model_extra or {})} for each in listed}
        if len(entries) < len(listed):
            raise InputError(f"{path} has two {self.plural} for one user.")
        chosen: dict[User, Json] = {}
        for user in users:
            if (name := label(user)) not in entries:
                raise no_such(f"{self.noun} for the user", user, filter(None, entries))
            chosen[name] = entries[name]
        return chosen or entries

    def entry(self, path: PathLike, user: User) -> Json:
        """A file with many users needs the name of one."""
        entries = self.entries(path, [] if user is None else [user])
        first, *others = entries
        if others:
            raise InputError(
                f"{path} has {self.plural} for {len(entries):,} users: name one, such as {first!r}."
            )
        return entries[first]


def source(path: PathLike, user: User) -> str:
    return f"{path}" if user is None else f"{path}, user {user!r:.60}"
