"""What a formula states on one path, as expressions in the parameters."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import sympy

from privgame.models.maxmin.results import Claim
from privgame.models.wording import listing, shortened
from privgame.solvers.symbolic import Boolean, Expr
from privgame.solvers.symbolic.form import Formulas, mapped
from privgame.solvers.symbolic.game import Player, SymbolicGame
from privgame.solvers.symbolic.logic import put
from privgame.solvers.symbolic.quantities import as_expression, refuse, this_run
from privgame.validation.checks.expressions import Expressions
from privgame.validation.checks.proposition import Case
from privgame.validation.checks.ranges import Parameters
from privgame.validation.checks.trials import holds_values
from privgame.validation.formulas.sandbox import OF_ONE_NUMBER, Sandbox
from privgame.validation.formulas.tracing import Traced, one_to_one

Action = dict[str, Expr]


@dataclass
class Statement:
    """By state, which is None in a single stage. Values are in the objective's own sense."""

    values: list[tuple[object, Expr]] = field(default_factory=list)
    releases: dict[object, Action] = field(default_factory=dict)
    attacks: dict[object, Action] = field(default_factory=dict)

    def case(self, fixed: Parameters, condition: Boolean) -> Case:
        states = self.releases | self.attacks
        actions = {at: self.releases.get(at, {}) | self.attacks.get(at, {}) for at in states}
        return Case(fixed, condition, dict(self.values), actions)


def traced(formula: Any, arguments: Parameters, game: SymbolicGame | None) -> Statement:
    """One run of a formula on symbolic numbers. Without a game, only its comparisons count."""
    sandbox = Sandbox()
    arguments = {
        name: each if isinstance(each, Traced) else sandbox.admitted(each, name)
        for name, each in arguments.items()
    }
    if isinstance(formula, Expressions):
        reply = formula.reply(lambda each: _evaluated(each, arguments))
    elif isinstance(formula, Formulas):
        reply = _of_form(formula, arguments)
    else:
        reply = sandbox.admitted(formula, getattr(formula, "__name__", "an object"))(**arguments)
    statement = _statement(reply, game) if game else Statement()
    sandbox.check_unchanged()
    return statement


def _of_form(form: Formulas, arguments: Parameters) -> Claim:
    """A derived form is proved afresh, as the first of its regions that holds."""
    case = form.case_at(arguments)
    if all(low <= arguments[name] <= high for name, (low, high) in form.ranges.items()):
        for region in case.regions:
            if _evaluated(region.condition, arguments):
                return Claim(**mapped(lambda each: _evaluated(each, arguments), case.claim(region)))
    return refuse("may have no region for some values")


def _evaluated(node: sympy.Basic, arguments: Parameters) -> Any:
    """A SymPy expression as Python would run it, so that it forks and divides in the same way."""
    if node.is_Symbol:
        return Traced(as_expression(arguments[str(node)]))
    if not isinstance(node, sympy.Expr):
        leaves = (each for each in node.atoms() if each.is_Symbol or each.is_Float)
        node = put(node, {each: _evaluated(each, arguments).expression for each in leaves})
        is_plain = node.is_Relational and (node.lhs - node.rhs).is_polynomial()
        return this_run().decide(node, may_be_undefined=not is_plain)
    if node.is_Atom:
        return Traced(one_to_one(node))
    if isinstance(node, sympy.Piecewise):
        for value, condition in node.args:
            if _evaluated(condition, arguments):
                return _evaluated(value, arguments)
        refuse("has no branch that applies")
    if (name := node.func.__name__) not in _OPERATIONS:
        refuse(f"uses {name}, which a proof cannot follow")
    return _OPERATIONS[name](*(_evaluated(each, arguments) for each in node.args))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "Add": lambda *terms: sum(terms),
    "Mul": lambda *factors: math.prod(factors),
    "Pow": pow,
    "Abs": abs,
    "Max": max,
    "Min": min,
    **OF_ONE_NUMBER,
}


def _statement(reply: Any, game: SymbolicGame) -> Statement:
    """A part that is not understood here ends the proof, so none is ever left unproved."""
    start, first = next(iter(game.stages.items()))
    is_stage, names = game.discount is None, {each.name for each in fields(Claim)}
    if isinstance(reply, Claim):
        parts = {name: each for name, each in vars(reply).items() if each is not None}
    elif isinstance(reply, Mapping) and reply.keys() <= names - set(first.user.names):
        parts = {name: each for name, each in reply.items() if each is not None}
    elif not is_stage and holds_values(reply, start, len(first.user.names), _is_number):
        parts = {"values": reply}
    else:
        parts = {"value" if _is_number(reply) else "release": reply}
    statement = Statement()
    for name, part in parts.items():
        if name == "value" and _is_number(part):
            statement.values.append((start, _number(part)))
        elif name in ("value", "values") and not is_stage:
            statement.values += [(s, _number(each)) for s, each in _by_state(part, game).items()]
        elif name in ("release", "releases") and not statement.releases:
            for state, action in _by_state(part, game, first.user).items():
                stage = game.stages[state]
                statement.releases[state] = _action(action, stage.user)
                shown = isinstance(action, Mapping) and action.keys() & set(stage.adversary.names)
                if shown and "attack" not in parts:
                    statement.attacks[state] = _action(action, stage.adversary)
        elif name == "attack":
            for state, action in _by_state(part, game, first.adversary).items():
                statement.attacks[state] = _action(action, game.stages[state].adversary)
        elif name != "status":
            refuse(f"states its {name}, which only the search can check")
    if not (statement.values or statement.releases or statement.attacks):
        refuse("states nothing")
    return statement


def _by_state(given: Any, game: SymbolicGame, player: Player | None = None) -> dict[object, Any]:
    """A table of values may leave states out. An action is needed in every state."""
    if game.discount is None:
        return {None: given}
    if callable(given):
        return {state: given(state) for state in game.stages}
    if not isinstance(given, Mapping):
        return dict(zip(game.stages, given, strict=True))
    if player and next(iter(game.stages)) not in given:
        return dict.fromkeys(game.stages, given)
    if given.keys() - game.stages.keys() or (player and len(given) < len(game.stages)):
        refuse("has a table whose keys are not the game's states")
    return dict(given)


def _action(given: Any, player: Player) -> Action:
    names = player.names
    if isinstance(given, Mapping):
        if absent := [name for name in names if name not in given]:
            refuse(f"leaves out {listing(absent)}")
        given = [given[name] for name in names]
    elif isinstance(given, int | np.integer) and len(names) > 1:  # one action of a matrix game
        given = [int(place == given) for place in range(len(names))]
    elif _is_number(given):
        given = [given]
    if len(given) != len(names):
        refuse(f"gives {len(given)} numbers for the variables {listing(names)}")
    return {name: _number(each) for name, each in zip(names, given, strict=True)}


def _is_number(given: object) -> bool:
    return isinstance(given, Traced) or np.isscalar(given) or getattr(given, "ndim", None) == 0


def _number(given: Any) -> Expr:
    if not _is_number(given) or isinstance(given, str | complex):
        refuse(f"gives a {shortened(type(given).__name__)} where a proof needs a number")
    return as_expression(given)
