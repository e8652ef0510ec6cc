"""Writing what is released, as CSV or JSON Lines."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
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

    def write(self, released: Mapping[str, object]) -> None:
        record = {name: released.get(name) for name in self._columns}
        if self._csv:
            self._csv.writerow(map(_cell, record.values()))
        else:
            self._stream.write(json.dumps(record) + "\n")


def _cell(value: object) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value)
    if _NUMBERS.fullmatch(text):
        return text
    # Anyone can name a network, and its name must drive no spreadsheet and no terminal.
    return spreadsheet_text(re.sub(r"[\0-\x08\x0a-\x1f\x7f-\x9f]", "\ufffd", text))
