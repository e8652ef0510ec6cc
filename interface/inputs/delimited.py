"""CSV and its kin. The csv module reads a block at a time, so memory does not grow with the text.

The separator is the one under which the header's names appear. CleverCSV goes by the cells alone,
and splits a TSV at "Paris, France", and a CSV at the semicolons of a list of Wi-Fi networks.
"""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from privgame.inputs.grid import Grid
from privgame.inputs.layout import SAMPLE_ROWS, Layout, extent, filled, find_layout, is_value
from privgame.inputs.table import MAX_COLUMNS, Chunk, Notes, Table, check_columns, cleaned
from privgame.models.checks import Integers
from privgame.models.errors import InputError

SEPARATORS = "\t;,|"  # Of two that fit alike the first wins: a comma may be a decimal mark.

# A line with no data on it, or the mark that shows where two files were joined.
_IRREGULAR = re.compile(r'\n(?:[-\s,;|=_+:"]*?\n|[`\ufeff])')
_LINE_END = "\x1e"
_TIME = re.compile(r"\d{10}|\d:\d\d|\d[-/]\d\d?[-/]\d")
# Ways to separate by spaces: what is replaced in each line, by what, and the separator then.
_SPACED = (
    (r" {2,}", "\t", "\t"),  # Columns lined up, whose cells may hold single spaces.
    (r"(?<=[-/.\d]{2}\d) (?=\d\d?:\d\d)", "\xa0", " "),  # A date and its time are one.
    (r" +$", "", " "),
)


class _Reading(NamedTuple):
    layout: Layout
    rows: list[list[str]]
    separator: str
    prepare: Callable[[str], str] | None


def delimited_table(
    source: str, blocks: Iterator[list[str]], expected: Collection[str], *, several_columns: bool
) -> Table:
    """A table from blocks of lines. `several_columns` is what a flag or the caller knows."""
    first = next(blocks)
    lines = first[:SAMPLE_ROWS]
    check_columns(source, max(line.count(each) for line in lines for each in SEPARATORS))
    if declared := re.fullmatch(r'"?sep=([^"\s]|\t)"?[,;\t]*\n', lines[0]):
        lines[0] = ""

    def readings(ways: Iterable[tuple[str, Callable[[str], str] | None]]) -> Iterator[_Reading]:
        for separator, prepare in ways:
            split = (split_line(line, separator) for line in map(prepare or str, lines))
            rows = _with_corner([[cleaned(cell) for cell in row] for row in split])
            if layout := find_layout(rows, expected):
                yield _Reading(layout, rows, separator, prepare)

    usual = readings((each, None) for each in (declared[1] if declared else SEPARATORS))
    if not (best := max(usual, key=lambda reading: reading.layout.merit, default=None)):
        raise InputError(f"{source} is empty.")
    is_unsplit = extent(best.rows[best.layout.start]) == 1
    if is_unsplit and all(line.count(" ") <= MAX_COLUMNS for line in lines):
        spaced = readings((mark, partial(re.compile(old).sub, new)) for old, new, mark in _SPACED)
        tables = [each for each in spaced if _is_table(each, best, several_columns)]
        best = max(tables, key=lambda reading: reading.layout.merit[0], default=best)
    grid = Grid(source, best.rows, best.layout, Notes(), tabs=best.separator == "\t")
    rest: Iterator[list[str]] = chain([first[grid.skipped :]], blocks)
    if prepare := best.prepare:
        rest = ([*map(prepare, block)] for block in rest)
    return grid.table(partial(_chunks, rest, best.separator, grid))


def split_line(line: str, separator: str, *, strict: bool = False) -> list[str]:
    """The trimmed fields of one record. With `strict`, one with a faulty quote has none."""
    try:
        return [cell.strip() for cell in next(_reader([line], separator, strict))]
    except csv.Error:
        return [] if strict else [line]


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, _dialect(separator, strict))


@cache
def _dialect(separator: str, strict: bool) -> Any:
    """Made once, since a stream is split a line at a time."""
    return csv.reader([], delimiter=separator, skipinitialspace=True, strict=strict).dialect


def _with_corner(rows: list[list[str]]) -> list[list[str]]:
    """R numbers or names its rows, and leaves that column out of the header."""
    header, body = rows[0], [row for row in rows[1:] if row]
    names = {row[0] for row in body}
    is_longer = all(len(row) == extent(row) == len(header) + 1 for row in body)
    is_numbered = all(map(str.isdigit, names)) and not any(map(is_value, header))
    is_named = len(names) == len(body) > 1 and (is_numbered or names <= {*header})
    return [["", *header], *rows[1:]] if is_longer and is_named and header[1:] else rows


def _is_table(spaced: _Reading, unsplit: _Reading, several_columns: bool) -> bool:
    """Labels hold spaces too, so spaces separate only where names, times or flags say so."""
    first, *body = (row for row in spaced.rows[spaced.layout.start :] if any(row))
    width = len(filled(first))
    alike = [row for row in body if len(filled(row)) == width or extent(row) == extent(first)]
    if width < 2 or len(alike) <= 0.7 * len(body):
        return False
    is_named = spaced.layout.merit[0] > unsplit.layout.merit[0] and first not in body
    is_timed = not unsplit.layout.merit[0] and all(any(map(_TIME.search, row)) for row in alike)
    return several_columns or is_named or is_timed


def _chunks(
    blocks: Iterator[list[str]], separator: str, grid: Grid, positions: Sequence[int]
) -> Iterator[Chunk]:
    number, lines = grid.skipped + 1, []
    block = next(blocks, None)
    while block is not None:
        lines += block
        block = next(blocks, None)
        if block and (columns := _regular_columns(lines, separator, grid)):
            yield Chunk([columns[at] for at in positions], np.arange(len(lines)) + number)
            number, lines = number + len(lines), []
            continue
        rows: list[list[str]] = []
        try:
            rows.extend(_reader(lines, separator))
        except csv.Error:
            raise _open_quote(grid, number + sum(map(_height, rows))) from None
        is_open = bool(rows) and "".join(rows[-1][-1:]).endswith("\n")
        if is_open and block:  # A quoted field runs on into the next block.
            continue
        firsts: Integers = np.arange(len(rows))
        if is_open or len(rows) < len(lines):
            heights = np.array([*map(_height, rows)])
            firsts = heights.cumsum() - heights
            for at, height in zip(firsts[heights > 1], heights[heights > 1], strict=True):
                if not split_line("".join(lines[at : at + height]), separator, strict=True):
                    raise _open_quote(grid, number + at)
        if grid.width == 1:  # A quoted "" is an empty cell, and a blank line is not.
            rows = [
                [] if lines[at].isspace() else row for at, row in zip(firsts, rows, strict=True)
            ]
        yield grid.chunk(rows, firsts + number, positions, last=block is None)
        number, lines = number + len(lines), []


def _regular_columns(lines: list[str], separator: str, grid: Grid) -> list[list[str]]:
    """The columns of a block in which every line is one whole row, and otherwise none.

    The block is read as one long record, which is three times as fast as a list for each row.
    """
    text = "".join(lines)
    if _LINE_END in text or _IRREGULAR.search("\n" + text):
        return []
    record = text.replace("\n", f"{separator}{_LINE_END}{separator}")
    is_plain = '"' not in text and separator != " "
    try:
        (cells,) = [record.split(separator)] if is_plain else _reader([record], separator)
        step = cells.index(_LINE_END) + 1
    except (csv.Error, ValueError):
        return []
    if len(cells) != step * len(lines) + 1 or {*cells[step - 1 :: step]} != {_LINE_END}:
        return []
    columns = [cells[at:-1:step] for at in range(step - 1)]
    if grid.aligned:
        columns = [column for column in columns if any(column)]
    if len(columns) < grid.width or (
        grid.aligned and not all(all(map(str.strip, each)) for each in columns)
    ):
        return []
    at, name = max(enumerate(grid.names), key=lambda each: len(each[1]))
    repeats_header = grid.has_header and name in text and name in map(str.strip, columns[at])
    return [] if repeats_header or any(map(any, columns[grid.width :])) else columns


def _height(row: list[str]) -> int:
    return 1 + "".join(row).count("\n")


def _open_quote(grid: Grid, line: int) -> InputError:
    return InputError(
        f"{grid.source}, line {line} opens a quote that is not closed, or holds a field of more "
        f"than {csv.field_size_limit():,} characters."
    )
