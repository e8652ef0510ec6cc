"""A policy of the context game, or the answer to one of its stages, as JSON."""

from typing import Literal

import numpy as np
from pydantic import Field

from privgame.inputs.documents import Listed
from privgame.models.checks import Floats, numbers
from privgame.models.context.game import Game
from privgame.models.context.policy import Certificate, Policy
from privgame.models.context.results import StageResult
from privgame.models.context.stage import Stage
from privgame.models.context.statements import ContextStageStatement, PolicyStatement
from privgame.models.errors import InputError
from privgame.models.maxmin.certificate import Tree
from privgame.models.maxmin.results import Draw, Mixture, Status, mean_release
from privgame.saved.form_schema import (
    Json,
    Number,
    Numbers,
    Open,
    Place,
    SavedDraw,
    SavedPolytope,
    SavedTree,
    StatusName,
    array,
    check_places,
    mixture_entry,
    read_mixture,
    read_tree,
    tree_entry,
    vector,
)
from privgame.saved.settings_schema import (
    CODE,
    SavedGame,
    SavedStage,
    game_settings,
    read_game,
    read_stage,
    rows_entry,
    stage_settings,
)


class _Play(Open):
    release: Numbers | None
    mixture: Listed[SavedDraw] | None = None
    attack: Numbers
    value: Number


class _State(_Play):
    breached: bool | None
    price: Number


class StageEntry(_Play):
    user: str | None
    upper_bound: Number | None
    status: StatusName
    solver: str
    stage: SavedStage
    tree: SavedTree | None = None
    witnesses: Listed[Numbers] = Field(default_factory=list)


class _Context(Open):
    name: str
    sensitive: bool
    prior: Number
    sensitivity: Number
    states: Listed[_State]


class _Evidence(Open):
    """For one context. `trees` and `witnesses` have an entry for each of its states."""

    attacks: Listed[Numbers] | None = None
    trees: Listed[Place | None] = Field(default_factory=list)
    witnesses: Listed[Listed[Numbers]] = Field(default_factory=list)


class _Certificate(Open):
    attacks: Listed[Numbers]
    trees: Listed[SavedTree] = Field(default_factory=list)
    contexts: Listed[_Evidence] = Field(default_factory=list)


class Entry(Open):
    user: str | None
    value: Number
    error_bound: float | None
    omega: Number
    status: StatusName
    solver: str
    sensors: Listed[str]
    contexts: Listed[_Context] = Field(min_length=1)
    self_contained: bool | None = None
    custom_code: Listed[Literal["constraints", "quality"]]
    game: SavedGame
    constraints: SavedPolytope | None = None
    certificate: _Certificate | None = None


def policy_entry(policy: Policy) -> Json:
    """Of a policy that has its certificate, and its constraints as rows."""
    game, sensitive = policy.game, set(policy.game.sensitive)
    code = [name for name in CODE if name in {*policy.custom_code, *game.extensions}]
    settings = game_settings(game)
    if "quality" in code:
        settings["omega"] = game.omega  # [7] cannot be recomputed without the curve
    return {
        "user": policy.user,
        "value": policy.value,
        "error_bound": policy.error_bound,
        "omega": game.omega,
        "status": str(policy.status),
        "solver": policy.solver,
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
        "certificate": policy.certificate and _certificate_entry(policy.certificate, game),
    }


def stage_entry(statement: ContextStageStatement) -> Json:
    result = statement.result
    if "quality" in result.stage.extensions:
        raise InputError("This stage's quality curve is Python code, which a file cannot hold.")
    return {
        "user": statement.user,
        "kind": "context_stage",
        "value": result.value,
        "upper_bound": result.upper_bound,
        "status": str(result.status),
        "solver": result.solver,
        **play_entry(result.draws, result.stage.mixed),
        "attack": result.attack.tolist(),
        "stage": stage_settings(result.stage),
        "tree": statement.tree and tree_entry(statement.tree),
        "witnesses": [each.tolist() for each in statement.witnesses],
    }


def play_entry(draws: Mixture, mixed: bool) -> Json:
    if mixed:
        return {"release": None, "mixture": mixture_entry(draws)}
    return {"release": draws[0].release.tolist()}


def statement_of(entry: Entry, game: Game | None = None) -> PolicyStatement:
    """`game` spares the building of one, where the entry is known to have been made from it."""
    game = game or read_game(entry.game, [each.name for each in entry.contexts], entry.constraints)
    if entry.self_contained == bool(entry.custom_code) or (
        "constraints" in game.extensions and "constraints" not in entry.custom_code
    ):
        raise InputError(
            f"it is inconsistent: custom_code is {entry.custom_code}, self_contained is "
            f"{str(entry.self_contained).lower()}, and it holds "
            f"{'' if 'constraints' in game.extensions else 'no '}constraints."
        )
    if tuple(entry.sensors) != game.stage.sensors:
        raise InputError("its sensors are not those of its game.")
    for context in entry.contexts:
        if tuple(state.breached for state in context.states) != game.breach_states:
            raise InputError(f"{context.name!r} needs the states breached = {game.breach_states}.")
    rows, count = [context.states for context in entry.contexts], len(entry.sensors)
    policy = Policy(
        game,
        tuple(
            tuple(_draws(state, stage) for state in row)
            for row, stage in zip(rows, game.stages, strict=True)
        ),
        numbers("attacks", [_attacks([state.attack for state in row], count) for row in rows]),
        numbers("prices", [[state.price for state in row] for row in rows]),
        numbers("values", [[state.value for state in row] for row in rows]),
        entry.error_bound,
        Status(entry.status),
        entry.solver,
        entry.user,
        None if entry.certificate is None else _certificate(entry.certificate, count),
        tuple(entry.custom_code),
    )
    return PolicyStatement(
        policy,
        entry.value,
        entry.omega,
        np.array([context.prior for context in entry.contexts]),
        np.array([context.sensitivity for context in entry.contexts]),
        tuple(context.name for context in entry.contexts if context.sensitive),
    )


def stage_statement(entry: StageEntry) -> ContextStageStatement:
    stage = read_stage(entry.stage)
    draws = _draws(entry, stage)
    mean, (attack,) = mean_release(draws), _attacks([entry.attack], len(stage.weights))
    result = StageResult(
        stage,
        entry.value,
        entry.upper_bound,
        None if stage.mixed else mean,
        attack,
        stage.accuracy(mean),
        stage.leak_against(mean, attack),
        Status(entry.status),
        entry.solver,
        draws if stage.mixed else None,
    )
    tree = None if entry.tree is None else read_tree(entry.tree)
    return ContextStageStatement(result, tree, list(map(array, entry.witnesses)), entry.user)


def _state_entry(policy: Policy, context: int, column: int) -> Json:
    return {
        "breached": policy.game.breach_states[column],
        "price": float(policy.prices[context, column]),
        **play_entry(policy.plays[context][column], policy.game.stages[context].mixed),
        "attack": policy.attacks[context, column].tolist(),
        "value": float(policy.values[context, column]),
    }


def _certificate_entry(certificate: Certificate, game: Game) -> Json:
    """States that share a tree name it by its position."""
    entry: Json = {"attacks": [] if certificate.attacks is None else certificate.attacks.tolist()}
    trees: dict[int, Tree] = {id(tree): tree for tree in certificate.trees.values()}
    places = {key: place for place, key in enumerate(trees)}
    contexts: list[Json] = [{} for _ in game.contexts]
    for context, attacks in certificate.own_attacks.items():
        contexts[context]["attacks"] = attacks.tolist()
    for (context, column), tree in certificate.trees.items():
        contexts[context].setdefault("trees", [None] * game.shape[1])[column] = places[id(tree)]
    for (context, column), witnesses in certificate.witnesses.items():
        listed = [each.tolist() for each in witnesses]
        contexts[context].setdefault("witnesses", [[]] * game.shape[1])[column] = listed
    if any(contexts):
        entry |= {"trees": list(map(tree_entry, trees.values())), "contexts": contexts}
    return entry


def _certificate(saved: _Certificate, count: int) -> Certificate:
    trees, contexts = list(map(read_tree, saved.trees)), list(enumerate(saved.contexts))
    places = {
        (c, r): at for c, each in contexts for r, at in enumerate(each.trees) if at is not None
    }
    check_places("the certificate's choice of a tree", places.values(), len(trees))
    return Certificate(
        _attacks(saved.attacks, count),
        {state: trees[at] for state, at in places.items()},
        {(c, r): list(map(array, w)) for c, each in contexts for r, w in enumerate(each.witnesses)},
        {c: _attacks(each.attacks, count) for c, each in contexts if each.attacks is not None},
    )


def _draws(play: _Play, stage: Stage) -> Mixture:
    count = len(stage.weights)
    if stage.mixed and play.mixture and play.release is None:
        return read_mixture(play.mixture, count, "sensors")
    if stage.mixed or play.release is None or play.mixture is not None:
        raise InputError(
            "each state needs a mixture if the game is mixed, and otherwise a release."
        )
    return (Draw(1.0, vector("a release", play.release, count, "sensors")),)


def _attacks(rows: list[list[float]], count: int) -> Floats:
    return np.array([vector("an attack", row, count, "sensors") for row in rows]).reshape(-1, count)
