"""A transition matrix in a table: square or with a row for each move, of chances or counts."""

import math
import re
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import pandas as pd
from scipy import sparse

from privgame.inputs.decoding import MEGABYTE, opening_text, read_text
from privgame.inputs.formats import frame_table, open_table
from privgame.inputs.layout import extent
from privgame.inputs.paths import PathLike
from privgame.inputs.table import (
    AS_NUMBER,
    Column,
    Table,
    Vocabulary,
    cleaned,
    name_key,
    texts,
)
from privgame.inputs.trace_rows import warn_of_labels
from privgame.models.checks import Floats, Integers, labels
from privgame.models.errors import InputError
from privgame.models.limits import MAX_CONTEXTS
from privgame.models.wording import counted, listing

_SUM = re.compile(r"(row )?(total|sum)s?", re.IGNORECASE)
_FRACTION = re.compile(r"([0-9]{1,15})\s*/\s*([1-9][0-9]{0,14})")
# R prints a header that starts with spaces, and then rows with a name or `[1,]` before the numbers.
_PRINTED = re.compile(
    r"^(## |#> )? +(\[,\d+\]|[^\n,;|\t\[])++\n(## |#> )? *(\[1,\]|[^\s,;|]+) +[\d.]", re.M
)

_FROM = {"from", "source", "origin", "fromstate", "fromcontext", "previous", "prev", "t0"}
_TO = {"to", "target", "destination", "tostate", "tocontext", "next", "t1"}
_AMOUNTS = ("probability", "prob", "p", "count", "n", "freq", "weight")

Labelled = tuple[sparse.csr_array, tuple[str, ...]]


def read_matrix(
    path: PathLike, contexts: Sequence[object] | None = None
) -> tuple[sparse.csr_array, tuple[str, ...], list[str]]:
    """The matrix, its contexts, and what was read. `contexts` are for a file that names none."""
    printed = _as_printed(path)
    with nullcontext(printed) if printed else open_table(path, several_columns=True) as table:
        headed = table.with_header()  # Contexts may be numbers, so its look tells nothing.
        if extent(headed.names) > MAX_CONTEXTS + 2:
            raise _too_large(table)
        if contexts is not None:
            matrix, names = _unnamed(table, labels("contexts", contexts, len(contexts)))
        else:
            matrix, names = _from_moves(table) or _square(headed)
    matrix, names = _as_chances(table, *_without_totals(table, matrix, names))
    warn_of_labels("contexts", names)
    summary = f"read {path}: a matrix over {counted(len(names), 'context')}"
    return matrix, names, [summary, *table.notes]


def _as_printed(path: PathLike) -> Table | None:
    """A matrix as R prints it, which goes on below with more columns if it is too wide."""
    if not (start := _PRINTED.search(opening_text(path))) or start.start() > 1000:
        return None
    blocks: list[list[list[str]]] = []
    for line in read_text(path, 400 * MEGABYTE)[start.start() :].splitlines():
        line = re.sub("^(##|#>) ", "", line)
        if (re.match(r" ++(?!\[\d+,\])\S", line) and not line.split()[0].isdigit()) or not blocks:
            blocks.append([["", *line.split()]])
        elif line.strip("> \t"):
            blocks[-1].append(line.split())
    names = [row[0] for row in blocks[0]]
    if not names[1:] or any(
        [row[0] for row in rows if len(row) == len(rows[0])] != names for rows in blocks
    ):
        return None
    header, *body = (
        [name, *(c for rows in blocks for c in rows[at][1:])] for at, name in enumerate(names)
    )
    return frame_table(pd.DataFrame(body, columns=header), str(path))


def _are_numbered(names: Sequence[str]) -> bool:
    """Whether names only count the rows or the columns, as R's `[1,]` and `V1` do."""
    numbers = [re.sub(r"^[VX]|[\[,\]]", "", name) for name in names]
    return numbers in ([str(at + first) for at in range(len(names))] for first in (0, 1))


def _unnamed(table: Table, contexts: tuple[str, ...]) -> Labelled:
    """A matrix whose rows and columns have numbers, or no names at all."""
    header, size = table.with_header().names, len(contexts)
    if _are_numbered(header[not header[0] :]) and not _is_number(header[0]):
        matrix, names = _square(table.with_header())
        if len(names) == size and _are_numbered(names):
            return matrix, contexts
    elif extent(header) == size and all(map(_is_number, header[:size])):
        _, _, matrix = _read_rows(table, [0, *range(size)])
        if matrix.shape[0] == size:
            return matrix, contexts
    raise InputError(
        f"{table.source} is not {size:,} rows of {size:,} numbers, as contexts would have it. If "
        "the file names its own contexts, leave contexts out."
    )


def _square(table: Table) -> Labelled:
    path, positions = table.source, _positions(table)
    firsts, lines, rest = _read_rows(table, positions)
    names = [table.names[at] for at in positions]
    if firsts and len(firsts) == len(names) - 1:
        # A corner that is a number may as well be the first chance of a matrix with no header.
        if _is_number(names[0]) and {*firsts} != {*names[1:]}:
            raise InputError(f"{path} has no header. Name its contexts with `contexts` in [chain].")
        contexts = labels(f"The header of {path}", names[1:], len(firsts))
        rows = labels(f"The column of row names in {path}", firsts, len(firsts))
        return _in_one_order(path, rows, contexts, rest)
    if len(firsts) == len(names) and names[0] and not _is_word(firsts[0]):
        column = sparse.csr_array(_numbers(table, [firsts], np.array(lines)))
        contexts = labels(f"The header of {path}", names, len(names))
        return sparse.hstack([column, rest], format="csr"), contexts
    raise InputError(
        f"{path} has {counted(len(firsts), 'row')} under {counted(len(names), 'column')}. A "
        "matrix names the contexts in its header and its first column, and has a row for each."
    )


def _move_columns(table: Table) -> tuple[list[int], bool]:
    """If each row is a move: the columns of from, to and any amount, and if the header is one."""
    header, keys = table.names, [name_key(name) for name in table.names]
    starts, ends = ([at for at, key in enumerate(keys) if key in names] for names in (_FROM, _TO))
    row_names = set(table.column(0))
    if len(starts) == len(ends) == 1 and header[ends[0]] not in row_names:
        others = [at for at, name in enumerate(header) if name and at not in starts + ends]
        amounts = [keys.index(name) for name in _AMOUNTS if name in keys][:1] or others
        fits = len(amounts) < 2 and all(any(map(_is_number, table.column(at))) for at in amounts)
        return starts + ends + amounts if fits else [], False
    columns = [at for at in range(extent(header)) if header[at] or at]  # R numbers its rows.
    if len(columns) not in (2, 3):
        return [], False
    first, second = (set(table.column(at)) for at in columns[:2])
    is_named = len(row_names) == len(table.sample) and not row_names.isdisjoint(header[1:])
    is_square = (is_named or len(table.sample) <= 3) and not any(map(_is_word, second))
    if is_square or first.isdisjoint(second):
        return [], False
    top = [header[at] for at in columns]
    return columns, _is_number(top[2]) if top[2:] else top[0] in first | second


def _from_moves(table: Table) -> Labelled | None:
    """A move that is listed twice counts twice, and one with no amount counts once."""
    positions, starts_with_move = _move_columns(table.with_header())
    if not positions:
        return None
    names = Vocabulary()
    matrix = sparse.csr_array((MAX_CONTEXTS, MAX_CONTEXTS))
    for columns, lines in (table if starts_with_move else table.with_header()).chunks(positions):
        moves = names.encode(columns[0]), names.encode(columns[1])
        if "" in names.labels:
            line = lines[(np.array(moves) == names[""]).any(axis=0).argmax()]
            raise InputError(f"{table.where(line)}: a move needs a context at each end.")
        if len(names.labels) > MAX_CONTEXTS:
            raise _too_large(table)
        amounts = _numbers(table, columns[2:], lines).prod(axis=1)
        matrix = matrix + sparse.csr_array((amounts, moves), shape=matrix.shape)
    used = zip(("from", "to", "amount"), positions, strict=False)
    table.notes.add(f"each row is a move: {', '.join(f'{a} = column {b + 1}' for a, b in used)}")
    size = len(names.labels)
    return matrix[:size, :size], tuple(names.labels)


def _without_totals(table: Table, matrix: sparse.csr_array, names: tuple[str, ...]) -> Labelled:
    """A cross-tabulation may end with a row and a column of sums."""
    if len(names) > 1 and (_SUM.fullmatch(names[-1]) or names[-1] == "All"):
        inner = matrix[:-1, :-1]
        if np.allclose(inner.sum(axis=1), matrix[:-1, [-1]].sum(axis=1)):
            table.notes.add(f"the row and the column {names[-1]!r} are sums, and are not used")
            return inner, names[:-1]
    return matrix, names


def _as_chances(table: Table, matrix: sparse.csr_array, names: tuple[str, ...]) -> Labelled:
    """Counts and percentages are scaled by row. Anything else is left for `Chain` to judge."""
    sums, column_sums = matrix.sum(axis=1), matrix.sum(axis=0)
    are_percentages = np.allclose(sums, 100, rtol=0.02)
    if np.allclose(column_sums, 100, rtol=0.01) and not np.allclose(sums, 100, rtol=0.05):
        return sparse.csr_array(matrix / 100), names  # Transposed, they would pass for counts.
    if sums.max(initial=0) <= 1 or ((matrix.data % 1).any() and not are_percentages):
        return matrix, names
    if not sums.all():
        raise InputError(
            f"{table.source} counts no move from {listing(np.array(names)[sums == 0])}. Count one, "
            "or give the trace itself as `trace`."
        )
    table.notes.add("the numbers are counts or percentages, and each row was scaled to sum to 1")
    return sparse.csr_array(matrix / sums[:, None]), names


def _positions(table: Table) -> list[int]:
    """The column that names the rows, or else the first; then the other columns of numbers."""
    header = table.names
    holding = [at for at, name in enumerate(header) if name or table.cells(at)]
    worded = [at for at in holding if (cells := table.cells(at)) and all(map(_is_word, cells))]
    keys = set(map(str.casefold, header))
    naming = [at for at in worded if keys.intersection(map(str.casefold, table.cells(at)))]
    first = (naming or worded or [0])[0]
    sums = [
        at for at in holding if _SUM.fullmatch(header[at]) and header[at] not in table.cells(first)
    ]
    if unused := sorted({*worded, *sums} - {first}):
        table.notes.add(f"columns not used: {listing(header[at] for at in unused)}")
    return [first, *(at for at in holding if at != first and at not in unused)]


def _read_rows(table: Table, positions: list[int]) -> tuple[list[str], list[int], sparse.csr_array]:
    """The first of the columns as text, the line of each row, and the other columns as numbers."""
    firsts: list[str] = []
    lines: list[int] = []
    width = len(positions)
    parts = [sparse.csr_array((0, width - 1))]
    for (first, *others), own in table.chunks(positions):
        parts.append(sparse.csr_array(_numbers(table, others, own)))
        firsts += map(cleaned, texts(first))
        lines += own.tolist()
        if len(firsts) > width:
            raise InputError(
                f"{table.where(lines[width])}: a matrix of {counted(width, 'column')} has no room "
                "for this row. If the file is a trace, give it as `trace`, not as `matrix`."
            )
    return firsts, lines, sparse.vstack(parts, format="csr")


def _in_one_order(
    path: PathLike, rows: tuple[str, ...], columns: tuple[str, ...], matrix: sparse.csr_array
) -> Labelled:
    """A header is often set in capitals; where only that differs, the rows' names hold."""
    if {*rows} != {*columns} and (_are_numbered(rows) or _are_numbered(columns)):
        return matrix, columns if _are_numbered(rows) else rows
    spelled = {name.casefold(): name for name in rows}
    if {*rows} != {*columns} and {*spelled} == {name.casefold() for name in columns}:
        columns = tuple(spelled[name.casefold()] for name in columns)
    if strays := sorted({*rows} ^ {*columns}):
        raise InputError(f"{path}: the rows and the columns differ in {listing(strays)}.")
    row_of = {name: position for position, name in enumerate(rows)}
    return matrix[[row_of[name] for name in columns]], columns


def _numbers(table: Table, columns: Sequence[Column], lines: Integers) -> Floats:
    cells = Vocabulary(str.strip)
    codes = np.array([cells.encode(each) for each in columns], np.int32).reshape(-1, len(lines)).T
    values = np.array([*map(_probability, cells.labels)])
    for row, at in np.argwhere(~((values >= 0) & (values < 1e300))[codes])[:1]:
        cell = cells.labels[codes[row, at]]
        raise InputError(f"{table.where(lines[row])}: {cell!r:.60} is not a probability.")
    is_empty = (codes == cells[""]).any(axis=1)
    table.notes.count_rows("read the empty cells of {} as 0", "row", is_empty, lines)
    return values[codes]


def _too_large(table: Table) -> InputError:
    return InputError(
        f"{table.source} has too many contexts: the limit is {MAX_CONTEXTS:,}. Group them into "
        "coarser ones, such as buildings or categories."
    )


def _is_number(cell: str) -> bool:
    return bool(cell) and not _is_word(cell)


def _is_word(cell: str) -> bool:
    return math.isnan(_probability(cell))


def _probability(cell: str) -> float:
    """A number as people type it: 0.25, 0,25, 25% or 1/4. NaN if it is none of them."""
    text = cell.strip().translate(AS_NUMBER) or "0"
    if "/" in text and (fraction := _FRACTION.fullmatch(text)):
        return int(fraction[1]) / int(fraction[2])
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan
