import math
from types import SimpleNamespace

import numpy as np
import pytest

import privgame as pg

STAGE = pg.Stage([0.5, 0.3, 0.2], 2, 0.9)


class Scripted:
    name = "scripted"

    def __init__(self, reply):
        self.reply = reply

    def declines(self, stage):
        return "it is Tuesday" if stage.price == 7 else None

    def solve(self, stage, *, gap, time_limit):
        self.asked = gap, time_limit
        return self.reply(stage)


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        tuple,
        np.array,
        pg.Claim,
        lambda x: {"release": x},
        lambda x: SimpleNamespace(release=x),
    ],
)
def test_a_release_may_come_in_any_plain_form(wrap):
    result = pg.solve_stage(STAGE, Scripted(lambda stage: wrap([1, 1, 1])))
    assert (result.status, result.upper_bound, result.solver) == ("feasible", None, "scripted")
    assert result.value == pytest.approx(1 / (1 + math.exp(-3)) - 0.9 * 0.8)


def test_a_plug_ins_bound_is_only_claimed(four_places):
    wrapper = Scripted(pg.solve_stage)
    assert pg.solve_stage(STAGE, wrapper, gap=1e-5).status == "claimed"
    assert wrapper.asked == (1e-5, None)
    assert pg.solve(four_places, wrapper).status == "claimed"


def test_a_stated_value_or_status_is_ignored():
    boast = SimpleNamespace(release=[0, 0, 0], value=99, status="optimal")
    result = pg.solve_stage(STAGE, Scripted(lambda stage: boast))
    assert (result.status, result.value) == ("feasible", pytest.approx(0.000911051194))


def test_a_bound_that_its_own_release_beats_is_dropped():
    with pytest.warns(pg.PrivgameWarning, match="ignored"):
        result = pg.solve_stage(STAGE, Scripted(lambda stage: pg.Claim([1, 1, 1], upper_bound=-5)))
    assert (result.status, result.upper_bound) == ("feasible", None)


def test_a_release_a_hair_outside_is_moved_inside():
    assert pg.solve_stage(STAGE, lambda stage: [1 + 1e-9, -1e-9, 1]).release.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("reply", "restriction", "message"),
    [
        (lambda stage: 1 / 0, {}, "raised ZeroDivisionError"),
        (lambda stage: exit(4), {}, "raised SystemExit"),
        (lambda stage: stage.weights.fill(1), {}, "raised ValueError"),
        (lambda stage: None, {}, "None"),
        (lambda stage: "all", {}, "not a list of numbers"),
        (lambda stage: [math.nan, 1, 1], {}, "NaN"),
        (lambda stage: [1, 1], {}, "wrong length 2"),
        (lambda stage: [1.001, 1, 1], {}, "infeasible release: sensor1 is 1.001"),
        (lambda stage: [0.4, 1, 1], {"levels": [0, 0.5, 1]}, "not in the levels"),
        (lambda stage: [1, 1, 1], {"max_leak": 0.5}, "above max_leak"),
        (lambda stage: [0, 0, 0], {"min_accuracy": 0.5}, "below min_accuracy"),
        (lambda stage: pg.Claim([1, 1, 1], upper_bound=math.nan), {}, "NaN as its upper bound"),
        (lambda stage: pg.Claim(value=0.3), {}, "no release"),
        (lambda stage: pg.Claim(mixture=[(0.7, [1, 1, 1])]), {"mixed": True}, "no distribution"),
    ],
)
def test_a_bad_answer_names_the_solver_and_the_stage(reply, restriction, message):
    with pytest.raises(pg.SolverError, match=f"'scripted' .*{message}.*price=0.9"):
        pg.solve_stage(STAGE.replace(**restriction), Scripted(reply))


def test_declining_gives_the_reason():
    with pytest.raises(pg.InputError, match="'scripted' declines this game: it is Tuesday"):
        pg.solve_stage(STAGE.at_price(7), Scripted(pg.solve_stage))
    with pytest.raises(pg.InputError, match="does not take levels"):
        pg.solve_stage(STAGE.replace(levels=[0, 1]), lambda stage: [1, 1, 1])


def test_a_file_is_loaded_by_name_and_again_when_it_changes(tmp_path):
    file = tmp_path / "mine.py"
    for level in (0, 1):
        file.write_text(f"def flat(stage):\n    return [{level}] * 3\n")
        assert pg.solve_stage(STAGE, f"{file}:flat").accuracy == level


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        ("def flat(stage): ...", ":flatt", "Did you mean 'flat'"),
        ("def flat(stage): ...", "", "Name the function"),
        ("def flat(:", ":flat", "SyntaxError"),
        ("flat = 3", ":flat", "neither a function"),
        ("", "x:flat", "Cannot read"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, text, suffix, message):
    (tmp_path / "mine.py").write_text(text)
    with pytest.raises(pg.InputError, match=message):
        pg.solve_stage(STAGE, f"{tmp_path / 'mine.py'}{suffix}")


def test_a_plug_in_is_never_handed_a_price_that_it_declines():
    with pytest.raises(pg.InputError, match=r"price=7.*it is Tuesday"):
        pg.sweep(STAGE, [1, 7], Scripted(pg.solve_stage))


def test_a_bound_that_leaves_the_gap_open_is_marked_as_unproved():
    with pytest.warns(pg.PrivgameWarning, match="unproved"):
        result = pg.solve_stage(STAGE, lambda stage: pg.Claim([1, 1, 1], upper_bound=1))
    assert (result.status, result.upper_bound) == ("feasible", 1)
