import numpy as np
import pytest
import stress

import privgame as pg
from privgame.examples.formula import water_filling


@pytest.mark.parametrize("solver", ["auto", *stress.SOLVERS])
def test_all_our_global_solvers_pass(solver):
    report = pg.conform(solver)
    assert report
    assert report.counts["right"] >= 32


def test_local_is_caught():
    report = pg.conform("local")
    assert not report
    assert report.counts["wrong"] > 0 == report.counts["falsely claimed"]


def test_a_plain_function_is_asked_only_the_papers_game():
    report = pg.conform(water_filling)
    assert report
    assert {"levels", "attack costs", "mixed, with none"} <= {
        case.name for case in report.cases if case.verdict == "declined"
    }


@pytest.mark.parametrize(
    "lie",
    [
        lambda stage: pg.Claim(
            np.ones(len(stage.weights)), upper_bound=stage.payoff(np.ones(len(stage.weights)))
        ),
        lambda stage: {"release": np.zeros(len(stage.weights)), "status": "optimal"},
        lambda stage: pg.Claim(water_filling(stage), value=2.0),
        lambda stage: pg.Claim(water_filling(stage), upper_bound=-1.0),
    ],
)
def test_a_liar_is_caught(lie):
    report = pg.conform(lie)
    assert not report
    assert report.counts["falsely claimed"] > 10


def test_declining_everything_is_no_pass():
    class Idle:
        name = "idle"

        def declines(self, stage):
            return "too hard"

        def solve(self, stage, *, gap, time_limit):
            raise AssertionError

    assert not pg.conform(Idle())
