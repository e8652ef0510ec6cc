"""A policy of the context game, and the answer to one of its stages, as JSON."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, cast

import numpy as np
from pydantic import Field, create_model

from privgame.inputs.documents import Listed
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.missing_code import with_stand_ins
from privgame.models.context.policy import Policy
from privgame.models.context.restrictions import OwnRows
from privgame.models.context.settings import OF_CONTEXT, OF_GAME, OF_STAGE, Kind, Setting
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.certificate import Certificate, Evidence
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.stage import StageResult
from privgame.models.maxmin.statements import ContextFigures, Statement
from privgame.saved.form_schema import (
    Closed,
    Entries,
    Entry,
    Json,
    Number,
    Numbers,
    Place,
    SavedRelease,
    SavedSet,
    SavedTree,
    SingleEntry,
    Vector,
    array,
    check_places,
    evidence_entry,
    node_entry,
    optional,
    play_entry,
    set_entry,
    table,
)

_CODE = tuple(each.name for each in OF_GAME if each.kind is Kind.CODE)
# Every release has written these, so a file without one is damaged, and no default stands in.
_ALWAYS = {"sensitive", "weights", "power", "steepness", "threshold", "discount", "omega"}
_ALWAYS |= {"carryover", "escalation", "price", "prior", "transitions"}
_TYPES = {
    Kind.NUMBER: float | None,
    Kind.PER_SENSOR: Numbers | None,
    Kind.LEVELS: Listed[Numbers | None] | None,
    Kind.POWER: Number | Literal["unlimited"],
    Kind.SWITCH: bool | None,
    Kind.ADVERSARY: str,
    Kind.SENSORS: Listed[str] | None,
    Kind.SENSITIVE: Listed[str] | dict[str, Number],
}


def _schema(settings: Iterable[Setting], required: set[str], **more: object) -> Any:
    """The keywords of a `Stage` or a `Game`, from the table of settings."""
    types = {each.name: _TYPES[each.kind] for each in settings if each.kind in _TYPES} | more
    fields: Json = {name: (kind, ... if name in required else None) for name, kind in types.items()}
    return create_model("Settings", __base__=Closed, **fields)


_Own: Any = _schema(OF_CONTEXT, set(), constraints=SavedSet | None)
_Stage: Any = _schema(OF_STAGE, _ALWAYS, constraints=SavedSet | None, price=Number)
_Game: Any = _schema(
    OF_GAME, _ALWAYS, by_context=dict[str, _Own], prior=Numbers, transitions=Entries
)


def _keywords(saved: Closed, weights: Numbers | None) -> Json:
    given = {name: value for name, value in saved if name in saved.model_fields_set}
    if "constraints" in given:
        given["constraints"] = _constraints(given["constraints"], weights)
    return given


def _constraints(rows: Polytope | None, weights: Numbers | None) -> tuple[OwnRows, ...]:
    if rows is None:
        return ()
    count = len(weights or ())
    ours = {each[1:] for each in rows.variables[: count + 2]}
    if rows.names[count : count + 2] != ("accuracy", "leak") or ours != {(0, 1, False)}:
        raise InputError(
            "the variables of its constraints must begin with the releases, the accuracy and the "
            "leak, each from 0 to 1."
        )
    return (OwnRows("saved constraints", rows),)


def _settings_entry(settings: Mapping[str, Any]) -> Json:
    """Certifying has turned any constraints into one set of rows."""
    entry = {name: value for name, value in settings.items() if name not in _CODE}
    if "constraints" in settings:
        rows = settings["constraints"]
        entry["constraints"] = set_entry(rows[0].polytope) if rows else None
    return entry


def read_chain(transitions: Entries, contexts: Sequence[str], prior: Sequence[float]) -> Chain:
    from scipy import sparse

    size, moves = len(contexts), np.array(transitions).reshape(-1, 3)
    if not len(moves) or moves[:, :2].max() >= size:
        raise InputError(f"its transitions must join contexts numbered from 0 to {size - 1}.")
    starts, ends = moves[:, :2].T.astype(np.intp)
    matrix = sparse.coo_array((moves[:, 2], (starts, ends)), shape=(size, size))
    return Chain(matrix, contexts, prior)


class ContextStageEntry(SavedRelease, SingleEntry):
    upper_bound: Number | None
    stage: _Stage

    @staticmethod
    def written(statement: Statement) -> Json:
        result = cast(StageResult, statement.result)
        if "quality" in (stage := cast(Stage, result.stage)).extensions:
            raise InputError("This stage's quality curve is Python code, which a file cannot hold.")
        return {
            "upper_bound": result.bound,
            **play_entry(statement.policy, 0, 0, "release", stage.mixed),
            **evidence_entry(statement, 0, 0),
            "stage": _settings_entry(stage.settings()),
        }

    def read(self) -> Statement:
        return self.statement(Stage(**_keywords(self.stage, self.stage.weights)), self.upper_bound)


class _State(SavedRelease):
    breached: bool | None
    price: Number


class _Context(Closed):
    name: str
    sensitive: bool
    prior: Number
    sensitivity: Number
    states: Listed[_State]


class _OwnEvidence(Closed):
    """For one context. `trees` and `witnesses` have an entry for each of its states."""

    attacks: Listed[Numbers] | None = None
    trees: Listed[Place | None] = Field(default=[])
    witnesses: Listed[Listed[Vector]] = Field(default=[])


class _Certificate(Closed):
    """The usual stage's attacks are written once, and states name a tree by its position."""

    attacks: Listed[Numbers]
    trees: Listed[SavedTree] = Field(default=[])
    contexts: Listed[_OwnEvidence] = Field(default=[])

    def read(self, game: Game) -> Certificate:
        chosen = (at for each in self.contexts for at in each.trees if at is not None)
        check_places("the certificate's choice of a tree", chosen, len(self.trees))
        count, nothing, certificate = len(game.stage.sensors), _OwnEvidence(), {}
        usual = table("attacks", self.attacks, count)
        for state, (context, column) in enumerate(np.ndindex(game.shape)):
            own = _item(self.contexts, context, nothing)
            certificate[0, state] = Evidence(
                None if (at := _item(own.trees, column, None)) is None else self.trees[at],
                attacks=usual if own.attacks is None else table("attacks", own.attacks, count),
                witnesses=_item(own.witnesses, column, ()),
            )
        return certificate


def _item(items: list[Any], at: int, absent: object) -> Any:
    return items[at] if at < len(items) else absent


def _certificate_entry(certificate: Certificate, game: Game) -> Json | None:
    entry: Json = {"attacks": []}
    contexts: list[Json] = [{} for _ in game.contexts]
    trees = {id(each.tree): each.tree for each in certificate.values() if each.tree}
    places, columns = {key: at for at, key in enumerate(trees)}, game.shape[1]
    for (_, state), (tree, _, attacks, witnesses) in certificate.items():
        context, column = divmod(state, columns)
        own = contexts[context]
        if attacks is not None:
            holder = entry if game.stages[context].key == game.stage.key else own
            holder["attacks"] = attacks
        if tree:
            own.setdefault("trees", [None] * columns)[column] = places[id(tree)]
        if witnesses:
            own.setdefault("witnesses", [[]] * columns)[column] = witnesses
    if any(contexts):
        entry |= {"trees": [list(map(node_entry, t)) for t in trees.values()], "contexts": contexts}
    return entry if certificate else None


class ContextEntry(Entry):
    error_bound: float | None
    omega: Number
    sensors: Listed[str]
    contexts: Listed[_Context] = Field(min_length=1)
    self_contained: bool | None = None
    custom_code: Listed[Literal["constraints", "quality"]]
    game: _Game
    constraints: SavedSet | None = None
    certificate: _Certificate | None = None

    @staticmethod
    def written(statement: Statement) -> Json:
        policy = cast(Policy, statement.policy)
        game, columns, sensitive = policy.game, policy.game.shape[1], set(policy.game.sensitive)
        if any(not game.dynamics.stage(at).mixed for at in policy.profiles[0].mixtures):
            raise InputError("This policy randomises, so its file needs a game with mixed=True.")
        code = [name for name in _CODE if name in {*policy.custom_code, *game.extensions}]
        settings = _settings_entry(game.settings())
        rows = settings.pop("constraints", None)  # The usual stage's stand beside the game.
        settings |= {"prior": game.chain.prior, "transitions": game.chain.transitions()}
        for name, own in game.by_context.items():
            settings["by_context"][name] = _settings_entry(own)
        if "quality" in code:
            settings["omega"] = game.omega  # [7] cannot be recomputed without the curve
        states = [
            {"breached": breached, "price": policy.prices.item(at)}
            | play_entry(policy, 0, at, "release", game.stages[at // columns].mixed)
            for at, (_, breached) in enumerate(game.states)
        ]
        return {
            "error_bound": policy.error_bound,
            "omega": game.omega,
            "sensors": policy.sensors,
            "contexts": [
                {
                    "name": name,
                    "sensitive": name in sensitive,
                    "prior": game.chain.prior[at],
                    "sensitivity": game.sensitivity[at],
                    "states": states[at * columns : (at + 1) * columns],
                }
                for at, name in enumerate(game.contexts)
            ],
            "self_contained": not code,
            "custom_code": code,
            "game": settings,
            **optional(constraints=rows),
            "certificate": _certificate_entry(statement.certificate, game),
        }

    def read(self) -> Statement:
        weights, names = self.game.weights, [each.name for each in self.contexts]
        settings = _keywords(self.game, weights)
        for name, own in settings.get("by_context", {}).items():
            settings["by_context"][name] = _keywords(own, weights)
        chain = read_chain(settings.pop("transitions"), names, settings.pop("prior"))
        game = Game(chain, **settings, constraints=_constraints(self.constraints, weights))
        has_rows, code = "constraints" in game.extensions, self.custom_code
        if self.self_contained == bool(code) or (has_rows and "constraints" not in code):
            raise InputError(
                f"it is inconsistent: custom_code is {code}, self_contained is "
                f"{str(self.self_contained).lower()}, and it holds {'no ' * (not has_rows)}"
                "constraints."
            )
        figures = ContextFigures(
            self.omega,
            array(each.prior for each in self.contexts),
            array(each.sensitivity for each in self.contexts),
            tuple(each.name for each in self.contexts if each.sensitive),
        )
        certificate = self.certificate.read(game) if self.certificate else {}
        return Statement("context_game", self.policy(game), self.value, certificate, figures)

    def load(self) -> Policy:
        policy = cast(Policy, super().load())
        return replace(policy, game=with_stand_ins(policy.game, policy.custom_code))

    def policy(self, game: Game) -> Policy:
        if tuple(self.sensors) != game.stage.sensors:
            raise InputError("its sensors are not those of its game.")
        plays, names = [], game.stage.names
        for context, stage in zip(self.contexts, game.stages, strict=True):
            if tuple(state.breached for state in context.states) != (needed := game.breach_states):
                raise InputError(f"{context.name!r} needs the states breached = {needed}.")
            plays += [state.play(names, stage.mixed) for state in context.states]
        states = [state for context in self.contexts for state in context.states]
        return Policy(
            game,
            (Profile.of(game.schedule[0], *zip(*plays, strict=True)),),
            (array(state.value for state in states),),
            *(self.error_bound, self.status, self.solver, self.user, self.tolerance),
            prices=array(state.price for state in states).reshape(game.shape),
            custom_code=tuple(self.custom_code),
        )
