"""A fault in any layer between a model and a back end is found, or leaves the gap open."""

import dataclasses

import highspy
import numpy as np
import pyomo.environ as pyo
import pytest
import stress
import stress_declared
from hypothesis import given
from hypothesis import strategies as st

import privgame as pg
from privgame.formulations.context import cvxpy_games, pyomo_games
from privgame.formulations.maxmin import (
    adversary,
    compact,
    cvxpy_model,
    envelope,
    pyomo_model,
    saddle,
)
from privgame.formulations.reading import building, from_pyomo
from privgame.models.context import compiler
from privgame.solvers.stage import closed_form, nodes, programs, relaxation, subsets

Envelope = envelope.Envelope


def steeper(right):
    def oriented(term, *rest):
        return right(term._replace(arguments=(term.arguments[0].times(1.001),)), *rest)

    return oriented


def without_floors(right):
    return lambda row: (right(row)[0], -float("inf"), right(row)[2])


def with_narrower_bounds(right):
    def narrower(scaled):
        polytope = dataclasses.replace(scaled.polytope, upper=0.99 * scaled.polytope.upper)
        return dataclasses.replace(scaled, polytope=polytope)

    def scaling_of(stage):
        made = right(stage)
        return dataclasses.replace(
            made, user=narrower(made.user), adversary=narrower(made.adversary)
        )

    return scaling_of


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


def with_raised_rows(right):
    return lambda self, count, rows, floors, tops: right(self, count, rows, floors + 1e-3, tops)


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
    "scaling": (relaxation, "scaling_of", with_narrower_bounds, "highs"),
    "the dual": (adversary, "by_duality", with_a_stronger_adversary, "highs"),
    "the vertices": (adversary, "by_vertices", with_stronger_vertices, "pyomo-subsets"),
    "the envelope": (Envelope, "tangents", lowered, "highs"),
    "the compact program": (compact.Compact, "pose", without_the_users_costs, "highs"),
    "the HiGHS model": (highspy.Highs, "changeRowsBounds", with_raised_rows, "highs"),
    "the Pyomo model": (pyomo_model.PyomoModel, "load", with_raised_floors, "pyomo-dual"),
    "the CVXPY model": (cvxpy_model.CvxpyModel, "load", with_raised_floors, "cvxpy-dual"),
    "the mixture": (highspy.Highs, "addCol", with_worth_negated, "highs"),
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


def unseen(seed, **settings):
    """A stage that nothing has been built for, so that a planted fault reaches its program."""
    return pg.Stage([0.5, 0.3, 0.2 + 1e-13 * seed], 2, 0.5, **settings)


def caught(stage, solver, truth):
    """Whether a planted fault leaves the answer an error, unproved or right."""
    try:
        result = pg.solve_stage(stage, solver)
    except pg.SolverError as error:
        return "its own answer earns" in str(error)
    return result.status != "optimal" and result.upper_bound >= truth - 1e-9


@pytest.mark.parametrize(("seed", "solver"), [(1, "highs"), (2, "pyomo-dual"), (3, "cvxpy-dual")])
def test_a_program_that_ignores_attack_costs_is_not_called_optimal(monkeypatch, seed, solver):
    costs = {"attack_costs": [4, 2, 1]}
    truth, by_duality = pg.solve_stage(unseen(0, **costs)).value, adversary.by_duality

    def at_equal_costs(program, label, attacks, *rest):
        equal = attacks.matrix.with_values(np.full(3, attacks.matrix.values.min()))
        return by_duality(program, label, dataclasses.replace(attacks, matrix=equal), *rest)

    monkeypatch.setattr(adversary, "by_duality", at_equal_costs)
    assert caught(unseen(seed, **costs), solver, truth)


def test_a_program_that_drops_release_costs_is_not_called_optimal(monkeypatch):
    costs = {"release_costs": [0.2, 0, 0.3]}
    truth, pose = pg.solve_stage(unseen(0, **costs)).value, compact.Compact.pose

    def free(self, prices, payoff, attack):
        return pose(self, prices, dataclasses.replace(payoff, x=0 * payoff.x), attack)

    monkeypatch.setattr(compact.Compact, "pose", free)
    assert caught(unseen(4, **costs), "highs", truth)


def test_a_compiler_that_gives_the_adversary_more_power_is_caught(monkeypatch):
    truth, attacks = pg.solve_stage(unseen(0)).value, compiler.Compiled._adversary
    monkeypatch.setattr(
        compiler.Compiled,
        "_adversary",
        lambda c: dataclasses.replace(attacks(c), row_upper=np.array([3.0])),
    )
    with pytest.raises(pg.SolverError, match="its own answer earns"):
        pg.solve_stage(unseen(5), "highs")
    assert pg.solve_stage(unseen(5), "pyomo-subsets").value == pytest.approx(truth, abs=1e-7)


@pytest.mark.parametrize("library", ["pyomo", "cvxpy"])
def test_a_hand_written_program_that_overcharges_is_caught(monkeypatch, library):
    if library == "pyomo":
        leak = pyomo_games._leak_of_subset
        monkeypatch.setattr(
            pyomo_games, "_leak_of_subset", lambda m, stage: leak(m, stage.replace(power=2.5))
        )
    else:
        rows = cvxpy_games._leak_of_subset
        monkeypatch.setattr(
            cvxpy_games, "_leak_of_subset", lambda p: [*rows(p)[:2], p.leak == p.accuracy]
        )
    with pytest.raises(pg.SolverError, match="its own answer earns"):
        pg.solve_stage(unseen(6), f"{library}-subsets")


@pytest.mark.parametrize("solver", [name for name in stress.SOLVERS if name != "closed-form"])
def test_no_program_borrows_from_the_closed_form(monkeypatch, solver):
    for name in ("__init__", "best"):
        monkeypatch.delattr(closed_form.WaterFilling, name)
    result = pg.solve_stage(pg.Stage([0.5, *[0.05] * 10], 1, 3), solver)
    assert result.accuracy == pytest.approx(0.55)


@pytest.mark.parametrize("price", [0.3, 0.76, 1.4, 1.9, 4])
def test_pruning_skips_most_sets_and_keeps_the_value(monkeypatch, price):
    stage, solves = pg.Stage(np.random.default_rng(0).random(7), 3, price), []
    solve = relaxation.Relaxation.solve
    monkeypatch.setattr(
        relaxation.Relaxation, "solve", lambda *args: solves.append(1) or solve(*args)
    )
    pruned, pruned_solves = pg.solve_stage(stage, "pyomo-subsets"), len(solves)
    whole = pg.solve_stage(stage, subsets.Subsets("pyomo", prune=False))
    assert pruned.value == pytest.approx(whole.value, abs=1e-7)
    assert pruned_solves < 15 < 35 <= len(solves) - pruned_solves


def test_our_own_solvers_infeasible_action_is_not_returned(monkeypatch):
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    model.switch = pyo.Var(domain=pyo.Binary)
    model.needs = pyo.Constraint(expr=model.x <= 1e9 * model.switch)
    payoff = 2 * model.x - model.x * model.y - 0.5 * model.switch
    model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize)
    claim = pg.Claim(release=[1.0, 0.0], upper_bound=1.0)
    monkeypatch.setattr(programs.ProgramSolver, "answer", lambda *_: claim)
    with pytest.raises(pg.SolverError, match=r"infeasible action.*misses the row needs"):
        pg.solve_stage(pg.declare(model, adversary=[model.y]))


fractions = st.floats(0, 1)


@given(st.floats(-2, 4), fractions, fractions, fractions)
def test_an_envelope_lies_above_the_curve_and_touches_both_ends(exponent, threshold, a, b):
    quality = pg.Stage(steepness=10**exponent, threshold=threshold).quality
    low, high = sorted((a, b))
    envelope = Envelope.over(quality, low, high)
    assert all(envelope.at(g) >= quality.at(g) - 1e-11 for g in np.linspace(low, high, 200))
    assert [envelope.at(low), envelope.at(high)] == pytest.approx(
        quality.values([low, high]), abs=1e-8
    )


@pytest.mark.parametrize("slope", [-3, -0.2, 0, 0.2, 3])
def test_the_highest_point_above_a_line_is_that_of_a_grid(slope):
    stage = pg.Stage()
    most = nodes.Node.root(compiler.Compiled(stage).form, 16, False).most_of_curves(
        np.array([slope])
    )
    grid = np.linspace(0, 1, 400_001)
    assert -1e-12 < most - (stage.quality.values(grid) - slope * grid).max() < 1e-7
