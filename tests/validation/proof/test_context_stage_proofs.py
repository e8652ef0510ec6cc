"""The answer to one `Stage`, saved and proved."""

import json
import random

import forgeries
import pyomo.environ as pyo
import pytest

import privgame as pg


def one_radio(model):
    model.wifi_on = pyo.Var(domain=pyo.Binary)
    wifi, bluetooth = (model.release[each] for each in ("wifi", "bluetooth"))
    return [wifi <= model.wifi_on, bluetooth <= 1 - model.wifi_on]


STAGE = pg.Stage({"gps": 0.6, "wifi": 0.2, "bluetooth": 0.2}, power=1, price=0.9)
CHANGES = [
    {},
    {"price": -1, "attack_fees": [0.1, 0, 0]},
    {"price": 1.8, "mixed": True, "max_leak": 0.5},
    {"adversary": "offline", "levels": [0, 0.5, 1], "attack_costs": [2, 1, 1]},
    {"release_costs": [0.1, 0, 0], "leak_weights": [0.3, 0.9, 0.1], "attack_fees": [0, 0.2, 0]},
    {"price": 0.3, "constraints": [pg.Constraint("one radio", pyomo=one_radio)]},
]


@pytest.mark.parametrize("changes", CHANGES)
def test_it_saves_loads_and_is_proved_whole(changes, tmp_path):
    result = pg.solve_stage(STAGE.replace(**changes))
    pg.save_policy(result, path := tmp_path / "stage.json")
    loaded = pg.load_policy(path)
    assert (loaded.value, loaded.upper_bound) == (result.value, result.upper_bound)
    assert (loaded.accuracy, loaded.leak) == pytest.approx((result.accuracy, result.leak))
    assert pg.solve_stage(loaded.stage).value == pytest.approx(result.value, abs=1e-7)
    for proof in map(pg.prove, (result, path)):
        assert (proof.failures, proof.not_proved) == ((), ())


def test_what_passes_of_a_forged_file_is_true(tmp_path):
    results = {at: pg.solve_stage(STAGE.replace(**each)) for at, each in enumerate(CHANGES)}
    pg.save_policy(results, path := tmp_path / "stage.json")
    document, verdicts = json.loads(path.read_text()), []
    for seed in range(300):
        entry = forgeries.forged(document["users"][seed % len(CHANGES)], random.Random(seed))
        path.write_text(json.dumps(document | {"users": [entry]}))
        try:
            verdicts.append(proof := pg.prove(path))
        except pg.InputError:
            continue
        if proof:
            stated = pg.load_policy(path)
            played = pg.evaluate(stated.stage, stated)
            assert played.value == pytest.approx(stated.value, abs=2e-9)
            if "upper_bound" in proof.proved:
                assert played.optimum.value <= stated.upper_bound + 2e-9
    assert 10 < sum(map(bool, verdicts)) < len(verdicts) / 2


@pytest.mark.parametrize("mixed", [False, True])
def test_an_attack_that_would_pay_the_user_is_no_best_answer(mixed, tmp_path):
    result = pg.solve_stage(STAGE.replace(price=-5, mixed=mixed))
    pg.save_policy(result, path := tmp_path / "stage.json")
    assert pg.prove(path)
    document = json.loads(path.read_text())
    document["users"][0]["attack"] = [1, 0, 0]
    path.write_text(json.dumps(document))
    assert pg.prove(path).unsupported == ("attacks",)


def test_a_curve_of_ones_own_is_neither_saved_nor_proved(tmp_path):
    result = pg.solve_stage(STAGE.replace(quality=pg.Curve(lambda g: g, lambda g: 1 + 0 * g)))
    assert "Python code" in pg.prove(result).failures[0]
    with pytest.raises(pg.InputError, match="Python code"):
        pg.save_policy(result, tmp_path / "stage.json")


def test_the_command_saves_a_stage_to_prove(cli):
    cli("stage", "--release-costs", ".1,0,0", "--mixed", "-o", "stage.json")
    (user,) = cli("prove", "stage.json", "--json").json["users"]
    assert (user["passed"], user["not_proved"]) == (True, [])
