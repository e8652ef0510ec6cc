import json
from collections import Counter

import numpy as np
import pytest

import privgame as pg
from privgame.middleware.state import state_entries
from privgame.middleware.streams import Sanitizing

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
    return entry["last"], entry["silent"]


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
    steady, state = pg.Sanitizer(guard, seed=1), None
    coins = pg.Sanitizer(guard, seed=1)._random
    for context in path_of(four_places, 150):
        resumed = pg.Sanitizer(guard, state=state)
        resumed._random = coins
        assert resumed.sanitize(context, READINGS) == steady.sanitize(context, READINGS)
        state = json.loads(json.dumps(resumed.state()))
        assert state == steady.state()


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


def test_a_skipped_step_tells_nothing(guards, four_places):
    sanitizer = pg.Sanitizer(guards["online"])
    sanitizer.skip()
    assert sanitizer.state()["users"][0]["belief"] == pytest.approx(four_places.chain.prior)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"guard": "0"}, "belongs to a guard with another"),
        ({"user": "eve"}, "holds nothing for this guard's user"),
        ({"belief": [0, 0, 0, 1]}, "damaged"),
        ({"belief": [1]}, "damaged"),
        ({"last": "moon"}, "damaged"),
        ({"silent": -1}, "silent"),
    ],
)
def test_a_state_that_is_not_this_guards_is_refused(guards, changes, message):
    state = pg.Sanitizer(guards["online"]).state()
    state["users"][0] |= changes
    with pytest.raises(pg.InputError, match=message):
        pg.Sanitizer(guards["online"], state=state)


def test_saved_files_of_version_1_still_open(data):
    guard = pg.load_guard(data / "guard-v1.json")
    assert (guard.observer, guard.released) == ("offline", pytest.approx(0.3857, abs=1e-4))
    assert pg.prove(data / "guard-v1.json", length=20)
    state = json.loads((data / "guard-state-v1.json").read_text())
    assert pg.Sanitizer(guard, state=state).state() == state


def stream(tmp_path, guard, text, keep=(), state=None):
    (tmp_path / "in.csv").write_text(text)
    states = state and state_entries(state, "state")
    rows = Sanitizing([guard], tmp_path / "in.csv", keep, pg.Sanitizer, states)
    return list(rows), rows


def test_each_user_has_a_state_of_their_own_which_outlasts_their_absence(tmp_path, guards):
    text = "user,context,wifi\n" + "a,clinic,x\nb,clinic,x\na,clinic,x\n"
    first = stream(tmp_path, guards["online"], text)[1].state()
    second = stream(tmp_path, guards["online"], "user,context,wifi\na,cafe,x\n", state=first)[1]
    assert {each["user"]: each["silent"] for each in second.state()["users"]} == {"a": 3, "b": 1}


def test_a_doubtful_row_looks_like_any_silent_one(tmp_path, guards):
    text = "time,context,wifi\n1,clinic,x\n2,moon,x\nclinic,3,x\n"
    rows, _ = stream(tmp_path, guards["online"], text, keep=["time"])
    assert [row.get("time") for row in rows] == ["1", "2", None]


def test_a_misnamed_user_column_is_refused(tmp_path, guards):
    with pytest.raises(pg.InputError, match="'user_id', and none called 'user'"):
        stream(tmp_path, guards["online"], "user_id,context,wifi\na,home,x\n")
