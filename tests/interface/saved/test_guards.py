import json
from datetime import datetime

import numpy as np
import pytest

import privgame as pg


def test_a_saved_guard_decides_as_before(four_places, tmp_path):
    made = {"a": pg.protect(four_places), 7: pg.protect(pg.solve(four_places), 0.2, "offline")}
    pg.save_guard(made, tmp_path / "guards.json")
    for user, guard in made.items():
        loaded = pg.load_guard(tmp_path / "guards.json", user)
        assert (loaded.user, loaded.released) == (str(user), guard.released)
        assert np.array_equal(loaded.plays[0][0][0].release, guard.plays[0][0][0].release)
        for place in ((None, 0), ("home", 0), ("work", 9)):
            assert loaded.chances(*place) == pytest.approx(guard.chances(*place), abs=1e-9)
    with pytest.raises(pg.InputError, match="guards for 2 users"):
        pg.load_guard(tmp_path / "guards.json")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"delta": 0}, "delta"),
        ({"observer": "psychic"}, "observer"),
        ({"sensitive": ["moon"]}, "moon"),
        ({"transitions": [[0, 9, 1.0]]}, "numbered from 0 to 3"),
        ({"sensors": ["gps"]}, "in 'home': a release has 3 entries, and there are 1"),
        ({"caution": {"ahead": 2}}, "caution"),
        ({"price": 2}, "price"),
        ({"silent_hours": [3]}, "has no clock"),
        ({"clock": {"seconds": 0, "zone": None}}, "slot must be"),
        ({"clock": {"seconds": 60, "zone": "Mars/Base"}}, "time zone"),
    ],
)
def test_a_damaged_file_is_refused_by_name(data, tmp_path, changes, message):
    document = json.loads((data / "guard-v1.json").read_text())
    document["users"][0] |= changes
    (tmp_path / "guard.json").write_text(json.dumps(document))
    with pytest.raises(pg.InputError, match=message):
        pg.load_guard(tmp_path / "guard.json")


@pytest.mark.parametrize(("version", "last", "silent"), [(1, "home", 3), (2, "place1", 2)])
def test_a_saved_guard_and_state_of_each_version_open_and_run(data, version, last, silent):
    guard = pg.load_guard(data / f"guard-v{version}.json")
    state = json.loads((data / f"guard-state-v{version}.json").read_text())
    time = datetime(2024, 4, 18, 3)
    resumed = pg.Sanitizer(guard, state=state).chances(time)
    assert any(resumed.values())
    assert list(resumed.values()) == pytest.approx(
        guard.chances(last, silent, time)[: len(resumed)]
    )
    assert pg.prove(guard, length=20 if version == 1 else 1)


def test_saving_a_guard_with_a_clock_again_changes_nothing(data, tmp_path):
    pg.save_guard(pg.load_guard(data / "guard-v2.json"), tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (data / "guard-v2.json").read_text()


def test_a_policy_and_a_guard_are_not_taken_for_each_other(data):
    with pytest.raises(pg.InputError, match="privgame-guard"):
        pg.load_guard(data / "policy-v1.json")
    with pytest.raises(pg.InputError, match="privgame-policy"):
        pg.load_policy(data / "guard-v1.json")
