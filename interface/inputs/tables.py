"""Any table as columns of text: CSV, TSV, JSON Lines, Parquet, xlsx, gzip or a DataFrame.

    with open_table(path, expected=["user", "class"]) as table:
        rows = table.read([table.position("user"), table.position("class")])
    rows.columns, rows.lines, list(table.notes)

A long table is better read with `table.chunks`, which holds one block of it at a time.
"""

import io
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING

from privgame.inputs.decoding import (
    MAX_LINE,
    MEGABYTE,
    as_text,
    explaining,
    open_bytes,
    read_bytes,
    read_line,
)
from privgame.inputs.delimited import delimited_table
from privgame.inputs.paths import PathLike
from privgame.inputs.table import Table, check_rows, name_key
from privgame.models.errors import InputError
from privgame.models.limits import MAX_TRACE_ROWS

if TYPE_CHECKING:
    import pandas as pd

BLOCK = MEGABYTE // 4

_PARQUET, _ZIP, _XLS = b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MAX_PACKED_BYTES = 512 * MEGABYTE
_STARTS_AS_JSON = re.compile(r'\s*+((```|//|#).*\n\s*+)*(\[\s*)?\{\s*["}]')
_CONTROL = re.compile("[\x01-\x08\x0e-\x19]")


@contextmanager
def open_table(source: "PathLike | pd.DataFrame", expected: Iterable[str] = ()) -> Iterator[Table]:
    """Open a table, whose format is told by its content.

    `expected` lists names that its header may hold; they find the header under a title or prose.
    """
    keys = {name_key(name) for name in expected if not name.isdigit()} - {""}
    if not isinstance(source, str | os.PathLike):
        from privgame.inputs.frames import frame_table

        with explaining("the DataFrame"):
            yield frame_table(source)
        return
    name = os.fspath(source)
    with open_bytes(source) as stream:
        start = stream.peek()
        if start.startswith(_XLS):
            raise InputError(f"{name} is an old or encrypted workbook. Save it as xlsx or CSV.")
        if start.startswith((_PARQUET, _ZIP)):
            yield _packed_table(name, stream, keys)
        else:
            with as_text(stream) as text:
                yield _text_table(name, text, keys)


def _packed_table(name: str, stream: io.BufferedReader, keys: Collection[str]) -> Table:
    from privgame.inputs.frames import parquet_table, workbook_table

    is_parquet = stream.peek().startswith(_PARQUET)
    is_plain_file = isinstance(stream.raw, io.FileIO) and stream.seekable()
    whole = stream if is_plain_file else io.BytesIO(read_bytes(stream, name, _MAX_PACKED_BYTES))
    return parquet_table(name, whole) if is_parquet else workbook_table(name, whole, keys)


def _text_table(name: str, text: io.TextIOWrapper, keys: Collection[str]) -> Table:
    _check_size(name)
    blocks = _blocks(name, text)
    first = next(blocks, "\n")
    if len(_CONTROL.findall(first[:1000])) > 10:
        raise InputError(f"{name} is not a table: we read CSV, TSV, JSON Lines, Parquet and xlsx.")
    if _STARTS_AS_JSON.match(first):
        from privgame.inputs.json_lines import json_table

        return json_table(name, chain([first], blocks), keys)
    return delimited_table(name, chain([first], blocks), keys)


def _blocks(name: str, text: io.TextIOWrapper) -> Iterator[str]:
    """Whole lines, each with its line end. A short end joins the block before it."""
    lines, block = 0, ""
    while following := text.read(BLOCK):
        if len(following) < BLOCK:
            block += following
            break
        if block:
            yield block
        block = following + read_line(text, name)
        lines += block.count("\n")
        check_rows(name, lines - 1)
    block = block.rstrip("\x1a\0")  # The end-of-file mark of DOS, and padding.
    if block:
        yield block if block.endswith("\n") else block + "\n"


def _check_size(name: str) -> None:
    """Refuse a file that is too long before any of it is parsed: counting lines is quick."""
    if not os.path.isfile(name):
        return
    with open_bytes(name) as stream, as_text(stream) as text:
        if isinstance(stream.raw, io.FileIO) and os.path.getsize(name) <= MAX_TRACE_ROWS:
            return
        if text.encoding == "utf-8-sig":
            text.reconfigure(encoding="latin-1")  # The line ends are the same, and no byte is bad.
        lines = size = unbroken = 0
        while block := text.read(MEGABYTE):
            ends = block.count("\n")
            lines, size = lines + ends, size + len(block)
            unbroken = 0 if ends else unbroken + len(block)
            check_rows(name, lines - 1)
            if unbroken > MAX_LINE:
                return  # The reader refuses this line when it gets there.
            stored = os.lseek(stream.fileno(), 0, os.SEEK_CUR)
            if size > max(1024 * MEGABYTE, 100 * stored):
                raise InputError(
                    f"{name} unzips to more than 1 GB and 100 times its size. "
                    "If that is right, unzip it first."
                )
