import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.stats import entropy

from privgame import InputError, SolverError
from privgame.active import Model, Problem, load_model, paper_model, solve
from privgame.formulations.active import occupancy
from privgame.models.active import graph
from privgame.solvers.active import induction
from privgame.solvers.backends.pyomo import PyomoBackend
from privgame.solvers.backends.run import Run, Stop

DATA = Path(__file__).parents[2] / "data"
TINY = load_model(DATA / "active-tiny.json")


def whole_tree(problem):
    """The optimum by the sequence form: one variable for each history and action, none merged."""
    model, gains, risks, owners, parents = problem.model, [], [], [], []

    def pay(joint):
        useful = joint.sum(axis=0)
        if problem.utility == "belief":
            return useful.max()
        return joint.sum() * (entropy(model.prior.sum(axis=0)) - entropy(useful))

    def visit(joint, step, parent):
        node = len(parents)
        parents.append(parent)
        for table in [*model.likelihood, *[None] * problem.may_stop]:
            column = len(gains)
            owners.append(node)
            gains.append(pay(joint) if table is None else 0)
            risks.append(np.zeros(len(joint)))
            for after in [] if table is None else joint * np.moveaxis(table, 2, 0):
                if not after.any():
                    continue
                crossed = after.sum(axis=1).max() / after.sum() >= problem.confidence_limit - 1e-12
                risks[column] += crossed * after.sum(axis=1)
                if crossed or step + 1 == problem.horizon:
                    gains[column] += pay(after)
                else:
                    visit(after, step + 1, column)

    visit(model.prior, 0, None)
    flow = np.zeros((len(parents), len(gains)))
    flow[owners, range(len(gains))] = 1
    flow[range(1, len(parents)), parents[1:]] = -1
    each = 1 if problem.risk_per_secret is None else problem.risk_per_secret
    limits = [1 if problem.risk is None else problem.risk, *(each * model.prior.sum(axis=1))]
    rows = np.vstack([np.sum(risks, axis=1), np.transpose(risks)])
    return -linprog(-np.array(gains), rows, limits, flow, np.eye(len(parents))[0]).fun


@st.composite
def problems(draw):
    """Small whole weights, so that zeros, equal beliefs and ties with the limit are common."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    secrets, useful = rng.integers(2, 4), rng.integers(1, 4)
    likelihood = rng.integers(0, 4, (rng.integers(1, 3), secrets, useful, rng.integers(1, 4)))
    likelihood[..., 0] += ~likelihood.any(axis=3)
    prior = np.ones((secrets, useful))
    prior[2:] = rng.integers(0, 2, useful)
    return Problem(
        Model(prior / prior.sum(), likelihood / likelihood.sum(axis=3, keepdims=True)),
        draw(st.sampled_from([0.6, 2 / 3, 0.75, 0.9, 1])),
        draw(st.sampled_from(["belief", "information"])),
        horizon=draw(st.sampled_from([3, 2, 1])),
        risk=draw(st.sampled_from([0.1, None, 0, 1])),
        risk_per_secret=draw(st.sampled_from([None, 0.15, 0])),
    )


@pytest.mark.parametrize("method", ["exact", "lp"])
@pytest.mark.parametrize(
    "case", json.loads((DATA / "active-tiny-values.json").read_text()), ids=str
)
def test_the_reference_values(method, case):
    problem = Problem(TINY, case["limit"], case["utility"], case["horizon"], case["risk"])
    result = solve(problem, method)
    assert result.value == pytest.approx(case["value"], abs=1e-9)
    assert 0 <= result.upper_bound - result.value <= 1e-9
    assert (result.status, result.standard_error) == ("optimal", 0)
    assert result.crossing_probability <= (1 if case["risk"] is None else case["risk"])


@pytest.mark.parametrize("method", ["exact", "lp"])
@given(problems())
def test_both_methods_match_the_whole_tree_and_keep_their_budgets(method, problem):
    result = solve(problem, method)
    assert result.value == pytest.approx(whole_tree(problem), abs=1e-8)
    assert result.status == "optimal"
    assert problem.risk is None or result.risk_bound <= problem.risk
    assert problem.risk_per_secret is None or (
        result.risk_per_secret_bound <= problem.risk_per_secret
    )


@given(problems(), st.sampled_from([1, 8, 20, 50]), st.integers(1, 3))
def test_a_graph_that_is_cut_down_still_bounds_the_optimum(problem, size, rounds):
    bound = induction.optimise(problem, graph.build(problem, size), rounds).upper_bound
    assert bound >= whole_tree(problem) - 1e-9


def test_histories_with_the_same_counts_are_one_node():
    problem = Problem(TINY, 1, horizon=5)
    assert [len(layer.pay) for layer in graph.build(problem)] == [1, 6, 21, 56, 126]
    assert graph.most_nodes(problem, 5) == 210


def test_a_risk_for_each_secret_is_stricter_than_the_same_overall():
    overall = solve(Problem(TINY, 0.8, horizon=6, risk=0.05))
    each = solve(Problem(TINY, 0.8, horizon=6, risk_per_secret=0.05))
    assert overall.summary.crossing_by_secret["s1"].mean > 0.08
    assert each.risk_per_secret_bound == pytest.approx(0.05)
    assert each.value < overall.value


@pytest.mark.parametrize("method", ["exact", "lp"])
@pytest.mark.parametrize("risk", [1e-15, 1e-7])
def test_a_risk_below_the_solvers_tolerance_is_kept(method, risk):
    result = solve(Problem(TINY, 0.8, horizon=6, risk=risk), method)
    assert result.crossing_probability <= risk
    assert result.value == pytest.approx(0.6367079156, abs=1e-6)


@pytest.mark.parametrize("backend", ["scip", "cbc", "glpk"])
def test_other_back_ends(backend):
    if backend != "scip" and not shutil.which({"glpk": "glpsol"}.get(backend, backend)):
        pytest.skip(f"{backend} is not installed")
    result = solve(Problem(TINY, 0.8, horizon=6, risk=0.05), backend=backend)
    assert (result.method, result.value) == ("lp", pytest.approx(0.6608181906, abs=1e-7))
    assert result.crossing_probability <= 0.05


def test_a_wrong_answer_from_the_back_end_is_neither_optimal_nor_unsafe(monkeypatch):
    monkeypatch.setattr(occupancy, "read_occupancy", lambda _, g: [1.0 * x.allowed for x in g])
    result = solve(Problem(TINY, 0.8, horizon=6, risk=0.05), "lp")
    assert result.status == "feasible"
    assert result.upper_bound == pytest.approx(0.6608181906, abs=1e-9)
    assert result.crossing_probability <= 0.05


def test_no_answer_from_the_back_end_is_a_solver_error(monkeypatch):
    stalled = Run(Stop.UNFINISHED, message="stalled")
    monkeypatch.setattr(PyomoBackend, "run", lambda *_: stalled)
    with pytest.raises(SolverError, match="stalled"):
        solve(Problem(TINY, 0.8, horizon=2), "lp")


@pytest.mark.parametrize("method", ["exact", "lp"])
def test_a_large_graph_is_refused_before_it_is_built(method, monkeypatch):
    monkeypatch.delattr(graph, "build")
    with pytest.raises(InputError, match=r"horizon of at most 4.*'fitted'"):
        solve(Problem(paper_model(), 0.8), method)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("fited", {}, "Did you mean 'fitted'"),
        ("exact", {"backend": "scip"}, "backend is for the method 'lp'"),
        ("lp", {"iterations": 5}, "iterations is for"),
        ("random", {"probabilities": [1]}, "2 numbers"),
        ("random", {"episodes": 1}, "number of episodes"),
        ("random", {"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_explained(method, options, message):
    with pytest.raises(InputError, match=message):
        solve(Problem(TINY, 0.8, horizon=2), method, **options)


@pytest.mark.parametrize("method", ["a2c", "lookahead", "random"])
def test_a_method_that_cannot_keep_a_risk_says_so(method):
    with pytest.raises(InputError, match="cannot keep a risk"):
        solve(Problem(TINY, 0.8, risk=0.1), method)


def test_the_simple_methods_on_the_paper_instance():
    """The means are those of an independent implementation, with a standard error of 0.003."""
    problem = Problem(paper_model(), 0.8)
    random, ahead = solve(problem, "random"), solve(problem, "lookahead", episodes=2000)
    assert random.value == pytest.approx(0.662, abs=0.012)
    assert ahead.value == pytest.approx(0.761, abs=0.015)
    assert 0.824 < ahead.upper_bound < 0.9  # a fitted policy earns 0.824
    assert ahead.status == "feasible"
