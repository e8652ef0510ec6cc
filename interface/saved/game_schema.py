"""A stochastic game and its policy, as JSON."""

import math

import numpy as np
from pydantic import Field, JsonValue

from privgame.inputs.documents import Listed
from privgame.models.errors import InputError
from privgame.models.limits import MAX_STATES
from privgame.models.maxmin.arrays import Arrays
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame, checked_time
from privgame.models.maxmin.moves import Stages, linked
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.results import Status
from privgame.models.maxmin.statements import Statement
from privgame.saved.form_schema import (
    Closed,
    Json,
    Number,
    Numbers,
    Place,
    array,
    check_places,
    vector,
)
from privgame.saved.play_schema import Entry, SavedDecision, decision_entry, heading
from privgame.saved.stage_schema import SavedDeclared, declared_entry, read_states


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
    stages: Listed[SavedDeclared] | None = None
    arrays: _Arrays | None = None
    lengths: Numbers | None = None


class GameEntry(Entry):
    error_bound: float | None
    game: _Game
    steps: Listed[Listed[SavedDecision]]

    def read(self) -> Statement:
        """The game's chances have not been checked, and it says so."""
        game, profiles, certificate = _game(self.game), [], {}
        if list(map(len, self.steps)) != list(map(len, game.schedule)):
            raise InputError("steps must have an entry for each state in play, at each step.")
        for step, (states, decisions) in enumerate(zip(game.schedule, self.steps, strict=True)):
            plays = []
            for entry, (state, each) in enumerate(zip(states.tolist(), decisions, strict=True)):
                mixed = isinstance(game.dynamics, Stages) and game.dynamics.stages[state].mixed
                plays.append(each.play(game.dynamics.names(state), mixed))
                certificate[step, entry] = each.evidence()
            profiles.append(Profile.of(states, *zip(*plays, strict=True)))
        values = tuple(array([each.value for each in step]) for step in self.steps)
        about = (self.error_bound, Status(self.status), self.solver, self.user, self.tolerance)
        return Statement(
            MarkovPolicy(game, tuple(profiles), values, *about), self.value, certificate
        )


def game_entry(statement: Statement) -> Json:
    policy, game = statement.policy, statement.policy.game
    lengths = {} if game.lengths is None else {"lengths": game.lengths.tolist()}
    time = {"discount": game.discount, "horizon": game.horizon, **lengths}
    return heading(statement) | {
        "kind": "stochastic_game",
        "error_bound": policy.error_bound,
        "game": time | _dynamics_entry(game),
        "steps": [
            [decision_entry(statement, step, entry) for entry in range(len(states))]
            for step, states in enumerate(game.schedule)
        ],
    }


def _dynamics_entry(game: MarkovGame) -> Json:
    if isinstance(game.dynamics, Stages):
        return {"states": game.states, "stages": list(map(declared_entry, game.dynamics.stages))}
    assert isinstance(game.dynamics, Arrays)
    rewards, moves = game.dynamics.rewards, game.dynamics.transitions.tocoo()
    arrays = {"shape": rewards.shape, "rewards": rewards.ravel().tolist()}
    law = {"rows": moves.row, "next_states": moves.col, "chances": moves.data}
    return {"arrays": arrays | {name: each.tolist() for name, each in law.items()}}


def _game(saved: _Game) -> MarkovGame:
    discount, horizon = checked_time(saved.discount, saved.horizon)
    dynamics: Arrays | Stages
    if saved.arrays is not None and saved.states is None and saved.stages is None:
        dynamics = _arrays(saved.arrays)
        states = read_states(range(len(dynamics)))
    elif saved.arrays is None and saved.stages and len(saved.states or ()) == len(saved.stages):
        if any(move.price for stage in saved.stages for move in stage.moves):
            raise InputError("a move has a price, which in a game can follow only from the values.")
        states = read_states(saved.states or ())
        dynamics = linked(dict(zip(states, (s.read() for s in saved.stages), strict=True)), horizon)
    else:
        raise InputError("its game needs either arrays, or states with a stage for each.")
    if (saved.lengths is not None) != (discount == 1 and horizon is None):
        raise InputError("a game has lengths if, and only if, it has no discount and no horizon.")
    lengths = (
        None if saved.lengths is None else vector("lengths", saved.lengths, len(states), "states")
    )
    doubt = "The chances in a file have not been checked."
    return MarkovGame(states, dynamics, discount, horizon, doubt=doubt, lengths=lengths)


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
