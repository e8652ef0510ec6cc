"""Finding the table among the first rows of a file: where it starts, and if it has a header."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from privgame.inputs.table import name_key

Row = Sequence[str]

SAMPLE_ROWS = 200

_RULE = re.compile(r"(?=.*[-=_]{3})[-=_+:|\s]*|```\w*")
_VALUE = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?%?|\d+[-/.]\w+[-/.]\d.*|.*\d:\d\d.*")


@dataclass(frozen=True)
class Layout:
    """`start` indexes the header, or the first row. Of two readings, the higher `merit` wins."""

    start: int
    has_header: bool
    merit: tuple[float, ...]


def find_layout(rows: Sequence[Row], expected: Collection[str]) -> Layout | None:
    """Place the table in cleaned rows, by the `expected` keys of names or else by its shape."""
    content = [(index, row) for index, row in enumerate(rows) if any(row) and not is_rule(row)]
    if not content:
        return None
    return _by_names(content, expected) or _by_shape(content, expected)


def is_rule(row: Row) -> bool:
    """Whether a row is a line of dashes, or the fence around a table that was pasted."""
    return (not row[0] or row[0][0] in "-=_+:|`") and bool(_RULE.fullmatch("".join(row)[:200]))


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a time, as a column's name does not."""
    return bool(_VALUE.fullmatch(cell[:80]))


def mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    """Whether cells are of one kind, allowing for a footer or a stray word among them."""
    return 4 * sum(map(bool, map(test, cells))) >= 3 * len(cells) > 0


def resembles(row: Row, others: Sequence[Row]) -> bool:
    """Whether a row shares a cell, or a column of numbers or times, with other rows."""
    return any(
        cell and (cell == theirs or (is_value(cell) and is_value(theirs)))
        for other in others
        for cell, theirs in zip(row[:20], other, strict=False)
    )


def extent(row: Row) -> int:
    """How many cells a row has, without the empty ones at its end."""
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return end


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def _by_names(content: list[tuple[int, Row]], expected: Collection[str]) -> Layout | None:
    rows = [row for _, row in content]
    found = []
    for place, (index, row) in enumerate(content if expected else ()):
        if len(row) == 1 and re.search("[\t;,|]", row[0]):
            continue  # Unsplit, `location,name` would pass for one name.
        names = (cell for cell in row if cell and len(cell) < 200)
        matches = len({key for key in map(name_key, names) if key in expected})
        if not matches:
            continue
        below = rows[place + 1 :]
        if matches == 1 and any(map(is_value, row)):
            continue  # It is a detail above the table, such as when it was exported.
        follows_a_row = place and (matches == 1 or extent(rows[place - 1]) == extent(row))
        if follows_a_row and resembles(rows[place - 1], below):
            continue  # Its labels only read like names.
        fits = [len(filled(each)) <= extent(row) <= len(each) for each in below[:20]]
        fit = round(sum(fits) / max(len(fits), 1), 1)
        found.append(Layout(index, True, (matches, fit, len(filled(row)), -index)))
    return max(found, key=lambda layout: layout.merit, default=None)


def _by_shape(content: list[tuple[int, Row]], expected: Collection[str]) -> Layout:
    last = [row for _, row in content[-20:]]
    width, times = Counter(len(filled(row)) for row in last).most_common(1)[0]
    split = sum(len(row) > 1 for row in last) / len(last)
    place = next(
        place
        for place, (_, row) in enumerate(content)
        if len(row) >= width and len(filled(row)) > width / 2
    )
    start, first = content[place]
    below = [row for _, row in content[place + 1 :]]
    has_header = any(name_key(cell) in expected for cell in first) and not resembles(first, below)
    # A line that is left whole beats one that is split in only a few rows.
    merit = (0, split if split > 0.5 else 0.5 - split, times * (width > 1))
    return Layout(start, has_header or _heads_values(first, below[:20]), merit)


def _heads_values(first: Row, below: Sequence[Row]) -> bool:
    """Whether words stand above a column of numbers or times, and no value stands among them."""
    if any(map(is_value, first)):
        return False
    columns = (filled([row[at] for row in below if at < len(row)]) for at in range(len(first)))
    return any(
        name and cells and sum(map(is_value, cells)) > 0.7 * len(cells)
        for name, cells in zip(first, columns, strict=True)
    )
