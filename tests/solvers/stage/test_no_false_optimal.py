"""Ways in which a wrong value could be called optimal."""

import dataclasses
import shutil
import signal
import subprocess
import sys

import numpy as np
import pyomo.environ as pyo
import pytest

import privgame as pg
from privgame.formulations.context import cvxpy_games, pyomo_games
from privgame.formulations.maxmin import adversary, compact, pyomo_curves
from privgame.models.context.compiler import Compiled
from privgame.solvers.backends.pyomo import PyomoBackend

THREE = {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}


@pytest.mark.parametrize("solver", ["highs", "pyomo-dual", "cvxpy-dual", "scip"])
@pytest.mark.parametrize("unit", [1e-12, 1, 1e9])
def test_the_unit_of_attack_costs_changes_no_value(solver, unit):
    costs, levels = np.array([1, 2, 1, 1]) * unit, [[0, 0.5, 1], None, None, None]
    stage = pg.Stage(
        [0.4, 0.3, 0.2, 0.1], 2 * unit, 0.5, attack_costs=costs, levels=levels, max_leak=0.4
    )
    result = pg.solve_stage(stage, solver)
    assert result.value - 1e-9 <= 0.531058579 <= result.upper_bound + 1e-9
    assert result.gap < 2e-7


@pytest.mark.parametrize("solver", ["highs", "pyomo-dual", "cvxpy-dual", "pyomo-subsets"])
@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_the_unit_of_a_users_row_changes_no_value(solver, unit):
    rule = pg.Constraint("pair", lambda m: unit * (m.release["gps"] + m.release["wifi"]) <= unit)
    result = pg.solve_stage(pg.Stage(THREE, 1, 0.1, constraints=[rule]), solver)
    assert (result.status, result.value) == ("optimal", pytest.approx(0.5 - 0.1 * 0.5, abs=1e-7))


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
    truth, attacks = pg.solve_stage(unseen(0)).value, Compiled._adversary
    monkeypatch.setattr(
        Compiled, "_adversary", lambda c: dataclasses.replace(attacks(c), row_upper=np.array([3.0]))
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


def test_a_sigmoid_that_is_too_low_for_scip_gives_no_bound(monkeypatch):
    monkeypatch.setattr(pyomo_curves.pyo, "log", lambda q, log=pyo.log: 2 * log(q))
    result = pg.solve_stage(unseen(7), "scip")
    assert (result.status, result.upper_bound) == ("feasible", None)


def _edits_payoff(model):
    model.payoff.expr -= 0.3 * model.release["gps"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"pyomo": lambda m: m.leak >= 0.9 * m.release["gps"]}, "leak from below"),
        ({"pyomo": lambda m: m.leak == 0.2}, "leak from below"),
        ({"pyomo": lambda m: m.leak.setlb(0.2)}, "leak from below"),
        ({"pyomo": lambda m: m.accuracy - m.leak <= 0.2}, "leak from below"),
        ({"cvxpy": lambda p: [p.leak >= 0.9 * p.release[0]]}, "leak from below"),
        ({"pyomo": _edits_payoff}, "changes the objective.*release_costs"),
        ({"pyomo": lambda m: m.payoff.set_sense(pyo.minimize)}, "changes the objective"),
        ({"pyomo": lambda m: m.quality <= 0.5}, "uses quality"),
        ({"cvxpy": lambda p: [p.quality <= 0.5]}, "uses quality"),
    ],
)
def test_a_constraint_that_would_change_the_game_is_refused(rule, message):
    stage = pg.Stage(THREE, constraints=[pg.Constraint("mine", **rule)])
    for use in (pg.solve_stage, pg.program):
        with pytest.raises(pg.InputError, match=f"'mine'.*{message}.*privgame.declare"):
            use(stage)


def test_a_bound_set_on_one_of_our_variables_is_a_row():
    rule = pg.Constraint("coarse", lambda m: m.signal["gps"].setub(0.25))
    result = pg.solve_stage(pg.Stage(THREE, 1, 0.1, constraints=[rule]), "highs")
    same = pg.solve_stage(pg.Stage(THREE, 1, 0.1, at_most=[0.5, 1, 1]))
    assert result.value == pytest.approx(same.value, abs=1e-7)


def test_a_subclass_that_changes_the_game_is_refused(four_places):
    class Taxed(pg.Stage):
        def payoff(self, release):
            return super().payoff(release) - sum(release)

    class Cheap(pg.Game):
        def prices(self, values):
            return 0 * values

    class Labelled(pg.Stage):
        colour = "red"

    with pytest.raises(pg.InputError, match=r"overrides Stage\.payoff.*privgame\.declare"):
        pg.solve_stage(Taxed())
    with pytest.raises(pg.InputError, match=r"overrides Game\.prices"):
        pg.solve(Cheap(four_places.chain, "clinic"))
    assert pg.solve_stage(Labelled()).value == pg.solve_stage(pg.Stage()).value


@pytest.mark.skipif(not shutil.which("glpsol"), reason="glpsol is not installed")
@pytest.mark.parametrize("solver", ["auto", "pyomo-subsets"])
def test_glpk_prunes_no_optimum_away(solver):
    stage = pg.Stage([0.68, 0.97, 0.53, 0.57, 0.17], 2, 1.1697654, levels=[0, 0.5, 1])
    best = max(stage.payoff(np.array(steps) / 2) for steps in np.ndindex(*[3] * 5))
    result = pg.solve_stage(stage, solver, backend="glpk", gap=2e-8)
    assert best == pytest.approx(0.29157655, abs=1e-8)
    assert result.value <= best <= result.upper_bound


def test_a_mixed_game_at_a_huge_price():
    limits = {"at_least": [0.25, 0.1, 0, 0], "min_accuracy": 0.2}
    stage = pg.Stage([3, 1, 3, 1], 1.5, 1e6, 300, mixed=True, **limits)
    result, maximin = pg.solve_stage(stage), pg.solve_stage(stage.replace(mixed=False))
    assert result.status == "optimal"
    assert result.value == pytest.approx(maximin.value, abs=1e-6)


def test_a_violation_takes_a_plain_list():
    assert pg.Stage().violation([1, 1, 1]) is None
    assert "sensor2 is 2" in pg.Stage().violation([1, 2, 1])


def test_ctrl_c_in_scip_reaches_the_caller(monkeypatch):
    pyscipopt = pytest.importorskip("pyscipopt")
    runs = []

    class Interrupted(pyscipopt.Model):
        def optimizeNogil(self):
            self.includeEventhdlr(Presser(), "presser", "presses Ctrl-C")
            runs.append(super().optimizeNogil())

    class Presser(pyscipopt.Eventhdlr):
        def eventinit(self):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(pyscipopt, "Model", Interrupted)
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            pg.solve_stage(unseen(8), "scip")
    finally:
        signal.signal(signal.SIGINT, inherited)
    assert len(runs) == 1


def test_scip_does_not_block_on_a_log_that_outgrows_its_pipe():
    pytest.importorskip("pyscipopt")
    script = """
import privgame as pg
from privgame.solvers.backends.run import SCIP_OPTIONS
SCIP_OPTIONS.update({"display/lpinfo": True, "display/freq": 1, "display/verblevel": 5})
print(pg.solve_stage(pg.Stage(range(1, 31), 6, 3.2), "scip").value)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    exact = pg.solve_stage(pg.Stage(range(1, 31), 6, 3.2), "closed-form").value
    assert float(done.stdout) == pytest.approx(exact, abs=1e-6)


def test_a_time_limit_reaches_a_back_end_outside_our_tables(monkeypatch):
    backend, given = PyomoBackend("appsi_highs"), {}
    monkeypatch.setattr(backend._solver, "solve", lambda model, **options: given.update(options))
    backend.run(pyo.ConcreteModel(), time_limit=2.5)
    assert given["timelimit"] == 3


@pytest.mark.filterwarnings("ignore::privgame.PrivgameWarning")
@pytest.mark.parametrize("backend", ["scs", "osqp"])
@pytest.mark.parametrize("price", [0.1, 0.9, 2])
def test_a_loose_back_end_still_answers_and_proves_nothing(backend, price):
    stage = pg.Stage([0.5, 0.3, 0.2], 2, price)
    result = pg.solve_stage(stage, "cvxpy-dual", backend=backend)
    assert result.status != "optimal"
    assert result.value == pytest.approx(pg.solve_stage(stage).value, abs=1e-2)
