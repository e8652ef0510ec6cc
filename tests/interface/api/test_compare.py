import os
import select
import sys
import time

import numpy as np
import pandas as pd
import pytest

import privgame as pg
from privgame.examples.formula import water_filling
from privgame.validation.checks.comparison import performance_ratios, summary
from privgame.validation.checks.suites import SUITES, suite_stages

STAGES = {
    "cheap": pg.Stage([0.5, 0.3, 0.2], 2, 0.3),
    "dear": pg.Stage([0.5, 0.3, 0.2], 2, 0.9),
    "levels": pg.Stage(levels=[0, 1]),
}


def test_the_four_verdicts_are_kept_apart():
    solvers = {
        "right": "highs",
        "honest": lambda stage: np.ones(3),
        "liar": lambda stage: pg.Claim(np.ones(3), status="optimal"),
        "cvxpy": "cvxpy-dual@clarabel",
    }
    results = pg.compare(solvers, STAGES).set_index(["solver", "stage"])
    assert results["verdict"].unstack().T.to_dict("list") == {
        "right": ["right"] * 3,
        "honest": ["right", "wrong", "declined"],
        "liar": ["right", "falsely claimed", "declined"],
        "cvxpy": ["right", "right", "declined"],
    }
    lost = 0.25224978804 - (pg.sigmoid(3) - 0.9 * 0.8)
    assert results["shortfall"]["honest", "dear"] == pytest.approx(lost, abs=1e-8)
    assert results["proved"].all()


def test_a_crash_or_a_hang_costs_one_answer():
    def unless_cheap(mishap):
        return lambda stage: mishap() if stage.price < 0.5 else water_filling(stage)

    mishaps = [lambda: os._exit(7), lambda: time.sleep(3600), lambda: 1 / 0]
    stages = [STAGES["cheap"], STAGES["dear"]]
    results = pg.compare([*map(unless_cheap, mishaps), "closed-form"], stages, time_limit=0.5)
    assert results["verdict"].tolist() == ["wrong", "right"] * 3 + ["right"] * 2
    assert results["solver"].nunique() == 4
    for word, detail in zip(("crashed", "hung", "raised"), results["detail"][:6:2], strict=True):
        assert word in detail


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_what_a_crashed_solver_started_ends_with_it():
    reader, writer = os.pipe()

    def crash_and_leave_a_child(stage):
        if os.fork() == 0:
            time.sleep(60)
        os._exit(7)

    (detail,) = pg.compare([crash_and_leave_a_child], STAGES["cheap"])["detail"]
    assert "crashed" in detail
    os.close(writer)
    # The pipe ends once no process holds it.
    assert select.select([reader], [], [], 20)[0]
    os.close(reader)


def test_the_summary_and_the_profile_by_hand():
    results = pd.DataFrame(
        {
            "solver": ["a", "a", "b", "b"],
            "stage": ["s", "t", "s", "t"],
            "verdict": ["right", "right", "right", "falsely claimed"],
            "shortfall": [0, 0, 0, 0.5],
            "seconds": [3.0, 8.0, 1.0, 0.1],
        }
    )
    table = summary(results, time_limit=71, shift=1)
    assert table["seconds (shifted geometric mean)"].tolist() == pytest.approx([5, 11])
    assert table["ratio to the fastest"].tolist() == pytest.approx([1, 2.2])
    assert table[["right", "falsely claimed", "worst shortfall"]].values.tolist()[1] == [1, 1, 0.5]
    ratios = {name: each.tolist() for name, each in performance_ratios(results).items()}
    assert ratios == {"a": [3, 1], "b": [1, np.inf]}
    a, b = pg.plots.performance_profile(results).lines
    assert a.get_xydata().tolist() == [[1, 0.5], [3, 1], [6, 1]]
    assert b.get_xydata().tolist() == [[1, 0.5], [6, 0.5]]


def test_the_suites_are_seeded_and_grow():
    every, one = suite_stages(SUITES, 0), suite_stages(["costs"], 0)
    assert repr(one["costs-10-b"]) == repr(every["costs-10-b"])
    assert repr(one["costs-10-b"]) != repr(suite_stages(["costs"], 1)["costs-10-b"])
    assert [len(each.weights) for each in one.values()][::2] == [3, 10, 30, 100]


@pytest.mark.parametrize(
    ("solvers", "stages", "message"),
    [
        (["hihgs"], None, "Did you mean 'highs'"),
        (["closed-form@cbc"], None, "takes no back end"),
        ([], None, "no solver"),
        (["highs"], ["papr"], "Did you mean 'paper'"),
        (["highs"], [], "no stage"),
        (["highs"], [1.0], "takes stages"),
        (["highs"], pg.Stage(min_accuracy=1, max_leak=0), "cannot all hold"),
    ],
)
def test_bad_input_is_refused_before_any_work(solvers, stages, message):
    with pytest.raises(pg.InputError, match=message):
        pg.compare(solvers, stages)
