"""Keeping every user's state, in memory or in a file that one run at a time may change."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from threading import RLock
from typing import NamedTuple

from filelock import FileLock

from privgame.inputs.documents import read_document
from privgame.inputs.paths import PathLike, as_path
from privgame.middleware.state import (
    fingerprint_of,
    resumed,
    state_document,
    state_entries,
    state_entry,
)
from privgame.models.errors import InputError
from privgame.saved.form_schema import Json
from privgame.saved.writing import check_destination, write_json
from privgame.solvers.observer.guard import Guard
from privgame.solvers.observer.walk import Walk


def state_beside(path: PathLike) -> Path:
    """The state of `guard.json` is `guard.state.json`."""
    own = Path(os.path.realpath(path))
    return own.with_name(f"{own.name.removesuffix('.json')}.state.json")


class _Open(NamedTuple):
    guard: Guard
    walk: Walk
    fingerprint: str


class Store:
    """Walks are good only while the store is `held`, as another run may move them in between."""

    def __init__(self, path: PathLike | None = None, document: object = None) -> None:
        self.path = None if path is None else Path(os.path.realpath(as_path(path)))
        self.entries = {} if document is None else state_entries(document, "The state")
        self._open: dict[str | None, _Open] = {}
        self._moved: set[str | None] = set()
        self._text: bytes | None = None
        self._threads = RLock()
        self._lock: AbstractContextManager[object] = nullcontext()
        if self.path:
            check_destination(self.path)
            self._lock = FileLock(f"{self.path}.lock", mode=0o600)

    def walk(self, guard: Guard) -> Walk:
        if (found := self._open.get(guard.user)) is None:
            saved = self.entries.get(guard.user)
            walk = Walk(guard.rule) if saved is None else resumed(guard, saved)
            found = self._open[guard.user] = _Open(guard, walk, fingerprint_of(guard.rule.promise))
        return found.walk

    def moved(self, user: str | None) -> None:
        self._moved.add(user)

    def document(self) -> Json:
        """Where every user stands now, with those who sent nothing."""
        for user in self._moved:
            self.entries[user] = state_entry(*self._open[user])
        return state_document(list(self.entries.values()))

    @contextmanager
    def held(self) -> Iterator[None]:
        """Wait for the lock and catch up. What is not saved before it ends is forgotten."""
        with self._threads, ExitStack() as stack:
            try:
                stack.enter_context(self._lock)
            except OSError as error:
                raise InputError(
                    f"Cannot keep the guard's state in {self.path}: {error.strerror}. Name another "
                    "file with --state."
                ) from None
            if self.path and (self._moved or self._read() != self._text):
                self._reload(self.path)
            yield

    def save(self) -> None:
        """Call this before anyone can see the releases that the state accounts for."""
        if self.path and self._moved:
            write_json(self.path, self.document())
            self._text = self._read()
            self._moved.clear()

    def _reload(self, path: Path) -> None:
        # A file that was deleted under a running guard must not make it forget.
        if (text := self._read()) is not None:
            self.entries = state_entries(read_document(path), str(path))
        self._open, self._moved, self._text = {}, set(), text

    def _read(self) -> bytes | None:
        try:
            return self.path.read_bytes() if self.path and self.path.exists() else None
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}.") from None
