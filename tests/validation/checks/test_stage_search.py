import numpy as np
import pytest

import privgame as pg
from privgame.api.verifying import space_of
from privgame.examples.formula import above_the_threshold, levels, release_at, water_filling
from privgame.solvers.stage import closed_form

# Counts of games, and not the clock, end every search here.
PATIENT = {"time_limit": 600}


def right(stage):
    return pg.solve_stage(stage, "closed-form").release


def ignoring(**changes):
    return lambda stage: right(
        stage.replace(**{name: change(stage) for name, change in changes.items()})
    )


def knots_only(stage):
    return max((release_at(stage, level) for level in [0, *stage.weights]), key=stage.payoff)


def never_stops(stage):
    return max((release_at(stage, level) for level in levels(stage)[1:]), key=stage.payoff)


def wrong_on_ties(stage):
    tied = len(set(stage.weights)) < len(stage.weights)
    return right(stage) * (0.9 if tied else 1)


WRONG = {
    "only above the threshold": above_the_threshold,
    "a release 0.2% off": lambda stage: right(stage) * 0.998,
    "a price 0.2% off": ignoring(price=lambda stage: stage.price * 1.002),
    "a value 0.2% off": lambda stage: pg.Claim(value=pg.solve_stage(stage).value * 1.002),
    "whole powers only": ignoring(power=lambda stage: int(stage.power)),
    "the paper's steepness only": ignoring(steepness=lambda stage: 10),
    "the paper's threshold only": ignoring(threshold=lambda stage: 0.7),
    "weights assumed sorted": ignoring(weights=lambda stage: np.sort(stage.weights)[::-1]),
    "signals and not releases": lambda stage: right(stage) * stage.weights,
    "knots only": knots_only,
    "never stops releasing": never_stops,
    "wrong on ties": wrong_on_ties,
    "wrong above 20 sensors": lambda stage: right(stage) * (len(stage.weights) <= 20),
    "raises at a price of 0": lambda stage: right(stage) + 0 * (1 / stage.price),
    "infeasible": lambda stage: right(stage) * 1.01,
    "an even attack": lambda stage: pg.Claim(
        right(stage), attack=np.full(len(stage.weights), stage.power / len(stage.weights))
    ),
    "no attack, stated alone": lambda stage: pg.Claim(attack=np.zeros(len(stage.weights))),
    "maximin stated as a mixture": lambda stage: pg.Claim(mixture=[(1, right(stage))]),
}


@pytest.mark.parametrize("name", WRONG)
def test_each_planted_fault_is_caught_and_shrunk(name):
    found = pg.verify(WRONG[name], **PATIENT).counterexample
    stage = found.stage
    assert len(stage.weights) <= (21 if "20 sensors" in name else 4)
    assert float(f"{stage.price:.5g}") == stage.price
    assert found.claimed is None or abs(found.claimed - found.optimal) > 1e-6
    pinned = {
        key: stage.settings()[key]
        for key in ("weights", "power", "price", "steepness", "threshold")
    }
    again = pg.verify(WRONG[name], **pinned, **PATIENT)
    assert (again.passed, again.games) == (False, 1)


def test_our_closed_form_passes():
    result = pg.verify("closed-form", **PATIENT)
    assert (result.passed, result.games, result.counterexample) == (True, 2500, None)
    assert min(result.tried.values()) > 100
    assert "no proof" in repr(result)


def test_the_optimum_never_comes_from_our_closed_form(monkeypatch):
    monkeypatch.delattr(closed_form.WaterFilling, "best")
    assert pg.verify(water_filling, games=400, **PATIENT)


def heaviest_attacked(stage):
    return pg.Claim(attack=stage.best_attack(np.ones(len(stage.weights))))


@pytest.mark.parametrize(
    "formula",
    [pg.solve_stage, heaviest_attacked, lambda stage: pg.solve_stage(stage.replace(mixed=True))],
)
def test_true_claims_of_values_attacks_and_mixtures_pass(formula):
    assert pg.verify(formula, games=120, **PATIENT)


def test_ranges_narrow_the_search():
    seen = []

    def watched(stage):
        seen.append(stage)
        return above_the_threshold(stage)

    ranges = {"sensors": 3, "power": 2, "price": (0, 2), "steepness": 10, "threshold": 0.7}
    assert pg.verify(watched, games=400, **ranges, **PATIENT)
    assert {(len(each.weights), each.power, each.steepness) for each in seen} == {(3, 2, 10)}
    assert all(0 <= each.price <= 2 for each in seen)
    assert pg.verify(WRONG["whole powers only"], whole_power=True, games=400, **PATIENT)


def test_shrinking_stays_inside_the_ranges():
    stage = pg.verify(
        knots_only, sensors=(4, 6), power=(2, 3), price=(0.5, 1.5), **PATIENT
    ).counterexample.stage
    assert len(stage.weights) == 4
    assert 2 <= stage.power <= 3
    assert 0.5 <= stage.price <= 1.5


def test_a_formula_can_be_verified_on_an_extended_game():
    assert not pg.verify(lambda stage: np.ones(3), attack_costs=[2, 1, 1], **PATIENT)
    assert pg.verify("frontier", attack_costs=[2, 1, 1], games=100, **PATIENT)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"price": (2, 1)}, "backwards"),
        ({"sensors": 2.5}, "whole"),
        ({"prise": 1}, "no setting"),
        ({"min_accuracy": 1, "max_leak": 0, "power": 1}, "no game to try"),
    ],
)
def test_a_bad_range_is_explained(options, message):
    with pytest.raises(pg.InputError, match=message):
        pg.verify(right, **options)


@pytest.mark.parametrize("seed", range(3))
def test_a_formula_that_is_wrong_in_a_narrow_window_of_prices_is_caught(seed):
    def formula(stage):
        return right(stage) * (not 1.234 <= stage.price <= 1.235)

    paper = {"sensors": 3, "steepness": 10, "threshold": 0.7}
    found = pg.verify(formula, seed=seed, games=600, price=(0, 2), **paper, **PATIENT)
    assert 1.234 <= found.counterexample.stage.price <= 1.235


@pytest.mark.parametrize("seed", range(3))
def test_the_default_sweep_leaves_no_gap_of_a_thousandth(seed):
    swept = {}
    for _, stage in space_of(right, "stage", None, {}, seed)._sweep(10_000):
        swept.setdefault(stage.key, []).append(stage.price)
    assert len(swept) == 3
    for prices in swept.values():
        assert max(prices) > 1.4
        assert np.diff([0, *sorted(prices)]).max() < 1e-3


def test_a_slow_run_still_sweeps(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])

    def slow(stage):
        now[0] += 0.004
        return right(stage) * (not 1.23 <= stage.price <= 1.232)

    result = pg.verify(slow)
    assert (result.passed, result.swept > 0) == (False, True)


def test_a_release_beside_a_mixture_is_judged_too():
    def both(stage, factor):
        mixture = pg.solve_stage(stage.replace(mixed=True)).mixture
        return pg.Claim(right(stage) * factor, mixture=mixture)

    assert pg.verify(lambda stage: both(stage, 1), games=40, **PATIENT)
    found = pg.verify(lambda stage: both(stage, 0.9), games=40, **PATIENT).counterexample
    assert found.reason.startswith("its release earns")
    assert found.claimed == pytest.approx(found.stage.payoff(found.release))
    assert found.optimal == pytest.approx(pg.solve_stage(found.stage).value)


@pytest.mark.parametrize(
    "settings",
    [
        {"attack_fees": [0.3, 0.1, 0]},
        {"leak_weights": [0.1, 0.2, 0.7], "release_costs": [0, 0.1, 0.1], "max_leak": 0.4},
    ],
)
def test_a_lone_attack_is_judged_by_the_payoff_with_the_new_settings(settings):
    def true(stage):
        return pg.Claim(attack=pg.solve_stage(stage).attack)

    def by_weights(stage):
        plain = stage.replace(**dict.fromkeys(settings))
        return pg.Claim(attack=plain.best_attack(np.ones(3)))

    assert pg.verify(true, games=60, **settings, **PATIENT)
    found = pg.verify(by_weights, games=60, **settings, **PATIENT).counterexample
    assert "no optimal release" in found.reason


@pytest.mark.parametrize(
    "formula",
    [
        lambda game: game.chain.prior,
        lambda game: game.loss.sum(),
        lambda game: "myopic",
        lambda game: lambda context, breached: [1, 1, 1],
    ],
)
def test_a_function_of_a_game_gets_a_hint(formula):
    with pytest.raises(pg.InputError, match="--of game"):
        pg.verify(formula)


@pytest.mark.parametrize("formula", [lambda s: s.wieghts, lambda s: 0.5, lambda s: [1, 1]])
def test_a_faulty_function_of_a_stage_gets_none(formula):
    assert not pg.verify(formula)
