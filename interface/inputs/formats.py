"""Opening any table: CSV, TSV, JSON Lines, Parquet, xlsx, gzip or a DataFrame."""

import io
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import IO

import pandas as pd

from privgame.inputs.decoding import (
    MAX_LINE,
    MEGABYTE,
    blocks_of,
    encoding_of,
    explaining,
    open_bytes,
    read_bytes,
)
from privgame.inputs.delimited import SEPARATORS, delimited_table
from privgame.inputs.frames import frame_table, parquet_table, workbook_table
from privgame.inputs.json_lines import json_table
from privgame.inputs.paths import PathLike
from privgame.inputs.table import Table, check_rows, name_key
from privgame.models.errors import InputError

BLOCK = MEGABYTE
_TAIL_ROWS = 400

_PARQUET, _ZIP, _XLS = b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MAX_PACKED_BYTES = 512 * MEGABYTE
_MAX_PIPED_BYTES = 4096 * MEGABYTE
_ALWAYS_UNZIPPED = 1024 * MEGABYTE
_STARTS_AS_JSON = re.compile(r'\s*+((```|//|#).*\n\s*+)*(\[\s*)?\{\s*["}]')


@contextmanager
def open_table(
    source: PathLike | pd.DataFrame,
    expected: Iterable[str] = (),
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
        with explaining("the DataFrame"):
            yield frame_table(source)
        return
    wanted, name = list(expected), os.fspath(source)
    keys = {name_key(each) for each in wanted if not each.isdigit()} - {""}
    with open_bytes(source) as stream, ExitStack() as stack:
        start, is_file = stream.peek(), os.path.isfile(name)
        whole: IO[bytes] = stream
        if start.startswith(_XLS):
            raise InputError(f"{name} is an old or encrypted workbook. Save it as xlsx or CSV.")
        if start.startswith((_PARQUET, _ZIP)):
            if not (is_file and isinstance(stream.raw, io.FileIO)):
                whole = io.BytesIO(read_bytes(stream, name, _MAX_PACKED_BYTES))
            is_zip = start.startswith(_ZIP)
            yield workbook_table(name, whole, keys) if is_zip else parquet_table(name, whole)
            return
        if not is_file:  # A text is read twice, and a pipe cannot be.
            whole = stack.enter_context(tempfile.TemporaryFile())
            whole.writelines(_within_limits(name, stream, most_rows, is_wide, is_pipe=True))
            whole.seek(0)
        encoding = encoding_of(_within_limits(name, whole, most_rows, is_wide))
        whole.seek(0)
        blocks = _blocks(stack.enter_context(io.TextIOWrapper(whole, encoding)))
        first = next(blocks)
        if _STARTS_AS_JSON.match("".join(first)):
            yield json_table(name, chain([first], blocks), keys)
        else:
            several_columns |= is_wide or any(each.isdigit() and each != "1" for each in wanted)
            yield delimited_table(
                name, chain([first], blocks), keys, several_columns=several_columns
            )


def _blocks(text: io.TextIOWrapper) -> Iterator[list[str]]:
    """Lines, each with its end. The last block is short, and holds any footer."""
    block = text.readlines(BLOCK) or [""]
    while following := text.readlines(BLOCK):
        block += following
        cut = len(block) - min(_TAIL_ROWS, len(block) // 4 + 1)
        yield block[:cut]
        block = block[cut:]
    block[-1] = block[-1].rstrip("\x1a\0\n") + "\n"  # The end-of-file mark of DOS, and padding.
    yield block


def _within_limits(
    name: str, stream: IO[bytes], most_rows: int | None, is_wide: bool, *, is_pipe: bool = False
) -> Iterator[bytes]:
    """The bytes of a text, so that one past a limit is refused before any of it is parsed."""
    lines = cells = size = unbroken = 0
    for block in blocks_of(stream):
        ends = block.count(b"\n") or block.count(b"\r")
        lines, size, unbroken = lines + ends, size + len(block), 0 if ends else unbroken + MEGABYTE
        check_rows(name, lines - 1, most_rows)
        cells += max(map(block.count, SEPARATORS.encode())) if is_wide else 0
        check_rows(f"{name}, with a row for each step,", cells, most_rows)
        if unbroken > MAX_LINE:
            raise InputError(f"{name} has a line longer than the limit of 16 MB.")
        if size > (_MAX_PIPED_BYTES if is_pipe else _most_unzipped(stream)):
            raise InputError(
                f"{name} unzips to more than 1 GB and 100 times its size, or is a pipe of more "
                "than 4 GB. If that is right, save it as a plain file first."
            )
        yield block


def _most_unzipped(stream: IO[bytes]) -> int:
    """It grows with what has been read from the disk, so that a large gzip is refused early."""
    return max(_ALWAYS_UNZIPPED, 100 * os.lseek(stream.fileno(), 0, os.SEEK_CUR))
