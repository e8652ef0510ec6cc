"""A user's family of games: its parameters, and a formula's trial at one choice of them."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from privgame.models.context.game import Game
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Claim
from privgame.models.wording import listing, nearest
from privgame.solvers.stage.feasibility import feasible_point
from privgame.validation.checks.family_judging import Built, Solved, judged
from privgame.validation.checks.searching import Span, is_number, span
from privgame.validation.checks.stage_judging import Fault
from privgame.validation.checks.symbolic import as_function, is_symbolic

Parameters = dict[str, Any]
_LIST_WHOLE_NUMBERS = " A range gives floats: list the values of an integer, as in [2, 3] or 2,3."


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
        self.choices: dict[str, list[object]] = {}
        for name, given in over.items():
            if isinstance(given, tuple):
                if len(given) != 2:
                    raise InputError(
                        f"A tuple is a range (low, high), and {name} is {given!r:.60}. Put the "
                        "values to try in a list, and a vector in a list of its own."
                    )
                low, high = span(name, given, -math.inf, math.inf) or (0.0, 0.0)
                if low < high:
                    self.ranges[name] = low, high
                    continue
                given = [given[0]]
            listed = given.tolist() if isinstance(given, np.ndarray) else given
            listed = sorted(listed, key=str) if isinstance(listed, set) else listed
            self.choices[name] = list(listed) if isinstance(listed, list | range) else [listed]
            if not self.choices[name]:
                raise InputError(f"There is no value of {name} to try.")
        formula = as_function(formula) if is_symbolic(formula) else formula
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

    def combinations(self) -> Iterator[Parameters]:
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
        if is_number(reply):
            try:
                reply = Claim(value=float(reply))
            except TypeError:
                reply, failure = None, f"it returned {reply!r:.60}, which is not a real number"
        fault, optimal, solved = judgement = judged(built, reply, tolerance)
        if fault := Fault(failure) if failure else fault:
            return Trial(parameters, fault.reason, fault.payoff, optimal, built, solved)
        if judgement.error_bound is None or judgement.error_bound > tolerance:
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
            hint = _LIST_WHOLE_NUMBERS if whole else ""
            raise InputError(
                f"Building the game at {written(parameters)} raised {error!r}.{hint}"
            ) from error
        if not isinstance(built, Built):
            is_model = hasattr(built, "component_objects")
            hint = " Read a Pyomo model with privgame.declare." if is_model else ""
            raise InputError(
                f"The function that builds the game returned a {type(built).__name__}, and not a "
                f"stage or a game.{hint}"
            )
        return built


def written(parameters: Parameters) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in parameters.items())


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
