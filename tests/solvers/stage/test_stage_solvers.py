import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import stress
from hypothesis import given
from hypothesis import strategies as st

import privgame as pg

REFERENCE = json.loads((Path(__file__).parents[2] / "data" / "stages.json").read_text())
PROGRAMS = [name for name in stress.SOLVERS if name != "closed-form"]


def stage_of(case, **settings):
    keys = ("weights", "power", "price", "steepness", "threshold")
    return pg.Stage(**{key: case[key] for key in keys}, **settings)


def assert_matches_reference(solver, **options):
    for case in REFERENCE:
        stage = stage_of(case)
        result = pg.solve_stage(stage, solver, **options)
        assert result.status == "optimal", case
        assert result.value - 1e-12 <= case["maximin"] <= result.upper_bound + 1e-12, case
        assert result.gap <= options.get("gap", 1e-7)
        assert result.attack.sum() <= stage.power + 1e-12
        signal = stage.weights * result.release
        assert stage.quality.at(signal.sum()) - stage.price * (
            result.attack @ signal
        ) == pytest.approx(result.value, abs=1e-12)


@pytest.mark.parametrize("solver", ["auto", *stress.SOLVERS])
def test_every_global_solver_proves_the_reference_values(solver):
    assert_matches_reference(solver)


@pytest.mark.parametrize("solver", ["highs", "pyomo-subsets", "cvxpy-dual"])
def test_highs_reaches_a_gap_of_1e_9(solver):
    assert_matches_reference(solver, gap=1e-9)


@pytest.mark.parametrize(
    ("solver", "backend", "program"),
    [
        ("auto", "clarabel", None),
        ("cvxpy-subsets", "CLARABEL", None),
        ("cvxpy-dual", "scip", None),
        ("pyomo-dual", "scip", None),
        ("pyomo-subsets", "glpk", "glpsol"),
        ("auto", "cbc", "cbc"),
    ],
)
def test_other_back_ends_prove_them_too(solver, backend, program):
    if program and not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    assert_matches_reference(solver, backend=backend)


def test_a_back_end_of_unknown_tolerance_only_claims():
    assert pg.solve_stage(pg.Stage(price=0.1), backend="scipy").status == "claimed"


@pytest.mark.parametrize(
    ("solver", "backend", "message"),
    [
        ("pyomo-dual", "clarabell", "Pyomo knows no solver"),
        ("cvxpy-dual", "clarabell", "Did you mean 'clarabel'"),
        ("closed-form", "glpk", "takes no back end"),
        ("pyomo-subset", None, "Did you mean 'pyomo-subsets'"),
    ],
)
def test_a_wrong_name_is_explained(solver, backend, message):
    with pytest.raises(pg.InputError, match=message):
        pg.solve_stage(pg.Stage(), solver, backend=backend)


def test_local_has_no_bound_and_can_be_wrong():
    results = [pg.solve_stage(stage_of(case), "local") for case in REFERENCE]
    assert {(each.status, each.upper_bound) for each in results} == {("feasible", None)}
    errors = [case["maximin"] - each.value for case, each in zip(REFERENCE, results, strict=True)]
    assert min(errors) > -1e-12
    assert np.median(errors) < 1e-6 < max(errors)


@pytest.mark.parametrize("solver", ["highs", "pyomo-dual", "cvxpy-dual"])
def test_the_compact_program_takes_a_thousand_sensors(solver):
    stage = pg.Stage(np.random.default_rng(0).random(1000), 200, 3.5)
    result = pg.solve_stage(stage, solver)
    assert result.status == "optimal"
    assert result.value <= pg.solve_stage(stage).value + 1e-12 <= result.upper_bound


def test_the_closed_form_takes_the_most_sensors():
    many = pg.solve_stage(pg.Stage(np.repeat([5, 3], 50_000), 25_000, 2.4))
    few = pg.solve_stage(pg.Stage([5, 5, 3, 3], 1, 2.4), "highs", gap=1e-9)
    assert many.value == pytest.approx(few.value, abs=1e-9)


def test_too_many_subsets_are_refused_with_a_solver_that_scales():
    with pytest.raises(pg.InputError, match=r"20,000.*pyomo-dual"):
        pg.solve_stage(pg.Stage(np.ones(100_000), 50_000), "pyomo-subsets")


@pytest.mark.parametrize("solver", PROGRAMS)
def test_at_the_time_limit_the_best_so_far_comes_with_a_valid_gap(solver):
    stage = pg.Stage(np.random.default_rng(1).random(12), 4, 1.9)
    result = pg.solve_stage(stage, solver, time_limit=1e-9)
    assert result.value <= pg.solve_stage(stage).value + 1e-12 <= result.upper_bound
    assert (result.status == "optimal") == (result.gap <= 1e-7)
    assert pg.solve_stage(stage, solver).status == "optimal"


@given(st.integers(0, 10_000))
def test_sweeps_agree_with_single_solves_in_any_order(seed):
    random = np.random.default_rng(seed)
    count = int(random.integers(1, 30))
    stage = pg.Stage(random.random(count) ** 4, random.uniform(0, 3), threshold=random.random())
    prices = random.uniform(-0.2, 2 * count, (50, 100))
    by_formula, by_lps = (pg.sweep(stage, prices, each) for each in ("closed-form", "frontier"))
    assert np.abs(by_formula.values - by_lps.values).max() < 1e-11
    assert (by_lps.upper_bounds >= by_formula.values).all()
    assert pg.sweep(stage, prices[0, :4], "highs").values == pytest.approx(
        by_lps.values[0, :4], abs=1e-7
    )
    assert np.diff(by_formula.accuracies.ravel()[np.argsort(prices, axis=None)]).max() <= 1e-12


@pytest.mark.parametrize("solver", ["closed-form", "frontier"])
def test_a_long_sweep_is_its_short_sweeps_joined(solver):
    stage, prices = pg.Stage([5, 3, 2], 1), np.random.default_rng(0).uniform(0, 3, 20_001)
    whole = pg.sweep(stage, prices, solver)
    parts = [pg.sweep(stage, each, solver) for each in np.array_split(prices, 7)]
    for name in ("values", "accuracies", "leaks"):
        joined = np.concatenate([getattr(each, name) for each in parts])
        assert np.abs(getattr(whole, name) - joined).max() < 1e-12


@pytest.mark.parametrize("solver", ["closed-form", "frontier", "highs"])
def test_an_empty_sweep_is_empty(solver):
    assert pg.sweep(pg.Stage(), [], solver).values.shape == (0,)


@pytest.mark.parametrize("solver", ["highs", "pyomo-subsets", "cvxpy-dual"])
def test_ties_do_not_depend_on_what_was_solved_before(solver):
    stage = pg.Stage([0.4, 0.3, 0.2, 0.1], 3.5, 0.9)
    first = pg.solve_stage(stage, solver).release
    pg.sweep(stage, [5, 0, 0.6], solver)
    assert pg.solve_stage(stage, solver).release.tolist() == first.tolist()


def test_threads_get_right_answers():
    jobs = [(solver, price) for price in np.linspace(0.1, 2, 6) for solver in stress.SOLVERS]
    with ThreadPoolExecutor(6) as pool:
        futures = [
            pool.submit(pg.solve_stage, pg.Stage([5, 3, 2], 1, price), solver)
            for solver, price in jobs
        ]
        values = [future.result(timeout=300).value for future in futures]
    expected = pg.sweep(pg.Stage([5, 3, 2], 1), [price for _, price in jobs]).values
    assert values == pytest.approx(expected, abs=1e-7)


# The first seeds are a slice of the long run; the others are its hardest cases.
@pytest.mark.parametrize("seed", [*range(25), 73, 629, 4719, 8070])
def test_extreme_stages_break_no_bound(seed):
    faults, _ = stress.check(stress.random_stage(seed), stress.SOLVERS)
    assert faults == []


def test_a_weight_below_the_tolerance_costs_nothing_at_a_huge_price():
    result = pg.solve_stage(pg.Stage([1, 1, 5e-11], 1, 1e8), "highs")
    assert (result.status, result.accuracy) == ("optimal", 0)
