"""A declared stage as JSON that holds no code. A term is saved by its kind and parameters."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, JsonValue

from privgame.inputs.documents import Listed
from privgame.models.errors import InputError
from privgame.models.maxmin.declared import DeclaredStage, State
from privgame.models.maxmin.form import Bilinear, StandardForm, Term
from privgame.models.maxmin.sparse import Sparse
from privgame.models.maxmin.terms import read_function
from privgame.saved.form_schema import (
    Closed,
    Entries,
    Json,
    Number,
    Open,
    Place,
    SavedPolytope,
    Terms,
    array,
    check_places,
    polytope_entry,
)


class _Bilinear(Closed):
    constant: Number
    x: Terms
    y: Terms
    xy: Entries


class _Function(Open):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, "Number | _Function"] = Field(init=False)
    kind: str


class _Argument(Closed):
    offset: Number
    x: Terms = Field(default_factory=list)
    y: Terms = Field(default_factory=list)


class _Term(Closed):
    name: str
    weight: Number
    function: _Function
    arguments: Listed[_Argument]


class _Move(Closed):
    to: JsonValue
    chance: _Bilinear
    price: Number | None = None


class SavedDeclared(Closed):
    sense: Literal["maximize", "minimize"]
    mixed: bool
    user: SavedPolytope
    adversary: SavedPolytope
    terms: Listed[_Term]
    ranges: Listed[Annotated[tuple[Place, Number, Number], Field(strict=False)]] = Field(
        default_factory=list
    )
    payoff: _Bilinear
    moves: Listed[_Move]

    def read(self) -> DeclaredStage:
        """Whether its terms stay within their domains is for a proof, or a load, to check."""
        user, adversary = self.user.read(), self.adversary.read()
        names, shape = (*user.names, *adversary.names), (len(user), len(adversary))
        if not (user.bounded and adversary.bounded) or adversary.integer.any():
            raise InputError(
                "every variable needs finite bounds, and only the user's may be integers."
            )
        if len(set(names)) < len(names):
            raise InputError("two variables of a stage have one name.")
        arguments = [each for term in self.terms for each in term.arguments]
        x = _rows("a term", [each.x for each in arguments], len(user))
        y = _rows("a term", [each.y for each in arguments], len(adversary))
        check_places("ranges", (at for at, _, _ in self.ranges), len(arguments))
        form = StandardForm(
            user,
            adversary,
            tuple(map(_term, self.terms)),
            x,
            array([each.offset for each in arguments]),
            _bilinear(self.payoff, shape),
            tuple(_bilinear(move.chance, shape) for move in self.moves),
            attack_arguments=y if len(y) else None,
            implied_ranges=tuple(self.ranges),
        )
        moves, sense = (
            read_states(move.to for move in self.moves),
            1 - 2 * (self.sense == "minimize"),
        )
        return DeclaredStage(
            form, self.mixed, sense, moves, tuple(m.price or 0.0 for m in self.moves)
        )


def declared_entry(stage: DeclaredStage, prices: Iterable[float] = ()) -> Json:
    """Only a stage that stands alone has `prices`. In a game, they follow from the values."""
    form = stage.form
    arguments: list[Json] = [{"offset": offset} for offset in form.offsets.tolist()]
    for key, matrix in (("x", form.arguments), ("y", form.attack_arguments)):
        for at, variable, a in () if matrix is None else matrix.entries():
            arguments[at].setdefault(key, []).append((variable, a))
    moves: list[Json] = [
        {"to": to, "chance": _bilinear_entry(chance)}
        for to, chance in zip(stage.moves, form.priced, strict=True)
    ]
    for move, price in zip(moves, prices, strict=False):
        move |= {"price": price} if price else {}
    return {
        "sense": "maximize" if stage.sense > 0 else "minimize",
        "mixed": stage.mixed,
        "user": polytope_entry(form.user),
        "adversary": polytope_entry(form.adversary),
        "terms": [
            {
                "name": name,
                "weight": weight,
                "function": function.saved(),
                "arguments": [arguments[at] for at in places],
            }
            for (name, weight, function), places in zip(form.terms, form.places, strict=True)
        ],
        **({"ranges": form.implied_ranges} if form.implied_ranges else {}),
        "payoff": _bilinear_entry(form.base),
        "moves": moves,
    }


def read_states(saved: Iterable[JsonValue]) -> tuple[State, ...]:
    states = tuple(map(_state, saved))
    if len(set(states)) < len(states):
        raise InputError("a state is listed twice.")
    return states


def _state(saved: JsonValue) -> State:
    if isinstance(saved, list):
        return tuple(map(_state, saved))
    if not isinstance(saved, str | int):
        raise InputError(f"a state is text, a whole number or a list of those, not {saved!r:.60}.")
    return saved


def _bilinear_entry(part: Bilinear) -> Json:
    x, y = ([(at, a) for at, a in enumerate(each.tolist()) if a] for each in (part.x, part.y))
    return {"constant": float(part.constant), "x": x, "y": y, "xy": part.xy.entries()}


def _term(saved: _Term) -> Term:
    function = read_function(saved.function.model_dump())
    if len(saved.arguments) != (count := len(function.domain)):
        raise InputError(f"the term {saved.name!r:.60} needs {count} of its arguments listed.")
    if any(each.x and each.y for each in saved.arguments):
        raise InputError(f"an argument of {saved.name!r:.60} holds both players' variables.")
    return Term(saved.name, saved.weight, function)


def _bilinear(saved: _Bilinear, shape: tuple[int, int]) -> Bilinear:
    x = _rows("a linear term", [saved.x], shape[0]).dense()[0]
    y = _rows("a linear term", [saved.y], shape[1]).dense()[0]
    return Bilinear.of(shape, saved.constant, x, y, _sparse("a product", shape, saved.xy))


def _rows(what: str, rows: list[Terms], count: int) -> Sparse:
    entries = [(row, at, a) for row, terms in enumerate(rows) for at, a in terms]
    return _sparse(what, (len(rows), count), entries)


def _sparse(what: str, shape: tuple[int, int], entries: list[tuple[int, int, float]]) -> Sparse:
    check_places(what, (row for row, _, _ in entries), shape[0])
    check_places(what, (column for _, column, _ in entries), shape[1])
    return Sparse.from_entries(shape, entries)
