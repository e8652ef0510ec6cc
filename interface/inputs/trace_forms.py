"""Where a table's contexts are: in one column, in a row for each person, or in a column each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count

import numpy as np

from privgame.inputs.layout import extent, is_value, mostly
from privgame.inputs.table import Chunk, Table, Vocabulary, cleaned, filled, name_key, texts
from privgame.inputs.times import is_absent
from privgame.inputs.trace_columns import Columns, Derived, Given, usual_names
from privgame.inputs.unused_columns import complete_columns
from privgame.models.errors import InputError
from privgame.models.limits import MAX_CONTEXTS
from privgame.models.wording import listing

_ON = re.compile(r"1([.,]0*)?(e\+?0+)?|true|yes|x", re.IGNORECASE)
_OFF = re.compile(r"0([.,]0*)?(e\+?0+)?|false|no", re.IGNORECASE)
_OF_POSITIONS = {"lat", "latitude", "latitudee7", "doublelatitude", "geom", "geometry"}
_PREFIX = re.compile(r"^(?:.*[:=]|[^_.]*[_.])")
_IDS = {"", "id", "name", "user", "uid", "userid", "subject", "participant", "person", "case"}


def long_columns(table: Table, given: Given, *, ends_matter: bool) -> Columns:
    """A row for each step, or a bare list of labels."""
    columns = complete_columns(table, given, {}, ends_matter=ends_matter)
    if "context" in columns.roles:
        return columns
    others = map(name_key, usual_names(dict.fromkeys(("user", "time", "end"))))
    if len(table.names) > 1 or not table.sample or columns.keys[0] in others:
        raise table.lacks("column called context, location, place or activity", _way_in(table))
    first, *rest = table.column(0)
    if not (table.has_header or first in rest or is_value(first) or table.notes.unit == "row"):
        raise InputError(
            f"{table.source} starts with {first!r:.60}, which may be a heading or a context. "
            "Give --context-column with that name if it is a heading, or --context-column 1."
        )
    return Columns(table, {"context": 1})


def wide_columns(table: Table, given: Given) -> Columns:
    """A row for each person, and a column for each step."""
    for role in (role for role, name in given.items() if role != "user" and name is not None):
        raise InputError(f"With --wide each column is a step, so leave --{role}-column out.")
    if not table.has_header and _starts_with_header(table):
        table = table.with_header()
    user = _user_column(table, given["user"])
    steps = _step_columns(table, [at for at in range(len(table.names)) if at != user])
    if len(steps) < 2:
        raise table.lacks("two columns of steps", "--wide needs a column for each step.")
    steps = _in_order(table, steps)
    who = "numbered by row" if user is None else f"named in the column {table.names[user]!r}"
    first, last = table.names[steps[0]], table.names[steps[-1]]
    table.notes.add(f"users are {who}, and steps are the columns {first!r} to {last!r}")
    if unused := sorted(set(range(len(table.names))).difference(steps, [user])):
        table.notes.add(f"columns not used: {listing(table.names[at] for at in unused)}")

    def read(positions: Sequence[int]) -> Iterator[Chunk]:
        numbers = map(str, count(1))
        for columns, lines in table.chunks([user or 0, *steps]):
            users, contexts, lengths = [], list[str](), []
            for name, *row in zip(*map(texts, columns), strict=True):
                lengths.append(extent(row))
                users += [next(numbers) if user is None else name] * lengths[-1]
                contexts += row[: lengths[-1]]
            yield Chunk([(users, contexts)[at] for at in positions], lines.repeat(lengths))

    long = Table(table.source, ["user", "step"], [], read, table.notes)
    return Columns(long, {"context": 2, "user": 1})


def one_hot_columns(table: Table, given: Given, *, ends_matter: bool) -> Columns:
    """A column for each label, with a 1 where it holds. The context's "column" is their prefix."""
    others = {role: name for role, name in given.items() if role != "context"}
    labels = _label_columns(table, others, given["context"])
    if len(labels) < 2:
        raise table.lacks("two named columns of 0 and 1", "--one-hot needs one for each context.")
    if len(labels) > MAX_CONTEXTS:
        raise InputError(
            f"{table.source} has a column for each of {len(labels):,} contexts, and the limit is "
            f"{MAX_CONTEXTS:,}. Group them into coarser ones, such as buildings."
        )
    names = np.array(list(labels.values()), dtype=object)
    table.notes.add(f"contexts from a column each: {listing(names)}")

    def contexts(chunk: Chunk) -> list[str]:
        cells = Vocabulary()
        codes = np.column_stack([*map(cells.encode, chunk.columns)])
        for cell in (cell for cell in cells.labels if not _is_mark(cell)):
            line = chunk.lines[(codes == cells[cell]).any(axis=1).argmax()]
            raise InputError(f"{table.where(line)}: {cell!r:.60} is neither 0 nor 1.")
        marked = np.array([bool(_ON.fullmatch(cell)) for cell in cells.labels])[codes]
        for row in np.flatnonzero(marked.sum(axis=1) > 1):
            raise InputError(
                f"{table.where(chunk.lines[row])} marks {listing(names[marked[row]])}, and a step "
                "has one context. Give --context-column the prefix of columns that exclude each "
                "other, or keep only those."
            )
        return list(np.where(marked.any(axis=1), names[marked.argmax(axis=1)], ""))

    derived = {"context": Derived(list(labels), contexts)}
    return complete_columns(table, others, derived, ends_matter=ends_matter)


def _way_in(table: Table) -> str:
    """What a table with no context column seems to be."""
    rows = [filled(row) for row in table.sample[1:] or table.sample]
    otherwise = "Otherwise, name the column with --context-column."
    if _OF_POSITIONS.intersection(map(name_key, table.names)):
        return f"It holds positions: run `privgame places {table.source} -o trace.csv`. {otherwise}"
    if len(_label_columns(table, {"user": None, "time": None}, None)) > 1:
        return f"If it has a column of 0 and 1 for each context, give --one-hot. {otherwise}"
    if len(table.names) > 3 and sum(map(len, rows)) > 1.15 * sum(len(set(row)) for row in rows):
        return (
            f"If it has a row for each person and a column for each step, give --wide. {otherwise}"
        )
    return (
        "Give --context-column its name or, with no header, its position, and likewise "
        "--user-column, --time-column and --date-column if there are such. A row for each person "
        "needs --wide."
    )


def _starts_with_header(table: Table) -> bool:
    """Steps have distinct names, where a person's contexts repeat, or are others' too."""
    (corner, *names), *rows = table.sample
    if not rows:
        return name_key(corner) in _IDS
    names = filled(names)
    is_named = name_key(corner) in _IDS or all(map(set(names).isdisjoint, rows))
    counts_up = names in ([str(at + start) for at in range(len(names))] for start in (0, 1, 2))
    return len(set(names)) == len(names) and (is_named or (counts_up and len(names) > 3))


def _user_column(table: Table, name: str | int | None) -> int | None:
    found = Columns(table, {"user": name}).roles.get("user")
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
    return bool(_ON.fullmatch(cell) or _OFF.fullmatch(cell)) or is_absent(cell)


def _label_columns(table: Table, given: Given, prefix: object) -> dict[int, str]:
    """The columns of 0 and 1, with their names less the prefix that most of them share."""
    is_mark = cache(_is_mark)
    names = {
        at: table.names[at]
        for at in Columns(table, given).unused
        if table.has_header and table.names[at] and mostly(is_mark, table.column(at))
    }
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
