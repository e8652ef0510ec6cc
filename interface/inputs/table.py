"""What every table reader hands over: named columns, a chunk of rows at a time."""

import datetime
import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from privgame.models.checks import Flags, Integers, label
from privgame.models.errors import InputError
from privgame.models.limits import MAX_TRACE_ROWS
from privgame.models.wording import counted, listing, nearest, printable

if TYPE_CHECKING:
    import pandas as pd

Column: TypeAlias = "Sequence[str] | pd.Series[Any]"
"""Cells of text, or of a source that has types: numbers, times or categories."""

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
    codes, distinct = column.factorize()
    return list(np.array([*map(value_text, distinct.tolist()), ""], dtype=object)[codes])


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
    """Numbers labels as they first appear. Cells that `clean` makes alike share a number."""

    def __init__(self, clean: Callable[[str], str] = cleaned) -> None:
        self._clean = clean
        self._codes: dict[str, int] = {}
        self.labels: list[str] = []

    def __missing__(self, cell: str) -> int:
        name = self._clean(cell)
        self[cell] = code = self._codes.setdefault(name, len(self.labels))
        if code == len(self.labels):
            self.labels.append(name)
        return code

    def encode(self, cells: Column) -> NDArray[np.int32]:
        if isinstance(cells, Sequence):
            return np.fromiter(map(self.__getitem__, cells), dtype=np.int32, count=len(cells))
        codes, distinct = cells.factorize()
        absent = [""] if (codes < 0).any() else []
        return self.encode([*map(value_text, distinct.tolist()), *absent]).take(codes)


class Notes:
    """What a reader passed over or assumed, so that none of it happens in silence."""

    def __init__(self, unit: str = "line", spell: Callable[[int], str] | None = None) -> None:
        self.unit, self._spell = unit, spell
        self._remarks: dict[str, None] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._first: dict[tuple[str, str], int] = {}

    def add(self, remark: str) -> None:
        self._remarks[remark] = None

    def count(self, template: str, noun: str, line: int, times: int = 1) -> None:
        """Tally rows for one remark, whose `{}` becomes their number and the noun."""
        self._counts[template, noun] += times
        self._first.setdefault((template, noun), line)

    def count_rows(self, template: str, noun: str, rows: Flags, lines: NDArray[Any]) -> None:
        """Tally the rows that are flagged, if any are."""
        if rows.any():
            self.count(template, noun, int(lines[rows.argmax()]), int(rows.sum()))

    @property
    def last_line(self) -> int:
        return max(self._first.values(), default=0)

    def absorb(self, other: "Notes", offset: int) -> None:
        """Take over the notes on a file whose lines are counted on from `offset`."""
        self._remarks |= other._remarks
        for key, times in other._counts.items():
            self.count(*key, other._first[key] + offset, times)

    def __iter__(self) -> Iterator[str]:
        yield from self._remarks
        for (template, noun), times in self._counts.items():
            line = self._first[template, noun]
            where = self._spell(line) if self._spell else f"{self.unit} {line}"
            yield f"{template.format(counted(times, noun))} ({'first at ' * (times > 1)}{where})"


@dataclass(frozen=True)
class Chunk:
    """Some rows, column by column, and the line of the source on which each row starts."""

    columns: Sequence[Column]
    lines: Integers


@dataclass(frozen=True)
class Table:
    """An open table, which can be read once. With no header, the names are "1", "2" and so on.

    `chunks(positions)` yields the chosen columns as they are in the source; absent text is "".
    `sample` holds the first rows, cleaned. `notes` is complete once the table has been read.
    """

    source: str
    names: Sequence[str]
    sample: Sequence[Sequence[str]]
    chunks: Callable[[Sequence[int]], Iterator[Chunk]]
    notes: Notes = field(default_factory=Notes)
    has_header: bool = True

    def where(self, line: int) -> str:
        return f"{self.source}, {self.notes.unit} {line}"

    def cells(self, position: int) -> list[str]:
        """What one column holds in the sample, apart from empty cells."""
        return [row[position] for row in self.sample if row[position]]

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
            raise InputError(
                f"{self.source} has no column {wanted!r}. Give a position from 1 to "
                f"{len(self.names)}; {self.describe_columns()}."
            )
        raise InputError(f"{self.source} has no column {wanted!r}.{nearest(wanted, self.names)}")

    def describe_columns(self) -> str:
        if self.has_header:
            return f"its columns are {listing((name[:40] for name in self.names), 12)}"
        return f"its first row is {listing((cell[:40] for cell in self.sample[0]), 12)}"
