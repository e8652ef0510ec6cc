"""Tables whose cells have types: DataFrames, Parquet files and xlsx workbooks."""

import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd

from privgame.inputs.decoding import MEGABYTE
from privgame.inputs.grid import Grid
from privgame.inputs.layout import SAMPLE_ROWS, Row, extent, find_layout
from privgame.inputs.table import (
    Chunk,
    Column,
    Notes,
    Table,
    check_columns,
    check_rows,
    cleaned,
    texts,
    value_text,
)
from privgame.models.errors import InputError, PrivgameError, require
from privgame.models.wording import listing

_CHUNK_ROWS = 100_000
_SHEET_ROWS = 2**20
_MAX_WORKBOOK_BYTES = 1024 * MEGABYTE


def frame_table(frame: pd.DataFrame, source: str = "the DataFrame") -> Table:
    """An index counts as columns, unless it only numbers the rows."""
    check_rows(source, len(frame))
    check_columns(source, frame.shape[1])
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("datetime")
    elif frame.index.dtype.kind not in "iuf" and not isinstance(frame.columns, pd.RangeIndex):
        named = enumerate(frame.index.names)  # As pandas names them in a Parquet file.
        frame = frame.rename_axis([name or f"__index_level_{at}__" for at, name in named])
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(level=levels) if levels else frame

    def parts(positions: Sequence[int]) -> Iterator[pd.DataFrame]:
        for start in range(0, len(frame), _CHUNK_ROWS):
            yield frame.iloc[start : start + _CHUNK_ROWS].iloc[:, list(positions)]

    return _typed_table(source, frame.head(SAMPLE_ROWS), parts)


def parquet_table(source: str, stream: IO[bytes]) -> Table:
    parquet = require("pyarrow.parquet", "files")
    with _explaining(source, "Parquet"):
        file = parquet.ParquetFile(stream)
        check_rows(source, file.metadata.num_rows)
        check_columns(source, file.metadata.num_columns)
        names = file.schema_arrow.names

    def read(columns: list[str], rows: int) -> Iterator[pd.DataFrame]:
        with _explaining(source, "Parquet"):
            for batch in file.iter_batches(rows, columns=list(dict.fromkeys(columns))):
                yield batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)[columns]

    if len(set(names)) < len(names):
        raise InputError(f"{source} gives two columns the same name: {listing(names)}.")
    head = next(read(names, SAMPLE_ROWS), pd.DataFrame(columns=names))
    return _typed_table(
        source, head, lambda chosen: read([names[at] for at in chosen], _CHUNK_ROWS)
    )


def workbook_table(source: str, stream: IO[bytes], expected: Collection[str]) -> Table:
    """Read the visible sheet whose header fits best; of equals, the first."""
    openpyxl = require("openpyxl", "files")
    with _explaining(source, "xlsx"), warnings.catch_warnings(action="ignore"):
        if sum(part.file_size for part in zipfile.ZipFile(stream).filelist) > _MAX_WORKBOOK_BYTES:
            raise InputError(f"{source} unpacks to more than the limit of 1 GB. Save it as CSV.")
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    readings = []
    for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
        rows = _sheet_rows(source, sheet)
        head = list(islice(rows, SAMPLE_ROWS))
        if layout := find_layout(head, expected):
            readings.append((layout, sheet.title, head, rows))
    if not readings:
        raise InputError(f"{source} is empty.")
    layout, title, head, rows = max(readings, key=lambda reading: reading[0].merit[:2])
    notes = Notes("row")
    if others := [reading[1] for reading in readings if reading[1] != title]:
        notes.add(f"read the sheet {title!r}, and not {listing(others)}")
    # A sheet has no separators to miscount, so a note beside the table is a column with no name.
    body = [*head, *rows]
    width = max(map(len, body[layout.start :]))
    head[layout.start] = [*head[layout.start], *[""] * width][:width]
    grid = Grid(source, head, layout, notes)
    body, lines = body[grid.skipped :], np.arange(grid.skipped, len(body)) + 1
    return grid.table(lambda chosen: iter([grid.chunk(body, lines, chosen, last=True)]))


def _sheet_rows(source: str, sheet: Any) -> Iterator[Row]:
    with _explaining(source, "xlsx"):
        sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
        for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            check_rows(source, number, _SHEET_ROWS)
            row = ["" if value is None else cleaned(value_text(value)) for value in values]
            yield row[: extent(row)]


def _typed_table(
    source: str, head: pd.DataFrame, parts: Callable[[Sequence[int]], Iterator[pd.DataFrame]]
) -> Table:
    def chunks(positions: Sequence[int]) -> Iterator[Chunk]:
        number = 1
        for part in parts(positions):
            yield Chunk(_columns(part), np.arange(number, number + len(part)))
            number += len(part)

    if head.empty:
        raise InputError(f"{source} has no rows.")
    rows = zip(*map(texts, _columns(head)), strict=True)
    sample = [[cleaned(cell) for cell in row] for row in rows]
    if isinstance(head.columns, pd.RangeIndex):
        names = [str(at + 1) for at in range(head.shape[1])]
        return Table(source, names, sample, chunks, Notes("row"), has_header=False)
    return Table(source, [cleaned(str(name)) for name in head], sample, chunks, Notes("row"))


def _columns(frame: pd.DataFrame) -> list[Column]:
    """Typed columns stay as they are. One of Python objects may hold anything, and becomes text."""
    return [
        [*map(value_text, column.where(column.notna(), ""))] if column.dtype == object else column
        for _, column in frame.items()
    ]


@contextmanager
def _explaining(source: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (PrivgameError, MemoryError):
        raise
    except Exception as error:  # On a damaged file these libraries raise errors of every kind.
        raise InputError(f"{source} is not a readable {kind} file: {error!s:.200}") from error
