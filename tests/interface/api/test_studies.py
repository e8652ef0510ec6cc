"""`solve_many` on every kind of problem, and its table."""

import multiprocessing
from collections import namedtuple
from concurrent.futures import ProcessPoolExecutor

import pytest

import privgame as pg
from privgame.examples.gallery import battery, paper_game, soccer


def test_every_kind_of_problem_is_solved_alike_here_and_in_another_process(four_places):
    games = {"context": four_places, "arrays": soccer.game(3, 2), "horizon": battery.game(2, 3)}
    stages = {"stage": pg.Stage(price=0.5), "declared": paper_game.build(("home", False))}
    expected = [pg.solve(each).value for each in games.values()]
    expected += [pg.solve_stage(each).value for each in stages.values()]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for executor in (None, pool):
            solutions = pg.solve_many(games | stages, executor=executor)
            frame = solutions.to_frame()
            assert frame.index.tolist() == [*games, *stages]
            assert frame["value"].tolist() == pytest.approx(expected, abs=1e-7)
            assert set(frame["status"]) == {"optimal"}
            assert frame["error_bound"].max() <= 1e-6
            assert frame.loc["context", "omega"] == four_places.omega
    earned = pg.evaluate(games["horizon"], solutions["horizon"]).value
    assert earned == pytest.approx(expected[2], abs=1e-6)


def test_tuples_become_levels_and_a_failure_keeps_its_row():
    Key = namedtuple("Key", "power price")
    stages = {
        Key(power, price): pg.Stage(power=power, price=price)
        for power in (1, 2)
        for price in (0, 1)
    }
    stages[1, 1] = pg.Stage(levels=[0, 1])
    with pytest.warns(pg.PrivgameWarning, match="failed"):
        frame = pg.solve_many(stages, "closed-form").to_frame()
    assert frame.index.names == ["power", "price"]
    assert frame["status"].tolist() == ["optimal", "failed", "optimal", "optimal"]
    assert "declines" in frame.loc[(1, 1), "error"]
    assert frame["value"].unstack().loc[2, 1] == pg.solve_stage(stages[2, 1]).value
    assert pg.solve_many({}).to_frame().empty


def test_no_setting_is_ignored_for_stages():
    with pytest.raises(pg.InputError, match="loop is for games"):
        pg.solve_many({0: pg.Stage()}, loop="value-iteration")
    assert pg.solve_many({0: pg.Stage(price=0.5)}, "highs", tolerance=1e-20)[0].status == "feasible"


def test_what_is_no_stage_is_told_what_to_do_instead(four_places):
    with pytest.raises(pg.InputError, match=r"not a Game.*over="):
        pg.sweep(four_places, [1, 2])
    with pytest.raises(pg.InputError, match=r"Give its \.stage"):
        pg.solve_stage(pg.solve(pg.Stage()))
