"""JSON Lines, and a JSON list of objects, as a table."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np

from privgame.inputs.documents import parse_json
from privgame.inputs.layout import SAMPLE_ROWS
from privgame.inputs.table import Chunk, Notes, Table, check_columns, cleaned, name_key
from privgame.models.errors import InputError

Batch = dict[int, Any]
"""Records by their line, or by their place in a list."""

_MAX_LIST_BLOCKS = 33  # A list is parsed whole, and takes some ten times its size in memory.


def json_table(source: str, blocks: Iterator[list[str]], expected: Collection[str]) -> Table:
    first = next(blocks)
    is_list = "".join(first).lstrip().startswith("[")
    notes = Notes("row" if is_list else "line")
    blocks = chain([first], blocks)
    batches = _list_batches(source, blocks) if is_list else _line_batches(source, blocks, notes)

    def checked(batch: Batch) -> Batch:
        for line in (line for line, record in batch.items() if type(record) is not dict):
            example = '{"context": "home"}'
            raise InputError(f"{source}, {notes.unit} {line} is not a JSON object like {example}.")
        return batch

    opening = checked(next(filter(None, batches), {}))
    if not opening:
        raise InputError(f"{source} is empty.")
    records = list(opening.values())
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    check_columns(source, len(keys))
    if len(records) == 1 and all(isinstance(each, list | dict) for each in records[0].values()):
        raise InputError(f"{source} is one JSON object. Save a list of rows, or a row a line.")

    def chunks(positions: Sequence[int]) -> Iterator[Chunk]:
        for batch in chain([opening], map(checked, batches)):
            for key in set(chain.from_iterable(batch.values())).difference(keys):
                if name_key(key) in expected:
                    line = next(line for line, record in batch.items() if key in record)
                    raise InputError(
                        f"{source}, {notes.unit} {line} is the first with the key {key!r}. "
                        "Give the first record every key, with null where it has no value."
                    )
            columns = [[_text(each.get(keys[at])) for each in batch.values()] for at in positions]
            yield Chunk(columns, np.fromiter(batch, np.intp))

    shown = records[: SAMPLE_ROWS if len(keys) < 1000 else 1]
    sample = [[cleaned(_text(record.get(key))) for key in keys] for record in shown]
    return Table(source, [cleaned(key) for key in keys], sample, chunks, notes)


def _parsed(text: str, where: str) -> Any:
    """Numbers stay as they were written, since they may be labels."""
    return parse_json(text, where, parse_float=str, parse_int=str, parse_constant=lambda _: None)


def _line_batches(source: str, blocks: Iterator[list[str]], notes: Notes) -> Iterator[Batch]:
    number = 1
    for lines in blocks:
        batch: Batch = {}
        with suppress(InputError):  # One call for a block is twice as fast as one for each line.
            batch = dict(enumerate(_parsed(f"[{','.join(lines)}]", source), number))
        if len(batch) != len(lines):
            batch = {}
            for line, text in enumerate(map(cleaned, lines), number):
                if not text or text.startswith(("//", "#", "```")):
                    notes.count("skipped {}", "comment" if text else "empty row", line)
                else:
                    batch[line] = _parsed(text.removesuffix(","), f"{source}, line {line}")
        number += len(lines)
        yield batch


def _list_batches(source: str, blocks: Iterator[list[str]]) -> Iterator[Batch]:
    text = "".join(chain.from_iterable(islice(blocks, _MAX_LIST_BLOCKS)))
    if next(blocks, None) is not None:
        raise InputError(f"{source} is too long for one JSON list. Save it as JSON Lines.")
    yield dict(enumerate(_parsed(text, source), start=1))


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)
