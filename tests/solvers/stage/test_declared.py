import numpy as np
import pyomo.environ as pyo
import pytest
import stress_declared
from hypothesis import given, settings
from hypothesis import strategies as st

import privgame as pg

WEIGHTS = [0.5, 0.3, 0.2]
GLOBAL = ["highs", "pyomo-dual", "cvxpy-dual", "pyomo-subsets", "cvxpy-subsets", "scip"]


def papers_model(weights=WEIGHTS, power=1, price=0.9, sense=pyo.maximize):
    model, sensors = pyo.ConcreteModel(), range(len(weights))
    model.x = pyo.Var(sensors, bounds=(0, 1))
    model.y = pyo.Var(sensors, bounds=(0, 1))
    model.power = pyo.Constraint(expr=sum(model.y.values()) <= power)
    accuracy = sum(weights[i] * model.x[i] for i in sensors)
    leak = sum(weights[i] * model.x[i] * model.y[i] for i in sensors)
    payoff = pg.sigmoid(10 * (accuracy - 0.7)) - price * leak
    model.payoff = pyo.Objective(expr=payoff if sense == pyo.maximize else -payoff, sense=sense)
    return model


def declared(model, **options):
    return pg.declare(model, adversary=[model.y], **options)


@pytest.mark.parametrize("solver", ["auto", *GLOBAL])
def test_the_papers_stage_declared_by_hand(solver):
    result = pg.solve_stage(declared(papers_model()), solver)
    assert result.status == "optimal"
    assert result.value - 1e-11 <= 0.52224978804 <= result.upper_bound + 1e-11
    release = [result.actions[f"x[{i}]"] for i in range(3)]
    assert pg.Stage(WEIGHTS, 1, 0.9).payoff(release) == pytest.approx(result.value, abs=1e-12)
    assert sum(result.actions[f"y[{i}]"] for i in range(3)) == pytest.approx(1)


@pytest.mark.parametrize("solver", ["highs", "pyomo-dual", "cvxpy-dual", "scip"])
def test_a_declared_stage_mixes(solver):
    result = pg.solve_stage(declared(papers_model([0.6, 0.2, 0.2], 1, 1.8), mixed=True), solver)
    assert result.value == pytest.approx(0.03090057, abs=2e-7)
    assert result.gap < 2e-7
    assert len(result.mixture) > 1


def test_text_does_not_switch_mixing_on():
    with pytest.raises(pg.InputError, match="mixed must be True or False"):
        declared(papers_model()).replace(mixed="no")


def test_a_minimisation_is_reported_in_its_own_sense():
    result = pg.solve_stage(declared(papers_model(sense=pyo.minimize)))
    assert result.lower_bound <= -0.52224978804 <= result.value + 1e-11
    assert (result.upper_bound, result.status) == (result.value, "optimal")
    assert 0 <= result.gap <= 1e-7


def test_matching_pennies_needs_no_sigmoid_and_no_stated_upper_bound():
    model = pyo.ConcreteModel()
    model.x, model.y = (pyo.Var([0, 1], domain=pyo.NonNegativeReals) for _ in range(2))
    model.sums = pyo.ConstraintList()
    for side in (model.x, model.y):
        model.sums.add(side[0] + side[1] == 1)
    table = np.array([[3, -1], [-2, 1]])
    payoff = sum(table[at] * model.x[at[0]] * model.y[at[1]] for at in np.ndindex(2, 2))
    model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize)
    result = pg.solve_stage(declared(model, mixed=True))
    assert result.value == pytest.approx(1 / 7)
    assert list(result.actions.values()) == pytest.approx([3 / 7, 4 / 7, 2 / 7, 5 / 7])


@pytest.mark.parametrize("solver", ["closed-form", "frontier"])
def test_a_solver_for_the_context_game_declines(solver):
    with pytest.raises(pg.InputError, match=r"declared stage.*highs takes it"):
        pg.solve_stage(declared(papers_model()), solver)


def test_the_subset_solvers_decline_too_many_vertices():
    with pytest.raises(pg.InputError, match="too many vertices; pyomo-dual"):
        pg.solve_stage(declared(papers_model([1 / 40] * 40, 20)), "pyomo-subsets")


def test_a_one_point_set_that_rounding_blurs_keeps_its_vertex():
    assert stress_declared.check_declared(7006, ["pyomo-subsets"]) == ([], [])


@pytest.mark.parametrize("origin", [0, 1e4 + 0.1, 1e7 + 0.1])
def test_a_set_far_from_0_keeps_its_vertices(origin):
    model = papers_model()
    model.del_component("power")
    for y in model.y.values():
        y.bounds = origin, origin + 1
    for at, factor in enumerate((0.1, 0.7)):  # The same row twice, but for rounding.
        total = sum(factor * y for y in model.y.values())
        model.add_component(f"row{at}", pyo.Constraint(expr=total == factor * (3 * origin + 1)))
    vertices = declared(model).form.adversary.vertices(1000)
    assert np.unique((vertices - origin).round(6), axis=0).tolist() == np.eye(3)[::-1].tolist()


def test_the_subset_solvers_decline_a_set_that_only_a_tolerance_fills():
    model = papers_model()
    model.more = pyo.Constraint(expr=sum(model.y.values()) >= 1 + 1e-11)
    with pytest.raises(pg.InputError, match=r"declines.*no vertex"):
        pg.solve_stage(declared(model), "pyomo-subsets")


def test_a_plug_in_sees_the_standard_form():
    class Everything:
        name = "everything"

        def declines(self, stage):
            return None

        def solve(self, stage, *, gap, time_limit):
            return dict(zip(stage.form.user.names, stage.form.user.upper, strict=True))

    result = pg.solve_stage(declared(papers_model()), Everything())
    assert (result.status, result.upper_bound) == ("feasible", None)
    assert result.value == pytest.approx(pg.sigmoid(3) - 0.9 * 0.5)


@pytest.mark.parametrize("solver", ["highs", "pyomo-dual", "scip"])
def test_a_time_limit_leaves_a_valid_bound(solver):
    result = pg.solve_stage(declared(papers_model()), solver, time_limit=1e-9)
    assert result.value <= 0.52224978805 <= result.upper_bound + 1e-10


@settings(max_examples=20)
@given(st.integers(0, 100_000))
def test_random_stages_agree_with_scip_and_with_brute_force(seed):
    arrays = stress_declared.Arrays.random(seed, most=2)
    stage, *_ = arrays.declared()
    ours, scip = pg.solve_stage(stage), pg.solve_stage(stage, "scip", time_limit=2)
    assert ours.status == "optimal"
    assert max(scip.value, arrays.best_on_a_grid(6)) <= ours.upper_bound + 1e-8
    assert scip.upper_bound is None or ours.value <= scip.upper_bound + 1e-8


@pytest.mark.parametrize("seed", [*range(12), 34])
def test_no_rescaling_or_reordering_changes_a_value(seed):
    assert stress_declared.check_declared(seed, ["highs"]) == ([], [])
    assert stress_declared.check_declared(seed, ["pyomo-dual", "pyomo-subsets"])[0] == []


@pytest.mark.parametrize("seed", [183, 426, 673, 806, 1149])
def test_a_narrow_range_is_not_sliced_while_another_holds_the_gap(seed, monkeypatch):
    monkeypatch.setattr("privgame.solvers.stage.search._MOST_SOLVES", 1000)
    for disguise in (None, seed):
        stage, *_ = stress_declared.Arrays.random(seed).declared(disguise)
        assert pg.solve_stage(stage).status == "optimal"


@pytest.mark.parametrize("seed", range(16))
def test_settings_in_any_combination_break_no_bound(seed):
    assert stress_declared.check_built_in(seed, ["highs", "pyomo-dual", "pyomo-subsets"])[0] == []


def test_a_mip_back_end_closes_a_tie_between_two_choices_of_levels():
    result = pg.solve_stage(stress_declared.built_in(147), "pyomo-dual")
    assert (result.status, result.value) == ("optimal", pytest.approx(0.89480329, abs=1e-7))


def test_a_frontier_is_traced_where_one_release_alone_is_the_most_accurate():
    result = pg.solve_stage(stress_declared.built_in(1244), "frontier")
    assert (result.status, result.value) == ("optimal", pytest.approx(0.12333803795, abs=1e-9))


def test_a_product_with_a_factor_of_0_needs_no_value():
    model = papers_model([0.5, 0.5, 0.0])
    model.payoff.expr += model.y[0] * (0 * model.x[0]) + model.x[1] / (2 + 0 * model.y[1])
    model.payoff.expr -= model.x[1] / 2
    known = pg.solve_stage(pg.Stage([0.5, 0.5], 1, 0.9)).value
    assert pg.solve_stage(declared(model)).value == pytest.approx(known, abs=1e-7)


@pytest.mark.parametrize("unit", [1e-12, 1e-6, 1e3, 1e9])
def test_the_payoffs_unit_changes_no_action(unit):
    model = papers_model()
    model.payoff.expr *= unit
    exact = pg.solve_stage(pg.Stage(WEIGHTS, 1, 0.9), "closed-form").value
    assert pg.solve_stage(declared(model)).value / unit == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize("seed", [1, 5])
def test_many_curves_on_one_budget_close_their_gap(seed):
    """Udell and Boyd's bidding problem, in which several bids end on the concave part."""
    worths = np.random.default_rng(seed).uniform(0, 4, 20).tolist()
    model = pyo.ConcreteModel()
    model.bid = pyo.Var(range(20), bounds=lambda _, i: (0, worths[i]))
    model.budget = pyo.Constraint(expr=sum(model.bid.values()) <= 0.2 * sum(worths))
    wins = (v * pg.sigmoid(10 * model.bid[i] - 3 * v) for i, v in enumerate(worths))
    model.payoff = pyo.Objective(expr=sum(wins), sense=pyo.maximize)
    result = pg.solve_stage(pg.declare(model, adversary=[]))
    assert result.status == "optimal"
    assert pg.prove(result).excess < 1e-6


def test_scips_action_is_moved_back_onto_the_rows():
    assert stress_declared.check_declared(230, ["highs", "scip"])[0] == []


def test_scip_answers_when_its_lp_solver_fails():
    stage, *_ = stress_declared.Arrays.random(25689, most=2).declared()
    assert pg.solve_stage(stage, "scip").value == pytest.approx(
        pg.solve_stage(stage).value, abs=1e-5
    )
