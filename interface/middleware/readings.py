"""Sensor readings in CSV or JSON Lines, one line at a time.

Unlike a trace, a record here never spans lines, and no message quotes one: an open quote would
pull the next rows' contexts into a reading, and a message would write them out.
"""

import csv
import io
import json
import math
import os
import re
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import cast

from privgame.inputs.decoding import as_text, explaining, open_bytes, read_line, unzipped
from privgame.inputs.documents import unique_keys
from privgame.inputs.layout import SAMPLE_ROWS, SEPARATORS, dialect, is_value, split_line
from privgame.inputs.table import cleaned
from privgame.middleware.columns import Columns, Header
from privgame.models.errors import InputError
from privgame.models.wording import listing

Line = tuple[int, str]
Row = tuple[int, Header | None, list[object] | list[str]]
"""A line's number, what its cells are, or None if it could not be read, and those cells."""

STANDARD_INPUT = Path("-")
# A line with no value on it: separators, a rule of dashes, or the fence around a pasted table.
_DECORATION = re.compile(r"""[\s;,|"]*+|(?=.*[-=_]{3})[-=_+:\s;,|]*+|```\w*""")
_OTHER_HEADER = "withheld the rows below {} with other columns. Sanitize each file by itself"


class Readings:
    """The rows of a file or a pipe. CSV has one `header`, and each JSON line has its own."""

    def __init__(self, path: Path, columns: Columns) -> None:
        self._source, self._columns, self._origin = columns.path, columns, origin(path)
        self.is_live = not os.path.isfile(self._origin)
        self.header: Header | None = None
        lines = dropwhile(lambda line: _DECORATION.fullmatch(line[1]), self._lines(path))
        opening = []
        for line in islice(lines, SAMPLE_ROWS):
            opening.append(line)
            if not line[1].startswith(("#", "//")) and not _DECORATION.fullmatch(line[1]):
                break
        if not opening:
            raise InputError(f"{self._source} is empty.")
        if opening[-1][1].lstrip().startswith("{"):
            self._rows = self._json_rows(chain(opening[-1:], lines))
        else:
            self._rows = self._csv_rows(chain(opening, lines))

    def batches(self, most: int) -> Iterator[list[Row]]:
        """The rows, a few at a time. No row of a live stream waits for the next one to come."""
        batch = []
        for row in self._rows:
            batch.append(row)
            if len(batch) == most or (self.is_live and not self._has_more()):
                yield batch
                batch = []
        yield batch

    def _has_more(self) -> bool:
        with suppress(OSError, ValueError):  # Windows can ask this only of a socket.
            return isinstance(self._origin, int) and any(select.select([self._origin], [], [], 0))
        return False

    def _lines(self, path: Path) -> Iterator[Line]:
        """The lines that hold something, with their numbers."""
        opened = _opened_input() if path == STANDARD_INPUT else open_bytes(path)
        with opened as stream, as_text(stream) as text:
            for number, line in enumerate(iter(partial(read_line, text, self._source), ""), 1):
                if line.strip(" \n\0\x1a\ufeff"):
                    yield number, line.rstrip("\n").lstrip("\ufeff")

    def _csv_rows(self, lines: Iterator[Line]) -> Iterator[Row]:
        separator, names = self._find_header(lines)
        self.header = self._columns.header(names)
        self._columns.accept(self.header)
        self._columns.check_complete(self.header)
        width = max(place + 1 for place, name in enumerate(names) if name)
        meanings = self._meanings(names)
        spellings = {names[place].lower() for place in meanings}

        def header_in(cells: list[str]) -> dict[int, str]:
            """Networks may be called anything, but a header has no time or number in it."""
            is_row = spellings.isdisjoint(map(str.lower, cells)) or any(map(is_value, cells))
            return {} if is_row else self._meanings(cells)

        def rows() -> Iterator[Row]:
            # One reader, which is handed a line at a time, takes half as long as one for each.
            applies, waiting = True, list[str]()
            reader = csv.reader(iter(waiting.pop, None), dialect(separator, strict=True))
            for place, (number, text) in enumerate(lines):
                # Empty cells and dashes are a row too, unless they underline the header.
                underlines = not place and re.search("[-=_]{3}", text)
                if (separator in text and not underlines) or not _DECORATION.fullmatch(text):
                    waiting.append(text)
                    try:
                        cells = [*map(str.strip, next(reader))]
                    except (csv.Error, IndexError):  # A quote is faulty, or asks for the next line.
                        cells = []
                    if later := header_in(cells):  # Files were joined here.
                        applies = later == meanings
                        if not applies:
                            self._columns.notes.count(_OTHER_HEADER, "header", number)
                    fits = applies and len(cells) >= width and not any(cells[len(names) :])
                    yield number, self.header if fits else None, cells

        return rows()

    def _meanings(self, cells: list[str]) -> dict[int, str]:
        """The known names among cells, by place, if there are enough of them for a header."""
        known = {
            at: name for at, e in enumerate(cells) if (name := self._columns.known(cleaned(e)))
        }
        return known if len(set(known.values())) > 1 else {}

    def _find_header(self, lines: Iterator[Line]) -> tuple[str, list[str]]:
        for _, text in islice(lines, SAMPLE_ROWS):
            for separator in SEPARATORS:
                names = [cleaned(cell) for cell in split_line(text, separator)]
                if self._meanings(names):
                    return separator, names
        raise InputError(
            f"{self._source} is not CSV with a header that names `context` or `time`, and a "
            f"sensor, nor JSON Lines. The names are {listing(sorted(self._columns.needed), 12)}."
        )

    def _json_rows(self, lines: Iterator[Line]) -> Iterator[Row]:
        decoder = json.JSONDecoder(
            object_pairs_hook=unique_keys, parse_float=_finite, parse_constant=_finite
        )
        header_of = lru_cache(32)(lambda *keys: self._columns.header([*map(cleaned, keys)]))
        latest = None
        for number, text in lines:
            if _DECORATION.fullmatch(text):
                continue
            row: Row = number, None, []
            with suppress(ValueError, RecursionError):
                if isinstance(record := decoder.decode(text.strip().removesuffix(",")), dict):
                    row = number, header_of(*record), list(record.values())
            if row[1] and row[1] is not latest:
                self._columns.accept(latest := row[1])
            yield row


def origin(path: Path) -> Path | int:
    """The path, or for standard input its descriptor: -1 if it is closed or is not the system's."""
    try:
        return sys.stdin.fileno() if path == STANDARD_INPUT else path
    except (AttributeError, OSError):
        return -1


@contextmanager
def _opened_input() -> Iterator[io.BufferedReader]:
    """Through the stream that Python holds, since it has no path on Windows."""
    if sys.stdin is None:
        raise InputError("Standard input is closed.")
    with explaining("standard input"):
        yield unzipped(cast(io.BufferedReader, sys.stdin.buffer))


def _finite(text: str) -> float | None:
    if math.isinf(value := float(text)):
        raise InputError("a number is infinite.")
    return None if math.isnan(value) else value
