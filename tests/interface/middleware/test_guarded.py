import json
from collections import Counter

import numpy as np
import pytest

import privgame as pg

READINGS = {"gps": (43.7, -72.2), "wifi": ["a", "b"], "bluetooth": ["c"]}
NOTHING = dict.fromkeys(READINGS)


@pytest.fixture(scope="module")
def guards(four_places):
    return {each: pg.protect(four_places, 0.1, each) for each in ("online", "offline")}


def path_of(game, steps):
    random, path = np.random.default_rng(0), [0]
    while len(path) < steps:
        path.append(random.choice(len(game.contexts), p=game.chain.matrix[path[-1]]))
    return [game.contexts[each] for each in path]


def place(sanitizer):
    (entry,) = sanitizer.state()["users"]
    return entry["spans"][0]["last"], entry["spans"][0]["silent"]


def test_releases_come_at_the_guards_chances(guards, four_places):
    guard, sanitizer = guards["online"], pg.Sanitizer(guards["online"], seed=0)
    last, silent, surplus, variance, count = None, 0, Counter(), Counter(), 0
    for context in path_of(four_places, 5_000):
        chance = guard.chances(last, silent)[guard.contexts.index(context)]
        released = sanitizer.sanitize(context, READINGS)
        assert released in (READINGS, NOTHING)
        surplus[context, silent] += (released == READINGS) - chance
        variance[context, silent] += chance * (1 - chance)
        last, silent = (context, 0) if released == READINGS else (last, silent + 1)
        count += released == READINGS
    assert all(abs(surplus[key]) <= 5 * variance[key] ** 0.5 for key in surplus)
    assert count / 5_000 == pytest.approx(guard.released, abs=0.04)


def test_without_a_seed_the_coins_do_not_repeat(guards, four_places):
    def run():
        sanitizer = pg.Sanitizer(guards["online"])
        return [sanitizer.sanitize(each, READINGS) for each in path_of(four_places, 1_000)]

    assert run() != run()


@pytest.mark.parametrize("observer", ["online", "offline"])
def test_a_restart_at_every_step_changes_nothing(guards, four_places, observer):
    guard = guards[observer]
    state, last, silent = None, None, 0
    for seed, context in enumerate(path_of(four_places, 100)):
        resumed = pg.Sanitizer(guard, state=state, seed=seed)
        assert list(resumed.chances().values()) == guard.chances(last, silent).tolist()
        is_released = resumed.sanitize(context, READINGS) == READINGS
        last, silent = (context, 0) if is_released else (last, silent + 1)
        state = json.loads(json.dumps(resumed.state()))


def test_a_silence_too_long_to_recall_is_resumed_exactly(guards):
    steady = pg.Sanitizer(guards["offline"])
    for _ in range(230):
        steady.sanitize("clinic", READINGS)
    resumed = pg.Sanitizer(guards["offline"], state=json.loads(json.dumps(steady.state())))
    for _ in range(5):
        assert resumed.chances() == pytest.approx(steady.chances(), abs=1e-9)
        assert resumed.sanitize("clinic", READINGS) == steady.sanitize("clinic", READINGS)


def test_a_policy_is_guarded_unless_the_user_opts_out(four_places, sanitize, tmp_path):
    policy = pg.solve(four_places).policy
    assert pg.Sanitizer(policy).chances() == pg.Sanitizer(pg.protect(policy)).chances()
    pg.save_policy(policy, path := tmp_path / "policy.json")
    text = "context,wifi\n" + "home,a\n" * 100
    assert sanitize(path, text, unguarded=True).count("a") == 100
    assert not (tmp_path / "policy.state.json").exists()
    assert 10 < sanitize(path, text, seed=0).count("a") < 100
    assert (tmp_path / "policy.state.json").exists()
    with pytest.raises(pg.InputError, match="this is a guard"):
        pg.Sanitizer(pg.protect(policy), unguarded=True)


def test_an_unknown_context_is_a_silent_step(guards):
    unknown, clinic = pg.Sanitizer(guards["offline"]), pg.Sanitizer(guards["offline"])
    for _ in range(3):
        assert unknown.sanitize("moon", READINGS) == clinic.sanitize("clinic", READINGS) == NOTHING
    assert unknown.state() == clinic.state()
    assert place(unknown) == (None, 3)


def test_a_bad_reading_hides_a_release_without_changing_the_guards_course(guards):
    good, bad = (pg.Sanitizer(guards["online"], seed=2) for _ in range(2))
    while good.sanitize("home", READINGS) == NOTHING:
        bad.sanitize("home", READINGS)
    assert bad.sanitize("home", READINGS | {"gps": "broken"}) == NOTHING
    assert place(bad) == place(good) == ("home", 0)


def test_a_skipped_step_tells_nothing(guards):
    sanitizer = pg.Sanitizer(guards["online"])
    sanitizer.skip()
    assert sanitizer.state()["users"][0]["spans"][0]["recalled"] == [[0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"user": "eve"}, "holds nothing for this guard's user"),
        ({"belief": [0, 0, 0, 0.5]}, "damaged"),
        ({"belief": [1]}, "damaged"),
        ({"last": "moon"}, "damaged"),
        ({"silent": -1}, "silent"),
    ],
)
def test_a_damaged_state_is_refused(data, changes, message):
    state = json.loads((data / "guard-state-v1.json").read_text())
    state["users"][0] |= changes
    with pytest.raises(pg.InputError, match=message):
        pg.Sanitizer(pg.load_guard(data / "guard-v1.json"), state=state)


def test_another_guard_takes_over_a_silence_that_it_cannot_recount_after_a_pause(data, guards):
    state = json.loads((data / "guard-state-v1.json").read_text())
    sanitizer = pg.Sanitizer(guards["online"], state=state, seed=0)
    released = [sanitizer.sanitize("home", READINGS) == READINGS for _ in range(30)]
    assert released.index(True) >= 3


@pytest.fixture
def saved(guards, tmp_path):
    pg.save_guard(guards["online"], tmp_path / "guard.json")
    return tmp_path / "guard.json"


def test_each_user_has_a_state_of_their_own_which_outlasts_their_absence(saved, sanitize):
    sanitize(saved, "user,context,wifi\na,clinic,x\nb,clinic,x\na,clinic,x\n")
    sanitize(saved, "user,context,wifi\na,cafe,x\n")
    users = json.loads(saved.with_name("guard.state.json").read_text())["users"]
    assert {each["user"]: each["spans"][0]["silent"] for each in users} == {"a": 3, "b": 1}


def test_two_sanitizers_of_one_file_share_its_state(saved):
    first, second = (pg.Sanitizer(pg.load_guard(saved)) for _ in range(2))
    for each in (first, second, first):
        each.sanitize("clinic", READINGS)
    assert place(second) == place(pg.Sanitizer(pg.load_guard(saved))) == (None, 3)


def test_a_doubtful_row_looks_like_any_silent_one(saved, sanitize):
    text = "time,context,wifi\n1,clinic,x\n2,moon,x\n"
    assert sanitize(saved, text, keep=["time"]) == "time,wifi\n1,\n2,\n"


def test_a_line_that_cannot_be_read_is_a_step_that_tells_nothing(saved, sanitize):
    assert sanitize(saved, 'context,wifi\nhome,"open\n') == 'wifi\n""\n'
    (entry,) = json.loads(saved.with_name("guard.state.json").read_text())["users"]
    assert entry["spans"][0]["recalled"] == [[0, 0, 0, 0]]
    sanitize(saved, 'user,context,wifi\na,home,x\nb,home,x\na,home,"open\n')
    assert "some user's guard has missed a step (line 4)" in sanitize.said


def test_a_misnamed_user_column_is_refused(saved, sanitize):
    with pytest.raises(pg.InputError, match="'user_id', and none called 'user'"):
        sanitize(saved, "user_id,context,wifi\na,home,x\n")
