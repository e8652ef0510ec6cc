"""A declared stage's result, and a stochastic game's policy, as JSON that holds no code."""

import math
from collections.abc import Iterable
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, JsonValue

from privgame.inputs.documents import Listed
from privgame.models.checks import Floats, Integers, frozen
from privgame.models.errors import InputError
from privgame.models.limits import MAX_SIGMOIDS, MAX_STATES
from privgame.models.maxmin.curves import Sigmoid
from privgame.models.maxmin.declared import DeclaredResult, DeclaredStage, State
from privgame.models.maxmin.dynamics import Arrays, Profile, Stages
from privgame.models.maxmin.form import Bilinear, StandardForm, Term
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.results import Draw, Mixture, Status, mean_release
from privgame.models.maxmin.sparse import Sparse
from privgame.models.maxmin.statements import GameStatement, StageStatement
from privgame.models.maxmin.stochastic import MarkovGame, checked_time, linked
from privgame.models.maxmin.strategies import StochasticPolicy
from privgame.saved.form_schema import (
    Closed,
    Entries,
    Json,
    Number,
    Numbers,
    Open,
    Place,
    SavedPolytope,
    SavedTree,
    StatusName,
    Terms,
    array,
    check_places,
    polytope_entry,
    read_tree,
    tree_entry,
    vector,
)

_Positive = Annotated[float, Field(gt=0, le=1e100)]
_SENSES = {"maximize": 1, "minimize": -1}


class _Bilinear(Closed):
    constant: Number
    x: Terms
    y: Terms
    xy: Entries


class _Sigmoid(Closed):
    name: str
    weight: _Positive
    steepness: _Positive
    inflection: Number
    offset: Number
    terms: Terms


class _Move(Closed):
    to: JsonValue
    chance: _Bilinear
    price: Number = 0.0


class _Stage(Closed):
    sense: Literal["maximize", "minimize"]
    mixed: bool
    user: SavedPolytope
    adversary: SavedPolytope
    sigmoids: Listed[_Sigmoid] = Field(max_length=MAX_SIGMOIDS)
    payoff: _Bilinear
    moves: Listed[_Move]


class _Draw(Open):
    probability: Number
    action: Numbers


class _Decision(Open):
    value: Number
    action: Numbers | None
    mixture: Listed[_Draw] | None = None
    attack: Numbers
    tree: SavedTree | None = None


class StageEntry(_Decision):
    user: str | None
    bound: Number | None
    status: StatusName
    solver: str
    stage: _Stage


class _Arrays(Closed):
    shape: Listed[Place] = Field(min_length=3, max_length=3)
    rewards: Numbers
    rows: Listed[Place]
    next_states: Listed[Place]
    chances: Numbers


class _Game(Closed):
    discount: Number
    horizon: int | None
    states: Listed[JsonValue] | None = Field(None, max_length=MAX_STATES)
    stages: Listed[_Stage] | None = None
    arrays: _Arrays | None = None


class GameEntry(Open):
    user: str | None
    value: Number
    error_bound: float | None
    status: StatusName
    solver: str
    game: _Game
    steps: Listed[Listed[_Decision]]


def stage_entry(statement: StageStatement) -> Json:
    result = statement.result
    return {
        "user": statement.user,
        "kind": "stage",
        "value": result.value,
        "bound": result.bound,
        "status": str(result.status),
        "solver": result.solver,
        **_play_entry(result.draws, result.attack),
        "stage": _stage_entry(result.stage),
        "tree": statement.tree and tree_entry(statement.tree),
    }


def game_entry(statement: GameStatement) -> Json:
    policy, game, trees = statement.policy, statement.policy.game, statement.trees
    steps = [
        [
            {"value": value, **_play_entry(profile.draws(at), profile.attacks[at])}
            | ({"tree": tree_entry(trees[step, at])} if (step, at) in trees else {})
            for at, value in enumerate(policy.step_values[step].tolist())
        ]
        for step, profile in enumerate(policy.profiles)
    ]
    return {
        "user": statement.user,
        "kind": "stochastic_game",
        "value": statement.value,
        "error_bound": policy.error_bound,
        "status": str(policy.status),
        "solver": policy.solver,
        "game": {"discount": game.discount, "horizon": game.horizon, **_dynamics_entry(game)},
        "steps": steps,
    }


def stage_statement(entry: StageEntry) -> StageStatement:
    stage = _stage(entry.stage)
    draws, attack = _play(entry, stage.form.user, stage.form.adversary, stage.mixed)
    about = (Status(entry.status), entry.solver)
    result = DeclaredResult(stage, entry.value, entry.bound, draws, attack, *about)
    return StageStatement(result, None if entry.tree is None else read_tree(entry.tree), entry.user)


def game_statement(entry: GameEntry) -> GameStatement:
    """The game's chances have not been checked, and it says so."""
    game = _game(entry.game)
    if list(map(len, entry.steps)) != list(map(len, game.schedule)):
        raise InputError("steps must have an entry for each state in play, at each step.")
    profiles = tuple(map(_profile, [game] * len(entry.steps), game.schedule, entry.steps))
    values = tuple(array([each.value for each in step]) for step in entry.steps)
    about = (entry.error_bound, Status(entry.status), entry.solver)
    trees = {
        (step, at): read_tree(each.tree)
        for step, decisions in enumerate(entry.steps)
        for at, each in enumerate(decisions)
        if each.tree is not None
    }
    policy = StochasticPolicy(game, profiles, values, *about)
    return GameStatement(policy, entry.value, trees, entry.user)


def _play_entry(draws: Mixture, attack: Floats) -> Json:
    if len(draws) == 1:
        return {"action": draws[0].release.tolist(), "attack": attack.tolist()}
    mixture = [{"probability": float(chance), "action": x.tolist()} for chance, x in draws]
    return {"action": None, "mixture": mixture, "attack": attack.tolist()}


def _stage_entry(stage: DeclaredStage) -> Json:
    form, sigmoids, prices = stage.form, [], stage.prices or (0.0,) * len(stage.moves)
    arguments = zip(form.offsets.tolist(), form.arguments.by_row(), strict=True)
    for (name, weight, curve), (offset, terms) in zip(form.terms, arguments, strict=True):
        assert isinstance(curve, Sigmoid)  # Only a built-in stage has any other.
        shape = {"steepness": curve.steepness, "inflection": curve.inflection}
        sigmoids.append({"name": name, "weight": weight, **shape, "offset": offset, "terms": terms})
    return {
        "sense": "maximize" if stage.sense > 0 else "minimize",
        "mixed": stage.mixed,
        "user": polytope_entry(form.user),
        "adversary": polytope_entry(form.adversary),
        "sigmoids": sigmoids,
        "payoff": _bilinear_entry(form.base),
        "moves": [
            {"to": to, "chance": _bilinear_entry(chance), **({"price": price} if price else {})}
            for to, chance, price in zip(stage.moves, form.priced, prices, strict=True)
        ],
    }


def _bilinear_entry(part: Bilinear) -> Json:
    x, y = ([(at, a) for at, a in enumerate(each.tolist()) if a] for each in (part.x, part.y))
    return {"constant": float(part.constant), "x": x, "y": y, "xy": part.xy.entries()}


def _dynamics_entry(game: MarkovGame) -> Json:
    if isinstance(game.dynamics, Stages):
        return {"states": game.states, "stages": list(map(_stage_entry, game.dynamics.stages))}
    rewards, moves = game.dynamics.rewards, game.dynamics.transitions.tocoo()
    arrays = {"shape": rewards.shape, "rewards": rewards.ravel().tolist()}
    law = {"rows": moves.row, "next_states": moves.col, "chances": moves.data}
    return {"arrays": arrays | {name: each.tolist() for name, each in law.items()}}


def _stage(saved: _Stage) -> DeclaredStage:
    user, adversary = saved.user.read(), saved.adversary.read()
    names, shape = (*user.names, *adversary.names), (len(user), len(adversary))
    if not (user.bounded and adversary.bounded) or adversary.integer.any():
        raise InputError("every variable needs finite bounds, and only the user's may be integers.")
    if len(set(names)) < len(names):
        raise InputError("two variables of a stage have one name.")
    arguments = [(j, at, a) for j, each in enumerate(saved.sigmoids) for at, a in each.terms]
    form = StandardForm(
        user,
        adversary,
        tuple(Term(s.name, s.weight, Sigmoid(s.steepness, s.inflection)) for s in saved.sigmoids),
        _sparse("a sigmoid", (len(saved.sigmoids), len(user)), arguments),
        array([each.offset for each in saved.sigmoids]),
        _bilinear(saved.payoff, shape),
        tuple(_bilinear(move.chance, shape) for move in saved.moves),
    )
    moves, prices = _states(move.to for move in saved.moves), [m.price for m in saved.moves]
    return DeclaredStage(form, saved.mixed, _SENSES[saved.sense], moves, tuple(prices))


def _bilinear(saved: _Bilinear, shape: tuple[int, int]) -> Bilinear:
    x, y = (
        _sparse("a linear term", (1, count), [(0, at, a) for at, a in terms]).dense()[0]
        for terms, count in zip((saved.x, saved.y), shape, strict=True)
    )
    return Bilinear.of(shape, saved.constant, x, y, _sparse("a product", shape, saved.xy))


def _sparse(what: str, shape: tuple[int, int], entries: list[tuple[int, int, float]]) -> Sparse:
    for axis, count in enumerate(shape):
        check_places(what, (each[axis] for each in entries), count)
    return Sparse.from_entries(shape, entries)


def _states(saved: Iterable[JsonValue]) -> tuple[State, ...]:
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


def _game(saved: _Game) -> MarkovGame:
    discount, horizon = checked_time(saved.discount, saved.horizon)
    if saved.arrays is not None and saved.states is None and saved.stages is None:
        arrays = _arrays(saved.arrays)
        return MarkovGame(range(len(arrays)), arrays, discount, horizon, arrays.excess)
    if saved.arrays or not saved.states or len(saved.states) != len(saved.stages or ()):
        raise InputError("its game needs either arrays, or states with a stage for each.")
    stages = dict(zip(_states(saved.states), map(_stage, saved.stages or ()), strict=True))
    doubt = "The chances in a file have not been checked."
    return MarkovGame(list(stages), linked(stages, horizon), discount, horizon, doubt=doubt)


def _arrays(saved: _Arrays) -> Arrays:
    from scipy.sparse import coo_array

    size = math.prod(saved.shape)
    rewards = vector("rewards", saved.rewards, size, "triples of a state and two actions")
    if not size or not len(saved.rows) == len(saved.next_states) == len(saved.chances):
        raise InputError("arrays needs rewards, and as many rows and next_states as chances.")
    check_places("rows", saved.rows, size)
    check_places("next_states", saved.next_states, saved.shape[0])
    places = (np.array(saved.rows, np.intp), np.array(saved.next_states, np.intp))
    moves = coo_array((array(saved.chances), places), shape=(size, saved.shape[0]))
    return Arrays.of(rewards.reshape(saved.shape), moves)


def _profile(game: MarkovGame, places: Integers, saved: list[_Decision]) -> Profile:
    dynamics = game.dynamics
    plays = [
        _play(
            each, *dynamics.players(at), isinstance(dynamics, Stages) and dynamics.stages[at].mixed
        )
        for at, each in zip(places.tolist(), saved, strict=True)
    ]
    points, attacks = [mean_release(draws) for draws, _ in plays], [attack for _, attack in plays]
    if isinstance(dynamics, Arrays):
        return Profile(places, frozen(np.array(points)), frozen(np.array(attacks)))
    mixtures = {at: draws for at, (draws, _) in enumerate(plays) if len(draws) > 1}
    return Profile(places, tuple(points), tuple(attacks), mixtures)


def _play(
    saved: _Decision, user: Polytope, adversary: Polytope, mixed: bool
) -> tuple[Mixture, Floats]:
    if saved.action is not None and saved.mixture is None:
        listed = [(1.0, saved.action)]
    elif mixed and saved.action is None and len(saved.mixture or ()) > 1:
        listed = [(each.probability, each.action) for each in saved.mixture or ()]
    else:
        raise InputError("each state needs an action, or if it is mixed a mixture of two or more.")
    draws = tuple(Draw(p, vector("an action", x, len(user), "variables")) for p, x in listed)
    return draws, vector("an attack", saved.attack, len(adversary), "variables")
