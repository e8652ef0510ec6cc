"""A policy of the context game, as JSON. Its states share their certificates."""

from typing import Literal

import numpy as np
from pydantic import Field

from privgame.inputs.documents import Listed
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.certificate import Certificate, Evidence
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.results import Status
from privgame.models.maxmin.statements import ContextFigures, Statement
from privgame.saved.form_schema import (
    Closed,
    Json,
    Number,
    Numbers,
    Place,
    SavedPolytope,
    array,
    check_places,
)
from privgame.saved.play_schema import (
    Entry,
    SavedRelease,
    SavedTree,
    heading,
    play_entry,
    read_tree,
    table,
    tree_entry,
)
from privgame.saved.settings_schema import CODE, SavedGame, game_settings, read_game, rows_entry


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
    trees: Listed[Place | None] = Field(default_factory=list)
    witnesses: Listed[Listed[Numbers]] = Field(default_factory=list)


class _Certificate(Closed):
    attacks: Listed[Numbers]
    trees: Listed[SavedTree] = Field(default_factory=list)
    contexts: Listed[_OwnEvidence] = Field(default_factory=list)

    def read(self, game: Game) -> Certificate:
        count, trees = len(game.stage.sensors), dict(enumerate(map(read_tree, self.trees)))
        chosen = (at for each in self.contexts for at in each.trees if at is not None)
        check_places("the certificate's choice of a tree", chosen, len(trees))
        usual, certificate = table("attacks", self.attacks, count), {}
        contexts, nothing = dict(enumerate(self.contexts)), _OwnEvidence()
        for state, (context, column) in enumerate(np.ndindex(game.shape)):
            own = contexts.get(context, nothing)
            tree, witnesses = own.trees[column:][:1], own.witnesses[column:][:1]
            certificate[0, state] = Evidence(
                trees[tree[0]] if tree and tree[0] is not None else None,
                attacks=usual if own.attacks is None else table("attacks", own.attacks, count),
                witnesses=[array(each) for listed in witnesses for each in listed],
            )
        return certificate


class ContextEntry(Entry):
    error_bound: float | None
    omega: Number
    sensors: Listed[str]
    contexts: Listed[_Context] = Field(min_length=1)
    self_contained: bool | None = None
    custom_code: Listed[Literal["constraints", "quality"]]
    game: SavedGame
    constraints: SavedPolytope | None = None
    certificate: _Certificate | None = None

    def read(self) -> Statement:
        game = read_game(self.game, [each.name for each in self.contexts], self.constraints)
        has_rows = "constraints" in game.extensions
        if self.self_contained == bool(self.custom_code) or (
            has_rows and "constraints" not in self.custom_code
        ):
            raise InputError(
                f"it is inconsistent: custom_code is {self.custom_code}, self_contained is "
                f"{str(self.self_contained).lower()}, and it holds {'no ' * (not has_rows)}"
                "constraints."
            )
        figures = ContextFigures(
            self.omega,
            array([each.prior for each in self.contexts]),
            array([each.sensitivity for each in self.contexts]),
            tuple(each.name for each in self.contexts if each.sensitive),
        )
        certificate = {} if self.certificate is None else self.certificate.read(game)
        return Statement(self.policy(game), self.value, certificate, figures)

    def policy(self, game: Game) -> Policy:
        if tuple(self.sensors) != game.stage.sensors:
            raise InputError("its sensors are not those of its game.")
        plays = []
        for context, stage in zip(self.contexts, game.stages, strict=True):
            if tuple(state.breached for state in context.states) != game.breach_states:
                raise InputError(
                    f"{context.name!r} needs the states breached = {game.breach_states}."
                )
            plays += [state.play(stage.names, stage.mixed) for state in context.states]
        states = [state for context in self.contexts for state in context.states]
        return Policy(
            game,
            (Profile.of(game.schedule[0], *zip(*plays, strict=True)),),
            (array([state.value for state in states]),),
            *(self.error_bound, Status(self.status), self.solver, self.user, self.tolerance),
            prices=array([state.price for state in states]).reshape(game.shape),
            custom_code=tuple(self.custom_code),
        )


def context_entry(statement: Statement, policy: Policy) -> Json:
    """The policy's game has its constraints as rows."""
    game, sensitive = policy.game, set(policy.game.sensitive)
    code = [name for name in CODE if name in {*policy.custom_code, *game.extensions}]
    settings = game_settings(game)
    if "quality" in code:
        settings["omega"] = game.omega  # [7] cannot be recomputed without the curve
    return heading(statement) | {
        "error_bound": policy.error_bound,
        "omega": game.omega,
        "sensors": list(policy.sensors),
        "contexts": [
            {
                "name": name,
                "sensitive": name in sensitive,
                "prior": float(game.chain.prior[context]),
                "sensitivity": float(game.sensitivity[context]),
                "states": [_state_entry(policy, context, r) for r in range(game.shape[1])],
            }
            for context, name in enumerate(game.contexts)
        ],
        "self_contained": not code,
        "custom_code": code,
        "game": settings,
        **({"constraints": rows_entry(game.stage)} if game.stage.constraints else {}),
        "certificate": _certificate_entry(statement.certificate, game),
    }


def _state_entry(policy: Policy, context: int, column: int) -> Json:
    play = policy.plays[context][column], policy.attacks[context, column]
    return {
        "breached": policy.game.breach_states[column],
        "price": float(policy.prices[context, column]),
        **play_entry(*play, "release", policy.game.stages[context].mixed),
        "value": float(policy.values[context, column]),
    }


def _certificate_entry(certificate: Certificate, game: Game) -> Json | None:
    """The usual stage's attacks are written once, and states name a tree by its position."""
    entry: Json = {"attacks": []}
    contexts: list[Json] = [{} for _ in game.contexts]
    trees = {id(each.tree): each.tree for each in certificate.values() if each.tree}
    places, columns = {key: at for at, key in enumerate(trees)}, game.shape[1]
    for (_, state), (tree, _, attacks, witnesses) in certificate.items():
        context, column = divmod(state, columns)
        own = contexts[context]
        if attacks is not None:
            holder = entry if game.stages[context].key == game.stage.key else own
            holder["attacks"] = holder.get("attacks") or attacks.tolist()
        if tree:
            own.setdefault("trees", [None] * columns)[column] = places[id(tree)]
        if witnesses:
            own.setdefault("witnesses", [[]] * columns)[column] = [w.tolist() for w in witnesses]
    if any(contexts):
        entry |= {"trees": list(map(tree_entry, trees.values())), "contexts": contexts}
    return entry if certificate else None
