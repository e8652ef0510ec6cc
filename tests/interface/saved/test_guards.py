import json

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
    ],
)
def test_a_damaged_file_is_refused_by_name(data, tmp_path, changes, message):
    document = json.loads((data / "guard-v1.json").read_text())
    document["users"][0] |= changes
    (tmp_path / "guard.json").write_text(json.dumps(document))
    with pytest.raises(pg.InputError, match=message):
        pg.load_guard(tmp_path / "guard.json")


def test_a_policy_and_a_guard_are_not_taken_for_each_other(data):
    with pytest.raises(pg.InputError, match="privgame-guard"):
        pg.load_guard(data / "policy-v1.json")
    with pytest.raises(pg.InputError, match="privgame-policy"):
        pg.load_policy(data / "guard-v1.json")
