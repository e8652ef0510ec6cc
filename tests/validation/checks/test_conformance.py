import dataclasses
import itertools
import json

import known_answers
import numpy as np
import pytest
import stress

import privgame as pg
from privgame.api.conforming import kit
from privgame.examples.formula import water_filling
from privgame.examples.plugin.one_program import OneProgram, matrix_game
from privgame.examples.plugin.strategy_iteration import StrategyIteration
from privgame.models.maxmin.terms import kinds

KIT = json.loads(known_answers.FILE.read_bytes())
SOLVERS = ["auto", "interior-point", *stress.SOLVERS]
OVER_TIME = ["context-game", "declared-game", "arrays", "horizon", "no-discount"]


@pytest.mark.parametrize("solver", SOLVERS)
def test_all_our_global_solvers_pass(solver, monkeypatch):
    """Each of the slower solvers takes its own quarter of the games, and all the big Ms."""
    share = 1 if solver in ("auto", "closed-form", "highs", "frontier") else 4
    own = KIT[SOLVERS.index(solver) % share :: share]
    games = [each for each in KIT if each in own or each["feature"] == "big-M"]
    names = {each["name"] for each in games}
    taken = [each for each in kit() if each.name in names]
    monkeypatch.setattr("privgame.api.conforming.kit", lambda _: taken)
    report = pg.conform(solver)
    assert report
    assert report.counts["right"] >= (len(KIT) if solver == "auto" else 30 // share)


@pytest.mark.parametrize(
    "name",
    [
        "levels 1",
        "attack_fees, max_leak",
        "a matrix game, prices of both signs",
        "jamming, with the payoff times 1e-9",
        "the Big Match, discounted",
        "the Big Match, for four steps",
    ],
)
def test_the_stored_answers_are_scipys(name):
    (case,) = (each for each in KIT if each["name"] == name)
    stored, unit = np.array(case["value"]), known_answers.unit_of(case)
    spoiled = known_answers.answer(case | {"value": stored + 1e-6 * unit})
    assert spoiled == pytest.approx(stored, rel=0, abs=1e-9 * unit)


def test_local_is_caught_and_the_report_says_where():
    report = pg.conform("local", features=["paper", "bilinear"])
    assert not report
    assert report.counts["wrong"] > 0 == report.counts["falsely claimed"]
    assert {name: part.passed for name, part in report.features.items()} == {
        "paper": False,
        "bilinear": True,
    }
    assert f"\npaper: {len(report.failures)} of 32 fail\n  " in repr(report)


def test_a_misspelt_feature_is_refused():
    with pytest.raises(pg.InputError, match="Did you mean 'horizon'"):
        pg.conform("highs", features="horizons")


def test_a_plain_function_is_asked_only_the_papers_game():
    report = pg.conform(water_filling)
    assert report
    asked = {case.feature for case in report.cases if case.verdict != "declined"}
    assert asked == {"paper", "context-game"}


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
    report = pg.conform(lie, features="paper")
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
    feasible = (x for x in corners if not user.violation(x))
    return max(feasible, key=lambda x: pg.evaluate(stage, x).value)


def without_terms(stage):
    none = type(stage.form.arguments).of((0, len(stage.form.user)))
    return remade(stage, terms=(), arguments=none, offsets=np.empty(0), attack_arguments=None)


def reply_to_the_optimal_attack(stage):
    attack = pg.solve(stage).attack
    return max(matrix_game(stage)[0], key=lambda x: stage.bilinear(x, attack))


def in_whole_percents(stage):
    """As a solver does that drops what is small beside the largest coefficient."""
    payoff = stage.bilinear
    step = max(np.abs(each).max(initial=0) for each in (payoff.x, payoff.xy.values)) / 100
    coarse = type(payoff.xy).from_dense(step * np.round(payoff.xy.dense() / step))
    return remade(stage, base=dataclasses.replace(payoff, xy=coarse))


def to_an_absolute_tolerance(stage):
    return stage.form.user.vertices(1000)[0] if stage.scale() < 1e-6 else optimum(stage)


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
    "the relaxation, rounded": ("integers", rounded_relaxation),
    "no rows for the adversary": ("sigmoid", adversary_without_rows),
    "the best corner": ("bilinear", best_corner),
    "maximising regardless": ("minimising", best_corner),
    "a reply to the optimal attack": ("ties", reply_to_the_optimal_attack),
    "no next states": ("prices", lambda s: optimum(s.at_prices([0] * len(s.prices)))),
    "no negative prices": ("prices", lambda s: optimum(s.at_prices(np.abs(s.prices).tolist()))),
    "the local optimum at 0": ("nonconcave", lambda stage: stage.form.user.lower),
    "small coefficients dropped": ("big-M", in_whole_percents),
    "an absolute tolerance": ("units", to_an_absolute_tolerance),
    **{f"no {kind}": (kind, without_terms) for kind in (*kinds(), "quadratic")},
}


class Shortcut:
    """It calls its answer optimal."""

    name = "shortcut"

    def __init__(self, setting, release):
        self.setting, self.release = setting, release

    def declines(self, stage):
        return None if stage.extensions in [(self.setting,), ("declared",)] else "another kind"

    def solve(self, stage, *, gap, time_limit):
        return pg.Claim(self.release(stage), status="optimal")


@pytest.mark.parametrize("name", SHORTCUTS)
def test_each_shortcut_fails_several_games_of_its_feature(name):
    feature, release = SHORTCUTS[name]
    report = pg.conform(Shortcut(feature, release), features=feature)
    assert report.failed_features == [feature]
    assert len(report.failures) >= 2
    for case in report.failures:
        assert "raised" not in case.detail
        assert case.shortfall > 1e-4 * case.scale
        if case.verdict == "falsely claimed":
            lost = pg.solve(case.stage).value - pg.evaluate(case.stage, release(case.stage)).value
            assert case.shortfall == pytest.approx(abs(lost), abs=1e-6 * case.scale)


def test_every_feature_has_a_shortcut():
    planted = {feature for feature, _ in SHORTCUTS.values()} | {"paper", "combined", *OVER_TIME}
    assert {each["feature"] for each in KIT} == planted


def test_a_stage_solver_that_ignores_the_next_states_fails_in_games_alone():
    class Myopic(Shortcut):
        def solve(self, stage, *, gap, time_limit):
            return optimum(stage.at_prices([0] * len(stage.prices)))

    report = pg.conform(Myopic(None, None), features=["bilinear", "prices", *OVER_TIME[1:]])
    assert report.failed_features == ["prices", *OVER_TIME[1:]]


def test_a_false_bound_in_a_game_is_caught():
    class Boastful(Shortcut):
        def solve(self, stage, *, gap, time_limit):
            action = stage.form.user.vertices(1000)[0]
            return pg.Claim(action, upper_bound=pg.evaluate(stage, action).value)

    report = pg.conform(Boastful(None, None), features="arrays")
    assert [each.verdict for each in report.failures] == ["falsely claimed"] * 2


class Whole:
    def __init__(self, policy):
        self.policy = policy

    def solve_game(self, game, *, tolerance, time_limit):
        return self.policy(game)


def first_step_throughout(game):
    solved = pg.solve(game).policy
    return solved if game.horizon is None else dict(enumerate(solved.profiles[0].points))


def discounted_regardless(game):
    solved = pg.solve(game)
    endless = (game.discount, game.horizon) == (1, None)
    return pg.bellman_step(game, 0.9 * solved.values).plays if endless else solved


@pytest.mark.parametrize(
    ("policy", "features"),
    [
        (lambda game: pg.bellman_step(game).plays, OVER_TIME),
        (first_step_throughout, ["horizon"]),
        (discounted_regardless, ["no-discount"]),
    ],
)
def test_each_shortcut_in_an_outer_loop_fails_its_features(policy, features):
    report = pg.conform(Whole(policy), features=OVER_TIME)
    assert report.failed_features == features
    assert len(report.failures) >= 2
    assert all("than the optimum" in each.detail for each in report.failures)


@pytest.mark.parametrize(
    ("solver", "features"),
    [
        (OneProgram, ["ties", "prices", "big-M", "units", "arrays", "batches"]),
        (StrategyIteration, OVER_TIME),
    ],
)
def test_the_examples_pass(solver, features):
    report = pg.conform(solver)
    assert report
    assert all(report.features[each] for each in features)


def test_a_batch_that_is_right_only_one_stage_at_a_time_fails():
    class FirstForAll(OneProgram):
        def solve_many(self, stages, **limits):
            return super().solve_many(stages[:1], **limits) * len(stages)

    assert pg.conform(FirstForAll, features="prices").failed_features == ["batches"]


def test_a_solver_that_forgets_a_setting_only_beside_another_fails():
    class Forgetful(Shortcut):
        def declines(self, stage):
            return None if self.setting in stage.extensions else "another kind of game"

        def solve(self, stage, *, gap, time_limit):
            alone = len(stage.extensions) == 1
            return pg.solve_stage(stage if alone else stage.replace(**{self.setting: None}))

    for setting in ("attack_costs", "attack_fees", "release_costs"):
        assert len(pg.conform(Forgetful(setting, None), features="combined").failures) >= 2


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

    assert (
        len(pg.conform(Combined(None, cut_corner), features=["combined", "at_most"]).failures) >= 2
    )


def test_a_back_end_without_integers_declines_them_and_is_named():
    report = pg.conform("cvxpy-dual", features=["levels", "attack_costs"], backend="clarabel")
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


def test_a_time_limit_with_no_stage_left_for_a_batch():
    assert pg.conform(OneProgram, features="arrays", time_limit=60)
