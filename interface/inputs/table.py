"""What every table reader hands over: named columns, a chunk of rows at a time."""

import datetime
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from privgame.models.checks import Integers, label
from privgame.models.errors import InputError
from privgame.models.limits import MAX_TRACE_ROWS
from privgame.models.wording import counted, listing, nearest, printable

if TYPE_CHECKING:
    import pandas as pd

Column: TypeAlias = "Sequence[str] | pd.Series[Any]"
"""Cells of text, or of a source that has types: numbers, times or categories."""

Codes = NDArray[np.int32]
Report = Callable[[str], object]

MAX_COLUMNS = 50_000
SHEET_ERRORS = frozenset(
    {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
)
AS_NUMBER = str.maketrans(",．，−－", "...--")
"""Decimal marks and minus signs as `float` takes them."""
_INVISIBLE = "\0\ufeff\u200b"  # Padding, and the marks that joining or pasting files leaves.
_NOT_PART_OF_A_NAME = re.compile(r"(?<=\w)\s*[(\[][^()\[\]]*[)\]]$|[\W_]")


def cleaned(cell: str) -> str:
    """A cell as a label: trimmed, and in Unicode's composed form."""
    return label(cell.strip().strip(_INVISIBLE))


def filled(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell]


def value_text(value: object) -> str:
    """A typed value as a label. Whole numbers turn to floats as soon as one of them is absent."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def texts(column: Column) -> Sequence[str]:
    if isinstance(column, Sequence):
        return column
    distinct = Vocabulary(str)
    codes = distinct.encode(column)
    return list(np.array(distinct.labels, dtype=object)[codes])


def name_key(name: str) -> str:
    """What spellings of a column's name share: `Start Time (UTC)` and `start_time` are one."""
    return _NOT_PART_OF_A_NAME.sub("", unicodedata.normalize("NFKC", name).strip().casefold())


def lookalikes(names: Iterable[str]) -> list[list[str]]:
    """The labels that differ only in letter case, width, spaces, or a final period or .0."""
    spellings = defaultdict(list)
    for name in names:
        key = "".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
        spellings[re.sub(r"(?<=\d)\.0$", "", key) if "." in key else key].append(name)
    return [alike for key, alike in spellings.items() if key and len(alike) > 1]


def says_none(column: object) -> bool:
    """Whether a flag says that there is no such column."""
    return isinstance(column, str) and column.lower() == "none"


def to_standard_error(line: str) -> None:
    print(printable(line), file=sys.stderr)


def check_rows(source: str, count: int, most: int | None = None) -> None:
    if count > (most or MAX_TRACE_ROWS):
        raise InputError(
            f"{source} has more than the limit of {most or MAX_TRACE_ROWS:,} rows. "
            "Split it by user, or keep a shorter period."
        )


def check_columns(source: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{source} has more than the limit of {MAX_COLUMNS:,} columns. Give each step a row."
        )


class Vocabulary(dict[str, int]):
    """Numbers labels as they first appear. Cells that `clean` makes alike share a number.

    The `reserved` ones have negative numbers, and are no labels.
    """

    def __init__(
        self, clean: Callable[[str], str] = cleaned, reserved: Mapping[str, int] = {}
    ) -> None:
        self._clean, self._codes = clean, dict(reserved)
        self.labels: list[str] = []

    def __missing__(self, cell: str) -> int:
        name = self._clean(cell)
        self[cell] = code = self._codes.setdefault(name, len(self.labels))
        if code == len(self.labels):
            self.labels.append(name)
        return code

    def encode(self, cells: Column) -> Codes:
        if isinstance(cells, Sequence):
            return np.fromiter(map(self.__getitem__, cells), dtype=np.int32, count=len(cells))
        codes, distinct = cells.factorize()
        absent = [""] if (codes < 0).any() else []
        return self.encode([*map(value_text, distinct.tolist()), *absent]).take(codes)


class Notes:
    """What a reader passed over or assumed, so that none of it happens in silence."""

    def __init__(self, unit: str = "line") -> None:
        self.unit = unit
        self.remarks: dict[str, None] = {}
        self.tallies: dict[tuple[str, str], list[int]] = {}
        """For each template and noun, the first line and the number of rows."""

    def add(self, remark: str) -> None:
        self.remarks[remark] = None

    def count(self, template: str, noun: str, line: int, times: int = 1) -> None:
        """Tally rows for one remark, whose `{}` becomes their number and the noun."""
        self.tallies.setdefault((template, noun), [line, 0])[1] += times

    def count_rows(self, template: str, noun: str, rows: NDArray[Any], lines: NDArray[Any]) -> None:
        """Tally the rows that are flagged, or listed, if there are any."""
        if len(chosen := lines[rows]):
            self.count(template, noun, int(chosen[0]), len(chosen))

    def place(self, line: int) -> str:
        return f"{self.unit} {line}"

    def __iter__(self) -> Iterator[str]:
        yield from self.remarks
        for (template, noun), (line, times) in self.tallies.items():
            first = "first at " if times > 1 else ""
            yield f"{template.format(counted(times, noun))} ({first}{self.place(line)})"


class Chunk(NamedTuple):
    """Some rows, column by column, and the line of the source on which each row starts."""

    columns: Sequence[Column]
    lines: Integers


@dataclass(frozen=True)
class Table:
    """An open table, which can be read once. With no header, the names are "1", "2" and so on.

    `sample` holds the first rows, cleaned. `notes` is complete once the table has been read.
    """

    source: str
    names: Sequence[str]
    sample: Sequence[Sequence[str]]
    read: Callable[[Sequence[int]], Iterable[Chunk]]
    notes: Notes
    has_header: bool = True
    skip: int = 0

    def chunks(self, positions: Sequence[int]) -> Iterator[Chunk]:
        """The chosen columns as they are in the source. Absent text is ""."""
        skip = self.skip
        for columns, lines in self.read(positions):
            if len(lines) > skip:
                yield Chunk([each[skip:] for each in columns] if skip else columns, lines[skip:])
            skip = max(skip - len(lines), 0)

    def with_header(self) -> "Table":
        """The table with a header: its own, or else its first row."""
        if self.has_header:
            return self
        return replace(self, names=self.sample[0], sample=self.sample[1:], has_header=True, skip=1)

    def where(self, line: int) -> str:
        return f"{self.source}, {self.notes.place(line)}"

    def column(self, position: int) -> list[str]:
        """What one column holds in the sample."""
        return [row[position] for row in self.sample]

    def cells(self, position: int) -> list[str]:
        """What one column holds in the sample, apart from empty cells."""
        return filled(self.column(position))

    def position(self, name: str | int) -> int:
        """The index of the column that a user names, in any letter case, or counts from 1."""
        wanted = cleaned(str(name))
        key = name_key(wanted)
        found = [index for index, each in enumerate(self.names) if each == wanted]
        if not found and key:
            found = [index for index, each in enumerate(self.names) if name_key(each) == key]
        if len(found) > 1:
            raise InputError(
                f"{self.source} has {len(found)} columns named {wanted!r}. Give the position of "
                f"one instead: {' or '.join(str(index + 1) for index in found[:8])}."
            )
        if found:
            return found[0]
        if re.fullmatch("[0-9]{1,9}", wanted) and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        if wanted.isdigit() or not self.has_header:
            raise self.lacks(f"column {wanted!r}", f"Give a position from 1 to {len(self.names)}.")
        raise InputError(f"{self.source} has no column {wanted!r}.{nearest(wanted, self.names)}")

    def lacks(self, what: str, advice: str) -> InputError:
        """A refusal that shows what the table does have."""
        part = "columns are" if self.has_header else "first row is"
        cells = (cell[:40] for cell in (self.names if self.has_header else self.sample[0]))
        return InputError(f"{self.source} has no {what}; its {part} {listing(cells, 12)}. {advice}")
