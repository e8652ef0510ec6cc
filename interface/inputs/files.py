"""A folder, or several files, as one source."""

import os
from bisect import bisect_left
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

from privgame.inputs.decoding import suffix_of
from privgame.inputs.paths import PathLike, as_path
from privgame.inputs.table import Notes, Table, cleaned
from privgame.models.errors import InputError
from privgame.models.wording import counted, listing

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")
LOOSE_SUFFIXES = (".txt", ".dat", ".json")
"""These may be tables, but beside files with a table's own suffix they are something else."""

_MAX_FILES = 100_000


def find_files(
    paths: Sequence[PathLike], notes: Notes, suffixes: Collection[str] = TABLE_SUFFIXES
) -> list[PathLike]:
    """The given files, and those within the given folders, each once."""
    found: dict[str, PathLike] = {}
    for path in paths:
        for file in _within(path, notes, suffixes) if as_path(path).is_dir() else [path]:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def user_names(files: Sequence[PathLike]) -> list[str]:
    """A name for each file's user: its own, or else its folder's, or else its path."""
    paths = [Path(os.path.abspath(file)) for file in files]
    stems = [Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem for path in paths]
    if len(set(stems)) == len(paths):
        return [cleaned(stem) for stem in stems]
    if len({path.parent.name for path in paths}) == len(paths):
        return [cleaned(path.parent.name) for path in paths]
    common = os.path.commonpath(paths)
    return [cleaned(path.relative_to(common).as_posix()) for path in paths]


class Origin(Notes):
    """The tables of one source, and their notes. Lines are numbered on from each to the next."""

    def __init__(self) -> None:
        super().__init__()
        self._tables: list[tuple[str, str]] = []
        self._offsets = [0]

    def __str__(self) -> str:
        several = len(self._tables) > 1
        return counted(len(self._tables), "file") if several else self._tables[0][0]

    def append(self, table: Table, last_line: int) -> int:
        """Take in a table that has been read, and return what to add to its line numbers."""
        offset = self._offsets[-1]
        self.remarks |= table.notes.remarks
        for key, (line, times) in table.notes.tallies.items():
            self.count(*key, offset + line, times)
            last_line = max(last_line, line)
        self._tables.append((table.source, table.notes.unit))
        self._offsets.append(offset + last_line)
        return offset

    def where(self, line: int) -> str:
        at = bisect_left(self._offsets, line) - 1
        return f"{', '.join(self._tables[at])} {line - self._offsets[at]}"

    def place(self, line: int) -> str:
        return self.where(line) if len(self._tables) > 1 else f"{self._tables[0][1]} {line}"


def _within(folder: PathLike, notes: Notes, suffixes: Collection[str]) -> list[Path]:
    entries = sorted(islice(Path(folder).rglob("*"), _MAX_FILES + 1))
    if len(entries) > _MAX_FILES:
        raise InputError(
            f"{folder} holds more than the limit of {_MAX_FILES:,} files. Join them into one "
            "table with a user column."
        )
    # Operating systems, editors and Spark leave files of their own in a folder.
    files = [
        each
        for each in entries
        if os.path.isfile(each)
        and not any(part.startswith((".", "_", "~$")) for part in each.relative_to(folder).parts)
    ]
    data = [each for each in files if not each.name.lower().startswith(("readme", "licen"))]
    taken = [each for each in data if suffix_of(each) in suffixes]
    taken = taken or [each for each in data if suffix_of(each) in LOOSE_SUFFIXES]
    if not taken:
        raise InputError(
            f"The folder {folder} holds no file that ends in {', '.join(suffixes)}. "
            "Name the files themselves."
        )
    if others := sorted(set(files).difference(taken)):
        notes.add(f"passed over {listing(each.relative_to(folder) for each in others)} in {folder}")
    return taken
