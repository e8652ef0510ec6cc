"""Writing what is released, as CSV or JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from privgame.saved.writing import spreadsheet_text

_NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
# After a space alone, a spreadsheet would take a sign for an operator.
_NUMBERS = re.compile(rf"{_NUMBER}(?:(?: *+[,;] *+| ++(?![-+])){_NUMBER})*+", re.ASCII)


class ReleaseWriter:
    """Writes what is released: one line for each row, with nothing but the given columns."""

    def __init__(self, stream: TextIO, columns: Sequence[str], *, as_json: bool) -> None:
        self._stream, self._columns = stream, columns
        self._csv = None if as_json else csv.writer(stream, lineterminator="\n")
        if self._csv:
            self._csv.writerow(map(spreadsheet_text, columns))

    def write(self, rows: Iterable[Mapping[str, object]]) -> None:
        columns = self._columns
        if self._csv:
            self._csv.writerows(
                [_cell(row[at]) if at in row else "" for at in columns] for row in rows
            )
        else:
            self._stream.writelines(
                json.dumps({at: row.get(at) for at in columns}) + "\n" for row in rows
            )
        self._stream.flush()


def _cell(value: object) -> str:
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value)
    if (text[:1].isalnum() and text.isprintable()) or _NUMBERS.fullmatch(text):
        return text
    # Anyone can name a network, and its name must drive no spreadsheet and no terminal.
    return spreadsheet_text(re.sub(r"[\0-\x08\x0a-\x1f\x7f-\x9f]", "\ufffd", text))
