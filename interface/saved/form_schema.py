"""The parts that saved files share: numbers, a player's set, and a play with its certificate.

A schema checks a part of a file, and a function named `…_entry` writes one. An alias of the type
`Any` checks a part and then turns it into the model's own object, such as an array or a `Polytope`.
"""

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field, Tag

from privgame.inputs.documents import Listed
from privgame.models.checks import Floats, frozen
from privgame.models.errors import InputError
from privgame.models.maxmin.certificate import Evidence, Multipliers, Split
from privgame.models.maxmin.dynamics import Dynamics
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.models.maxmin.results import Draw, Mixture, Status, distribution_fault
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.maxmin.statements import Statement


def array(entries: Iterable[float]) -> Floats:
    return frozen(np.fromiter(entries, np.float64))


Json = dict[str, Any]
Number = Annotated[float, Field(ge=-1e100, le=1e100)]
Place = Annotated[int, Field(ge=0, lt=2**62)]
Numbers = Listed[Number]
Vector: Any = Annotated[Numbers, AfterValidator(array)]
Terms = Listed[Annotated[tuple[Place, Number], Field(strict=False)]]
Entries = Listed[Annotated[tuple[Place, Place, Number], Field(strict=False)]]


class Closed(BaseModel):
    """A part that refuses an unknown key, which could change what the file means."""

    model_config = ConfigDict(allow_inf_nan=False, strict=True, defer_build=True, extra="forbid")


def vector(what: str, entries: Sequence[float], count: int, of: str) -> Floats:
    if len(entries) != count:
        raise InputError(f"{what} has {len(entries)} entries, and there are {count} {of}.")
    return frozen(np.array(entries, np.float64))


def table(what: str, rows: list[Numbers], width: int) -> Floats:
    checked = [vector(f"a row of {what}", row, width, "columns") for row in rows]
    return np.reshape(checked, (len(rows), width))


def check_places(what: str, places: Iterable[int], count: int) -> None:
    if (last := max(places, default=-1)) >= count:
        raise InputError(f"{what} has the position {last}, and only {count} are counted from 0.")


def optional(**keys: object) -> Json:
    """The keys that have something to say."""
    return {key: value for key, value in keys.items() if value}


class _Bounded(Closed):
    name: str
    lower: Number | None
    upper: Number | None

    def span(self) -> tuple[float, float]:
        lower = -math.inf if self.lower is None else self.lower
        upper = math.inf if self.upper is None else self.upper
        if lower > upper:
            raise InputError(f"{self.name!r} has a lower bound above its upper one.")
        return lower, upper


class _Variable(_Bounded):
    integer: bool = False


class _Row(_Bounded):
    terms: Terms


class _Set(Closed):
    variables: Listed[_Variable]
    rows: Listed[_Row]

    def read(self) -> Polytope:
        variables = [Variable(v.name, *v.span(), v.integer) for v in self.variables]
        for row in self.rows:
            check_places(f"the row {row.name!r}", dict(row.terms), len(variables))
            if len(dict(row.terms)) < len(row.terms):
                raise InputError(f"the row {row.name!r} has a variable twice.")
        return Polytope.of(variables, [Row(r.name, dict(r.terms), *r.span()) for r in self.rows])


SavedSet: Any = Annotated[_Set, AfterValidator(_Set.read)]


def set_entry(polytope: Polytope) -> Json:
    def bounded(part: Variable | Row) -> Json:
        lower, upper = (end if math.isfinite(end) else None for end in (part.lower, part.upper))
        return {"name": part.name, "lower": lower, "upper": upper}

    return {
        "variables": [bounded(v) | optional(integer=v.integer) for v in polytope.variables],
        "rows": [bounded(row) | {"terms": list(row.terms.items())} for row in polytope.rows],
    }


class _Split(Closed):
    split: Literal["integer", "argument"]
    which: Place
    at: Number

    def read(self) -> Split:
        return Split(self.split == "integer", self.which, self.at)


class _Robust(Closed):
    multiplier: Number
    attack: Vector


class _Leaf(Closed):
    attack: Vector | None
    slopes: Vector
    rows: Vector
    robust: Listed[_Robust] = Field([])

    def read(self) -> Multipliers:
        robust = tuple((each.multiplier, each.attack) for each in self.robust)
        return Multipliers(self.attack, self.slopes, self.rows, robust)


_Node = Annotated[
    Annotated[_Leaf, Tag("a leaf")] | Annotated[_Split, Tag("a split")],
    Discriminator(lambda node: "a split" if type(node) is dict and "split" in node else "a leaf"),
]
# Whether it fits its stage is for a proof to say.
SavedTree: Any = Annotated[
    Listed[_Node], AfterValidator(lambda tree: tuple(n.read() for n in tree))
]


def node_entry(node: Split | Multipliers) -> Json:
    if isinstance(node, Split):
        kind = "integer" if node.integer else "argument"
        return {"split": kind, "which": node.which, "at": float(node.at)}
    leaf = {"attack": node.attack, "slopes": node.slopes + 0.0, "rows": node.rows + 0.0}
    return leaf | optional(robust=[{"multiplier": m, "attack": y} for m, y in node.robust])


class _Draw(Closed):
    probability: Number
    action: Numbers


class _ReleaseDraw(_Draw):
    action: Numbers = Field(alias="release")


class SavedPlay(Closed):
    value: Number
    action: Numbers | None
    mixture: Listed[_Draw] | None = None
    attack: Numbers

    def play(self, names: Sequence[Sequence[str]], mixed: bool) -> tuple[Mixture, Floats]:
        """The user's draws and the attack, given the names of each player's variables."""
        if self.action is not None and self.mixture is None:
            listed = [(1.0, self.action)]
        elif mixed and self.action is None and self.mixture:
            listed = [(each.probability, each.action) for each in self.mixture]
        else:
            raise InputError("each state needs one action, or if it is mixed a mixture.")
        ours, theirs = map(len, names)
        draws = tuple(Draw(p, vector("an action", x, ours, "variables")) for p, x in listed)
        return draws, vector("an attack", self.attack, theirs, "variables")


class SavedRelease(SavedPlay):
    """The context game calls an action a release."""

    action: Numbers | None = Field(alias="release")
    mixture: Listed[_ReleaseDraw] | None = None  # type: ignore[assignment]


class SavedDecision(SavedPlay):
    """A play with its own certificate."""

    tree: SavedTree | None = None
    reply: Listed[Numbers] | None = None
    witnesses: Listed[Vector] = Field([])

    def evidence(self) -> Evidence:
        reply = table("reply", self.reply, len(self.reply[0])) if self.reply else None
        return Evidence(self.tree, reply, witnesses=self.witnesses)


def play_entry(policy: MarkovPolicy, step: int, entry: int, key: str, mixed: bool = False) -> Json:
    """`key` is the name of the user's action. If `mixed`, even one draw is written as a mixture."""
    profile = policy.profiles[step]
    play: Json = {key: profile.points[entry]}
    if len(draws := profile.draws(entry)) > 1 or mixed:
        play = {key: None, "mixture": [{"probability": float(p), key: x} for p, x in draws]}
    return play | {"attack": profile.attacks[entry], "value": policy.step_values[step][entry]}


def evidence_entry(statement: Statement, step: int, entry: int) -> Json:
    tree, reply, _, witnesses = statement.certificate.get((step, entry), Evidence())
    slopes = None if reply is None else (reply + 0.0).tolist()
    return optional(tree=list(map(node_entry, tree or ())), reply=slopes, witnesses=witnesses)


class Entry(Closed):
    """One user's answer. `learning` is the record of a learner's run, and claims nothing."""

    version: Literal[2] = 2  # Only that version marked its entries.
    user: str | None
    kind: str = ""
    value: Number
    status: Status = Field(strict=False)
    solver: str
    tolerance: Annotated[float, Field(ge=0)] | None = None
    learning: object = None

    @staticmethod
    @abstractmethod
    def written(statement: Statement) -> Json:
        """The keys of this kind of entry, beyond those above. Arrays may stand for lists."""

    @abstractmethod
    def read(self) -> Statement:
        """All that it says, checked for form alone, so that a proof can name what is wrong."""

    def load(self) -> MarkovPolicy | StageResult:
        """The answer, once its actions are found to be allowed."""
        statement = self.read()
        for step, profile in enumerate(statement.policy.profiles):
            for entry, state in enumerate(profile.states.tolist()):
                if fault := self.fault(statement.policy.game.dynamics, state, profile.draws(entry)):
                    raise InputError(f"{statement.placed(fault, state, step)}.")
        return statement.result or statement.policy

    def fault(self, dynamics: Dynamics, state: int, draws: Mixture) -> str | None:
        stage = dynamics.stage(state)
        for _, action in draws:
            if violation := stage.violation(action):
                return f"the {stage.action_name} is infeasible: {violation}"
        return distribution_fault(draws)


class SingleEntry(Entry, SavedDecision):
    """The answer to a single stage."""

    def statement(self, stage: BaseStage, bound: float | None) -> Statement:
        draws, attack = self.play(stage.names, stage.mixed)
        about = self.status, self.solver, self.tolerance
        result = stage.result_type(stage, self.value, bound, draws, attack, *about)
        return Statement.of_stage(self.kind, result, self.user, self.evidence())
