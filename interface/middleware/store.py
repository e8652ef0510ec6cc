"""Keeping every user's state, in memory or in a file that one run at a time may change."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from threading import RLock

from filelock import FileLock

from privgame.inputs.decoding import explaining
from privgame.inputs.documents import read_document
from privgame.inputs.paths import PathLike, as_path
from privgame.middleware.state import resumed, state_document, state_entries, state_entry
from privgame.middleware.walk import Walk
from privgame.models.errors import InputError
from privgame.saved.form_schema import Json
from privgame.saved.writing import check_destination, write_json
from privgame.solvers.observer.guard import Guard


def state_beside(path: PathLike) -> Path:
    """The state of `guard.json` is `guard.state.json`."""
    own = Path(os.path.realpath(path))
    return own.with_name(f"{own.name.removesuffix('.json')}.state.json")


class Store:
    """Walks are good only while the store is `held`, as another run may move them in between."""

    def __init__(self, path: PathLike | None = None, document: object = None) -> None:
        self.path = None if path is None else Path(os.path.realpath(as_path(path)))
        self.entries = {} if document is None else state_entries(document, "The state")
        self._walks: dict[str | None, Walk] = {}
        self._text: bytes | None = None
        self._threads = RLock()
        self._lock: AbstractContextManager[object] = nullcontext()
        if self.path:
            check_destination(self.path)
            self._lock = FileLock(f"{self.path}.lock", mode=0o600)

    def walk(self, guard: Guard) -> Walk:
        if guard.user not in self._walks:
            saved = self.entries.get(guard.user)
            self._walks[guard.user] = resumed(guard, saved) if saved else Walk(guard.rule)
        return self._walks[guard.user]

    def document(self) -> Json:
        """Where every user stands now, with those who sent nothing."""
        for user, walk in self._walks.items():
            if walk.has_moved or user not in self.entries:
                self.entries[user] = state_entry(user, walk)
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
            if self.path and ((text := _read(self.path)) != self._text or self._has_moved()):
                # A file that was deleted under a running guard must not make it forget.
                if text is not None:
                    self.entries = state_entries(read_document(self.path), str(self.path))
                self._walks, self._text = {}, text
            yield

    def save(self) -> None:
        """Call this before anyone can see the releases that the state accounts for."""
        if self.path and self._has_moved():
            write_json(self.path, self.document())
            self._text = _read(self.path)
            for walk in self._walks.values():
                walk.has_moved = False

    def _has_moved(self) -> bool:
        return any(walk.has_moved for walk in self._walks.values())


def _read(path: Path) -> bytes | None:
    with explaining(path):
        return path.read_bytes() if path.exists() else None
