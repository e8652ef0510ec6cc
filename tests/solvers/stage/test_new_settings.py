import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

import privgame as pg
from privgame.models.context.compiler import Compiled
from privgame.models.context.settings import FURTHER, Kind

REFERENCE = json.loads((Path(__file__).parents[2] / "data" / "variations.json").read_text())


@pytest.mark.parametrize("solver", ["auto", "pyomo-dual", "cvxpy-dual", "pyomo-subsets", "scip"])
def test_stages_match_the_reference(solver):
    for case in REFERENCE["stages"]:
        settings = {name: value for name, value in case.items() if name not in ("maximin", "mixed")}
        if solver == "pyomo-subsets" and "attack_costs" in settings:
            continue
        result = pg.solve_stage(pg.Stage(**settings), solver)
        assert result.value - 2e-9 <= case["maximin"] <= result.upper_bound + 2e-9, case
        assert result.gap <= 1e-7 * (1 + (solver == "scip")), case


@pytest.mark.parametrize("loop", ["value-iteration", "policy-iteration"])
def test_a_game_with_all_of_them_matches_the_reference(varied, loop):
    game, case = varied
    solution = pg.solve(game, loop=loop)
    assert (solution.status, game.omega) == ("optimal", pytest.approx(case["omega"], abs=1e-9))
    assert np.abs(solution.values - case["values"]).max() <= solution.error_bound + 1e-9


@pytest.mark.parametrize("changes", [{}, {"mixed": True}, {"adversary": "offline"}])
def test_evaluating_and_simulating_agree_with_the_solve(varied, changes):
    timeless = {"carryover": 0, "escalation": 0} if "adversary" in changes else {}
    game = varied[0].replace(leak_weights=[0.6, 0.1, 0.2], **changes, **timeless)
    solution = pg.solve(game)
    exact = pg.evaluate(game, solution)
    assert np.abs(exact.values - solution.values).max() <= solution.error_bound
    low, high = pg.simulate(game, solution, episodes=4000).interval
    assert low <= exact.value <= high
    assert pg.evaluate(game, solution, against=[0, 0, 0]).value > exact.value + 1e-3
    assert pg.deviations(game, solution).adversary_gain.max() < 1e-5


@pytest.mark.parametrize("setting", ["release_costs", "attack_fees"])
@pytest.mark.parametrize("solver", ["closed-form", "frontier"])
def test_a_solver_that_would_ignore_a_setting_declines_it(solver, setting):
    with pytest.raises(pg.InputError, match=f"declines.*{setting}"):
        pg.solve_stage(pg.Stage(**{setting: [0.1, 0, 0]}), solver)


def least_over_attacks(form, function, point):
    attacks = form.adversary
    rows = np.vstack([attacks.matrix.dense(), -attacks.matrix.dense()])
    sides = np.append(attacks.row_upper, -attacks.row_lower)
    kept, box = np.isfinite(sides), np.column_stack([attacks.lower, attacks.upper])
    found = linprog(function.y_coefficients(point), rows[kept], sides[kept], bounds=box)
    return function(point, found.x)


@pytest.mark.parametrize(
    "setting",
    [each for each in FURTHER if each.kind in (Kind.NUMBER, Kind.PER_SENSOR, Kind.LEVELS)],
    ids=lambda each: each.name,
)
def test_a_stages_own_arithmetic_is_that_of_its_standard_form(setting):
    """`Stage.violation`, `best_attack` and `outcome` restate the compiler, for every setting."""
    random = np.random.default_rng(0)
    for _ in range(30):
        value = random.uniform(0, 0.5, None if setting.kind is Kind.NUMBER else 3)
        value = [[0, 0.25, 0.5], None, [0.5, 1]] if setting.kind is Kind.LEVELS else value
        power, price = random.uniform(0.1, 2), random.uniform(0.1, 3)
        stage = pg.Stage(random.random(3), power, price, **{setting.name: value})
        release, compiled = random.integers(0, 5, 3) / random.choice([4, 8, 16]), Compiled(stage)
        form, point = compiled.form, compiled.point(release, np.empty(0))

        slacks = [least_over_attacks(form, row.slack, point) for row in form.robust_rows]
        feasible = form.user.violation(point) is None and min(slacks, default=0) > -1e-9
        assert (stage.violation(release) is None) == feasible, stage
        assert form.adversary.violation(stage.best_attack(release)) is None, stage
        worst = form.curves_at(point) + least_over_attacks(form, form.at(stage.prices), point)
        assert stage.payoff(release) == pytest.approx(worst, abs=1e-9), stage


def test_a_leak_that_could_pass_1_is_refused():
    with pytest.raises(pg.InputError, match=r"could take 1\.2"):
        pg.Stage(leak_weights=[0.6, 0.6, 0.1])


def test_they_are_flags_and_scenario_keys(cli, data, tmp_path, varied):
    case = REFERENCE["stages"][0]
    flags = ["--weights", ".5,.3,.2", "--power", 1, "--price", 0.5, "--release-costs", "0,0,.3"]
    assert cli("stage", *flags, "--json").json["value"] == pytest.approx(case["maximin"], abs=1e-7)
    text = (data / "four-places.toml").read_text()
    start = text.index("sensitive")
    (tmp_path / "game.toml").write_text(
        text[:start]
        + "sensitive = { clinic = 1, cafe = 0.3 }\nrelease_costs = [0.06, 0.02, 0.01]\n"
        + "by_context.work = { threshold = 0.5, weights = [0.2, 0.5, 0.3] }\n"
        + "by_context.cafe.power = 1"
        + text[text.index("\n", start) :]
    )
    more = ["--attack-fees", ".05,.02,0", "--carryover", 0.3, "--escalation", 0.5]
    (user,) = cli("solve", "game.toml", *more, "--json").json["users"]
    assert user["value"] == pytest.approx(varied[1]["value"], abs=1e-6)
