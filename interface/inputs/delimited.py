"""CSV and its kin, read a block at a time so that memory does not grow with the text."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import numpy as np

from privgame.inputs.grid import Grid, Numbered
from privgame.inputs.layout import SAMPLE_ROWS, Row, find_layout
from privgame.inputs.table import Chunk, Notes, Table, cleaned
from privgame.models.errors import InputError

SEPARATORS = "\t;,|"  # Of two that fit alike the first wins: a comma may be a decimal mark.
_MAX_COLUMNS = 50_000

# A line with no data on it, or the mark that shows where two files were joined.
_IRREGULAR = re.compile(r'\n(?:[-\s,;|=_+:"]*?\n|[`\ufeff])')


def delimited_table(source: str, blocks: Iterator[str], expected: Collection[str]) -> Table:
    """A table from blocks of whole lines, with the separator that fits its first lines best."""
    first = next(blocks)
    lines = first.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    if any(line.count(separator) > _MAX_COLUMNS for line in lines for separator in SEPARATORS):
        raise InputError(f"{source} has more than the limit of {_MAX_COLUMNS:,} columns.")
    declared = re.fullmatch(r'"?sep=([^"\s]|\t)"?[,;\t]*', lines[0])
    readings = []
    for separator in declared[1] if declared else SEPARATORS:
        rows = [[cleaned(cell) for cell in split_line(line, separator)] for line in lines]
        if declared:
            rows[0] = []
        if layout := find_layout(rows, expected):
            readings.append((layout, separator, rows))
    if not readings:
        raise InputError(f"{source} is empty.")
    layout, separator, rows = max(readings, key=lambda reading: reading[0].merit)
    grid = Grid(source, rows, layout, Notes(), tabs=separator == "\t")
    rest = first.split("\n", grid.skipped)[-1]
    return grid.table(lambda positions: _chunks(chain([rest], blocks), separator, grid, positions))


def split_line(line: str, separator: str) -> list[str]:
    """The fields of one line, whatever its quotes are like."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def records(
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
        columns = None if following is None else _regular_columns(block, count, separator, grid)
        if columns is not None:
            yield Chunk([columns[at] for at in positions], np.arange(number, number + count))
            number += count
            block = following
            continue
        # A quoted field may run on into the next block, whose other lines are then put back.
        spare = iter(_lines(following or ""))
        rows: list[Numbered] = []
        end = number + count
        for first, last, row in records(
            chain(_lines(block), spare), separator, grid.source, number
        ):
            rows.append((first, row))
            number = last + 1
            if number >= end:
                break
        yield grid.chunk(rows, positions, last=following is None)
        block = "".join(spare) if following and number > end else following


def _lines(block: str) -> Iterator[str]:
    yield from (line + "\n" for line in block.split("\n")[:-1])


def _regular_columns(
    block: str, count: int, separator: str, grid: Grid
) -> Sequence[Sequence[str]] | None:
    """The columns of a block in which every line is one whole row, without a loop over rows."""
    if not count or _IRREGULAR.search("\n" + block):
        return None
    columns: Sequence[Sequence[str]]
    if '"' in block:
        lines = block.split("\n")[:-1]
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            columns = list(zip(*reader, strict=True))
        except (csv.Error, ValueError):
            return None
    else:
        # Each line end becomes a field of its own, which shows whether all rows are equally wide.
        fields = block.replace("\n", f"{separator}\n{separator}").split(separator)[:-1]
        width = fields.index("\n")
        if len(fields) != count * (width + 1) or fields[width :: width + 1].count("\n") != count:
            return None
        columns = [fields[at :: width + 1] for at in range(width)]
    if grid.aligned:
        columns = [column for column in columns if any(column)]
        if not all(all(map(str.strip, column)) for column in columns):
            return None
    if len(columns) < grid.width or len(columns[0]) != count:
        return None
    at, name = max(enumerate(grid.names), key=lambda each: len(each[1]))
    repeats_header = grid.has_header and name in block and name in map(str.strip, columns[at])
    return None if repeats_header or any(map(any, columns[grid.width :])) else columns
