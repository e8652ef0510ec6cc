"""Opening any table: CSV, TSV, JSON Lines, Parquet, xlsx, gzip or a DataFrame."""

import io
import json
import os
import re
import tempfile
import warnings
import zipfile
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import IO, Any, TextIO

import numpy as np
import pandas as pd

from privgame.inputs import decoding
from privgame.inputs.decoding import MEGABYTE
from privgame.inputs.delimited import BLOCK, END_MARKS, delimited_table
from privgame.inputs.documents import parse_json
from privgame.inputs.layout import SAMPLE_ROWS, SEPARATORS, Grid, Row, extent, find_layout
from privgame.inputs.paths import PathLike
from privgame.inputs.table import (
    Chunk,
    Column,
    Notes,
    Table,
    check_columns,
    check_rows,
    cleaned,
    name_key,
    texts,
    value_text,
)
from privgame.models.errors import InputError, PrivgameError, require
from privgame.models.wording import listing

_PARQUET, _ZIP, _XLS = b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_STARTS_AS_JSON = re.compile(r'\s*+((```|//|#).*\n\s*+)*(\[\s*)?\{\s*["}]')
_CHUNK_ROWS, _SHEET_ROWS = 100_000, 2**20
_MAX_PACKED_BYTES = 512 * MEGABYTE
_MAX_UNPACKED_BYTES = 1024 * MEGABYTE
_MAX_PIPED_BYTES = 4096 * MEGABYTE
_MAX_JSON_LIST = 33 * MEGABYTE  # A list is parsed whole, and takes ten times its size in memory.


@contextmanager
def open_table(
    source: PathLike | pd.DataFrame,
    expected: Collection[str] = (),
    most_rows: int | None = None,
    *,
    is_wide: bool = False,
    several_columns: bool = False,
) -> Iterator[Table]:
    """Open a table, whose format is told by its content.

    `expected` lists names that its header may hold; they find the header under a title or prose.
    A position among them says that there are `several_columns`. If the table `is_wide`, each of its
    cells counts as a row.
    """
    if isinstance(source, pd.DataFrame):
        with decoding.explaining("the DataFrame"):
            yield frame_table(source)
        return
    name, keys = os.fspath(source), {name_key(e) for e in expected if not e.isdigit()} - {""}
    several_columns |= is_wide or any(each.isdigit() and each != "1" for each in expected)
    with decoding.open_bytes(source) as stream, ExitStack() as stack:
        start, is_pipe = stream.peek(), not os.path.isfile(name)
        whole: IO[bytes] = stream
        if start.startswith(_XLS):
            raise InputError(f"{name} is an old or encrypted workbook. Save it as xlsx or CSV.")
        if start.startswith((_PARQUET, _ZIP)):
            if is_pipe or not isinstance(stream.raw, io.FileIO):
                whole = io.BytesIO(decoding.read_bytes(stream, name, _MAX_PACKED_BYTES))
            yield _workbook(name, whole, keys) if start.startswith(_ZIP) else _parquet(name, whole)
            return
        blocks = _within_limits(name, stream, most_rows, is_wide, is_pipe)
        if is_pipe:  # A text is read twice, and a pipe cannot be.
            whole = stack.enter_context(tempfile.TemporaryFile())
            whole.writelines(blocks)
            whole.seek(0)
            blocks = decoding.blocks_of(whole)
        encoding = decoding.encoding_of(decoding.excerpt(blocks))
        deque(blocks, maxlen=0)  # The rest is only checked against the limits.
        whole.seek(0)
        text = stack.enter_context(io.TextIOWrapper(whole, encoding))
        opening = _STARTS_AS_JSON.match(text.read(2**16))
        text.seek(0)
        if opening:
            yield _json(name, text, keys, is_list=opening[0].lstrip().startswith("["))
        else:
            yield delimited_table(name, text, keys, several_columns=several_columns)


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


def _within_limits(
    name: str, stream: IO[bytes], most_rows: int | None, is_wide: bool, is_pipe: bool
) -> Iterator[bytes]:
    """The bytes of a text, so that one past a limit is refused before any of it is parsed."""
    lines = cells = size = unbroken = 0
    for block in decoding.blocks_of(stream):
        ends = block.count(b"\n") or block.count(b"\r")
        lines, size, unbroken = lines + ends, size + len(block), 0 if ends else unbroken + MEGABYTE
        check_rows(name, lines - 1, most_rows)
        cells += max(map(block.count, SEPARATORS.encode())) if is_wide else 0
        check_rows(f"{name}, with a row for each step,", cells, most_rows)
        if unbroken > decoding.MAX_LINE:
            raise InputError(f"{name} has a line longer than the limit of 16 MB.")
        # The limit grows with what has been read from the disk, so a large gzip is refused early.
        most = _MAX_PIPED_BYTES if is_pipe else 100 * os.lseek(stream.fileno(), 0, os.SEEK_CUR)
        if size > max(most, _MAX_UNPACKED_BYTES):
            raise InputError(
                f"{name} unzips to more than 1 GB and 100 times its size, or is a pipe of more "
                "than 4 GB. If that is right, save it as a plain file first."
            )
        yield block


def _parquet(source: str, stream: IO[bytes]) -> Table:
    parquet = require("pyarrow.parquet", "files")
    with _explaining(source, "Parquet"):
        file = parquet.ParquetFile(stream)
        check_rows(source, file.metadata.num_rows)
        check_columns(source, file.metadata.num_columns)
        names = file.schema_arrow.names
    if len(set(names)) < len(names):
        raise InputError(f"{source} gives two columns the same name: {listing(names)}.")

    def parts(positions: Sequence[int], rows: int = _CHUNK_ROWS) -> Iterator[pd.DataFrame]:
        columns = [names[at] for at in positions]
        with _explaining(source, "Parquet"):
            for batch in file.iter_batches(rows, columns=list(set(columns))):
                yield batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)[columns]

    return _typed_table(source, next(parts(range(len(names)), SAMPLE_ROWS), pd.DataFrame()), parts)


def _typed_table(
    source: str, head: pd.DataFrame, parts: Callable[[Sequence[int]], Iterable[pd.DataFrame]]
) -> Table:
    def read(positions: Sequence[int]) -> Iterator[Chunk]:
        number = 1
        for part in parts(positions):
            yield Chunk(_columns(part), np.arange(number, number + len(part)))
            number += len(part)

    if head.empty:
        raise InputError(f"{source} has no rows.")
    sample = [[*map(cleaned, row)] for row in zip(*map(texts, _columns(head)), strict=True)]
    has_header = not isinstance(head.columns, pd.RangeIndex)
    names = [cleaned(str(name if has_header else at)) for at, name in enumerate(head, start=1)]
    return Table(source, names, sample, read, Notes("row"), has_header)


def _columns(frame: pd.DataFrame) -> list[Column]:
    """Typed columns stay as they are. One of Python objects may hold anything, and becomes text."""
    return [
        [*map(value_text, column.where(column.notna(), ""))] if column.dtype == object else column
        for _, column in frame.items()
    ]


def _workbook(source: str, stream: IO[bytes], expected: Collection[str]) -> Table:
    """Read the visible sheet whose header fits best; of equals, the first."""
    openpyxl = require("openpyxl", "files")
    with _explaining(source, "xlsx"), warnings.catch_warnings(action="ignore"):
        if sum(part.file_size for part in zipfile.ZipFile(stream).filelist) > _MAX_UNPACKED_BYTES:
            raise InputError(f"{source} unpacks to more than the limit of 1 GB. Save it as CSV.")
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    sheets = {
        e.title: _sheet_rows(source, e) for e in book.worksheets if e.sheet_state == "visible"
    }
    layouts = {
        title: layout
        for title, rows in sheets.items()
        if (layout := find_layout(list(islice(rows, SAMPLE_ROWS)), expected))
    }
    if not layouts:
        raise InputError(f"{source} is empty.")
    title, notes = max(layouts, key=lambda title: layouts[title].merit[:2]), Notes("row")
    layout = layouts.pop(title)
    if layouts:
        notes.add(f"read the sheet {title!r}, and not {listing(layouts)}")
    rows = [*layout.rows, *sheets[title]]
    # A sheet has no separators to miscount, so a note beside the table is a column with no name.
    first, width = rows[layout.start], max(map(len, rows[layout.start :]))
    layout.rows[layout.start] = [*first, *[""] * (width - len(first))]
    grid = Grid(source, layout, notes)
    body = dict(enumerate(rows[grid.skipped :], start=grid.skipped + 1))
    return grid.table(lambda positions: [grid.chunk(body, positions, is_last=True)])


def _sheet_rows(source: str, sheet: Any) -> Iterator[Row]:
    with _explaining(source, "xlsx"):
        sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
        for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            check_rows(source, number, _SHEET_ROWS)
            row = ["" if value is None else cleaned(value_text(value)) for value in values]
            yield row[: extent(row)]


@contextmanager
def _explaining(source: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (PrivgameError, MemoryError):
        raise
    except Exception as error:  # On a damaged file these libraries raise errors of every kind.
        raise InputError(f"{source} is not a readable {kind} file: {error!s:.200}") from error


def _json(source: str, text: TextIO, expected: Collection[str], *, is_list: bool) -> Table:
    notes = Notes("row" if is_list else "line")

    def checked(batch: dict[int, Any]) -> dict[int, Any]:
        for line in (line for line, record in batch.items() if type(record) is not dict):
            example = '{"context": "home"}'
            raise InputError(f"{source}, {notes.place(line)} is not a JSON object like {example}.")
        return batch

    batches = map(
        checked, _json_list(source, text) if is_list else _json_lines(source, text, notes)
    )
    opening = next(filter(None, batches))
    records = list(opening.values())
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    check_columns(source, len(keys))
    if len(records) == 1 and all(isinstance(each, list | dict) for each in records[0].values()):
        raise InputError(f"{source} is one JSON object. Save a list of rows, or a row a line.")

    def read(positions: Sequence[int]) -> Iterator[Chunk]:
        for batch in chain([opening], batches):
            for key in set(chain.from_iterable(batch.values())).difference(keys):
                if name_key(key) in expected:
                    line = next(line for line, record in batch.items() if key in record)
                    raise InputError(
                        f"{source}, {notes.place(line)} is the first with the key {key!r}. "
                        "Give the first record every key, with null where it has no value."
                    )
            columns = [[_text(each.get(keys[at])) for each in batch.values()] for at in positions]
            yield Chunk(columns, np.fromiter(batch, np.intp))

    shown = records[: SAMPLE_ROWS if len(keys) < 1000 else 1]
    sample = [[cleaned(_text(record.get(key))) for key in keys] for record in shown]
    return Table(source, [*map(cleaned, keys)], sample, read, notes)


def _json_lines(source: str, text: TextIO, notes: Notes) -> Iterator[dict[int, Any]]:
    """Batches of records, by their lines."""
    number = 1
    while lines := text.readlines(2 * BLOCK):
        if not (batch := _parsed_together(lines, range(number, number + len(lines)))):
            records = {}
            for line, written in enumerate(lines, number):
                record = cleaned(written.rstrip(END_MARKS))
                if not record or record.startswith(("//", "#", "```")):
                    notes.count("skipped {}", "comment" if record else "empty row", line)
                else:
                    records[line] = record.removesuffix(",")
            batch = _parsed_together(records.values(), records) or {
                line: _parsed(record, f"{source}, line {line}") for line, record in records.items()
            }
        number += len(lines)
        yield batch


def _parsed_together(records: Iterable[str], lines: Iterable[int]) -> dict[int, Any]:
    """Several times as fast as a call for each. Empty unless each line gives one value."""
    try:
        return dict(zip(lines, _parsed(f"[{','.join(records)}]", ""), strict=True))
    except (InputError, ValueError):
        return {}


def _json_list(source: str, text: TextIO) -> Iterator[dict[int, Any]]:
    whole = text.read(_MAX_JSON_LIST)
    if text.read(1):
        raise InputError(f"{source} is too long for one JSON list. Save it as JSON Lines.")
    yield dict(enumerate(_parsed(whole.rstrip(END_MARKS), source), start=1))


def _parsed(text: str, where: str) -> Any:
    """Numbers stay as they were written, since they may be labels."""
    return parse_json(text, where, parse_float=str, parse_int=str, parse_constant=lambda _: None)


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)
