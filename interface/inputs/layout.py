"""Finding the table among rows as people lay them out: under a title, and above a footer."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from privgame.inputs.table import Chunk, Notes, Table, cleaned, filled, name_key
from privgame.models.errors import InputError

Row = Sequence[str]

SAMPLE_ROWS = 200
SEPARATORS = "\t;,|"  # Of two that fit alike the first wins: a comma may be a decimal mark.

_RULE = re.compile(r"(?=.*[-=_]{3})[-=_+:|\s]*|```\w*")
_VALUE = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?%?|\d+[-/.]\w+[-/.]\d.*|.*\d:\d\d.*")
_SUMMARY = re.compile(
    r"(grand )?(total|sum)s?(:.*| \d.*)?|\(?[\d,]+ (row|record)s?\b.*|end of \w+"
    r"|(length|count|rows|records|source|notes?):.*"
    r"|(generated|exported|printed)(:| on | by | at ).*",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    """`start` indexes the header, or the first row. Of two layouts, the higher `merit` wins."""

    merit: tuple[float, ...]
    start: int
    has_header: bool
    rows: list[Row]


def split_line(line: str, separator: str) -> list[str]:
    """The trimmed fields of one record."""
    try:
        return [*map(str.strip, next(csv.reader([line], dialect(separator))))]
    except csv.Error:
        return [line]


@cache
def dialect(separator: str, strict: bool = False) -> Any:
    return csv.reader([], delimiter=separator, skipinitialspace=True, strict=strict).dialect


def find_layout(rows: list[Row], expected: Collection[str]) -> Layout | None:
    """Place the table in cleaned rows, by the `expected` keys of names or else by its shape."""
    starts = [at for at, row in enumerate(rows) if _has_content(row)]
    content = [rows[at] for at in starts]
    headers = [
        Layout((*merit, -start), start, True, rows)
        for place, start in enumerate(starts)
        if expected and (merit := _merit_as_header(content, place, expected))
    ]
    if headers or not content:
        return max(headers, default=None)
    last = content[-20:]
    width, times = Counter(len(filled(row)) for row in last).most_common(1)[0]
    split = sum(len(row) > 1 for row in last) / len(last)
    place = next(
        at for at, row in enumerate(content) if len(row) >= width and len(filled(row)) > width / 2
    )
    first, *below = content[place:]
    is_named = any(name_key(cell) in expected for cell in first) and not _resembles(first, below)
    # A line that is left whole beats one that is split in only a few rows.
    merit = (0, split if split > 0.5 else 0.5 - split, times * (width > 1))
    return Layout(merit, starts[place], is_named or _heads_values(first, below[:20]), rows)


def is_rule(row: Row) -> bool:
    """Whether a row is a line of dashes, or the fence around a table that was pasted."""
    return (not row[0] or row[0][0] in "-=_+:|`") and bool(_RULE.fullmatch("".join(row)[:200]))


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a time, as a column's name does not."""
    return bool(_VALUE.fullmatch(cell[:80]))


def mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    """Whether cells are of one kind, allowing for a footer or a stray word among them."""
    return 4 * sum(map(bool, map(test, cells))) >= 3 * len(cells) > 0


def extent(row: Row) -> int:
    """How many cells a row has, without the empty ones at its end."""
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return end


class Grid:
    """Drops what is not data, with a note, and gives each row the table's width."""

    def __init__(self, source: str, layout: Layout, notes: Notes, *, tabs: bool = False) -> None:
        self.source, self.notes, self.has_header = source, notes, layout.has_header
        self.skipped = layout.start + layout.has_header
        self._first = layout.rows[layout.start]
        self._body = list(filter(_has_content, layout.rows[self.skipped :]))
        self.is_aligned = tabs and self._is_aligned_by_tabs()
        self.names = filled(self._first) if self.is_aligned else self._first
        self.width = len(self.names)
        self._names = set(self.names)
        self.order: list[int] = []
        """Where each column now stands, below a header that has the names in another order."""
        if not self.has_header:
            if not self.is_aligned:
                self.width = max(self.width, *map(extent, self._body))
            self.names = [str(at + 1) for at in range(self.width)]
        for line, row in enumerate(layout.rows[: layout.start], start=1):
            if any(row):
                notes.count("skipped {} above the table", notes.unit, line)

    def table(self, read: Callable[[Sequence[int]], Iterable[Chunk]]) -> Table:
        sample = [self._padded(filled(row) if self.is_aligned else row) for row in self._body]
        return Table(self.source, self.names, sample, read, self.notes, self.has_header)

    def chunk(self, rows: dict[int, Row], positions: Sequence[int], *, is_last: bool) -> Chunk:
        """Columns from trimmed rows, by their lines. Only the last rows have a footer."""
        if is_last:
            self._drop_footer(rows)
        kept = {
            line: self._ordered(self._squared(line, row))
            for line, row in rows.items()
            if self._is_data(line, row)
        }
        columns = [[row[at] for row in kept.values()] for at in positions]
        return Chunk(columns, np.fromiter(kept, np.intp))

    def _is_aligned_by_tabs(self) -> bool:
        """Whether runs of tabs line the columns up, where elsewhere they enclose empty cells."""
        width = len(filled(self._first))
        complete = [row for row in self._body if len(filled(row)) == width]
        return (
            all(len(filled(row)) <= width for row in self._body)
            and len(complete) > len(self._body) / 2
            and any(extent(row) > width for row in (self._first, *complete))
        )

    def _is_data(self, line: int, row: Row) -> bool:
        if not any(row):
            if self.width == 1 and row:  # A quoted "" is an empty cell; a blank line is not.
                return True
            self.notes.count("skipped {}", "empty row", line)
        elif is_rule(row):
            self.notes.count("skipped {}", "rule", line)
        elif self._repeats_header(row):
            self.notes.count("skipped {}", "repeated header", line)
            self.order = []
        elif order := self._order_in(row):
            self.notes.count("followed {} with the columns in another order", "header", line)
            self.order = order
        else:
            return True
        return False

    def _repeats_header(self, row: Row) -> bool:
        may_be = self.has_header and self.width > 1 and row[0].endswith(self._first[0])
        return may_be and filled(map(cleaned, row)) == filled(self._first)

    def _order_in(self, row: Row) -> list[int]:
        """Files that were joined may each have their own order of the same columns."""
        if not self.has_header or self.width < 2 or row[0].lstrip("\ufeff") not in self._names:
            return []
        names = [*map(cleaned, filled(row) if self.is_aligned else row)]
        if not len(names) == len(self._names) == self.width or {*names} != self._names:
            return []
        return [] if any(map(is_value, names)) else [*map(names.index, self.names)]

    def _ordered(self, row: Row) -> Row:
        return [row[at] for at in self.order] if self.order else row

    def _squared(self, line: int, row: Row) -> Row:
        if self.is_aligned:
            row = self._without_padding(line, row)
        if len(row) == self.width:
            return row
        if extent(row) > self.width:
            raise InputError(
                f"{self.source}, {self.notes.place(line)} has {extent(row)} fields where the table "
                f"has {self.width}. Name every column, and quote a value that holds the separator."
            )
        if self.has_header and len(row) < extent(self.names) and self.notes.unit == "line":
            self.notes.count("read the absent last fields of {} as empty", "row", line)
        return self._padded(row)

    def _padded(self, row: Row) -> Row:
        return [*row[: self.width], *[""] * (self.width - len(row))]

    def _without_padding(self, line: int, row: Row) -> Row:
        if len(cells := filled(row)) >= self.width:
            return cells
        under_names = [cell for cell, name in zip(row, self._first, strict=False) if name]
        if len(row) == len(self._first) and filled(under_names) == cells:
            return under_names
        raise InputError(
            f"{self.source}, line {line} has {len(cells)} of {self.width} fields, and runs "
            "of tabs do not show which is absent. Separate the fields by one tab each."
        )

    def _drop_footer(self, rows: dict[int, Row]) -> None:
        lines, cells, end = list(rows), list(rows.values()), len(rows)
        for at in reversed(range(1, len(rows))):
            if _has_content(cells[at]):
                if not self._is_footer(cells[at], cells[max(at - SAMPLE_ROWS, 0) : at]):
                    break
                end = at
        while end and not any(cells[end - 1]):
            end -= 1
        for line in lines[end:]:
            if any(rows.pop(line)):
                self.notes.count("skipped a footer of {}", self.notes.unit, line)

    def _is_footer(self, row: Row, above: Sequence[Row]) -> bool:
        first, *others = filled(row)
        if _SUMMARY.fullmatch(first[:200]):
            return not any(first in each for each in above)
        if row[0].startswith("# "):  # A comment, whose commas may make it look like a row.
            return any(each[0] and not each[0].startswith("#") for each in above if each)
        stands_apart = not others and self.width > 1 and not any(above[-1])
        is_prose = " " in first or ":" in first or not above[-1] or first.isupper()
        is_short = len(row) < extent(self.names)
        return (is_short or stands_apart) and is_prose and not _resembles(row, above)


def _has_content(row: Row) -> bool:
    return any(row) and not is_rule(row)


def _merit_as_header(rows: list[Row], at: int, expected: Collection[str]) -> tuple[float, ...]:
    """How many expected names a row has, and how well the rows below fit. Empty if no header."""
    row, below = rows[at], rows[at + 1 :]
    if len(row) == 1 and re.search(f"[{SEPARATORS}]", row[0]):
        return ()  # Unsplit, `location,name` would pass for one name.
    matches = len({name_key(cell) for cell in row if len(cell) < 200}.intersection(expected))
    if not matches or (matches == 1 and any(map(is_value, row))):
        return ()  # One name beside a value is a detail, such as when the table was exported.
    follows_a_row = at and (matches == 1 or extent(rows[at - 1]) == extent(row))
    if follows_a_row and _resembles(rows[at - 1], below):
        return ()  # Its labels only read like names.
    fits = [len(filled(each)) <= extent(row) <= len(each) for each in below[:20]]
    return matches, round(sum(fits) / max(len(fits), 1), 1), len(filled(row))


def _resembles(row: Row, others: Sequence[Row]) -> bool:
    """Whether a row shares a cell, or a column of numbers or times, with other rows."""
    return any(
        cell and (cell == theirs or (is_value(cell) and is_value(theirs)))
        for other in others
        for cell, theirs in zip(row[:20], other, strict=False)
    )


def _heads_values(first: Row, below: Sequence[Row]) -> bool:
    """Whether words stand above a column of numbers or times, and no value stands among them."""
    columns = (filled(row[at] for row in below if at < len(row)) for at in range(len(first)))
    return not any(map(is_value, first)) and any(
        name and sum(map(is_value, cells)) > 0.7 * len(cells)
        for name, cells in zip(first, columns, strict=True)
    )
