"""A transition matrix in a table: contexts along the header, and usually down the first column."""

import math
import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from privgame.inputs.layout import Row, extent
from privgame.inputs.paths import PathLike
from privgame.inputs.table import Table, cleaned, counted
from privgame.inputs.tables import open_table
from privgame.models.checks import Floats, Integers, labels
from privgame.models.errors import InputError, listing
from privgame.models.limits import MAX_CONTEXTS

_SUM = re.compile(r"(row )?(total|sum)s?", re.IGNORECASE)
_FRACTION = re.compile(r"([0-9]{1,15})\s*/\s*([1-9][0-9]{0,14})")


def read_matrix(path: PathLike) -> tuple[sparse.csr_array, tuple[str, ...], list[str]]:
    """The matrix with its rows in the order of its columns, the contexts, and what was read."""
    with open_table(path) as table:
        # Contexts may be numbers, so the first row is the header however it looks.
        header, *body = [table.names, *table.sample] if table.has_header else table.sample
        if extent(header) > MAX_CONTEXTS + 2:
            raise InputError(
                f"{path} has {extent(header):,} columns, and the limit is {MAX_CONTEXTS:,} "
                "contexts. Group them into coarser ones, such as buildings or categories."
            )
        positions = _positions(table, header, body)
        firsts, lines, rest = _read_rows(table, positions)
    names = [header[at] for at in positions]
    if firsts and len(firsts) == len(names) - 1:
        contexts = labels(f"The header of {path}", names[1:], len(firsts))
        rows = labels(f"The column of row names in {path}", firsts, len(firsts))
        contexts, matrix = _in_one_order(path, rows, contexts, rest)
    elif len(firsts) == len(names) and names[0] and not math.isnan(_probability(firsts[0])):
        contexts = labels(f"The header of {path}", names, len(names))
        column = sparse.csr_array(_numbers(table, [firsts], np.array(lines)))
        matrix = sparse.hstack([column, rest], format="csr")
    else:
        raise InputError(
            f"{path} has {counted(len(firsts), 'row')} under {counted(len(names), 'column')}. A "
            "matrix names the contexts in its header and its first column, and has a row for each."
        )
    summary = f"read {path}: a matrix over {counted(len(contexts), 'context')}"
    return matrix, contexts, [summary, *table.notes]


def _positions(table: Table, header: Row, body: Sequence[Row]) -> list[int]:
    """The column that names the rows, or else the first; then the other columns of numbers."""
    worded = [
        at
        for at in range(len(header))
        if any(row[at] for row in body)
        and all(not row[at] or math.isnan(_probability(row[at])) for row in body)
    ]
    keys = {name.casefold() for name in header if name}
    naming = (at for at in worded if any(row[at].casefold() in keys for row in body))
    first = next(naming, worded[0] if worded else 0)
    row_names = {row[first] for row in body}
    sums = [at for at, name in enumerate(header) if _SUM.fullmatch(name) and name not in row_names]
    unused = {at for at in (*worded, *sums) if at != first}
    if unused:
        table.notes.add(f"columns not used: {listing(header[at] for at in sorted(unused))}")
    holding = (at for at, name in enumerate(header) if name or any(row[at] for row in body))
    return [first, *(at for at in holding if at != first and at not in unused)]


def _read_rows(table: Table, positions: list[int]) -> tuple[list[str], list[int], sparse.csr_array]:
    """The first of the columns as text, the line of each row, and the other columns as numbers."""
    firsts: list[str] = []
    lines: list[int] = []
    width = len(positions)
    parts = [sparse.csr_array((0, width - 1))]
    skip = 0 if table.has_header else 1
    for chunk in table.chunks(positions):
        if len(chunk.lines) > skip:
            first, *others = (column[skip:] for column in chunk.columns)
            parts.append(sparse.csr_array(_numbers(table, others, chunk.lines[skip:])))
            firsts += map(cleaned, first)
            lines += chunk.lines[skip:].tolist()
        skip = max(skip - len(chunk.lines), 0)
        if len(firsts) > width:
            raise InputError(
                f"{table.where(lines[width])}: a matrix of {counted(width, 'column')} has no room "
                "for this row. If the file is a trace, give it as `trace`, not as `matrix`."
            )
    return firsts, lines, sparse.vstack(parts, format="csr")


def _in_one_order(
    path: PathLike, rows: tuple[str, ...], columns: tuple[str, ...], matrix: sparse.csr_array
) -> tuple[tuple[str, ...], sparse.csr_array]:
    """A header is often set in capitals; where only that differs, the rows' names hold."""
    spelled = {name.casefold(): name for name in rows}
    if {*rows} != {*columns} and {*spelled} == {name.casefold() for name in columns}:
        columns = tuple(spelled[name.casefold()] for name in columns)
    if strays := sorted({*rows} ^ {*columns}):
        raise InputError(f"{path}: the rows and the columns differ in {listing(strays)}.")
    row_of = {name: position for position, name in enumerate(rows)}
    return columns, matrix[[row_of[name] for name in columns]]


def _numbers(table: Table, columns: Sequence[Sequence[str]], lines: Integers) -> Floats:
    values = np.empty((len(lines), len(columns)))
    for at, (line, row) in enumerate(zip(lines, zip(*columns, strict=True), strict=False)):
        chances = {cell: _probability(cell) for cell in dict.fromkeys(row)}
        for cell, chance in chances.items():
            if not 0 <= chance < math.inf:
                raise InputError(f"{table.where(line)}: {cell!r:.60} is not a probability.")
        if not all(map(str.strip, chances)):
            table.notes.count("read the empty cells of {} as 0", "row", line)
        values[at] = list(map(chances.__getitem__, row))
    return values


def _probability(cell: str) -> float:
    """A number as people type it: 0.25, 0,25, 25% or 1/4. NaN if it is none of them."""
    text = cell.strip().replace(",", ".") or "0"
    if "/" in text and (fraction := _FRACTION.fullmatch(text)):
        return int(fraction[1]) / int(fraction[2])
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan
