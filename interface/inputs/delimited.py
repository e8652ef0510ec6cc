"""CSV and its kin, read a block at a time so that memory does not grow with the text."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from privgame.inputs.grid import Grid, Numbered
from privgame.inputs.layout import SAMPLE_ROWS, Layout, Row, extent, filled, find_layout, is_value
from privgame.inputs.table import MAX_COLUMNS, Chunk, Notes, Table, check_columns, cleaned
from privgame.models.errors import InputError

SEPARATORS = "\t;,|"  # Of two that fit alike the first wins: a comma may be a decimal mark.

# A line with no data on it, or the mark that shows where two files were joined.
_IRREGULAR = re.compile(r'\n(?:[-\s,;|=_+:"]*?\n|[`\ufeff])')
_TIME = re.compile(r"\d{10}|\d:\d\d|\d[-/]\d\d?[-/]\d")


class _Dialect(NamedTuple):
    """A separator, and a substitution that comes before splitting by it."""

    separator: str
    pattern: str = ""
    replacement: str = ""

    def prepare(self, text: str) -> str:
        return re.sub(self.pattern, self.replacement, text) if self.pattern else text


_SPACED = (
    _Dialect("\t", r" {2,}", "\t"),  # Columns lined up, whose cells may hold single spaces.
    _Dialect(" ", r"(?<=[-/.\d]{2}\d) (?=\d\d?:\d\d)", "\xa0"),  # A date and its time are one.
    _Dialect(" "),
)


class _Reading(NamedTuple):
    layout: Layout
    dialect: _Dialect
    rows: list[list[str]]


def delimited_table(
    source: str, blocks: Iterator[str], expected: Collection[str], *, several_columns: bool
) -> Table:
    """A table from blocks of whole lines, with the separator that fits its first lines best."""
    first = next(blocks)
    lines = first.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    check_columns(source, max(line.count(each) for line in lines for each in SEPARATORS))
    if declared := re.fullmatch(r'"?sep=([^"\s]|\t)"?[,;\t]*', lines[0]):
        lines[0] = ""
    usual = _readings(lines, [*map(_Dialect, declared[1] if declared else SEPARATORS)], expected)
    if not usual:
        raise InputError(f"{source} is empty.")
    best = max(usual, key=lambda reading: reading.layout.merit)
    is_unsplit = extent(best.rows[best.layout.start]) == 1
    if is_unsplit and all(line.count(" ") <= MAX_COLUMNS for line in lines):
        spaced = _readings(lines, _SPACED, expected)
        tables = [each for each in spaced if _is_table(each, best, several_columns)]
        best = max(tables, key=lambda reading: reading.layout.merit[0], default=best)
    layout, dialect, rows = best
    grid = Grid(source, rows, layout, Notes(), tabs=dialect.separator == "\t")
    rest = map(dialect.prepare, chain([first.split("\n", grid.skipped)[-1]], blocks))
    return grid.table(partial(_chunks, rest, dialect.separator, grid))


def _readings(
    lines: list[str], dialects: Sequence[_Dialect], expected: Collection[str]
) -> list[_Reading]:
    found = []
    for dialect in dialects:
        split = (split_line(dialect.prepare(line), dialect.separator) for line in lines)
        rows = _with_corner([[cleaned(cell) for cell in row] for row in split])
        if layout := find_layout(rows, expected):
            found.append(_Reading(layout, dialect, rows))
    return found


def _with_corner(rows: list[list[str]]) -> list[list[str]]:
    """R numbers its rows, and leaves that column out of the header."""
    header, body = rows[0], [row for row in rows[1:] if row]
    is_longer = all(len(row) == extent(row) == len(header) + 1 for row in body)
    is_numbered = len({row[0] for row in body if row[0].isdigit()}) == len(body) > 1
    is_named = len(header) > 1 and all(header) and not any(map(is_value, header))
    return [["", *header], *rows[1:]] if is_longer and is_numbered and is_named else rows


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


def split_line(line: str, separator: str, *, strict: bool = False) -> list[str]:
    """The trimmed fields of one line. With `strict`, a line with a faulty quote has none."""
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=strict))
    except csv.Error:
        return [] if strict else [line]
    return [cell.strip() for cell in cells]


def _records(
    lines: Iterator[str], separator: str, source: str, number: int
) -> Iterator[tuple[int, int, Row]]:
    """Each record's first and last line and its trimmed fields, counting lines from `number`."""
    latest = ""
    remembering = (latest := line for line in lines)
    reader = csv.reader(remembering, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        first = number + reader.line_num
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # Text after a closing quote is harmless. A quote left open would swallow other rows.
            if number + reader.line_num > first + 1 or "expected after" not in str(error):
                raise InputError(
                    f"{source}, line {first} opens a quote that is not closed, or holds a field "
                    f"of more than {csv.field_size_limit():,} characters."
                ) from None
            row = split_line(latest.rstrip("\n"), separator)
        trimmed = [] if latest.isspace() and len(row) == 1 else [cell.strip() for cell in row]
        yield first, number + reader.line_num - 1, trimmed


def _chunks(
    blocks: Iterator[str], separator: str, grid: Grid, positions: Sequence[int]
) -> Iterator[Chunk]:
    number = grid.skipped + 1
    block = next(blocks, None)
    while block is not None:
        following = next(blocks, None)
        count = block.count("\n")
        columns = following and _regular_columns(block, count, separator, grid)
        if columns:
            yield Chunk(
                [columns[at].tolist() for at in positions], np.arange(number, number + count)
            )
            number += count
            block = following
            continue
        # A quoted field may run on into the next block, whose other lines are then put back.
        spare = io.StringIO(following)
        rows: list[Numbered] = []
        end = number + count
        for first, last, row in _records(
            chain(io.StringIO(block), spare), separator, grid.source, number
        ):
            rows.append((first, row))
            number = last + 1
            if number >= end:
                break
        yield grid.chunk(rows, positions, last=following is None)
        block = spare.read() if following and number > end else following


def _regular_columns(
    block: str, count: int, separator: str, grid: Grid
) -> list[NDArray[np.object_]]:
    """The columns of a block in which every line is one whole row, and otherwise none."""
    import pandas as pd

    # pandas pays for each column, and so loses on a block of a few long lines.
    if grid.width > max(count, 100) or "\0" in block or _IRREGULAR.search("\n" + block):
        return []
    try:
        frame = pd.read_csv(
            io.BytesIO(block.encode()),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            engine="c",
        )
    except ValueError:
        return []
    columns = list(frame.to_numpy().T)
    # pandas fills a short row in silence, and then the last column has an empty cell.
    if '"' in block or separator == " ":
        is_full = len(columns) > grid.width or all(columns[-1])
    else:
        is_full = block.count(separator) == count * (len(columns) - 1)
    if grid.aligned:
        columns = [column for column in columns if any(column)]
        is_full = all(all(map(str.strip, column)) for column in columns)
    if not is_full or len(frame) != count or len(columns) < grid.width:
        return []
    at, name = max(enumerate(grid.names), key=lambda each: len(each[1]))
    repeats_header = grid.has_header and name in block and name in map(str.strip, columns[at])
    return [] if repeats_header or any(map(any, columns[grid.width :])) else columns
