"""Calling a user's `build` with symbols, and reading whatever game it makes."""

import importlib
import inspect
import random
import sys
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, Self

import numpy as np
import sympy

from privgame.models import interception
from privgame.models.context import restrictions
from privgame.models.context.settings import STAGE_KEYWORDS
from privgame.models.context.stage import Stage
from privgame.models.maxmin.stage import checked_mixed
from privgame.models.wording import listing, shortened
from privgame.solvers.symbolic import Boolean, Box, Expr, Point
from privgame.solvers.symbolic.game import (
    Obstacle,
    Row,
    SymbolicGame,
    SymbolicStage,
    between,
    check_states,
    players,
    stage_only,
    variable,
)
from privgame.solvers.symbolic.logic import all_of
from privgame.solvers.symbolic.numerics import evaluated
from privgame.solvers.symbolic.polynomials import exact
from privgame.solvers.symbolic.prover import Prover, written
from privgame.solvers.symbolic.quantities import Run, as_array, as_expression, misused, users_line

_LIST_INTEGERS = " A range gives floats: list the values of an integer, as in [2, 3] or 2,3."
_NUMBERS = ("price", "steepness", "threshold")


def read_game(build: Callable[..., object], box: Box, fixed: dict[str, Any]) -> SymbolicGame:
    """The game that `build` makes, for all the parameters of `box` at once.

    `build` is also called with numbers, first to learn which library it uses, and then to see that
    it treats them as it treats symbols.
    """
    chance, numeric, failures, library = random.Random(0), [], [], "pyomo"
    for share in (None, None, None, 0, 1):
        shares = {each: round(chance.random(), 4) if share is None else share for each in box}
        point = {s: low + (high - low) * exact(shares[s]) for s, (low, high) in box.items()}
        reading, numbers = _Reading(box), {each.name: float(point[each]) for each in box}
        try:
            numeric.append((point, reading.of(build, fixed | numbers, f"at {written(point)}")))
            library = reading.library
        except Obstacle as error:
            failures.append(error)
    if not numeric:
        raise failures[0]
    with (reader := _reader(library)).taking_parameters():
        stand_ins = {symbol.name: reader.Parameter(symbol) for symbol in box}
        game = _Reading(box).of(build, fixed | stand_ins, "with symbols for its ranges")
    for point, other in numeric:
        _check_alike(game, other, point)
    return game


def _reader(library: str) -> ModuleType:
    return importlib.import_module(f"privgame.solvers.symbolic.from_{library}")


class _Reading(Run):
    """One call of `build`. A comparison must have one answer all over the ranges."""

    def __init__(self, box: Box) -> None:
        self.library, self._prover, self._needs = "pyomo", Prover(box), list[Boolean]()

    def of(self, build: Callable[..., object], arguments: dict[str, Any], how: str) -> SymbolicGame:
        def work() -> SymbolicGame:
            interception.reader.set(self._stand_in)
            built = build(**arguments)
            return built if isinstance(built, SymbolicGame) else stage_only(_as_stage(built))

        game: SymbolicGame = self.call(work)
        if (error := self.error) is None:
            return replace(game, defined=all_of(self._needs))
        if isinstance(error, Obstacle):
            raise error
        where = users_line(reversed([*traceback.walk_tb(error.__traceback__)]))
        hint = _LIST_INTEGERS * ("interpreted as an integer" in str(error))
        raise Obstacle(f"Building the game {how} raised {error!r:.300}{where}.{hint}") from error

    def exact(self, number: Any) -> Expr:
        return exact(number)

    def decide(self, condition: Boolean) -> bool:
        holds = self._prover.proves(condition)
        if not (holds or self._prover.proves(condition.negated)):
            misused(
                f"asks whether {shortened(condition)}",
                "That changes within the ranges: split them there, and take one part at a time.",
            )
        return holds

    def require(self, needs: Boolean, fault: str) -> None:
        # What holds a player's variable is left to the proof of the saddle point.
        if not needs.has(sympy.Dummy):
            self._needs.append(needs)

    def _stand_in(self, name: str, *args: Any, **kwargs: Any) -> object:
        makers: dict[str, Callable[..., object]] = {
            "declare": self._declare,
            "Stage": _PaperStage.of,
            "StochasticGame": _explored,
            "from_arrays": _from_arrays,
        }
        if name not in makers:
            raise Obstacle(
                f"A {name} is not read into symbols. Build a Stage, a declared stage or a "
                "StochasticGame."
            )
        return makers[name](*args, **kwargs)

    def _declare(
        self, model: Any, adversary: object = (), mixed: bool = False, moves: Any = None
    ) -> SymbolicStage:
        is_cvxpy = "cvxpy" in sys.modules and isinstance(model, sys.modules["cvxpy"].Problem)
        self.library = "cvxpy" if is_cvxpy else "pyomo"
        adversary = () if adversary is None else adversary
        stage: SymbolicStage = _reader(self.library).read(model, adversary, moves or {})
        moves = {state: chance for state, chance in stage.moves.items() if chance != 0}
        return replace(stage, mixed=checked_mixed(mixed), moves=moves)


def _as_stage(built: object) -> SymbolicStage:
    built = _PaperStage.of(**built.settings()) if isinstance(built, Stage) else built
    built = built.read() if isinstance(built, _PaperStage) else built
    if not isinstance(built, SymbolicStage):
        raise Obstacle(
            f"The function that builds the game returned a {type(built).__name__}. To be read into "
            "symbols, it must call privgame.declare, Stage or StochasticGame, each time anew."
        )
    return built


def _explored(
    build: Callable[[Any], object],
    start: Hashable,
    discount: object = 0.9,
    horizon: int | None = None,
    *,
    may_end: object = None,
    max_states: object = None,
    progress: object = None,
) -> SymbolicGame:
    stages, depths, waiting = {}, {start: 1}, [start]
    for state in waiting:
        stages[state] = _as_stage(build(state))
        for move in stages[state].moves if depths[state] != horizon else ():
            if move not in depths:
                depths[move] = depths[state] + 1
                waiting.append(move)
        check_states(len(waiting))
    return SymbolicGame(stages, as_expression(discount), horizon)


def _from_arrays(
    cls: type,
    rewards: Any,
    transitions: Any,
    discount: object = 0.9,
    horizon: int | None = None,
    *,
    may_end: object = None,
) -> SymbolicGame:
    check_states(len(rewards))
    rewards = as_array(rewards)
    laws = as_array(transitions.toarray() if hasattr(transitions, "toarray") else transitions)
    x, y = (
        np.array([variable(f"{letter}[{action}]") for action in range(count)])
        for letter, count in zip("xy", rewards.shape[1:], strict=True)
    )
    rows = [Row("x_sum", x.sum() - 1, True), Row("y_sum", y.sum() - 1, True)]
    rows += [row for each in (*x, *y) for row in between(sympy.S.Zero, each, None)]
    sides, stages = players([*x, *y], {*y}, rows), dict[Hashable, SymbolicStage]()
    for state, law in enumerate(laws.reshape(*rewards.shape, len(rewards))):
        chances = (x @ law[..., move] @ y for move in range(len(rewards)))
        moves: dict[Hashable, Expr] = {move: p for move, p in enumerate(chances) if p != 0}
        stages[state] = SymbolicStage(*sides, x @ rewards[state] @ y, moves=moves)
    return SymbolicGame(stages, as_expression(discount), horizon)


@dataclass(frozen=True)
class _PaperStage:
    """The keywords of a `Stage`."""

    settings: Mapping[str, Any]

    @classmethod
    def of(cls, *args: Any, **kwargs: Any) -> Self:
        bound = inspect.signature(Stage.__init__).bind(None, *args)
        bound.apply_defaults()
        named = (name for name in STAGE_KEYWORDS + _NUMBERS if name in bound.arguments)
        return cls({name: bound.arguments[name] for name in named} | kwargs)

    def replace(self, **changes: Any) -> Self:
        return type(self)({**self.settings, **changes})

    def read(self) -> SymbolicStage:
        given = {name: value for name, value in self.settings.items() if value is not None}
        named = restrictions.by_name(weights := given.pop("weights"))
        weights = as_array([*named.values()] if named else weights)
        numbered = [f"sensor{place + 1}" for place in range(len(weights))]
        sensors = tuple(map(str, given.pop("sensors", named or numbered)))
        x, y = (np.array([variable(f"{letter}[{each}]") for each in sensors]) for letter in "xy")
        weights, zeros = weights / weights.sum(), as_array([0] * len(x))

        def by_sensor(name: str, usual: Any) -> Any:
            if name not in given:
                return usual
            listed = restrictions.in_order(name, given.pop(name), sensors, [None] * len(usual))
            pairs = zip(listed, usual, strict=True)
            return np.array([fill if own is None else as_expression(own) for own, fill in pairs])

        price, steepness, threshold = map(as_expression, map(given.pop, _NUMBERS))
        payoff = 1 / (1 + sympy.exp(-steepness * (weights @ x - threshold)))
        payoff -= by_sensor("release_costs", zeros) @ x - by_sensor("attack_fees", zeros) @ y
        payoff -= price * (by_sensor("leak_weights", weights) * x) @ y
        lower, upper = by_sensor("at_least", zeros), by_sensor("at_most", zeros + 1)
        ends = zip((*lower, *zeros), (*x, *y), (*upper, *(zeros + 1)), strict=True)
        rows = [row for each in ends for row in between(*each)]
        if "min_accuracy" in given:
            rows.append(Row("min_accuracy", weights @ x - as_expression(given.pop("min_accuracy"))))
        power, costs = given.pop("power", "unlimited"), by_sensor("attack_costs", zeros + 1)
        if not (isinstance(power, str) or as_expression(power).is_infinite):
            rows.append(Row("power", as_expression(power) - costs @ y))
        unread = {name for name, value in given.items() if not isinstance(value, tuple) or value}
        if unread := unread - {"adversary", "mixed"}:
            raise Obstacle(f"A Stage with {listing(sorted(unread))} is not read into symbols.")
        sides, mixed = players([*x, *y], {*y}, rows), checked_mixed(given.get("mixed", False))
        return SymbolicStage(*sides, payoff, mixed=mixed, by_position=True)


def _parts(game: SymbolicGame) -> Iterator[tuple[tuple[object, ...], Expr]]:
    """Everything that makes a game what it is, by a name that a number in it does not change."""
    yield ("the discount",), game.discount or sympy.S.Zero
    yield ("the horizon",), exact(game.horizon or 0)
    for state, stage in game.stages.items():
        yield ("the payoff", state, stage.sense, stage.mixed, stage.integer), stage.payoff
        yield from ((("a move", state, move), chance) for move, chance in stage.moves.items())
        for side, player in enumerate((stage.user, stage.adversary)):
            # Sums of powers, since two bounds that meet at a point become one equality there.
            slacks = [row.slack for row in player.rows]
            slacks += [-row.slack for row in player.rows if row.equality]
            for power in (2, 3):
                yield ("a row", state, side, power), sympy.Add(*(each**power for each in slacks))


def _check_alike(game: SymbolicGame, numeric: SymbolicGame, point: Point) -> None:
    chance, parts, others = random.Random(0), dict(_parts(game)), dict(_parts(numeric))
    anywhere = {s: chance.random() for each in game.stages.values() for s in each.symbols}
    moves = (name for name in parts if name[0] == "a move" and name[1] in numeric.stages)
    for name, other in (dict.fromkeys(moves, sympy.S.Zero) | others).items():
        try:
            ours, theirs = evaluated(parts[name], anywhere | point), evaluated(other, anywhere)
        except KeyError:
            ours, theirs = 0, 1
        if abs(ours - theirs) > 1e-9 * max(abs(ours), abs(theirs)):
            raise Obstacle(
                f"At {written(point)}, {name[0]} differs between numbers and symbols. The function "
                "that builds the game must treat them alike, and give the same game each time."
            )
