import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

import privgame as pg


@pytest.fixture(scope="module")
def game(four_places):
    return four_places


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

    def warn(stage):
        together.wait()
        warnings.warn(f"at {stage.price:g}", pg.PrivgameWarning, stacklevel=1)
        together.wait()
        return [1, 1, 1]

    with ThreadPoolExecutor(4) as threads, pytest.warns(pg.PrivgameWarning) as heard:
        pg.solve_many({n: pg.Stage(price=n) for n in range(4)}, warn, executor=threads)
    assert [str(each.message) for each in heard] == [f"Game '{n}': at {n}" for n in range(4)]
    assert warnings.showwarning is usual


def test_more_games_than_are_kept_in_flight_all_finish():
    stages = {n: pg.Stage(price=n / 1000, mixed=n == 0) for n in range(1100)}
    with ThreadPoolExecutor(2) as threads, pytest.warns(pg.PrivgameWarning, match="failed"):
        solved = pg.solve_many(stages, "closed-form", executor=threads)
    assert list(solved.failures) == [0]
    assert {n: each.stage for n, each in solved.items()} == {n: stages[n] for n in range(1, 1100)}


def test_an_error_that_is_not_ours_fails_one_game_by_name(game):
    class Broken(pg.Game):
        _sensitivity = property(lambda _: 1 / 0)

    with pytest.warns(pg.PrivgameWarning, match="failed"):
        solved = pg.solve_many({"good": game, "bad": Broken(game.chain, ["clinic"])})
    assert "ZeroDivisionError" in str(solved.failures["bad"])


def test_an_executor_that_is_shut_down_fails_by_name(game):
    threads = ThreadPoolExecutor(1)
    threads.shutdown()
    with pytest.warns(pg.PrivgameWarning):
        assert "shutdown" in str(pg.solve_many({"a": game}, executor=threads).failures["a"])
