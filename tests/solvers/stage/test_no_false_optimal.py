"""Ways in which a wrong value could be called optimal."""

import shutil
import signal
import subprocess
import sys

import highspy
import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.core.base.param import ParamData

import privgame as pg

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


def test_a_sigmoid_that_is_too_low_for_scip_gives_no_bound(monkeypatch):
    """No other test has these weights, so no program has been built for them."""
    monkeypatch.setattr(pyo, "log", lambda q, log=pyo.log: 2 * log(q))
    result = pg.solve_stage(pg.Stage([0.5, 0.3, 0.2 + 7e-13], 2, 0.5), "scip")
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
            pg.solve_stage(pg.Stage(THREE, 2, 0.5), "scip")
    finally:
        signal.signal(signal.SIGINT, inherited)
    assert len(runs) == 1


def test_scip_does_not_block_on_a_log_that_outgrows_its_pipe():
    pytest.importorskip("pyscipopt")
    script = """
import privgame as pg
import pyscipopt
class Talkative(pyscipopt.Model):
    def optimizeNogil(self):
        self.setParams({"display/lpinfo": True, "display/freq": 1, "display/verblevel": 5})
        super().optimizeNogil()
pyscipopt.Model = Talkative
print(pg.solve_stage(pg.Stage(range(1, 31), 6, 3.2), "scip").value)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    exact = pg.solve_stage(pg.Stage(range(1, 31), 6, 3.2), "closed-form").value
    assert float(done.stdout) == pytest.approx(exact, abs=1e-6)


def test_a_time_limit_reaches_a_back_end_outside_our_tables(monkeypatch):
    interface, limits = type(pyo.SolverFactory("appsi_highs")), []
    monkeypatch.setattr(interface, "solve", lambda *_, **given: limits.append(given["timelimit"]))
    with pytest.raises(pg.SolverError):
        pg.solve_stage(pg.Stage(), "pyomo-dual", backend="appsi_highs", time_limit=299.5)
    assert 200 < limits[0] <= 300


def test_ctrl_c_stops_a_mip_and_reaches_the_caller(monkeypatch):
    """The game is a market split, which branch and bound cannot finish."""
    model, rows = pyo.ConcreteModel(), np.random.default_rng(0).integers(0, 100, (6, 50)).tolist()
    model.x, model.y = pyo.Var(range(50), domain=pyo.Binary), pyo.Var(bounds=(0, 1))
    sums = [sum(a * x for a, x in zip(row, model.x.values(), strict=True)) for row in rows]
    model.halves = pyo.Constraint(range(6), rule=lambda _, i: sums[i] <= sum(rows[i]) // 2)
    model.payoff = pyo.Objective(expr=sum(sums) + model.y, sense=pyo.maximize)
    stage, run, stops = pg.declare(model, adversary=[model.y]), highspy.Highs.run, []

    def pressing(highs):
        highs.cbMipInterrupt.subscribe(press := lambda _: signal.raise_signal(signal.SIGINT))
        run(highs)
        highs.cbMipInterrupt.unsubscribe(press)
        stops.append(highs.getModelStatus().name)

    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(highspy.Highs, "run", pressing)
            with pytest.raises(KeyboardInterrupt):
                pg.solve_stage(stage, "pyomo-dual", time_limit=20)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, inherited)
    assert stops == ["kInterrupt"]
    assert pg.solve_stage(stage, "pyomo-dual", time_limit=0.1).status == "feasible"


@pytest.mark.filterwarnings("ignore::privgame.PrivgameWarning")
@pytest.mark.parametrize("backend", ["scs", "osqp"])
@pytest.mark.parametrize("price", [0.1, 0.9, 2])
def test_a_loose_back_end_still_answers_and_proves_nothing(backend, price):
    stage = pg.Stage([0.5, 0.3, 0.2], 2, price)
    result = pg.solve_stage(stage, "cvxpy-dual", backend=backend)
    assert result.status != "optimal"
    assert result.value == pytest.approx(pg.solve_stage(stage).value, abs=1e-2)


def test_each_new_stage_or_game_reads_its_constraint_afresh():
    def capped(model):
        return model.release["gps"] <= cap

    shared, chain = [pg.Constraint("cap", capped)], pg.Chain.fit(["home", "clinic", "home"])
    for cap in (0.9, 0.2, 0.6):
        stage = pg.Stage(THREE, 1, 0.1, constraints=shared)
        assert pg.solve_stage(stage).release[0] == pytest.approx(cap)
        game = pg.Game(
            chain, "clinic", THREE, omega=0.01, by_context={"home": {"constraints": shared}}
        )
        assert pg.solve(game).policy.release("home")[0] == pytest.approx(cap)


@pytest.mark.parametrize("solver", ["highs", "pyomo-subsets"])
def test_a_new_curve_is_read_afresh_although_its_functions_are_the_same(solver):
    def quality(g):
        return 1 - np.exp(-rate * g)

    def slope(g):
        return rate * np.exp(-rate * g)

    for rate in (1.2, 8):
        result = pg.solve_stage(pg.Stage([1], 1, 1, quality=pg.Curve(quality, slope)), solver)
        best = 1 - (1 + np.log(rate)) / rate
        assert (result.status, result.value) == ("optimal", pytest.approx(best, abs=1e-7))
    rate = 3
    for again in (result.stage, pg.Stage([1], 1, 1, quality=result.stage.quality)):
        with pytest.raises(pg.InputError, match="make a new Curve"):
            pg.solve_stage(again, solver)


def test_ctrl_c_while_a_program_is_changed_leaves_nothing_stale(monkeypatch):
    stage = pg.Stage(THREE, 2, 0.5, levels=[[0, 0.4, 1], None, None])
    before, set_value, calls = pg.solve_stage(stage, "pyomo-dual"), ParamData.set_value, []

    def interrupted(*given):
        calls.append(set_value(*given))
        if len(calls) == 20:  # By now the new price has been set.
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(ParamData, "set_value", interrupted)
        with pytest.raises(KeyboardInterrupt):
            pg.solve_stage(stage.at_price(50), "pyomo-dual")
    after = pg.solve_stage(stage, "pyomo-dual")
    assert (after.value, after.bound) == (before.value, before.bound)
