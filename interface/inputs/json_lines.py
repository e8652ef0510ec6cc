"""JSON Lines, and a JSON list of objects, as a table."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from privgame.inputs.documents import unique_keys
from privgame.inputs.layout import SAMPLE_ROWS
from privgame.inputs.table import Chunk, Notes, Table, check_columns, cleaned, name_key
from privgame.models.errors import InputError

Record = dict[str, object]
Batch = tuple[list[Record], Sequence[int]]

_MAX_LIST_BLOCKS = 33  # A list is parsed whole, and takes some ten times its size in memory.
# Numbers stay as they were written, since they may be labels.
_DECODER = json.JSONDecoder(
    object_pairs_hook=unique_keys, parse_float=str, parse_int=str, parse_constant=lambda _: None
)


def json_table(source: str, blocks: Iterator[str], expected: Collection[str]) -> Table:
    first = next(blocks)
    is_list = first.lstrip().startswith("[")
    notes = Notes("row" if is_list else "line")
    blocks = chain([first], blocks)
    batches = _list_batches(source, blocks) if is_list else _line_batches(source, blocks, notes)
    opening = next((batch for batch in batches if batch[0]), None)
    if opening is None:
        raise InputError(f"{source} is empty.")
    keys = list(dict.fromkeys(chain.from_iterable(opening[0])))
    check_columns(source, len(keys))
    if len(opening[0]) == 1 and all(isinstance(e, list | dict) for e in opening[0][0].values()):
        raise InputError(
            f"{source} is one JSON object. Save a list of rows, or a row on each line."
        )

    def chunks(positions: Sequence[int]) -> Iterator[Chunk]:
        for records, lines in chain([opening], batches):
            for key in set(chain.from_iterable(records)).difference(keys):
                if name_key(key) in expected:
                    line = next(at for at, each in zip(lines, records, strict=True) if key in each)
                    raise InputError(
                        f"{source}, {notes.unit} {line} is the first with the key {key!r}. "
                        "Give the first record every key, with null where it has no value."
                    )
            columns = [[_text(each.get(keys[at])) for each in records] for at in positions]
            yield Chunk(columns, np.array(lines, dtype=np.intp))

    shown = opening[0][: SAMPLE_ROWS if len(keys) < 1000 else 1]
    sample = [[cleaned(_text(record.get(key))) for key in keys] for record in shown]
    return Table(source, [cleaned(key) for key in keys], sample, chunks, notes)


def parse_json(text: str, where: str, decoder: json.JSONDecoder = _DECODER) -> Any:
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{where} is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{where} is nested too deep.") from None
    except ValueError as error:
        raise InputError(f"{where}: {error}") from None


def _line_batches(source: str, blocks: Iterator[str], notes: Notes) -> Iterator[Batch]:
    number = 1
    for block in blocks:
        lines = block.split("\n")[:-1]
        numbers = range(number, number + len(lines))
        number += len(lines)
        try:  # One call for the whole block is twice as fast as a call for each line.
            records = parse_json(f"[{','.join(lines)}]", source)
        except InputError:
            records = []
        if len(records) == len(lines) and set(map(type, records)) == {dict}:
            yield records, numbers
        else:
            yield _line_by_line(source, lines, numbers, notes)


def _line_by_line(source: str, lines: list[str], numbers: range, notes: Notes) -> Batch:
    records, kept = [], []
    for number, line in zip(numbers, lines, strict=True):
        text = line.strip().lstrip("\ufeff")
        if not text or text.startswith(("//", "#", "```")):
            notes.count("skipped {}", "comment" if text else "empty row", number)
            continue
        where = f"{source}, line {number}"
        records.append(_record(parse_json(text.removesuffix(","), where), where))
        kept.append(number)
    return records, kept


def _list_batches(source: str, blocks: Iterator[str]) -> Iterator[Batch]:
    text = "".join(block for _, block in zip(range(_MAX_LIST_BLOCKS), blocks, strict=False))
    if next(blocks, None) is not None:
        raise InputError(f"{source} is too long for one JSON list. Save it as JSON Lines.")
    listed = enumerate(parse_json(text, source), start=1)
    records = [_record(value, f"{source}, row {number}") for number, value in listed]
    yield records, range(1, len(records) + 1)


def _record(value: object, where: str) -> Record:
    if not isinstance(value, dict):
        raise InputError(f'{where} is not a JSON object, such as {{"context": "home"}}.')
    return value


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)
