"""Sensor readings in CSV or JSON Lines, one line at a time.

Unlike a trace, a record here never spans lines, and no message quotes one: an open quote would
pull the next rows' contexts into a reading, and a message would write them out.
"""

import io
import json
import math
import os
import re
import select
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, dropwhile, islice
from typing import cast

from privgame.inputs.decoding import as_text, explaining, open_bytes, read_line, unzipped
from privgame.inputs.delimited import SEPARATORS, split_line
from privgame.inputs.documents import unique_keys
from privgame.inputs.layout import SAMPLE_ROWS
from privgame.inputs.paths import PathLike
from privgame.inputs.table import cleaned, name_key
from privgame.models.errors import InputError
from privgame.models.wording import listing

Record = dict[str, object]
Line = tuple[int, str]
ParsedLine = tuple[int, Record | None]
"""A line's number, and its values by the wanted names, or None if it could not be read."""

STANDARD_INPUT = "-"
# A line with no value on it: separators, a rule of dashes, or the fence around a pasted table.
_DECORATION = re.compile(r"""[\s;,|"]*+|(?=.*[-=_]{3})[-=_+:\s;,|]*+|```\w*""")


class Readings:
    """The rows of a file or a pipe, with only the `wanted` and `optional` columns, in any case.

    `on_columns` is given the names that were found and the others, whenever they change.
    """

    def __init__(
        self,
        path: PathLike,
        wanted: Sequence[str],
        optional: Sequence[str],
        on_columns: Callable[[Sequence[str], Sequence[str]], None],
    ) -> None:
        self._source, self._on_columns = source_name(path), on_columns
        taken = set(map(name_key, wanted))
        others = {name_key(name): name for name in optional if name_key(name) not in taken}
        self._needed, self._wanted = set(wanted), {*wanted, *others.values()}
        # "wifi (5 GHz)" and "wifi (2.4 GHz)" share a key, which then stands for neither.
        self._by_key: dict[str, str | None] = {}
        for name in self._wanted:
            key = name_key(name)
            self._by_key[key] = name if key and key not in self._by_key else None
        self._descriptor = standard_input() if str(path) == STANDARD_INPUT else -1
        self.is_live = not os.path.isfile(self._descriptor if str(path) == STANDARD_INPUT else path)
        self.columns: list[str] | None = None
        """The wanted names that a CSV header holds. JSON Lines has no header."""
        lines = dropwhile(lambda line: _DECORATION.fullmatch(line[1]), self._lines(path))
        opening = []
        for line in islice(lines, SAMPLE_ROWS):
            opening.append(line)
            if not line[1].startswith(("#", "//")) and not _DECORATION.fullmatch(line[1]):
                break
        if not opening:
            raise InputError(f"{self._source} is empty.")
        if opening[-1][1].lstrip().startswith("{"):
            self.rows = self._json_rows(chain(opening[-1:], lines))
        else:
            self.rows = self._csv_rows(chain(opening, lines))

    def batches(self, most: int) -> Iterator[list[ParsedLine]]:
        """The rows, a few at a time. No row of a live stream waits for the next one to come."""
        batch = []
        for row in self.rows:
            batch.append(row)
            if len(batch) == most or (self.is_live and not self._has_more()):
                yield batch
                batch = []
        yield batch

    def _has_more(self) -> bool:
        try:
            return bool(select.select([self._descriptor], [], [], 0)[0])
        except (OSError, ValueError):  # Windows can ask this only of a socket.
            return False

    def _lines(self, path: PathLike) -> Iterator[Line]:
        """The lines that hold something, with their numbers."""
        opened = _opened_input() if str(path) == STANDARD_INPUT else open_bytes(path)
        with opened as stream, as_text(stream) as text:
            for number, line in enumerate(iter(partial(read_line, text, self._source), ""), 1):
                if line.strip(" \n\0\x1a\ufeff"):
                    yield number, line.rstrip("\n").lstrip("\ufeff")

    def _known(self, name: str) -> str | None:
        return name if name in self._wanted else self._by_key.get(name_key(name))

    def _matched(self, names: Sequence[str]) -> tuple[dict[str, int], list[str]]:
        """The position of each wanted name, and the others. An exact spelling beats any other."""
        positions: dict[str, int] = {}
        others, exact = [], self._wanted.intersection(names)
        for position, name in enumerate(names):
            known = self._known(name)
            if known is None or (known in exact and name != known):
                others += [name] * bool(name)
            elif positions.setdefault(known, position) != position:
                raise InputError(f"{self._source} has two columns for {known!r}. Rename one.")
        return positions, others

    def _csv_rows(self, lines: Iterator[Line]) -> Iterator[ParsedLine]:
        separator, header = self._find_header(lines)
        positions, others = self._matched(header)
        self.columns = list(positions)
        self._on_columns(self.columns, others)
        width = max(place + 1 for place, name in enumerate(header) if name)

        def values(text: str) -> Record | None:
            cells = split_line(text, separator, strict=True)
            if len(cells) < width or any(cells[len(header) :]):
                return None
            return {name: cells[position] for name, position in positions.items()}

        def is_row(place: int, text: str) -> bool:
            """Empty cells and dashes are a row too, unless they underline the header."""
            underlines = not place and re.search("[-=_]{3}", text)
            return (separator in text and not underlines) or not _DECORATION.fullmatch(text)

        return (
            (number, values(text))
            for place, (number, text) in enumerate(lines)
            if is_row(place, text)
        )

    def _find_header(self, lines: Iterator[Line]) -> tuple[str, list[str]]:
        for _, text in islice(lines, SAMPLE_ROWS):
            for separator in SEPARATORS:
                header = [cleaned(cell) for cell in split_line(text, separator)]
                known = set(map(self._known, header)) - {None}
                if len(known) > 1:
                    return separator, header
        raise InputError(
            f"{self._source} is not CSV with a header that names `context` or `time`, and a "
            f"sensor, nor JSON Lines. The names are {listing(sorted(self._needed), 12)}."
        )

    def _json_rows(self, lines: Iterator[Line]) -> Iterator[ParsedLine]:
        decoder = json.JSONDecoder(
            object_pairs_hook=unique_keys, parse_float=_finite, parse_constant=_finite
        )
        keys: list[str] | None = None
        positions: dict[str, int] = {}
        for number, text in lines:
            if _DECORATION.fullmatch(text):
                continue
            try:
                record = decoder.decode(text.strip().removesuffix(","))
                is_new = isinstance(record, dict) and list(record) != keys
                matched = self._matched([*map(cleaned, record)]) if is_new else None
            except (ValueError, RecursionError):
                record = matched = None
            if matched:
                positions, keys = matched[0], list(record)
                self._on_columns(list(positions), matched[1])
            if isinstance(record, dict):
                cells = list(record.values())
                yield number, {name: cells[at] for name, at in positions.items()}
            else:
                yield number, None


def source_name(path: PathLike) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def standard_input() -> int:
    """Its descriptor, or -1 if it is closed or is not the system's."""
    try:
        return sys.stdin.fileno()
    except (AttributeError, OSError):
        return -1


@contextmanager
def _opened_input() -> Iterator[io.BufferedReader]:
    """Through the stream that Python holds, since it has no path on Windows."""
    if sys.stdin is None:
        raise InputError("Standard input is closed.")
    with explaining(source_name(STANDARD_INPUT)):
        yield unzipped(cast(io.BufferedReader, sys.stdin.buffer))


def _finite(text: str) -> float | None:
    if math.isinf(value := float(text)):
        raise InputError("a number is infinite.")
    return None if math.isnan(value) else value
