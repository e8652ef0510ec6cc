"""Files are written whole or not at all."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from privgame.inputs.paths import PathLike, as_path
from privgame.models.errors import InputError
from privgame.models.wording import one_line


def check_destination(path: PathLike, *keeping: PathLike | None) -> None:
    """Refuse a path that cannot be written, or is one of `keeping`, before long work is spent."""
    target = as_path(path)
    for kept in map(Path, filter(None, keeping)):
        both_exist = target.is_file() and kept.is_file()
        if target.samefile(kept) if both_exist else target.absolute() == kept.absolute():
            raise InputError(f"Writing {target} would overwrite {kept}. Name another file.")
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix; it takes the file's place if all goes well."""
    check_destination(path)
    if Path(path).exists() and not Path(path).is_file():
        # A pipe or a device has no older contents to keep, and must not be renamed over.
        with _explaining(path):
            yield Path(path)
        return
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".privgame-{secrets.token_hex(6)}{Path(path).suffix.lower()}")
    try:
        with _explaining(path):
            if target.exists():  # It may be private, and then so is the scratch file.
                scratch.touch(0o600)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def text_stream(path: PathLike) -> Iterator[TextIO]:
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
    ):
        yield stream


def write_text(path: PathLike, text: str) -> None:
    with text_stream(path) as stream:
        stream.write(text)


def write_json(path: PathLike, document: object) -> None:
    write_text(path, json.dumps(document, allow_nan=False, ensure_ascii=False) + "\n")


def spreadsheet_text(text: str) -> str:
    """A label for a CSV cell, which must drive no terminal, and be no spreadsheet's formula."""
    spelled = one_line(text)
    return f"'{spelled}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else spelled


@contextmanager
def _explaining(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
