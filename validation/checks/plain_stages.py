"""Stages from plain data, for the kit's games and the suites. No Pyomo model is built."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from privgame.models.checks import frozen
from privgame.models.context.restrictions import Constraint
from privgame.models.context.stage import Stage
from privgame.models.maxmin.curves import Curve, Sigmoid
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.form import Bilinear, StandardForm, Term
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.models.maxmin.sparse import Sparse

Data = Mapping[str, Any]


def built_in_stage(settings: Data) -> Stage:
    """The keywords of `Stage`, but `quality` is an exponent and `constraints` one `_Budget`."""
    code: dict[str, Any] = {}
    if "quality" in settings:
        power = _Power(settings["quality"])
        code["quality"] = Curve(power.at, power.slope_at, float(power.exponent > 1))
    if "constraints" in settings:
        code["constraints"] = [Constraint("budget", _Budget(**settings["constraints"]))]
    return Stage(**{**settings, **code})


def declared_stage(data: Data) -> DeclaredStage:
    """max over x, min over y:  Σ_j weights_j·σ(slopes_j·x + offsets_j) + c·x + d·y + xᵀMy.

    Each player is a table of `lower` and `upper` bounds, and perhaps `integer` flags and `rows`
    with their `floors` and `ceilings`. With `sense` −1 the objective is this one's negative.
    """
    user, adversary = _player("x", data["x"]), _player("y", data["y"])
    shape, count = (len(user), len(adversary)), len(data["weights"])
    terms = (Term(f"app{j}", w, Sigmoid(1.0, 0.0)) for j, w in enumerate(data["weights"]))
    slopes, offsets, c, d, products = (
        np.array(data[name], dtype=np.float64) for name in ("slopes", "offsets", "c", "d", "M")
    )
    form = StandardForm(
        user,
        adversary,
        tuple(terms),
        Sparse.from_dense(slopes.reshape(count, len(user))),
        frozen(offsets),
        Bilinear.of(shape, 0.0, c, d, Sparse.from_dense(products.reshape(shape))),
    )
    return DeclaredStage(form, data.get("mixed", False), data.get("sense", 1))


def _player(letter: str, side: Data) -> Polytope:
    whole = side.get("integer", [False] * len(side["lower"]))
    bounds = zip(side["lower"], side["upper"], whole, strict=True)
    rows = zip(*(side.get(name, ()) for name in ("rows", "floors", "ceilings")), strict=True)
    return Polytope.of(
        [Variable(f"{letter}[{i}]", *each) for i, each in enumerate(bounds)],
        [
            Row(f"{letter}_row[{r}]", dict(enumerate(row)), -np.inf if low is None else low, high)
            for r, (row, low, high) in enumerate(rows)
        ],
    )


@dataclass(frozen=True)
class _Power:
    """The quality g ** exponent."""

    exponent: float

    def at(self, accuracy: float) -> float:
        return float(accuracy**self.exponent)

    def slope_at(self, accuracy: float) -> float:
        return float(self.exponent * accuracy ** (self.exponent - 1))


@dataclass(frozen=True, eq=False)
class _Budget:
    """The constraint  prices·release ≤ at_most."""

    prices: list[float]
    at_most: float

    def __call__(self, model: Any) -> Any:
        spent = zip(self.prices, model.release.values(), strict=True)
        return sum(price * release for price, release in spent) <= self.at_most
