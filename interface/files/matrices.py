"""A transition matrix in a table: contexts along the header, and usually down the first column."""

import math
import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from privgame.files.layout import extent
from privgame.files.table import Table, cleaned, counted
from privgame.files.tables import open_table
from privgame.files.writing import PathLike
from privgame.models.checks import Floats, Integers, labels
from privgame.models.errors import InputError, listing
from privgame.models.limits import MAX_CONTEXTS

_FRACTION = re.compile(r"([0-9]{1,15})\s*/\s*([1-9][0-9]{0,14})")


def read_matrix(path: PathLike) -> tuple[sparse.csr_array, tuple[str, ...], list[str]]:
    """The matrix with its rows in the order of its columns, the contexts, and what was read."""
    with open_table(path) as table:
        # Contexts may be numbers, so the first row is the header however it looks.
        header = table.names if table.has_header else table.sample[0]
        width = extent(header)
        if not 0 < width <= MAX_CONTEXTS + 1:
            raise InputError(
                f"{path} names {width:,} columns, and the limit is {MAX_CONTEXTS:,} contexts. "
                "Group them into coarser ones, such as buildings or categories."
            )
        firsts, lines, rest = _read_rows(table, width)
    if len(firsts) == width - 1:
        contexts = labels(f"The header of {path}", header[1:width], width - 1)
        rows = labels(f"The first column of {path}", firsts, width - 1)
        if strays := sorted({*rows} ^ {*contexts}):
            raise InputError(f"{path}: the rows and the columns differ in {listing(strays)}.")
        row_of = {name: position for position, name in enumerate(rows)}
        matrix = rest[[row_of[name] for name in contexts]]
    elif len(firsts) == width and header[0]:
        contexts = labels(f"The header of {path}", header[:width], width)
        column = sparse.csr_array(_numbers(table, [firsts], np.array(lines)))
        matrix = sparse.hstack([column, rest], format="csr")
    else:
        raise InputError(
            f"{path} has {counted(len(firsts), 'row')} under {counted(width, 'column')}. A matrix "
            "names the contexts in its header and its first column, and has a row for each."
        )
    summary = f"read {path}: a matrix over {counted(len(contexts), 'context')}"
    return matrix, contexts, [summary, *table.notes]


def _read_rows(table: Table, width: int) -> tuple[list[str], list[int], sparse.csr_array]:
    """The first column as text, the line of each row, and the other columns as numbers."""
    firsts: list[str] = []
    lines: list[int] = []
    parts = [sparse.csr_array((0, width - 1))]
    skip = 0 if table.has_header else 1
    for chunk in table.chunks(range(len(table.names))):
        if len(chunk.lines) > skip:
            first, *others = (column[skip:] for column in chunk.columns)
            if any(any(map(str.strip, column)) for column in others[width - 1 :]):
                raise InputError(f"{table.source} has values in a column that has no name.")
            parts.append(sparse.csr_array(_numbers(table, others[: width - 1], chunk.lines[skip:])))
            firsts += map(cleaned, first)
            lines += chunk.lines[skip:].tolist()
        skip = max(skip - len(chunk.lines), 0)
        if len(firsts) > width:
            raise InputError(
                f"{table.where(lines[width])}: a matrix of {counted(width, 'column')} has no room "
                "for this row. If the file is a trace, give it as `trace`, not as `matrix`."
            )
    return firsts, lines, sparse.vstack(parts, format="csr")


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
