import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest

import privgame as pg
from privgame.api.executors import SpawnedPool
from privgame.api.runner import run_each
from privgame.inputs.scenarios import read_scenario


@pytest.fixture(scope="module")
def game(data):
    scenario = read_scenario(data / "four-places.toml")
    return pg.Game(scenario.chains[None], **scenario.settings)


@pytest.mark.parametrize("make", [lambda: None, lambda: ThreadPoolExecutor(3)])
def test_a_sweep_gives_the_reference_values_in_order(game, make):
    games = {(3, 0): game.replace(power=3), (1, 0): game.replace(power=1)}
    games[2, 0.5] = game.replace(carryover=0.5)
    solved = pg.solve_many(games, executor=make())
    assert list(solved) == list(games)
    values = [each.value for each in solved.values()]
    assert values == pytest.approx([1.6859770628, 2.9405647884, 1.2649482977], abs=1e-9)
    assert solved.failures == {}


def test_one_game_failing_costs_no_other(game):
    games = {"bad": game.replace(levels=[0, 1]), "good": game}
    with pytest.warns(pg.PrivgameWarning, match="failed.*'bad'"):
        solved = pg.solve_many(games, "closed-form")
    assert (list(solved), list(solved.failures)) == (["good"], ["bad"])
    with pytest.raises(pg.InputError, match="declines"):
        solved["bad"]
    with pytest.raises(KeyError):
        solved["absent"]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"solver": "higs"}, "no solver"),
        ({"mixed": True}, {"solver": "closed-form"}, "declines"),
        ({"min_accuracy": 0.9, "max_leak": 0.1}, {}, "cannot all hold"),
        ({}, {"tolerance": 0}, "tolerance"),
        ({}, {"loop": "value"}, "no loop"),
        ({}, {"executor": 4}, "executor"),
    ],
)
def test_a_mistake_common_to_all_is_raised_before_work(game, changes, options, message):
    games = dict.fromkeys("ab", game.replace(**changes))
    with pytest.raises(pg.InputError, match=message):
        pg.solve_many(games, progress=lambda *_: pytest.fail("work began"), **options)


def test_a_warning_is_given_once_with_its_games(game):
    games = {"a": game.replace(sensitive=[]), "b": game, "c": game.replace(sensitive=[])}
    with pytest.warns(pg.PrivgameWarning, match="Games 'a', 'c': .*nothing can leak") as heard:
        pg.solve_many(games, executor=ThreadPoolExecutor(2))
    assert len(heard) == 1


def test_threads_keep_their_warnings_apart():
    together, usual = Barrier(4, timeout=60), warnings.showwarning

    def warn(name):
        together.wait()
        warnings.warn(name, pg.PrivgameWarning, stacklevel=1)
        together.wait()

    with ThreadPoolExecutor(4) as threads:
        outcomes = dict(run_each({name: partial(warn, name) for name in "abcd"}, threads))
    assert {name: each.warnings for name, each in outcomes.items()} == {n: (n,) for n in "abcd"}
    assert warnings.showwarning is usual


def test_more_pieces_than_are_kept_in_flight_all_finish():
    with ThreadPoolExecutor(2) as threads:
        outcomes = dict(run_each({n: partial(divmod, 1, n) for n in range(2500)}, threads))
    assert "ZeroDivisionError" in str(outcomes.pop(0).error)
    assert {n: each.result for n, each in outcomes.items()} == {
        n: divmod(1, n) for n in range(1, 2500)
    }


def test_an_executor_that_is_shut_down_fails_by_name(game):
    threads = ThreadPoolExecutor(1)
    threads.shutdown()
    with pytest.warns(pg.PrivgameWarning):
        assert "shutdown" in str(pg.solve_many({"a": game}, executor=threads).failures["a"])


def test_a_piece_that_always_kills_its_worker_fails_alone():
    pieces = {"before": partial(abs, -1), "fatal": partial(os._exit, 1), "after": partial(abs, -2)}
    with SpawnedPool(1) as pool:
        outcomes = dict(run_each(pieces, pool))
    assert (outcomes["before"].result, outcomes["after"].result) == (1, 2)
    assert "died" in str(outcomes["fatal"].error)
