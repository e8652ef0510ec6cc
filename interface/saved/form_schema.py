"""The parts that saved files share, as JSON: numbers, a player's set and a mixture."""

import math
from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from privgame.inputs.documents import Listed
from privgame.models.checks import Floats, frozen
from privgame.models.errors import InputError
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.models.maxmin.results import Draw, Mixture

Json = dict[str, Any]
Number = Annotated[float, Field(ge=-1e100, le=1e100)]
Place = Annotated[int, Field(ge=0, lt=2**62)]
Numbers = Listed[Number]
Terms = Listed[Annotated[tuple[Place, Number], Field(strict=False)]]
Entries = Listed[Annotated[tuple[Place, Place, Number], Field(strict=False)]]


class Open(BaseModel):
    """A part whose unknown keys are ignored."""

    model_config = ConfigDict(allow_inf_nan=False, strict=True, defer_build=True)


class Closed(Open):
    """A part that refuses an unknown key, which could change what the file means."""

    model_config = ConfigDict(extra="forbid")


class _Variable(Closed):
    name: str
    lower: Number | None
    upper: Number | None
    integer: bool = False


class _Row(Closed):
    name: str
    terms: Terms
    lower: Number | None
    upper: Number | None


class SavedPolytope(Closed):
    variables: Listed[_Variable]
    rows: Listed[_Row]

    def read(self) -> Polytope:
        variables = [Variable(v.name, *_span(v), v.integer) for v in self.variables]
        for row in self.rows:
            check_places(f"the row {row.name!r}", (at for at, _ in row.terms), len(variables))
            if len(dict(row.terms)) < len(row.terms):
                raise InputError(f"the row {row.name!r} has a variable twice.")
        return Polytope.of(variables, [Row(r.name, dict(r.terms), *_span(r)) for r in self.rows])


class SavedDraw(Closed):
    probability: Number
    release: Numbers


def polytope_entry(polytope: Polytope) -> Json:
    def sides(part: Variable | Row) -> Json:
        ends = {"lower": float(part.lower), "upper": float(part.upper)}
        return {side: end if math.isfinite(end) else None for side, end in ends.items()}

    return {
        "variables": [
            {"name": each.name, **sides(each), **({"integer": True} if each.integer else {})}
            for each in polytope.variables
        ],
        "rows": [
            {"name": each.name, "terms": list(each.terms.items()), **sides(each)}
            for each in polytope.rows
        ],
    }


def mixture_entry(draws: Mixture) -> list[Json]:
    return [{"probability": float(chance), "release": x.tolist()} for chance, x in draws]


def read_mixture(saved: Iterable[SavedDraw], count: int, of: str) -> Mixture:
    return tuple(Draw(d.probability, vector("a release", d.release, count, of)) for d in saved)


def array(entries: list[float]) -> Floats:
    return frozen(np.array(entries, dtype=np.float64))


def vector(what: str, entries: list[float], count: int, of: str) -> Floats:
    if len(entries) != count:
        raise InputError(f"{what} has {len(entries)} entries, and there are {count} {of}.")
    return array(entries)


def check_places(what: str, places: Iterable[int], count: int) -> None:
    if (last := max(places, default=-1)) >= count:
        raise InputError(f"{what} has the position {last}, and only {count} are counted from 0.")


def _span(part: _Variable | _Row) -> tuple[float, float]:
    lower = -math.inf if part.lower is None else part.lower
    upper = math.inf if part.upper is None else part.upper
    if lower > upper:
        raise InputError(f"{part.name!r} has a lower bound above its upper one.")
    return lower, upper
