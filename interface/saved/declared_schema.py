"""A declared stage, and a stochastic game, as JSON that holds no code."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any, Literal, cast

import numpy as np
from pydantic import AfterValidator, Field, JsonValue, model_validator

from privgame.inputs.documents import Listed
from privgame.models.errors import InputError
from privgame.models.limits import MAX_STATES
from privgame.models.maxmin.arrays import Arrays
from privgame.models.maxmin.declared import DeclaredStage, State
from privgame.models.maxmin.dynamics import Dynamics, Profile
from privgame.models.maxmin.form import Bilinear, StandardForm, Term
from privgame.models.maxmin.game import MarkovGame, checked_time
from privgame.models.maxmin.moves import Stages, linked
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.results import Draw, Mixture, distribution_fault
from privgame.models.maxmin.rules import check_terms
from privgame.models.maxmin.sparse import Sparse
from privgame.models.maxmin.stage import StageResult
from privgame.models.maxmin.statements import Statement
from privgame.models.maxmin.terms import read_function
from privgame.saved.form_schema import (
    Closed,
    Entries,
    Entry,
    Json,
    Number,
    Numbers,
    Place,
    SavedDecision,
    SavedSet,
    SingleEntry,
    Terms,
    Vector,
    array,
    check_places,
    evidence_entry,
    optional,
    play_entry,
    set_entry,
    vector,
)


class _Bilinear(Closed):
    constant: Number
    x: Terms
    y: Terms
    xy: Entries

    def read(self, shape: tuple[int, int]) -> Bilinear:
        x = _rows("a linear term", [self.x], shape[0]).dense()[0]
        y = _rows("a linear term", [self.y], shape[1]).dense()[0]
        return Bilinear.of(shape, self.constant, x, y, _sparse("a product", shape, self.xy))


class _Function(Closed, extra="allow"):
    """A kind, and its parameters."""

    __pydantic_extra__: dict[str, "Number | _Function"] = Field(init=False)
    kind: str


class _Argument(Closed):
    offset: Number
    x: Terms = Field([])
    y: Terms = Field([])


class _Term(Closed):
    name: str
    weight: Number
    function: _Function
    arguments: Listed[_Argument]

    def read(self) -> Term:
        function = read_function(self.function.model_dump())
        if len(self.arguments) != (count := len(function.domain)):
            raise InputError(f"the term {self.name!r:.60} needs {count} of its arguments listed.")
        if any(each.x and each.y for each in self.arguments):
            raise InputError(f"an argument of {self.name!r:.60} holds both players' variables.")
        return Term(self.name, self.weight, function)


class _Move(Closed):
    to: JsonValue
    chance: _Bilinear
    price: Number | None = None


class _Stage(Closed):
    sense: Literal["maximize", "minimize"]
    mixed: bool
    user: SavedSet
    adversary: SavedSet
    terms: Listed[_Term]
    ranges: Listed[Annotated[tuple[Place, Number, Number], Field(strict=False)]] = Field([])
    payoff: _Bilinear
    moves: Listed[_Move]

    @model_validator(mode="before")
    @staticmethod
    def _migrated(stage: object) -> object:
        """Version 2 had sigmoids for its terms. What lacks that form is left to be refused."""

        def term(sigmoid: object) -> object:
            match sigmoid:
                case {"steepness": theta, "inflection": eta, "offset": offset, "terms": x, **rest}:
                    function = {"kind": "sigmoid", "steepness": theta, "inflection": eta}
                    return {"function": function, "arguments": [{"offset": offset, "x": x}], **rest}
            return sigmoid

        # In place, so that an error's location can be followed in the document.
        if type(stage) is dict and type(stage.get("sigmoids")) is list and "terms" not in stage:
            stage["terms"] = list(map(term, stage.pop("sigmoids")))
        return stage

    def read(self) -> DeclaredStage:
        """Whether its terms stay within their domains is for a proof, or a load, to check."""
        user, adversary = self.user, self.adversary
        shape = len(user), len(adversary)
        if not (user.bounded and adversary.bounded) or adversary.integer.any():
            raise InputError(
                "every variable needs finite bounds, and only the user's may be integers."
            )
        if len({*user.names, *adversary.names}) < sum(shape):
            raise InputError("two variables of a stage have one name.")
        arguments = [each for term in self.terms for each in term.arguments]
        check_places("ranges", (at for at, _, _ in self.ranges), len(arguments))
        form = StandardForm(
            user,
            adversary,
            tuple(each.read() for each in self.terms),
            _rows("a term", [each.x for each in arguments], len(user)),
            array(each.offset for each in arguments),
            self.payoff.read(shape),
            tuple(move.chance.read(shape) for move in self.moves),
            attack_arguments=_rows("a term", [each.y for each in arguments], shape[1]) or None,
            implied_ranges=tuple(self.ranges),
        )
        sense, moves = 1 if self.sense == "maximize" else -1, _states(m.to for m in self.moves)
        prices = tuple(move.price or 0.0 for move in self.moves)
        return DeclaredStage(form, self.mixed, sense, moves, prices)


SavedStage: Any = Annotated[_Stage, AfterValidator(_Stage.read)]


def _stage_entry(stage: DeclaredStage, alone: bool = False) -> Json:
    """Only a stage that stands `alone` has prices. In a game, they follow from the values."""
    form = stage.form
    arguments: list[Json] = [{"offset": offset} for offset in form.offsets]
    for key, matrix in (("x", form.arguments), ("y", form.attack_arguments)):
        for at, variable, a in matrix.entries() if matrix else ():
            arguments[at].setdefault(key, []).append((variable, a))
    waiting = iter(arguments)
    return {
        "sense": "maximize" if stage.sense > 0 else "minimize",
        "mixed": stage.mixed,
        "user": set_entry(form.user),
        "adversary": set_entry(form.adversary),
        "terms": [
            {"name": name, "weight": weight, "function": function.saved()}
            | {"arguments": list(islice(waiting, len(function.domain)))}
            for name, weight, function in form.terms
        ],
        **optional(ranges=form.implied_ranges),
        "payoff": _bilinear_entry(form.base),
        "moves": [
            {"to": to, "chance": _bilinear_entry(chance)} | optional(price=price if alone else 0)
            for to, chance, price in zip(stage.moves, form.priced, stage.prices, strict=True)
        ],
    }


def _bilinear_entry(part: Bilinear) -> Json:
    x, y = ([(at, a) for at, a in enumerate(each.tolist()) if a] for each in (part.x, part.y))
    return {"constant": float(part.constant), "x": x, "y": y, "xy": part.xy.entries()}


class StageEntry(SingleEntry):
    bound: Number | None
    stage: SavedStage

    @staticmethod
    def written(statement: Statement) -> Json:
        result = cast(StageResult, statement.result)
        play = play_entry(statement.policy, 0, 0, "action") | evidence_entry(statement, 0, 0)
        stage = _stage_entry(cast(DeclaredStage, result.stage), alone=True)
        return {"bound": result.bound, **play, "stage": stage}

    def read(self) -> Statement:
        return self.statement(self.stage, self.bound)

    def load(self) -> MarkovPolicy | StageResult:
        check_terms(self.stage.form, sense=self.stage.sense)
        return super().load()


class _Arrays(Closed):
    shape: Listed[Place] = Field(min_length=3, max_length=3)
    rewards: Numbers
    rows: Listed[Place]
    next_states: Listed[Place]
    chances: Vector

    def read(self) -> Arrays:
        from scipy.sparse import coo_array

        size, states = math.prod(self.shape), self.shape[0]
        rewards = vector("rewards", self.rewards, size, "triples of a state and two actions")
        if not size or not len(self.rows) == len(self.next_states) == len(self.chances):
            raise InputError("arrays needs rewards, and as many rows and next_states as chances.")
        check_places("rows", self.rows, size)
        check_places("next_states", self.next_states, states)
        moves = coo_array(
            (self.chances, np.array([self.rows, self.next_states], np.intp)), shape=(size, states)
        )
        return Arrays.of(rewards.reshape(self.shape), moves)


class _Game(Closed):
    discount: Number
    horizon: int | None
    states: Listed[JsonValue] | None = Field(None, max_length=MAX_STATES)
    stages: Listed[SavedStage] | None = None
    arrays: _Arrays | None = None
    lengths: Numbers | None = None

    def read(self) -> MarkovGame:
        discount, horizon = checked_time(self.discount, self.horizon)
        dynamics: Dynamics
        if self.arrays and self.states is None and self.stages is None:
            dynamics = self.arrays.read()
            states = _states(range(len(dynamics)))
        elif not self.arrays and self.states and len(self.states) == len(self.stages or ()):
            stages = dict(zip(states := _states(self.states), self.stages or (), strict=True))
            if any(any(stage.prices) for stage in stages.values()):
                raise InputError("a move has a price, which in a game follows from the values.")
            dynamics = linked(stages, horizon)
        else:
            raise InputError("its game needs either arrays, or states with a stage for each.")
        if (self.lengths is not None) != (discount == 1 and horizon is None):
            raise InputError("a game has lengths if, and only if, it has no discount or horizon.")
        lengths = (
            None if self.lengths is None else vector("lengths", self.lengths, len(states), "states")
        )
        doubt = "The chances in a file have not been checked."
        return MarkovGame(states, dynamics, discount, horizon, doubt=doubt, lengths=lengths)


class GameEntry(Entry):
    error_bound: float | None
    game: _Game
    steps: Listed[Listed[SavedDecision]]

    @staticmethod
    def written(statement: Statement) -> Json:
        policy, game = statement.policy, statement.policy.game
        saved: Json = {"discount": game.discount, "horizon": game.horizon}
        if game.lengths is not None:
            saved["lengths"] = game.lengths
        if isinstance(game.dynamics, Arrays):
            rewards, moves = game.dynamics.rewards, game.dynamics.transitions.tocoo()
            law = {"rows": moves.row, "next_states": moves.col, "chances": moves.data}
            saved["arrays"] = {"shape": rewards.shape, "rewards": rewards.ravel(), **law}
        else:
            stages = list(map(_stage_entry, cast(Stages, game.dynamics).stages))
            saved |= {"states": game.states, "stages": stages}
        steps = [
            [
                play_entry(policy, step, entry, "action") | evidence_entry(statement, step, entry)
                for entry in range(len(states))
            ]
            for step, states in enumerate(game.schedule)
        ]
        return {"error_bound": policy.error_bound, "game": saved, "steps": steps}

    def read(self) -> Statement:
        game, stages, profiles, certificate = self.game.read(), self.game.stages, [], {}
        if list(map(len, self.steps)) != list(map(len, game.schedule)):
            raise InputError("steps must have an entry for each state in play, at each step.")
        for step, (states, decisions) in enumerate(zip(game.schedule, self.steps, strict=True)):
            plays = []
            for entry, (state, each) in enumerate(zip(states.tolist(), decisions, strict=True)):
                plays.append(
                    each.play(game.dynamics.names(state), bool(stages and stages[state].mixed))
                )
                certificate[step, entry] = each.evidence()
            profiles.append(Profile.of(states, *zip(*plays, strict=True)))
        values = tuple(array(each.value for each in step) for step in self.steps)
        about = (self.error_bound, self.status, self.solver, self.user, self.tolerance)
        policy = MarkovPolicy(game, tuple(profiles), values, *about)
        return Statement(self.kind, policy, self.value, certificate)

    def load(self) -> MarkovPolicy | StageResult:
        """The game's chances have not been checked, and it says so."""
        for stage in self.game.stages or ():
            check_terms(stage.form, sense=stage.sense)
        return super().load()

    def fault(self, dynamics: Dynamics, state: int, draws: Mixture) -> str | None:
        if self.game.stages:
            return super().fault(dynamics, state, draws)
        chances = draws[0].release
        return distribution_fault(tuple(Draw(each, chances) for each in chances.tolist()))


def _states(saved: Iterable[JsonValue]) -> tuple[State, ...]:
    def state(given: JsonValue) -> State:
        if isinstance(given, str | int):
            return given
        if isinstance(given, list):
            return tuple(map(state, given))
        raise InputError(f"a state is text, a whole number or a list of those, not {given!r:.60}.")

    if len(set(states := tuple(map(state, saved)))) < len(states):
        raise InputError("a state is listed twice.")
    return states


def _rows(what: str, rows: list[Terms], count: int) -> Sparse:
    entries = [(row, at, a) for row, terms in enumerate(rows) for at, a in terms]
    return _sparse(what, (len(rows), count), entries)


def _sparse(what: str, shape: tuple[int, int], entries: Entries) -> Sparse:
    check_places(what, (row for row, _, _ in entries), shape[0])
    check_places(what, (column for _, column, _ in entries), shape[1])
    return Sparse.from_entries(shape, entries)
