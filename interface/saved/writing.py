"""Files are written whole or not at all, and by default for their owner alone to read."""

import json
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from privgame.inputs.paths import PathLike, as_path
from privgame.models.errors import InputError
from privgame.models.wording import one_line

_STOPS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
_unfinished: set[Path] = set()


def check_destination(path: PathLike, *keeping: PathLike | None) -> None:
    """Refuse a path that cannot be written, or is one of `keeping`, before long work is spent."""
    target = as_path(path)
    for kept in map(Path, filter(None, keeping)):
        if _same_file(target, kept):
            raise InputError(f"Writing {target} would overwrite {kept}. Name another file.")
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    # A rename would replace it all the same, and `access` lets the superuser write anything.
    if target.is_file() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        raise InputError(f"Cannot write {target}: it is read-only. Name another file.")


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():  # A terminal or a pipe loses nothing by a second use.
        return first.is_file() and first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


@contextmanager
def replacing(path: PathLike, *, private: bool = True) -> Iterator[Path]:
    """Yield a scratch path with the same suffix; it takes the file's place if all goes well.

    A new file is for its owner alone unless it is not `private`. An older one keeps its mode.
    """
    check_destination(path)
    given, target = Path(path), Path(os.path.realpath(path))
    try:
        if given.exists() and not given.is_file():
            yield given  # A pipe or a device has nothing to keep, and must not be renamed over.
            return
        scratch = target.with_name(f".privgame-{secrets.token_hex(6)}{given.suffix.lower()}")
        with _removing(scratch):
            scratch.touch(0o600 if private or target.exists() else 0o666, exist_ok=False)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def _removing(scratch: Path) -> Iterator[None]:
    """Leave no scratch file behind, even at a signal that ends the process without unwinding."""
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [each for each in _STOPS if is_main and signal.getsignal(each) is signal.SIG_DFL]
    _unfinished.add(scratch)
    try:
        for each in unhandled:
            signal.signal(each, _remove_and_stop)
        yield
    finally:
        scratch.unlink(missing_ok=True)
        _unfinished.remove(scratch)
        for each in unhandled:
            signal.signal(each, signal.SIG_DFL)


def _remove_and_stop(number: int, _: object) -> None:
    for scratch in [*_unfinished]:
        scratch.unlink(missing_ok=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


@contextmanager
def text_stream(path: PathLike, *, private: bool = True) -> Iterator[TextIO]:
    with (
        replacing(path, private=private) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
    ):
        yield stream


def write_text(path: PathLike, text: str, *, private: bool = True) -> None:
    with text_stream(path, private=private) as stream:
        stream.write(text)


def write_json(path: PathLike, document: object) -> None:
    write_text(path, json.dumps(document, allow_nan=False, ensure_ascii=False) + "\n")


def spreadsheet_text(text: str) -> str:
    """A label for a CSV cell, which must drive no terminal, and be no spreadsheet's formula."""
    spelled = one_line(text)
    return f"'{spelled}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else spelled
