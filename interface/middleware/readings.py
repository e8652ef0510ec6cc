"""Sensor readings in CSV or JSON Lines, one line at a time.

Unlike a trace, a record here never spans lines, and no message quotes one: an open quote would
pull the next rows' contexts into a reading, and a message would write them out.
"""

import csv
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TextIO

from privgame.inputs.decoding import as_text, open_bytes, read_line
from privgame.inputs.delimited import SEPARATORS, split_line
from privgame.inputs.documents import unique_keys
from privgame.inputs.json_lines import parse_json
from privgame.inputs.layout import SAMPLE_ROWS, extent, is_rule
from privgame.inputs.paths import PathLike
from privgame.inputs.table import cleaned, name_key
from privgame.models.errors import InputError, listing
from privgame.saved.writing import spreadsheet_text

Record = dict[str, Any]
Line = tuple[int, str]

_MOST_UNKNOWN = 20
_NUMBERS = re.compile(r"[-+0-9.,;eE\s]*")


@dataclass(frozen=True)
class Row:
    """`values` is keyed by the wanted names. It is None if the line could not be read."""

    line: int
    values: Record | None


class Readings:
    """The rows of a file or a pipe, with only the `wanted` columns, in any letter case."""

    def __init__(self, path: PathLike, wanted: Sequence[str]) -> None:
        self._path, self._wanted = path, set(wanted)
        keys = [name_key(name) for name in wanted]
        # "wifi (5 GHz)" and "wifi (2.4 GHz)" share a key, which then stands for neither.
        self._by_key: dict[str, str | None] = {}
        for key, name in zip(keys, wanted, strict=True):
            self._by_key[key] = name if key and self._by_key.get(key, name) == name else None
        self.unknown: dict[str, None] = {}
        self.columns: list[str] | None = None
        """The wanted names that a CSV header holds. JSON Lines has no header."""
        lines = _lines(path)
        opening = []
        for line in islice(lines, SAMPLE_ROWS):
            opening.append(line)
            if not line[1].startswith(("#", "//")):
                break
        if not opening:
            raise InputError(f"{path} is empty.")
        if opening[-1][1].lstrip().startswith("{"):
            self.rows = self._json_rows(chain(opening[-1:], lines))
        else:
            self.rows = self._csv_rows(chain(opening, lines))

    def _known(self, name: str) -> str | None:
        return name if name in self._wanted else self._by_key.get(name_key(name))

    def _matched(self, names: Sequence[str]) -> dict[str, int]:
        """The position of each wanted name. An exact spelling beats any other."""
        positions: dict[str, int] = {}
        exact = self._wanted.intersection(names)
        for position, name in enumerate(names):
            known = self._known(name)
            if known is None or (known in exact and name != known):
                if name and len(self.unknown) < _MOST_UNKNOWN:
                    self.unknown[name[:40]] = None
            elif positions.setdefault(known, position) != position:
                raise InputError(f"{self._path} has two columns for {known!r}. Rename one.")
        return positions

    def _csv_rows(self, lines: Iterator[Line]) -> Iterator[Row]:
        separator, header = self._find_header(lines)
        positions = self._matched(header)
        self.columns = list(positions)
        width = extent(header)

        def values(text: str) -> Record | None:
            try:
                cells = next(
                    csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True)
                )
            except csv.Error:
                return None
            cells = [cell.strip() for cell in cells]
            if len(cells) < width or extent(cells) > len(header):
                return None
            return {name: cells[position] for name, position in positions.items()}

        return (Row(number, values(text)) for number, text in lines)

    def _find_header(self, lines: Iterator[Line]) -> tuple[str, list[str]]:
        for _, text in islice(lines, SAMPLE_ROWS):
            for separator in SEPARATORS:
                header = [cleaned(cell) for cell in split_line(text, separator)]
                known = set(map(self._known, header)) - {None}
                if "context" in known and len(known) > 1:
                    return separator, header
        raise InputError(
            f"{self._path} is not CSV with a header that names `context` and a sensor, nor JSON "
            f"Lines. The names that we look for are {listing(sorted(self._wanted), 12)}."
        )

    def _json_rows(self, lines: Iterator[Line]) -> Iterator[Row]:
        decoder = json.JSONDecoder(
            object_pairs_hook=unique_keys, parse_float=_finite, parse_constant=_finite
        )
        keys: list[str] = []
        positions: dict[str, int] = {}
        for number, text in lines:
            try:
                record = parse_json(text.strip().removesuffix(","), "", decoder)
                if isinstance(record, dict) and list(record) != keys:
                    positions, keys = self._matched([*map(cleaned, record)]), list(record)
            except InputError:
                record = None
            if isinstance(record, dict):
                yield Row(number, {name: record[keys[at]] for name, at in positions.items()})
            else:
                yield Row(number, None)


class ReleaseWriter:
    """Writes what is released: one line for each row, with nothing but the given columns."""

    def __init__(self, stream: TextIO, columns: Sequence[str], *, as_json: bool) -> None:
        self._stream, self._columns = stream, columns
        self._csv = None if as_json else csv.writer(stream, lineterminator="\n")
        if self._csv:
            self._csv.writerow(map(spreadsheet_text, columns))

    def write(self, released: Mapping[str, Any]) -> None:
        record = {name: released.get(name) for name in self._columns}
        if self._csv:
            self._csv.writerow(map(_cell, record.values()))
        else:
            self._stream.write(json.dumps(record) + "\n")


def _lines(path: PathLike) -> Iterator[Line]:
    """The lines that hold something, with their numbers."""
    with open_bytes(path) as stream, as_text(stream) as text:
        for number, line in enumerate(iter(lambda: read_line(text, path), ""), start=1):
            content = line.strip(f' \n\0\x1a\ufeff"{SEPARATORS}')
            if content and not is_rule([content]):
                yield number, line.rstrip("\n").lstrip("\ufeff")


def _finite(text: str) -> float | None:
    if math.isinf(value := float(text)):
        raise InputError("a number is infinite.")
    return None if math.isnan(value) else value


def _cell(value: object) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value)
    if _NUMBERS.fullmatch(text):
        return text
    # Anyone can name a network, and its name must drive no spreadsheet and no terminal.
    return spreadsheet_text(re.sub(r"[\0-\x08\x0a-\x1f\x7f-\x9f]", "\ufffd", text))
