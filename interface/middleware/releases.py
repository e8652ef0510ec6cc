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
        values = map(released.get, self._columns)
        if self._csv:
            self._csv.writerow(["" if each is None else _cell(each) for each in values])
        else:
            self._stream.write(json.dumps(dict(zip(self._columns, values, strict=True))) + "\n")


def _cell(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    if (text[:1].isalnum() and text.isprintable()) or _NUMBERS.fullmatch(text):
        return text
    # Anyone can name a network, and its name must drive no spreadsheet and no terminal.
    return spreadsheet_text(re.sub(r"[\0-\x08\x0a-\x1f\x7f-\x9f]", "\ufffd", text))
