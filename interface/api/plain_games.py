"""Stages and games from plain data, for the conformance kit and the suites of `compare`.

A table has one of these keys, and a game may have a `discount` and a `horizon` beside it.

- `stage`: the keywords of `Stage`, but `quality` is an exponent and `constraints` one budget.
- `declared`: a standard form, as `declared` describes it.
- `contexts`: a chain's `matrix`, and the keywords of `Game`.
- `states`: a standard form for each state, of which the first is the start.
- `arrays`: the `rewards` and `transitions` of `StochasticGame.from_arrays`.
"""

import operator
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from privgame.api.stochastic import StochasticGame
from privgame.models.checks import Floats, frozen
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.restrictions import Constraint
from privgame.models.context.stage import Stage
from privgame.models.maxmin.curves import Curve
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.form import Bilinear, StandardForm, Term
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.models.maxmin.sparse import Sparse
from privgame.models.maxmin.terms import read_function
from privgame.solvers.stage.bounding import bounded
from privgame.validation.checks.evaluating import Subject

Data = Mapping[str, Any]


def built(data: Data) -> Subject:
    time = {key: data[key] for key in ("discount", "horizon") if key in data}
    if "stage" in data:
        return _stage(**data["stage"])
    if "declared" in data:
        return declared(data["declared"])
    if "contexts" in data:
        settings = dict(data["contexts"])
        return Game(Chain(settings.pop("matrix")), **time, **settings)
    if "states" in data:
        return declared_game(data["states"], **time)
    return StochasticGame.from_arrays(**data["arrays"], **time, may_end=True)


def declared_game(states: Sequence[Data], discount: float, horizon: int | None = None) -> Subject:
    return StochasticGame(lambda at: declared(states[at]), 0, discount, horizon, may_end=True)


def _stage(quality: float = 0, constraints: Data | None = None, **settings: Any) -> Stage:
    if quality:
        at, slope = partial(_power, 1, quality), partial(_power, quality, quality - 1)
        settings["quality"] = Curve(at, slope, float(quality > 1))
    if constraints:
        settings["constraints"] = [Constraint("budget", partial(_budget, **constraints))]
    return Stage(**settings)


def _power(factor: float, exponent: float, accuracy: float) -> float:
    return float(factor * accuracy**exponent)


def _budget(model: Any, prices: list[float], at_most: float) -> Any:
    return sum(map(operator.mul, prices, model.release.values())) <= at_most


def declared(data: Data) -> DeclaredStage:
    """max over x, min over y:  (x, 1)ᵀ·payoff·(y, 1) + Σ weight·function(arguments·(x, y, 1)).

    Each player is a table of `lower` and `upper` bounds, and perhaps `integer` flags and `rows`
    with their `floors` and `ceilings`. `moves` pairs each next state with its chance, which is a
    matrix as the payoff is. With `sense` −1 the objective is this one's negative. `units`
    multiplies the numbers in which the `payoff`, `x`, `y` and the `rows` are written.
    """
    units = {"payoff": 1.0, "x": 1.0, "y": 1.0, "rows": 1.0} | data.get("units", {})
    user, adversary = (_player(each, data[each], units[each], units["rows"]) for each in "xy")
    x_units, y_units = [units["x"]] * len(user), [units["y"]] * len(adversary)

    def bilinear(given: Floats) -> Bilinear:
        matrix = given / np.outer([*x_units, 1], [*y_units, 1])
        products = Sparse.from_dense(matrix[:-1, :-1])
        return Bilinear.of(
            products.shape, matrix[-1, -1], matrix[:-1, -1], matrix[-1, :-1], products
        )

    terms, moves = data.get("terms", ()), dict(data.get("moves", ()))
    listed = [row for term in terms for row in term["arguments"]]
    rows = np.reshape(listed, (-1, len(user) + len(adversary) + 1)) / [*x_units, *y_units, 1]
    of_user, of_adversary = map(Sparse.from_dense, np.hsplit(rows[:, :-1], [len(user)]))
    form = StandardForm(
        user,
        adversary,
        tuple(
            Term(f"term[{j}]", units["payoff"] * each["weight"], read_function(each["function"]))
            for j, each in enumerate(terms)
        ),
        of_user,
        frozen(rows[:, -1]),
        bilinear(units["payoff"] * np.array(data["payoff"])),
        tuple(bilinear(np.array(chance)) for chance in moves.values()),
        attack_arguments=of_adversary if len(of_adversary) else None,
    )
    prices = tuple(units["payoff"] * each for each in data.get("prices", ()))
    return DeclaredStage(form, data.get("mixed", False), data.get("sense", 1), tuple(moves), prices)


def _player(letter: str, side: Data, unit: float, row_unit: float) -> Polytope:
    whole = side.get("integer", [False] * len(side["lower"]))
    bounds = zip(side["lower"], side["upper"], whole, strict=True)
    rows = zip(*(side.get(name, ()) for name in ("rows", "floors", "ceilings")), strict=True)
    polytope = Polytope.of(
        [
            Variable(f"{letter}[{i}]", unit * low, unit * high, integer)
            for i, (low, high, integer) in enumerate(bounds)
        ],
        [
            Row(
                f"{letter}_row[{r}]",
                {i: each * row_unit / unit for i, each in enumerate(row)},
                -np.inf if low is None else row_unit * low,
                row_unit * high,
            )
            for r, (row, low, high) in enumerate(rows)
        ],
    )
    return bounded(polytope, letter)  # As `declare` does, so that a solver sees what users give it.
