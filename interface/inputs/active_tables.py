"""Fitting an active-release model to a labelled table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from privgame.inputs.formats import open_table
from privgame.inputs.paths import PathLike
from privgame.inputs.table import SHEET_ERRORS, Table, Vocabulary, cleaned, lookalikes
from privgame.models.active.quantiser import Cells, is_missing
from privgame.models.active.recording import Fit
from privgame.models.checks import Integers
from privgame.models.errors import InputError
from privgame.models.wording import counted, listing
from privgame.solvers.active.estimation import HOLDOUT, LEVELS, SMOOTHING, estimate

_MOST_CELLS = 20_000_000
_MOST_NUMBERS_AMONG_TEXT = 20
_PADDING = str.maketrans({"−": "-", "%": None, "\xa0": None, "\u202f": None})
# A number with a decimal point, and one with a decimal comma; thousands may be grouped.
_NUMBER = (
    r"[-+]?(?:(?:(?:[1-9]\d{{0,2}}(?:[{1}]\d{{3}})+|\d+)(?:[{0}]\d*)?|[{0}]\d+)(?:e[-+]?\d+)?|inf)"
)
_DECIMAL_COMMA = re.compile(r"-?[\d.]+,(\d\d?|\d{4,})")
_SPELLINGS = {
    mark: re.compile(_NUMBER.format(mark, groups), re.IGNORECASE | re.ASCII)
    for mark, groups in ((".", ", '"), (",", ". '"))
}


def fit(
    table: PathLike | pd.DataFrame,
    *,
    secret: str,
    useful: str,
    mechanisms: Mapping[str, Sequence[str]],
    levels: int = LEVELS,
    smoothing: float = SMOOTHING,
    holdout: float = HOLDOUT,
    seed: int | None = 0,
) -> Fit:
    """Build a model from a table with a row for each sample.

    `secret` and `useful` name the columns of labels, and `mechanisms` the columns that each
    mechanism reads. A mechanism gets at most `levels` observations. `smoothing` is the weight, in
    rows, of what a pair of labels borrows from the others. The share `holdout` of the rows is kept
    out of the model, for `replay`.
    """
    wanted = {
        name: [columns] if isinstance(columns, str) else list(map(str, columns))
        for name, columns in mechanisms.items()
    }
    if not wanted or not all(wanted.values()):
        raise InputError("Name at least one mechanism, and at least one column for each.")
    names = [str(secret), str(useful), *(column for each in wanted.values() for column in each)]
    with open_table(table, expected=names) as opened:
        position = {name: opened.position(name) for name in names}
        if position[names[0]] == position[names[1]]:
            raise InputError("The secret and the useful variable must be different columns.")
        cells, lines = _read(opened, list(dict.fromkeys(position.values())))
    labels = [cells[position[name]] for name in names[:2]]
    measured = dict.fromkeys(position[name] for name in names[2:])
    # Beside 0,5 in one column, 1.234 in another is a whole number.
    has_commas = any(any(map(_DECIMAL_COMMA.fullmatch, cells[index][:1000])) for index in measured)
    columns = {index: _parsed(opened, index, cells[index], lines, has_commas) for index in measured}
    for name, column in zip(names, labels, strict=False):
        if len(set(column)) < 2:
            raise InputError(f"Column {name!r} is always {column[0]!r:.40}: it needs two values.")
        _note_lookalikes(opened, position[name], column)
    result = estimate(
        labels[0],
        labels[1],
        {
            name: {opened.names[position[column]]: columns[position[column]] for column in each}
            for name, each in wanted.items()
        },
        levels=levels,
        smoothing=smoothing,
        holdout=holdout,
        seed=seed,
    )
    model = result.model
    summary = (
        f"read {opened.source}: {counted(len(lines), 'row')}, {len(result.held_out):,} of them "
        f"held out; {len(model.secrets):,} secrets and {len(model.useful):,} useful values, in "
        f"{len(set(zip(*labels, strict=True))):,} of their {model.prior.size:,} pairs"
    )
    return replace(result, notes=(summary, *opened.notes))


def _read(table: Table, positions: list[int]) -> tuple[dict[int, list[str]], Integers]:
    """The columns, without the rows that lack a label. The labels are the first two."""
    vocabulary = Vocabulary(lambda cell: "" if cleaned(cell) in SHEET_ERRORS else cleaned(cell))
    parts, size = [np.empty((1 + len(positions), 0), dtype=np.intp)], 0
    for chunk in table.chunks(positions):
        if (size := size + len(chunk.lines) * len(positions)) > _MOST_CELLS:
            raise InputError(
                f"{table.source} has more than the limit of {_MOST_CELLS:,} cells in the chosen "
                "columns. Fit a random sample of its rows."
            )
        parts.append(np.array([chunk.lines, *map(vocabulary.encode, chunk.columns)]))
    lines, *codes = np.hstack(parts)
    kept = (codes[0] != vocabulary[""]) & (codes[1] != vocabulary[""])
    if not kept.any():
        raise InputError(f"{table.source} has no row with both a secret and a useful value.")
    table.notes.count_rows("skipped {} with no secret or no useful value", "row", ~kept, lines)
    labels = np.array(vocabulary.labels, dtype=object)
    columns = (labels[each[kept]].tolist() for each in codes)
    return dict(zip(positions, columns, strict=True)), lines[kept]


def _note_lookalikes(table: Table, index: int, cells: list[str]) -> None:
    for alike in lookalikes(sorted(set(cells)))[:3]:
        table.notes.add(f"column {table.names[index]!r} has {listing(alike)}, which stay apart")


def _parsed(table: Table, index: int, cells: list[str], lines: Integers, has_commas: bool) -> Cells:
    """A column as numbers, in whichever spelling fits all of it, or else as text."""
    name = table.names[index]
    present = {cell: cell.translate(_PADDING) for cell in set(cells) if not is_missing(cell)}
    commas = {cell for cell in present if "," in cell}
    pointed = _numbers(present, ".")
    other = _numbers(present, ",") if commas or has_commas or len(pointed) < len(present) else {}
    values = max((other, pointed) if has_commas else (pointed, other), key=len)

    def first(faulty: set[str]) -> str:
        row = next(row for row, cell in enumerate(cells) if cell in faulty)
        return f"{table.where(int(lines[row]))}: column {name!r} has {cells[row]!r:.40}"

    if len(values) < len(present):
        if len(values) > _MOST_NUMBERS_AMONG_TEXT:
            strays = present.keys() - values.keys()
            raise InputError(f"{first(strays)} among its numbers. Correct it, or leave it empty.")
        table.notes.add(f"column {name!r} is text, with {counted(len(set(cells)), 'value')}")
        _note_lookalikes(table, index, cells)
        return cells
    if commas and not has_commas and len(pointed) == len(other):
        raise InputError(
            f"{first(commas)}, whose comma may mark decimals or thousands. Save the table with "
            "decimal points and no thousands separators."
        )
    numbers = np.array([values.get(cell, np.nan) for cell in cells])
    lack = f"column {name!r} lacks ".replace("{", "{{").replace("}", "}}")
    table.notes.count_rows(lack + "{}, which took its median", "number", np.isnan(numbers), lines)
    if len(set(values.values())) == 1:
        table.notes.add(f"column {name!r} is constant, and tells nothing")
    return numbers


def _numbers(cells: dict[str, str], mark: str) -> dict[str, float]:
    """The cells that spell a number with this decimal mark."""
    spelling = _SPELLINGS[mark]
    plain = str.maketrans({**dict.fromkeys("., '"), mark: "."})
    return {
        cell: float(text.translate(plain))
        for cell, text in cells.items()
        if spelling.fullmatch(text)
    }
