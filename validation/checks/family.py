"""A user's family of games, and judging a formula at one choice of its parameters."""

import inspect
import itertools
import math
import numbers
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from privgame.models import checks
from privgame.models.context.game import Game
from privgame.models.context.policy import Solution
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, PrivgameError, listing, nearest
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stochastic import MarkovGame
from privgame.models.maxmin.strategies import StochasticSolution
from privgame.solvers.game.state_solvers import solver_for
from privgame.solvers.game.stochastic import solve_stochastic
from privgame.solvers.stage.claims import checked_claim
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.solver import AnyResult
from privgame.validation.checks.game_judging import as_claim, game_trial, solve_by_program
from privgame.validation.checks.judging import Fault, trial
from privgame.validation.checks.searching import Span, span
from privgame.validation.checks.stochastic import evaluate_stochastic

Parameters = dict[str, Any]
Built = Stage | DeclaredStage | Game | MarkovGame
Solved = AnyResult | Solution | StochasticSolution


@dataclass(frozen=True, eq=False)
class Trial:
    """A formula at one choice of parameters. `reason` says what is wrong, or is empty.

    `claimed` and `optimal` are the figures that differ, or else the values of the game.
    """

    parameters: Parameters
    reason: str
    claimed: float | None
    optimal: float
    built: Built = field(repr=False)
    solved: Solved = field(repr=False)

    @property
    def where(self) -> str:
        return written(self.parameters)


class NoGameError(InputError):
    """These parameters give no valid game, or none that was solved closely enough to judge by."""


class Family:
    """In `over`, a (low, high) tuple is a range, a list holds choices, and all else is fixed."""

    def __init__(self, build: Callable[..., object], formula: object, over: object) -> None:
        if not isinstance(over, Mapping) or not over:
            raise InputError(
                "Say which parameters to try: over={'cost': (0, 0.2), 'sensors': [2, 3]}, or "
                "--over cost=0:0.2 --over sensors=2,3."
            )
        self.names: list[str] = list(over)
        self.ranges: dict[str, Span] = {}
        self.choices: dict[str, list[Any]] = {}
        for name, given in over.items():
            if isinstance(given, tuple):
                low, high = span(name, given, -math.inf, math.inf) or (0.0, 0.0)
                if low < high:
                    self.ranges[name] = low, high
                    continue
                given = [given[0]]
            listed = given.tolist() if isinstance(given, np.ndarray) else given
            self.choices[name] = list(listed) if isinstance(listed, list | range) else [listed]
            if not self.choices[name]:
                raise InputError(f"There is no value of {name} to try.")
        formula = _from_sympy(formula) if _is_sympy(formula) else formula
        if not callable(formula):
            raise InputError(
                f"A formula is a function of the parameters or a SymPy expression in them, not "
                f"{formula!r:.60}."
            )
        taken = _taken("The function that builds the game", build, self.names)
        for unused in (name for name in self.names if name not in taken):
            raise InputError(
                f"The function that builds the game has no parameter {unused!r}."
                f"{nearest(str(unused), inspect.signature(build).parameters)}"
            )
        self._build, self._formula = build, formula
        self._read = _taken("The formula", formula, self.names)

    def combinations(self) -> Iterable[Parameters]:
        each = itertools.product(*self.choices.values())
        return (dict(zip(self.choices, values, strict=True)) for values in each)

    def reply(self, parameters: Parameters) -> object:
        return self._formula(**{name: parameters[name] for name in self._read})

    def check(self, parameters: Parameters, tolerance: float) -> Trial:
        parameters = {name: parameters[name] for name in self.names}
        built, failure, reply = self._built(parameters), "", None
        try:
            reply = self.reply(parameters)
            failure = "it returned None" if reply is None else ""
        except (Exception, SystemExit) as error:
            failure = f"it raised {type(error).__name__}: {error}"
        if isinstance(reply, numbers.Real) or _is_sympy(reply) or getattr(reply, "shape", 0) == ():
            try:
                reply = Claim(value=float(reply))  # type: ignore[arg-type]
            except TypeError:
                reply, failure = None, f"it returned {reply!r:.60}, which is not a real number"
        if isinstance(built, Game):
            fault, optimal, solved = _of_game(built, reply, tolerance)
        elif isinstance(built, MarkovGame):
            fault, optimal, solved = _of_stochastic_game(built, reply, tolerance)
        else:
            fault, optimal, solved = _of_stage(built, reply, tolerance)
        if fault := Fault(failure) if failure else fault:
            return Trial(parameters, fault.reason, fault.payoff, optimal, built, solved)
        error = (
            solved.error_bound if isinstance(solved, Solution | StochasticSolution) else solved.gap
        )
        if error is None or error > tolerance:
            raise NoGameError(f"At {written(parameters)} the game was not solved to {tolerance:g}.")
        return Trial(parameters, "", solved.value, solved.value, built, solved)

    def _built(self, parameters: Parameters) -> Built:
        try:
            built = self._build(**parameters)
            for stage in built.stages if isinstance(built, Game) else [built]:
                if isinstance(stage, Stage):
                    feasible_point(stage)
        except InputError as error:
            raise NoGameError(f"At {written(parameters)} there is no game. {error}") from error
        except (Exception, SystemExit) as error:
            whole = isinstance(error, TypeError) and self.ranges and "float" in str(error)
            hint = " A range gives floats: list the values of a whole number, as in [2, 3] or 2,3."
            hint *= bool(whole)
            raise InputError(
                f"Building the game at {written(parameters)} raised {error!r}.{hint}"
            ) from error
        if not isinstance(built, Built):
            hint = " Read a Pyomo model with privgame.declare." * hasattr(
                built, "component_objects"
            )
            raise InputError(
                f"The function that builds the game returned a {type(built).__name__}, and not a "
                f"stage or a game.{hint}"
            )
        return built


def written(parameters: Parameters) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in parameters.items())


def _of_stage(
    stage: Stage | DeclaredStage, reply: object, tolerance: float
) -> tuple[Fault | None, float, Solved]:
    claim, failure = None, None
    try:
        claim = None if reply is None else checked_claim(stage, reply)
    except (TypeError, ValueError, OverflowError) as error:
        failure = Fault(f"it returned {error}")
    fault, solved = trial(stage, claim, tolerance)
    return failure or fault, solved.value, solved


def _of_game(game: Game, reply: object, tolerance: float) -> tuple[Fault | None, float, Solved]:
    if reply is None:
        found, solved = None, solve_by_program(game, tolerance)
    else:
        found, solved = game_trial(game, reply, tolerance)
    if found is None:
        return None, solved.value, solved
    return Fault(found.reason, found.claimed), found.optimal, solved


def _of_stochastic_game(
    game: MarkovGame, reply: object, tolerance: float
) -> tuple[Fault | None, float, Solved]:
    solved = solve_stochastic(game, solver_for(game), tolerance / 10)
    if reply is None or solved.error_bound is None:
        return None, solved.value, solved
    claim, best, allowed = as_claim(reply), solved.values, tolerance + solved.error_bound
    for name in ("attack", "prices", "upper_bound"):
        if getattr(claim, name) is not None:
            raise InputError(
                f"A claim about a stochastic game may state releases, value and values, not {name}."
            )
    policies = [each for each in (claim.releases, claim.release, claim.mixture) if each is not None]
    try:
        stated = [
            _by_state(game, best, each) for each in (claim.value, claim.values) if each is not None
        ]
        played = [evaluate_stochastic(game, each, None).values for each in policies]
        if not (stated or played):
            raise InputError("It states no releases or values.")
    except PrivgameError as error:
        return Fault(f"its answer is unusable. {str(error).rstrip('.')}"), solved.value, solved
    for text, given in (("the value that it states", stated), ("its policy's value", played)):
        for values in given:
            place = int(np.abs(values - best).argmax())
            if abs(miss := values[place] - best[place]) > allowed:
                reason = f"in state {game.states[place]!r:.100}, {text} is off by {miss:+.3g}"
                return Fault(reason, float(values[place])), float(best[place]), solved
    return None, solved.value, solved


def _by_state(game: MarkovGame, best: checks.Floats, given: Any) -> checks.Floats:
    """The start's value, a table of some states' values, or all. The rest are taken as right."""
    if np.isscalar(given):
        given = {game.start: given}
    if callable(given):
        try:
            given = [given(state) for state in game.states]
        except Exception as error:
            raise InputError(f"Reading its values raised {error!r}.") from error
    if isinstance(given, Mapping):
        values = best.copy()
        values[[*map(game.index, given)]] = checks.numbers("its values", [*given.values()])
        return values
    if (values := checks.numbers("its values", given)).shape != best.shape:
        raise InputError(f"It needs a value for each of the {len(best):,} states.")
    return values


def _taken(who: str, function: Callable[..., object], names: list[str]) -> list[str]:
    """Which of the names a function takes. It must need no others."""
    own = inspect.signature(function).parameters.values()
    plain = [each for each in own if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    if absent := [p.name for p in plain if p.default is p.empty and p.name not in names]:
        raise InputError(
            f"{who} needs {listing(absent)}, and the parameters to try are {listing(names)}. Both "
            "it and the other function are called with the parameters, by name."
        )
    anything = any(each.kind is each.VAR_KEYWORD for each in own)
    return [name for name in names if anything or name in {each.name for each in plain}]


def _is_sympy(given: object) -> bool:
    """Whoever holds a SymPy object has imported SymPy, so we never need to."""
    return "sympy" in sys.modules and isinstance(given, sys.modules["sympy"].Basic)


def _from_sympy(expression: Any) -> Callable[..., object]:
    """Python's own conditionals, unlike NumPy's, never evaluate a branch that does not apply."""
    symbols = sorted(expression.free_symbols, key=str)
    function = sys.modules["sympy"].lambdify(symbols, expression, ["math", "mpmath"], dummify=True)

    def formula(**parameters: object) -> object:
        return function(*(parameters[str(each)] for each in symbols))

    for name in (str(each) for each in symbols if not str(each).isidentifier()):
        raise InputError(f"The symbol {name!r} cannot name a parameter.")
    keyword = inspect.Parameter.KEYWORD_ONLY
    needed = [inspect.Parameter(name, keyword) for name in dict.fromkeys(map(str, symbols))]
    vars(formula)["__signature__"] = inspect.Signature(needed)
    return formula
