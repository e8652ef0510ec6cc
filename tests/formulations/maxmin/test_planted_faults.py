"""A fault in any layer between a declared model and a back end is found by the stress check."""

import dataclasses

import pytest
import stress_declared

from privgame.formulations.maxmin import adversary, saddle
from privgame.formulations.maxmin.compact import Compact
from privgame.formulations.maxmin.cvxpy_model import CvxpyModel
from privgame.formulations.maxmin.envelope import Envelope
from privgame.formulations.maxmin.pyomo_model import PyomoModel
from privgame.formulations.reading import building, from_pyomo
from privgame.models.maxmin.scaling import Scaled
from privgame.solvers.backends.highs import HighsModel
from privgame.solvers.stage.mixtures import MixtureProgram


def steeper(right):
    def oriented(term, *rest):
        return right(term._replace(arguments=(term.arguments[0].times(1.001),)), *rest)

    return oriented


def without_floors(right):
    return lambda row: (right(row)[0], -float("inf"), right(row)[2])


def with_narrower_bounds(right):
    def of(*given):
        scaled = right(*given)
        polytope = dataclasses.replace(scaled.polytope, upper=0.99 * scaled.polytope.upper)
        return dataclasses.replace(scaled, polytope=polytope)

    return of


def with_a_stronger_adversary(right):
    def by_duality(program, label, attacks, *rest):
        return right(program, label, dataclasses.replace(attacks, upper=1.1 * attacks.upper), *rest)

    return by_duality


def with_stronger_vertices(right):
    return lambda program, label, vertices, *rest: right(program, label, 1.1 * vertices, *rest)


def lowered(right):
    def tangents(*given):
        envelope = right(*given)
        return dataclasses.replace(envelope, heights=[each - 1e-4 for each in envelope.heights])

    return tangents


def with_raised_floors(right):
    return lambda self, *numbers: right(self, *numbers[:3], numbers[3] + 1e-3)


def without_the_users_costs(right):
    return lambda self, prices, payoff, attack: right(
        self, prices, dataclasses.replace(payoff, x=0 * payoff.x), attack
    )


def with_worth_negated(right):
    return lambda self, worth, *rest: right(self, -worth, *rest)


def with_lower_lines(right):
    return lambda *given: right(*given) - [0, 0, 0, 1e-2]


FAULTS = {
    "reading a sigmoid": (building, "_oriented", steeper, "highs"),
    "reading a row": (from_pyomo, "linear_row", without_floors, "highs"),
    "scaling": (Scaled, "of", with_narrower_bounds, "highs"),
    "the dual": (adversary, "by_duality", with_a_stronger_adversary, "highs"),
    "the vertices": (adversary, "by_vertices", with_stronger_vertices, "pyomo-subsets"),
    "the envelope": (Envelope, "tangents", lowered, "highs"),
    "the compact program": (Compact, "pose", without_the_users_costs, "highs"),
    "the HiGHS model": (HighsModel, "load", with_raised_floors, "highs"),
    "the Pyomo model": (PyomoModel, "load", with_raised_floors, "pyomo-dual"),
    "the CVXPY model": (CvxpyModel, "load", with_raised_floors, "cvxpy-dual"),
    "the mixture": (MixtureProgram, "_add_probability", with_worth_negated, "highs"),
    "the smooth envelope": (saddle, "touching_lines", with_lower_lines, "interior-point"),
}


@pytest.mark.parametrize("place", FAULTS)
def test_a_planted_fault_is_caught(place, monkeypatch):
    owner, name, planted, solver = FAULTS[place]
    # Seeds of its own keep each fault's programs out of the other tests' caches.
    first = 1_000_000 * (1 + list(FAULTS).index(place))

    def faults(seed):
        mixed = stress_declared.Arrays.random(seed, switch=seed % 3 == 0).mixed
        if mixed != (place == "the mixture"):
            return []  # Mixed stages are slow, and only one fault needs them.
        # Where bounds are worked out afresh from multipliers, a fault only leaves the gap open.
        wrong, left_open = stress_declared.check_declared(seed, [solver])
        return wrong + left_open

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, planted(getattr(owner, name)))
        caught_at = next(filter(faults, range(first, first + 40)), None)
    Envelope.over.cache_clear()
    assert caught_at is not None
    assert faults(caught_at) == []
