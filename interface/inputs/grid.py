"""Rows as people lay them out in a text file or a sheet, squared into columns."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from privgame.inputs.layout import SAMPLE_ROWS, Layout, Row, extent, filled, is_rule, resembles
from privgame.inputs.table import Chunk, Notes, Table, cleaned
from privgame.models.checks import Integers
from privgame.models.errors import InputError

_SUMMARY = re.compile(
    r"(grand )?(total|sum)s?(:.*| \d.*)?|\(?[\d,]+ (row|record)s?\b.*|end of \w+"
    r"|(length|count|rows|records|source|notes?):.*"
    r"|(generated|exported|printed)(:| on | by | at ).*",
    re.IGNORECASE,
)


class Grid:
    """Drops what is not data, with a note, and gives each row the table's width."""

    def __init__(
        self, source: str, rows: Sequence[Row], layout: Layout, notes: Notes, *, tabs: bool = False
    ) -> None:
        self.source, self.notes = source, notes
        self.has_header = layout.has_header
        self.skipped = layout.start + layout.has_header
        self._first = rows[layout.start]
        self._body = [row for row in rows[self.skipped :] if any(row) and not is_rule(row)]
        self.aligned = tabs and _is_aligned_by_tabs(self._first, self._body)
        if self.aligned:
            self.names = filled(self._first)
        elif self.has_header:
            self.names = list(self._first)
        else:
            self.names = [""] * max(len(self._first), *map(extent, self._body))
        self.width = len(self.names)
        above = [index + 1 for index, row in enumerate(rows[: layout.start]) if any(row)]
        if above:
            notes.count("skipped {} above the table", notes.unit, above[0], len(above))

    def table(self, chunks: Callable[[Sequence[int]], Iterator[Chunk]]) -> Table:
        names = self.names if self.has_header else [str(at + 1) for at in range(self.width)]
        body = (filled(row) if self.aligned else row for row in self._body)
        sample = [[*row, *[""] * self.width][: self.width] for row in body]
        return Table(self.source, names, sample, chunks, self.notes, self.has_header)

    def chunk(
        self, rows: Sequence[Row], lines: Integers, positions: Sequence[int], *, last: bool
    ) -> Chunk:
        """Columns from rows that start on these lines. Only the `last` rows have a footer."""
        trimmed = [[cell.strip() for cell in row] for row in rows]
        trimmed = trimmed[: self._end(trimmed, lines)] if last else trimmed
        numbered = zip(lines.tolist(), trimmed, strict=False)
        kept = {
            line: self._checked(line, row) for line, row in numbered if self._is_data(line, row)
        }
        columns = [[row[at] for row in kept.values()] for at in positions]
        return Chunk(columns, np.fromiter(kept, np.intp))

    def _is_data(self, line: int, row: Row) -> bool:
        if not any(row):
            if self.width == 1 and row:  # A quoted "" is an empty cell; a blank line is not.
                return True
            self.notes.count("skipped {}", "empty row", line)
        elif is_rule(row):
            self.notes.count("skipped {}", "rule", line)
        elif self._repeats_header(row):
            self.notes.count("skipped {}", "repeated header", line)
        else:
            return True
        return False

    def _repeats_header(self, row: Row) -> bool:
        may_be = self.has_header and self.width > 1 and row[0].endswith(self._first[0])
        return may_be and filled([*map(cleaned, row)]) == filled(self._first)

    def _checked(self, line: int, row: Row) -> Row:
        if self.aligned:
            row = self._without_padding(line, row)
        if len(row) == self.width:
            return row
        if extent(row) > self.width:
            raise InputError(
                f"{self.source}, {self.notes.unit} {line} has {extent(row)} fields where the table "
                f"has {self.width}. Name every column, and quote a value that holds the separator."
            )
        if len(row) < extent(self.names) and self.notes.unit == "line":
            self.notes.count("read the absent last fields of {} as empty", "row", line)
        return [*row, *[""] * (self.width - len(row))]

    def _without_padding(self, line: int, row: Row) -> Row:
        if len(filled(row)) >= self.width:
            return filled(row)
        if len(row) == len(self._first):
            under_names = [cell for cell, name in zip(row, self._first, strict=True) if name]
            if filled(under_names) == filled(row):
                return under_names
        raise InputError(
            f"{self.source}, line {line} has {len(filled(row))} of {self.width} fields, and runs "
            "of tabs do not show which is absent. Separate the fields by one tab each."
        )

    def _end(self, rows: Sequence[Row], lines: Integers) -> int:
        """How many of the last rows come before any footer."""
        end = len(rows)
        for at in reversed(range(1, len(rows))):
            if any(rows[at]) and not is_rule(rows[at]):
                if not self._is_footer(rows[at], rows[max(at - SAMPLE_ROWS, 0) : at]):
                    break
                end = at
        if footer := [int(lines[at]) for at in range(end, len(rows)) if any(rows[at])]:
            self.notes.count("skipped a footer of {}", self.notes.unit, footer[0], len(footer))
        while end and not any(rows[end - 1]):
            end -= 1
        return end

    def _is_footer(self, row: Row, above: Sequence[Row]) -> bool:
        cells = filled(row)
        if _SUMMARY.fullmatch(cells[0][:200]):
            return not any(cells[0] in each for each in above)
        if row[0].startswith("# "):  # A comment, whose commas may make it look like a row.
            return any(each[0] and not each[0].startswith("#") for each in above if each)
        is_short = len(row) < extent(self.names) or (not self.has_header and len(row) < self.width)
        stands_apart = len(cells) == 1 < self.width and not any(above[-1])
        is_prose = " " in cells[0] or ":" in cells[0] or not above[-1] or cells[0].isupper()
        return (is_short or stands_apart) and is_prose and not resembles(row, above)


def _is_aligned_by_tabs(first: Row, body: Sequence[Row]) -> bool:
    """Whether runs of tabs line the columns up, where elsewhere they enclose empty cells."""
    width = len(filled(first))
    complete = [row for row in body if len(filled(row)) == width]
    return (
        all(len(filled(row)) <= width for row in body)
        and len(complete) > len(body) / 2
        and any(extent(row) > width for row in (first, *complete))
    )
