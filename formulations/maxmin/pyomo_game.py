"""A Pyomo model that holds both players, read into the standard form."""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_model import Component, Expression, Model
from privgame.formulations.maxmin.pyomo_payoff import Logistic, Parts, parts_of
from privgame.formulations.maxmin.pyomo_reading import constraints_of, linear_row, variable_of
from privgame.models.checks import frozen
from privgame.models.errors import InfeasibleError, InputError
from privgame.models.limits import MAX_SIGMOIDS, MAX_VARIABLES
from privgame.models.maxmin.curves import Sigmoid
from privgame.models.maxmin.form import Bilinear, StandardForm, Term
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.models.maxmin.sparse import Sparse
from privgame.models.wording import listing

_LOGISTIC = Sigmoid(1.0, 0.0)
_USER, _ADVERSARY = 0, 1
_WHOSE = ("user's", "adversary's")


def read_game(
    model: Model, adversary: object, chances: Mapping[str, Expression]
) -> tuple[StandardForm, int]:
    """The form, and −1 if it is the negative of the model. `chances` are its priced parts, by name.

    A variable may still lack a bound, and a set may be empty: finding out takes a solver.
    """
    if getattr(model, "ctype", None) is not pyo.Block or not model.is_constructed():
        raise InputError(
            f"declare takes a Pyomo ConcreteModel, not {type(model).__name__}. For an "
            "AbstractModel, call create_instance() first."
        )
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1:
        found = listing(each.name for each in objectives) or "none"
        raise InputError(f"The model needs exactly one active objective, and has {found}.")
    sense = -1 if objectives[0].is_minimizing() else 1
    payoff = parts_of(objectives[0].expr if sense > 0 else -objectives[0].expr, objectives[0].name)
    priced = {name: parts_of(chance, name) for name, chance in chances.items()}
    for name in (name for name, parts in priced.items() if parts.sigmoids):
        raise InputError(f"{name} holds a sigmoid, and must be constant, linear or bilinear.")

    rows = [(each.name, linear_row(each)) for each in constraints_of(model)]
    for name in (name for name, row in rows if row is None):
        raise InputError(f"The row {name} is not linear, and each player's set must be a polytope.")
    used = [variable for _, row in rows if row for variable, _ in row[0]]
    used += [variable for parts in (payoff, *priced.values()) for variable in _variables_in(parts)]
    players = _Players(model, adversary, used)
    for name, row in rows:
        assert row is not None
        players.add_row(name, *row)
    terms, arguments, offsets = players.curves(payoff.sigmoids)
    form = StandardForm(
        Polytope.of(players.variables[_USER], players.rows[_USER]),
        Polytope.of(players.variables[_ADVERSARY], players.rows[_ADVERSARY]),
        terms,
        arguments,
        frozen(np.array(offsets, dtype=np.float64)),
        players.bilinear(payoff),
        tuple(map(players.bilinear, priced.values())),
    )
    return form, sense


def _variables_in(parts: Parts) -> Iterator[Component]:
    yield from (variable for variable, _ in parts.linear)
    yield from (variable for product in parts.products for variable in product[:2])
    yield from (variable for each in parts.sigmoids for variable, _ in each.argument.terms)


class _Players:
    """Whose each variable is, and its place among that player's."""

    def __init__(self, model: Model, adversary: object, used: list[Component]) -> None:
        theirs = {id(each): each for each in _listed(adversary)}
        declared = {id(each): each for each in model.component_data_objects(pyo.Var, active=True)}
        needed = {id(each): each for each in used}
        for key in theirs.keys() - declared.keys() - needed.keys():
            if theirs[key].model() is not model.model():
                raise InputError(f"The adversary's {theirs[key].name} belongs to another model.")
        if len(everything := declared | needed) > MAX_VARIABLES:
            raise InputError(
                f"The model has {len(everything):,} variables, and the limit is {MAX_VARIABLES:,}."
            )
        self.variables: tuple[list[Variable], list[Variable]] = ([], [])
        self.rows: tuple[list[Row], list[Row]] = ([], [])
        self._places: dict[int, tuple[int, int]] = {}
        for key, component in everything.items():
            variable, player = variable_of(component), int(key in theirs)
            if variable.integer and player == _ADVERSARY:
                raise InputError(
                    f"The adversary's {variable.name} is an integer variable, and duality removes "
                    "only a continuous adversary. Give it a variable for the chance of each choice."
                )
            # As in Pyomo, a variable that nothing uses is no part of the problem.
            if key in needed or math.isfinite(variable.upper - variable.lower):
                self._places[key] = (player, len(self.variables[player]))
                self.variables[player].append(variable)
        names = [each.name for variables in self.variables for each in variables]
        if len(set(names)) < len(names):
            raise InputError("Two variables have one name, as when one is from another model.")

    def add_row(
        self, name: str, terms: list[tuple[Component, float]], lower: float, upper: float
    ) -> None:
        places = [self._places[id(variable)] for variable, _ in terms]
        owners = {player: terms[at][0] for at, (player, _) in enumerate(places)}
        if len(owners) > 1:
            raise InputError(
                f"The row {name} ties both players: it holds the user's {owners[_USER].name} and "
                f"the adversary's {owners[_ADVERSARY].name}. Each chooses from a set of its own."
            )
        if lower > upper or not (terms or lower - 1e-12 <= 0 <= upper + 1e-12):
            raise InfeasibleError(f"The row {name} can never hold, so a player's set is empty.")
        if terms and (lower > -math.inf or upper < math.inf):
            factors = {place: a for (_, place), (_, a) in zip(places, terms, strict=True)}
            self.rows[places[0][0]].append(Row(name, factors, lower, upper))

    def bilinear(self, parts: Parts) -> Bilinear:
        shape = (len(self.variables[_USER]), len(self.variables[_ADVERSARY]))
        linear, products = (np.zeros(shape[0]), np.zeros(shape[1])), []
        for variable, factor in parts.linear:
            player, place = self._places[id(variable)]
            linear[player][place] += factor
        for first, second, factor, owner in (each for each in parts.products if each[2]):
            (player, row), (other, column) = sorted(self._places[id(v)] for v in (first, second))
            if player == other:
                raise InputError(
                    f"{owner} multiplies {first.name} by {second.name}, a product of two of the "
                    f"{_WHOSE[player]} variables. A product needs one variable of each player, and "
                    "the adversary's must be listed in adversary=."
                )
            products.append((row, column, factor))
        xy = Sparse.from_entries(shape, products)
        repeated = len({each[:2] for each in products}) < len(products)
        return Bilinear.of(shape, parts.constant, *linear, xy.merged() if repeated else xy)

    def curves(self, sigmoids: list[Logistic]) -> tuple[tuple[Term, ...], Sparse, list[float]]:
        """Sigmoids of one argument become one, with the sum of their weights."""
        weights: dict[tuple[tuple[tuple[int, float], ...], float], float] = {}
        for owner, weight, (terms, offset) in sigmoids:
            for variable in (v for v, _ in terms if self._places[id(v)][0] == _ADVERSARY):
                raise InputError(
                    f"A sigmoid in {owner} holds the adversary's variable {variable.name}. The "
                    "payoff must be linear in those, for duality to remove them."
                )
            key = (tuple(sorted((self._places[id(v)][1], a) for v, a in terms)), offset)
            weights[key] = weights.get(key, 0.0) + weight
        if len(weights) > MAX_SIGMOIDS:
            raise InputError(
                f"The payoff has {len(weights):,} sigmoids, and the limit is {MAX_SIGMOIDS:,}."
            )
        entries = ((at, place, a) for at, (terms, _) in enumerate(weights) for place, a in terms)
        return (
            tuple(Term(str(at), each, _LOGISTIC) for at, each in enumerate(weights.values(), 1)),
            Sparse.from_entries((len(weights), len(self.variables[_USER])), entries),
            [offset for _, offset in weights],
        )


def _listed(given: object) -> Iterator[Component]:
    """The variables in a variable, indexed or not, in a block, or in any collection of those."""
    component: Component = given
    if getattr(given, "ctype", None) is pyo.Var:
        yield from component.values() if component.is_indexed() else [component]
    elif getattr(given, "ctype", None) is pyo.Block:
        for block in component.values() if component.is_indexed() else [component]:
            yield from block.component_data_objects(pyo.Var)
    elif (
        isinstance(given, Iterable)
        and not isinstance(given, str)
        and not hasattr(given, "parent_block")
    ):
        for each in given:
            yield from _listed(each)
    else:
        raise InputError(
            f"adversary lists the model's variables, such as [model.y], not {str(given)!r:.60}."
        )
