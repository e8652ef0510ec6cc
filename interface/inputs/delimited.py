"""CSV and its kin, read by the csv module a block at a time.

The separator is the one under which the header's names appear. Libraries go by the cells alone, and
misread files that the tests hold: CleverCSV splits a TSV at "Paris, France", `csv.Sniffer` (and so
pandas) finds no separator under a title, and DuckDB makes one column of a table with a footer.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, TextIO

import numpy as np

from privgame.inputs.decoding import MEGABYTE
from privgame.inputs.layout import (
    SAMPLE_ROWS,
    SEPARATORS,
    Grid,
    Layout,
    Row,
    dialect,
    extent,
    find_layout,
    is_value,
    split_line,
)
from privgame.inputs.table import MAX_COLUMNS, Chunk, Notes, Table, check_columns, cleaned, filled
from privgame.models.errors import InputError

BLOCK = MEGABYTE
END_MARKS = "\x1a\0\n"  # The end-of-file mark of DOS, and padding.

# A line with no data on it, or the mark that shows where two files were joined.
_IRREGULAR = re.compile(r'\n(?:[-\s,;|=_+:"]*?\n|[`\ufeff])')
_LINE_END = "\x1e"
_TIME = re.compile(r"\d{10}|\d:\d\d|\d[-/]\d\d?[-/]\d")


class _Style(NamedTuple):
    """A separator, and what is replaced in the text before it is split."""

    separator: str
    old: str = ""
    new: str = ""

    def prepared(self, text: str) -> str:
        return re.sub(self.old, self.new, text) if self.old else text


_SPACED = (
    _Style("\t", r" {2,}", "\t"),  # Columns lined up, whose cells may hold single spaces.
    _Style(" ", r"(?<=[-/.\d]{2}\d) (?=\d\d?:\d\d)", "\xa0"),  # A date and its time are one.
    _Style(" ", r"(?m) +$"),
)


def delimited_table(
    source: str, text: TextIO, expected: Collection[str], *, several_columns: bool
) -> Table:
    """`several_columns` is what a flag or the caller knows."""
    opening = "".join(text.readlines(2 * BLOCK)[:SAMPLE_ROWS]).rstrip(END_MARKS)
    lines = opening.split("\n")
    check_columns(source, max(line.count(each) for line in lines for each in SEPARATORS))
    if declared := re.fullmatch(r'"?sep=([^"\s]|\t)"?[,;\t]*', lines[0]):
        lines[0] = ""

    def layouts(styles: Sequence[_Style]) -> Iterator[tuple[Layout, _Style]]:
        for style in styles:
            split = (split_line(style.prepared(line), style.separator) for line in lines)
            if layout := find_layout(_with_corner([[*map(cleaned, r)] for r in split]), expected):
                yield layout, style

    if not (usual := list(layouts([*map(_Style, declared[1] if declared else SEPARATORS)]))):
        raise InputError(f"{source} is empty.")
    layout, style = max(usual, key=lambda each: each[0].merit)
    is_unsplit = extent(layout.rows[layout.start]) == 1
    if is_unsplit and all(line.count(" ") <= MAX_COLUMNS for line in lines):
        spaced = [each for each in layouts(_SPACED) if _is_table(each[0], layout, several_columns)]
        layout, style = max(spaced, key=lambda each: each[0].merit[0], default=(layout, style))
    grid = Grid(source, layout, Notes(), tabs=style.separator == "\t")
    text.seek(0)
    list(islice(text, grid.skipped))
    return grid.table(partial(_chunks, text, style, grid))


def _with_corner(rows: list[Row]) -> list[Row]:
    """R numbers or names its rows, and leaves that column out of the header."""
    header, body = rows[0], [row for row in rows[1:] if row]
    names = {row[0] for row in body}
    is_longer = all(len(row) == extent(row) == len(header) + 1 for row in body)
    is_numbered = all(map(str.isdigit, names)) and not any(map(is_value, header))
    is_named = len(names) == len(body) > 1 and (is_numbered or names <= {*header})
    return [["", *header], *rows[1:]] if is_longer and is_named and header[1:] else rows


def _is_table(spaced: Layout, unsplit: Layout, several_columns: bool) -> bool:
    """Labels hold spaces too, so spaces separate only where names, times or flags say so."""
    first, *body = filter(any, spaced.rows[spaced.start :])
    width = len(filled(first))
    alike = [row for row in body if len(filled(row)) == width or extent(row) == extent(first)]
    if width < 2 or len(alike) <= 0.7 * len(body):
        return False
    is_named = spaced.merit[0] > unsplit.merit[0] and first not in body
    is_timed = not unsplit.merit[0] and all(any(map(_TIME.search, row)) for row in alike)
    return several_columns or is_named or is_timed


def _chunks(text: TextIO, style: _Style, grid: Grid, positions: Sequence[int]) -> Iterator[Chunk]:
    line, rest = grid.skipped + 1, text.read(BLOCK)
    while more := text.read(BLOCK):
        rest += more
        # The last lines may be a footer, which is told by the row above it.
        tail = max(rest.rfind("\n", 0, -BLOCK // 16), 0)
        cut = rest.rfind("\n", 0, tail) + 1
        block = style.prepared(rest[:cut])
        count = block.count("\n")
        if columns := _regular_columns(block, count, style.separator, grid):
            yield Chunk([columns[at] for at in positions], np.arange(line, line + count))
        elif rows := _rows(block, line, style.separator, grid, is_last=False):
            yield grid.chunk(rows, positions, is_last=False)
        else:
            continue
        line, rest = line + count, rest[cut:]
    block = style.prepared(rest.rstrip(END_MARKS) + "\n")
    rows = _rows(block, line, style.separator, grid, is_last=True)
    yield grid.chunk(rows, positions, is_last=True)


def _rows(block: str, first: int, separator: str, grid: Grid, *, is_last: bool) -> dict[int, Row]:
    """The records by their lines, or none if a quoted field runs on into the next block."""
    lines = io.StringIO(block).readlines()
    reader = csv.reader(lines, dialect(separator))
    rows: dict[int, Row] = {}
    start = 0
    try:
        for row in reader:
            is_open = "".join(row[-1:]).endswith("\n")
            if is_open and reader.line_num == len(lines) and not is_last:
                return {}
            if is_open or reader.line_num > start + 1:  # Only a sound quote may span lines.
                next(csv.reader(lines[start : reader.line_num], dialect(separator, strict=True)))
            is_blank = grid.width == 1 and lines[start].isspace()
            rows[first + start] = [] if is_blank else [cell.strip() for cell in row]
            start = reader.line_num
    except csv.Error:
        raise InputError(
            f"{grid.source}, line {first + start} opens a quote that is not closed, or holds a "
            f"field of more than {csv.field_size_limit():,} characters."
        ) from None
    return rows


def _regular_columns(block: str, count: int, separator: str, grid: Grid) -> list[list[str]]:
    """The columns of a block in which each of `count` lines is one whole row, and otherwise none.

    It is read as one long record, which is three times as fast as a list for each row, or pandas.
    """
    if grid.order or _LINE_END in block or _IRREGULAR.search("\n" + block):
        return []
    record = block.replace("\n", f"{separator}{_LINE_END}{separator}")
    is_plain = '"' not in block and separator != " "
    try:
        (cells,) = (
            [record.split(separator)] if is_plain else csv.reader([record], dialect(separator))
        )
        step = cells.index(_LINE_END) + 1
    except (csv.Error, ValueError):
        return []
    *columns, ends = (cells[at:-1:step] for at in range(step))
    if len(cells) != step * count + 1 or {*ends} != {_LINE_END}:
        return []
    if grid.is_aligned:  # Where every row has the same runs of tabs, they leave empty columns.
        columns = list(filter(any, columns))
        if not all(all(map(str.strip, column)) for column in columns):
            return []
    if len(columns) < grid.width:
        return []
    name = max(grid.names, key=len)
    is_named = grid.has_header and re.search(rf"{re.escape(name)}(?![\w-])", block)
    repeats_header = is_named and name in map(str.strip, cells)
    return [] if repeats_header or any(map(any, columns[grid.width :])) else columns
