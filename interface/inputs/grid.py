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
        kept = list(rows[: self._end(rows, lines)] if last else rows)
        width, heading = self.width, self._first[0] if self.has_header else None
        # Nearly every row is plainly data, and is spared the closer look.
        odd = [
            at
            for at, row in enumerate(kept)
            if (len(row) != width and row[width:] != [""])
            or not row[0][:1].isalnum()
            or row[0].rstrip() == heading
        ]
        dropped = []
        for at in range(len(kept)) if self.aligned else odd:
            row, line = [*map(cleaned, kept[at])], int(lines[at])
            if self._is_data(line, row):
                kept[at] = self._checked(line, row)
            else:
                dropped.append(at)
        for at in reversed(dropped):
            del kept[at]
        columns = [[row[at] for row in kept] for at in positions]
        return Chunk(columns, np.delete(lines[: len(kept) + len(dropped)], dropped))

    def _is_data(self, line: int, row: Row) -> bool:
        if not any(row):
            if self.width == 1 and row:  # A quoted "" is an empty cell; a blank line is not.
                return True
            self.notes.count("skipped {}", "empty row", line)
        elif is_rule(row):
            self.notes.count("skipped {}", "rule", line)
        elif self.has_header and self.width > 1 and filled(row) == filled(self._first):
            self.notes.count("skipped {}", "repeated header", line)
        else:
            return True
        return False

    def _checked(self, line: int, row: Row) -> Row:
        if self.aligned:
            row = self._without_padding(line, row)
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
        tail = [[cell.strip() for cell in row] for row in rows[-2 * SAMPLE_ROWS :]]
        above, end = len(rows) - len(tail), len(tail)
        for at in reversed(range(1, len(tail))):
            if any(tail[at]) and not is_rule(tail[at]):
                if not self._is_footer(tail[at], tail[:at]):
                    break
                end = at
        if footer := [at for at in range(end, len(tail)) if any(tail[at])]:
            first = int(lines[above + footer[0]])
            self.notes.count("skipped a footer of {}", self.notes.unit, first, len(footer))
        while end and not any(tail[end - 1]):
            end -= 1
        return above + end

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
