import dataclasses
import json
import subprocess
import sys

import guard_baselines
import numpy as np
import pytest
import stress_guards

import privgame as pg
from privgame.validation.proof import guards


def claim_of(game, chances, observer="online", delta=0.1):
    def by_number(last, silent, step):
        return chances(None if last is None else game.contexts[last], silent)

    about = (game.contexts, game.chain.matrix, game.chain.prior, game.sensitive)
    return guards.GuardClaim(*about, delta, observer, by_number)


@pytest.mark.parametrize("observer", ["online", "offline"])
@pytest.mark.parametrize("seed", range(4))
def test_it_finds_the_rise_that_listing_every_record_does(seed, observer):
    game, random = stress_guards.random_game(seed), np.random.default_rng(seed)
    size = len(game.contexts)
    table = random.random((size + 1, 3, size)) * [at not in game.sensitive for at in game.contexts]

    def chances(last, silent):
        """Arbitrary for three steps, and then never, so that short records show all."""
        return table[-1 if last is None else game.chain.index(last), silent % 3] * (silent < 3)

    claim = claim_of(game, chances, observer)
    about = (claim.contexts, claim.matrix, claim.prior, claim.sensitive, observer, chances)
    listed = stress_guards.largest_rise(*about, steps=5, ahead=10)
    assert guards.prove(claim, 20).largest_rise == pytest.approx(listed, abs=1e-12)


def test_the_plain_mask_fails_and_the_check_says_where(four_places):
    proof = guards.prove(claim_of(four_places, lambda last, silent: np.array([1.0, 1, 1, 0])))
    assert not proof
    assert proof.largest_rise == pytest.approx(1 - four_places.chain.prior[3])
    assert "then 1 silent step, the belief in 'clinic' at that step" in proof.failures[0]


def test_an_online_guard_fails_against_an_offline_observer(four_places):
    chances = pg.protect(four_places, observer="online").chances
    assert guards.prove(claim_of(four_places, chances), 20)
    proof = guards.prove(claim_of(four_places, chances, "offline"), 20)
    assert not proof
    assert proof.largest.offset < 0


def test_a_fault_deep_in_one_silence_is_found_if_the_check_looks_that_far(four_places):
    guard = pg.protect(four_places, observer="online")

    def chances(last, silent):
        planted = (last, silent) == ("work", 30)
        return guard.chances(last, silent) + planted * np.array([0, 0, 0, 1e-6])

    found = guards.prove(claim_of(four_places, chances), 40)
    assert not found
    assert (found.largest.context, found.length) == ("clinic", 40)


@pytest.mark.parametrize("chances", [[2, 0, 0, 0], [np.nan] * 4, [0, 0]])
def test_chances_that_are_no_probabilities_fail(four_places, chances):
    assert not guards.prove(claim_of(four_places, lambda last, silent: np.array(chances)), 5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"released": 0.51}, "states a share"),
        ({"released": 0.49}, "states a share"),
        ({"upper_bound": 0.5495}, "states a bound"),
        ({"certificate": ()}, "states a bound"),
    ],
)
def test_a_false_share_or_bound_fails(four_places, changes, message):
    guard = pg.protect(four_places, observer="online")
    assert pg.prove(guard, length=10)
    assert message in pg.prove(dataclasses.replace(guard, **changes), length=10).failures[0]


@pytest.mark.parametrize("observer", ["online", "offline"])
def test_the_baseline_checks_are_private_and_release_less(four_places, observer):
    guard = pg.protect(four_places, 0.2, observer)
    proof = guard_baselines.checked("probabilistic", guard, 40)
    assert proof
    assert 0 < proof.released < guard.released


@pytest.mark.parametrize(("prior", "passes"), [(0.91, False), (0.25, False), (0.0821, True)])
def test_a_prior_edited_away_from_the_long_run_share_is_remarked(data, tmp_path, prior, passes):
    document = json.loads((data / "guard-v1.json").read_text())
    *others, clinic = document["users"][0]["contexts"]
    for each in others:
        each["prior"] *= (1 - prior) / (1 - clinic["prior"])
    clinic["prior"] = prior
    (tmp_path / "guard.json").write_text(json.dumps(document))
    proof = pg.prove(tmp_path / "guard.json", length=10)
    assert proof.passed == passes
    assert f"prior of 'clinic' is {prior}, and its" in str(proof.failures + proof.remarks)


@pytest.fixture(scope="module")
def timed(data):
    return pg.load_guard(data / "guard-v2.json")


def test_every_observer_of_a_guard_with_a_clock_is_checked(timed):
    proof = pg.prove(timed, length=3)
    assert proof.passed
    assert proof.observers == timed.observers
    assert 0.09 < proof.largest_rise <= 0.1 + 1e-9


@pytest.mark.parametrize("kept", [0, 2])
def test_a_guard_that_forgets_one_of_its_observers_fails(timed, data, tmp_path, monkeypatch, kept):
    document = json.loads((data / "guard-v2.json").read_text())
    del document["users"][0]["observers"][kept:]
    (tmp_path / "careless.json").write_text(json.dumps(document))
    monkeypatch.setattr(timed.rule, "follow", pg.load_guard(tmp_path / "careless.json").rule.follow)
    proof = pg.prove(timed, length=2)
    assert not proof
    assert proof.largest.observer in timed.observers[kept + 1 :]


def test_a_routine_hour_that_is_not_silent_fails(timed):
    proof = pg.prove(dataclasses.replace(timed, routine=frozenset(range(168))), length=1)
    assert "silent hour" in proof.failures[0]


def test_whatever_passes_of_altered_files_is_true():
    outcomes, faults = stress_guards.run(range(11, 22))
    assert faults == []
    assert min(outcomes[each] for each in ("passed", "failed")) >= 4


def test_the_stress_catches_a_check_that_passes_everything(monkeypatch):
    monkeypatch.setattr(guards, "SHARE_TOLERANCE", 1.0)
    monkeypatch.setattr(guards, "_bound", lambda *_: 0.0)
    assert any(stress_guards.run([seed])[1] for seed in range(11, 22))


def test_the_check_loads_none_of_the_guards_code():
    script = (
        "import sys, privgame.validation.proof.guards;"
        "print([each for each in sys.modules if 'observer' in each or 'highs' in each])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
