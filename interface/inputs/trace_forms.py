"""Traces that do not have a row for each step, as tables that do."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from privgame.inputs.layout import extent, filled, mostly
from privgame.inputs.table import Chunk, Column, Table, Vocabulary, cleaned, name_key, texts
from privgame.inputs.times import is_absent
from privgame.inputs.trace_columns import Given, choose_columns
from privgame.models.checks import Integers
from privgame.models.errors import InputError
from privgame.models.limits import MAX_CONTEXTS
from privgame.models.wording import listing

_MARK = re.compile(r"(?P<on>1([.,]0*)?(e\+?0+)?|true|yes|x)|0([.,]0*)?(e\+?0+)?|false|no", re.I)
_PREFIX = re.compile(r"^(?:.*[:=]|[^_.]*[_.])")
_IDS = {"", "id", "name", "user", "uid", "userid", "subject", "participant", "person", "case"}


def from_wide(table: Table, given: Given) -> tuple[Table, Given]:
    """A row for each person, and a column for each step."""
    for role in (role for role, name in given.items() if role != "user" and name is not None):
        raise InputError(f"With --wide each column is a step, so leave --{role}-column out.")
    skip = int(not table.has_header and _starts_with_header(table))
    if skip:
        table = replace(table, names=table.sample[0], sample=table.sample[1:], has_header=True)
    user = _user_column(table, given["user"])
    steps = _step_columns(table, [at for at in range(len(table.names)) if at != user])
    if len(steps) < 2:
        raise InputError(
            f"--wide needs a column for each step, and {table.source} has {len(steps)}; "
            f"{table.describe_columns()}."
        )
    steps = _in_order(table, steps)
    who = "numbered by row" if user is None else f"named in the column {table.names[user]!r}"
    first, last = table.names[steps[0]], table.names[steps[-1]]
    table.notes.add(f"users are {who}, and steps are the columns {first!r} to {last!r}")
    if unused := sorted(set(range(len(table.names))).difference(steps, [user])):
        table.notes.add(f"columns not used: {listing(table.names[at] for at in unused)}")

    def chunks(positions: Sequence[int]) -> Iterator[Chunk]:
        number = -skip
        for chunk in table.chunks([user or 0, *steps]):
            users: list[str] = []
            contexts: list[str] = []
            lengths = []
            for name, *row in zip(*map(texts, chunk.columns), strict=True):
                number += 1
                lengths.append(extent(row) if number else 0)
                users += [str(number) if user is None else name] * lengths[-1]
                contexts += row[: lengths[-1]]
            lines = np.repeat(chunk.lines, np.array(lengths, dtype=np.intp))
            yield Chunk([(users, contexts)[at] for at in positions], lines)

    return Table(table.source, ["user", "step"], [], chunks, table.notes), {"context": 2, "user": 1}


def from_one_hot(table: Table, given: Given) -> tuple[Table, Given]:
    """A column for each label, with a 1 where it holds. The context's "column" is their prefix."""
    labels = _label_columns(table, given)
    if len(labels) < 2:
        raise InputError(
            f"--one-hot needs a named column of 0 and 1 for each context, and {table.source} has "
            f"{len(labels)}; {table.describe_columns()}."
        )
    if len(labels) > MAX_CONTEXTS:
        raise InputError(
            f"{table.source} has a column for each of {len(labels):,} contexts, and the limit is "
            f"{MAX_CONTEXTS:,}. Group them into coarser ones, such as buildings."
        )
    names = np.array([*labels.values(), ""], dtype=object)
    table.notes.add(f"contexts from a column each: {listing(labels.values())}")
    added = len(table.names)

    def contexts(columns: Sequence[Column], lines: Integers) -> list[str]:
        cells = Vocabulary()
        codes = np.column_stack([cells.encode(column) for column in columns])
        for code, cell in enumerate(cells.labels):
            if not _is_mark(cell):
                line = lines[(codes == code).any(axis=1).argmax()]
                raise InputError(f"{table.where(line)}: {cell!r:.60} is neither 0 nor 1.")
        marks = map(_MARK.fullmatch, cells.labels)
        marked = np.array([bool(each and each["on"]) for each in marks], dtype=bool)[codes]
        for row in np.flatnonzero(marked.sum(axis=1) > 1):
            raise InputError(
                f"{table.where(lines[row])} marks {listing(names[:-1][marked[row]])}, and a step "
                "has one context. Give --context-column the prefix of columns that exclude each "
                "other, or keep only those."
            )
        return list(names[np.where(marked.any(axis=1), marked.argmax(axis=1), -1)])

    def chunks(positions: Sequence[int]) -> Iterator[Chunk]:
        others = [at for at in positions if at != added]
        for chunk in table.chunks([*others, *labels]):
            columns = dict(zip(others, chunk.columns, strict=False))
            columns[added] = contexts(chunk.columns[len(others) :], chunk.lines)
            yield Chunk([columns[at] for at in positions], chunk.lines)

    def hidden(row: Sequence[str], last: str) -> list[str]:
        return [*("" if at in labels else cell for at, cell in enumerate(row)), last]

    sample = [hidden(row, "") for row in table.sample]
    long = replace(table, names=hidden(table.names, "(one-hot)"), sample=sample, chunks=chunks)
    return long, {**given, "context": "(one-hot)"}


def no_context_column(table: Table) -> InputError:
    """The refusal of a table with no context column, which says what the table seems to be."""
    keys = set(map(name_key, table.names))
    first, *rest = table.sample or [[]]
    shared = Counter(cell for row in rest or [first] for cell in filled(row))
    by_row = Counter(cell for row in rest or [first] for cell in set(filled(row)))
    if keys & {"lat", "latitude", "latitudee7", "doublelatitude", "geom", "geometry"}:
        way = f"It holds positions: run `privgame places {table.source} -o trace.csv` first."
    elif len(_label_columns(table, {"user": None, "time": None})) > 1:
        way = "If it has a column of 0 and 1 for each context, give --one-hot."
    elif len(first) > 3 and shared.total() > 1.15 * by_row.total():
        way = "If it has a row for each person and a column for each step, give --wide."
    else:
        how = "name" if table.has_header else "name or, with no header, its position"
        way = (
            f"Give --context-column its {how}, and likewise --user-column, --time-column and "
            "--date-column if there are such. A row for each person needs --wide."
        )
    other = (
        "" if "--context-column" in way else " Otherwise, name the column with --context-column."
    )
    return InputError(
        f"{table.source} has no column called context, location, place or activity; "
        f"{table.describe_columns()}. {way}{other}"
    )


def _starts_with_header(table: Table) -> bool:
    """Steps have distinct names, where a person's contexts repeat, or are others' too."""
    if len(table.sample) < 2:
        return name_key(table.sample[0][0]) in _IDS
    names = filled(table.sample[0][1:])
    below = {cell for row in table.sample[1:] for cell in row}
    is_named = name_key(table.sample[0][0]) in _IDS or below.isdisjoint(names)
    counts_up = names in ([str(at + start) for at in range(len(names))] for start in (0, 1, 2))
    return len(set(names)) == len(names) and (is_named or (counts_up and len(names) > 3))


def _user_column(table: Table, name: str | int | None) -> int | None:
    found = choose_columns(table, {"user": name}).roles.get("user")
    if found or name is not None:
        return found[0] if found else None
    for at in (0, len(table.names) - 1) if table.has_header else ():
        if name_key(table.names[at]) in _IDS and (table.names[at] or not at):
            return at
    firsts = table.cells(0)
    labels = {cell for row in table.sample for cell in row[1:]}
    if labels.isdisjoint(firsts) and len(set(firsts)) == len(firsts):
        return 0
    if 2 * sum(cell in labels for cell in firsts) > len(firsts) > len(set(firsts)):
        return None
    raise InputError(
        f"{table.source}: the first column may be the user or the first step. Give "
        "--user-column 1, or --user-column none to number the rows."
    )


def _step_columns(table: Table, positions: list[int]) -> list[int]:
    """Beside `t1`, `t2` and so on, a column such as `age` shares no label with the steps."""
    positions = [at for at in positions if table.names[at] or table.cells(at)]
    stems = {at: re.sub(r"\d+", "9", table.names[at]) for at in positions}
    stem, size = (Counter(stems.values()).most_common(1) or [("", 0)])[0]
    labels = {cell for at in positions if stems[at] == stem for cell in table.cells(at)}
    if 2 * size <= len(positions):
        return positions
    return [
        at
        for at in positions
        if stems[at] == stem or ("9" in stems[at] and not labels.isdisjoint(table.cells(at)))
    ]


def _in_order(table: Table, steps: list[int]) -> list[int]:
    """A pivot sorts names as text, which puts `t10` before `t2`."""
    names = [table.names[at] for at in steps]
    parts = [re.split(r"([0-9]{1,9})", name) for name in names]
    if any(len(each) != 3 or each[::2] != parts[0][::2] for each in parts):
        return steps
    numbers = [int(each[1]) for each in parts]
    if names != sorted(names) and numbers != sorted(numbers, reverse=True):
        return steps  # Hours, say, which pass midnight.
    return [at for _, at in sorted(zip(numbers, steps, strict=True))]


def _is_mark(cell: str) -> bool:
    return bool(_MARK.fullmatch(cell)) or is_absent(cell)


def _label_columns(table: Table, given: Given) -> dict[int, str]:
    """The columns of 0 and 1, with their names less the prefix that most of them share."""
    taken = choose_columns(table, {**given, "context": "none"}).positions
    is_mark = cache(_is_mark)
    names = {
        at: name
        for at, name in enumerate(table.names if table.has_header else ())
        if name and at not in taken and mostly(is_mark, [row[at] for row in table.sample])
    }
    prefix = given.get("context")
    if prefix is None:
        starts = Counter("".join(_PREFIX.findall(name)) for name in names.values())
        prefix, size = (starts.most_common(1) or [("", 0)])[0]
        # `label:` marks a family of columns, where `bus_stop` and `bus_depot` only begin alike.
        if size < len(names) and (prefix.endswith("_") or 2 * size <= len(names)):
            prefix = ""
    return {
        at: cleaned(name.removeprefix(str(prefix)).lstrip(":=_.")) or name
        for at, name in names.items()
        if name.startswith(str(prefix))
    }
