import dataclasses
import itertools

import numpy as np
import pytest
import stress

import privgame as pg
from privgame.examples.formula import water_filling
from privgame.validation.checks.stage_judging import earned


@pytest.mark.parametrize("solver", ["auto", *stress.SOLVERS])
def test_all_our_global_solvers_pass(solver):
    report = pg.conform(solver)
    assert report
    assert report.counts["right"] >= 32


def test_local_is_caught():
    report = pg.conform("local")
    assert not report
    assert report.counts["wrong"] > 0 == report.counts["falsely claimed"]


def test_a_plain_function_is_asked_only_the_papers_game():
    report = pg.conform(water_filling)
    assert report
    assert {"levels", "attack costs", "mixed, with none"} <= {
        case.name for case in report.cases if case.verdict == "declined"
    }


@pytest.mark.parametrize(
    "lie",
    [
        lambda stage: pg.Claim(
            np.ones(len(stage.weights)), upper_bound=stage.payoff(np.ones(len(stage.weights)))
        ),
        lambda stage: {"release": np.zeros(len(stage.weights)), "status": "optimal"},
        lambda stage: pg.Claim(water_filling(stage), value=2.0),
        lambda stage: pg.Claim(water_filling(stage), upper_bound=-1.0),
    ],
)
def test_a_liar_is_caught(lie):
    report = pg.conform(lie)
    assert not report
    assert report.counts["falsely claimed"] > 10


def test_declining_everything_is_no_pass():
    class Idle:
        name = "idle"

        def declines(self, stage):
            return "too hard"

        def solve(self, stage, *, gap, time_limit):
            raise AssertionError

    assert not pg.conform(Idle())


def optimum(stage, **changes):
    solved = pg.solve_stage(stage.replace(**changes) if changes else stage)
    return sum(chance * release for chance, release in solved.draws)


def on_levels(stage, pick):
    release = np.clip(optimum(stage, levels=None), *stage.box)
    for sensor, levels in stage.choices.items():
        release[sensor] = pick(levels, release[sensor])
    return release


def best_neighbour(stage):
    below = on_levels(stage, lambda levels, x: levels[levels <= x + 1e-9].max())
    above = on_levels(stage, lambda levels, x: levels[levels >= x - 1e-9].min())
    return max(map(np.array, itertools.product(*zip(below, above, strict=True))), key=stage.payoff)


def scaled_under_the_cap(stage):
    release = optimum(stage, max_leak=None)
    return release * min(1, stage.max_leak / max(stage.leak(release), 1e-12))


def just_on_the_floor(stage):
    release = optimum(stage, min_accuracy=None)
    met = stage.accuracy(release) >= stage.min_accuracy
    return release if met else optimum(stage, price=1e4)


def ignoring(setting):
    return setting, lambda stage: optimum(stage, **{setting: None})


def remade(stage, **parts):
    return optimum(dataclasses.replace(stage, form=dataclasses.replace(stage.form, **parts)))


def rounded_relaxation(stage):
    user = stage.form.user
    relaxed = dataclasses.replace(user, integer=np.zeros(len(user), bool))
    return user.rounded(remade(stage, user=relaxed))


def adversary_without_rows(stage):
    attacks = stage.form.adversary
    return remade(stage, adversary=type(attacks).of(attacks.variables))


def best_corner(stage):
    user = stage.form.user
    corners = map(user.rounded, user.vertices(1000))
    return max(
        corners, key=lambda x: earned(stage, pg.Claim(x).draws) - 9 * bool(user.violation(x))
    )


SHORTCUTS = {
    "the nearest level": ("levels", lambda s: on_levels(s, lambda v, x: v[abs(v - x).argmin()])),
    "the best neighbouring levels": ("levels", best_neighbour),
    "the most allowed": ("at_most", lambda stage: stage.box[1]),
    "clipped to the most": ("at_most", lambda s: np.clip(optimum(s, at_most=None), *s.box)),
    "the least allowed": ("at_least", lambda stage: stage.box[0]),
    "clipped to the least": ("at_least", lambda s: np.clip(optimum(s, at_least=None), *s.box)),
    "scaled under the cap": ("max_leak", scaled_under_the_cap),
    "just on the floor": ("min_accuracy", just_on_the_floor),
    "never mixes": ("mixed", lambda stage: optimum(stage, mixed=False)),
    "equal attack costs": ignoring("attack_costs"),
    "free releases": ignoring("release_costs"),
    "leaks as the weights": ignoring("leak_weights"),
    "free attacks": ignoring("attack_fees"),
    "the sigmoid for any curve": ignoring("quality"),
    "no constraints": ("constraints", lambda stage: optimum(stage, constraints=())),
    "the relaxation, rounded": ("declared", rounded_relaxation),
    "no rows for the adversary": ("declared", adversary_without_rows),
    "the best corner": ("declared", best_corner),
}


class Shortcut:
    """It takes only the games with its one setting, and calls its answer optimal."""

    name = "shortcut"

    def __init__(self, setting, release):
        self.setting, self.release = setting, release

    def declines(self, stage):
        return None if stage.extensions == (self.setting,) else "another kind of game"

    def solve(self, stage, *, gap, time_limit):
        return pg.Claim(self.release(stage), status="optimal")


@pytest.mark.parametrize("name", SHORTCUTS)
def test_each_shortcut_fails_several_games(name):
    report = pg.conform(Shortcut(*SHORTCUTS[name]))
    assert len(report.failures) >= 2
    for case in report.failures:
        assert "raised" not in case.detail
        assert case.shortfall > 1e-4
        if case.verdict == "falsely claimed":
            played = pg.Claim(SHORTCUTS[name][1](case.stage)).draws
            best = earned(case.stage, pg.solve_stage(case.stage).draws)
            assert case.shortfall == pytest.approx(best - earned(case.stage, played), abs=1e-6)


def test_a_solver_that_forgets_a_setting_only_beside_another_fails():
    class Forgetful(Shortcut):
        def declines(self, stage):
            return None if self.setting in stage.extensions else "another kind of game"

        def solve(self, stage, *, gap, time_limit):
            alone = len(stage.extensions) == 1
            return pg.solve_stage(stage if alone else stage.replace(**{self.setting: None}))

    for setting in ("attack_costs", "attack_fees", "release_costs"):
        assert len(pg.conform(Forgetful(setting, None)).failures) >= 2


@pytest.mark.parametrize(
    "cut_corner",
    [
        lambda stage: optimum(stage, steepness=10),
        lambda stage: stage.box[1] if len(stage.weights) > 6 else optimum(stage),
    ],
)
def test_settings_also_meet_other_curves_and_more_sensors(cut_corner):
    class Combined(Shortcut):
        def declines(self, stage):
            special = {"declared", "mixed", "quality"}.intersection(stage.extensions)
            return "another kind of game" if special or not stage.extensions else None

    assert len(pg.conform(Combined(None, cut_corner)).failures) >= 2


def test_a_back_end_without_integers_declines_them_and_is_named():
    report = pg.conform("cvxpy-dual", backend="clarabel")
    assert report.summary.startswith("cvxpy-dual on clarabel passes")
    (case,) = (each for each in report.cases if each.name == "levels")
    assert (case.verdict, case.shortfall) == ("declined", None)
    assert "clarabel" in case.detail


def test_a_plug_in_that_knows_only_built_in_stages_still_passes():
    class Older(Shortcut):
        def declines(self, stage):
            return "no" if set(stage.extensions) - {"declared"} else None

    report = pg.conform(Older(None, water_filling))
    assert report
    assert {c.verdict for c in report.cases if c.name.startswith("declared")} == {"declined"}
