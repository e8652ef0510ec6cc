import os
import select
import shutil
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import privgame as pg
from privgame.api.suites import SUITES, drawn
from privgame.examples.formula import water_filling
from privgame.examples.plugin.strategy_iteration import StrategyIteration
from privgame.reports.comparison import summarised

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
            "shortfall": [0, 0, 0, 5],
            "scale": [1, 10, 1, 10],
            "seconds": [3.0, 8.0, 1.0, 0.1],
        }
    )
    table, _ = summarised(results, time_limit=71, shift=1)
    assert table["seconds (shifted geometric mean)"].tolist() == pytest.approx([5, 11])
    assert table["ratio to the fastest"].tolist() == pytest.approx([1, 2.2])
    assert table[["right", "falsely claimed", "worst shortfall"]].values.tolist()[1] == [1, 1, 0.5]
    a, b = pg.plots.performance_profile(results).lines
    assert a.get_xydata().tolist() == [[1, 0.5], [3, 1], [6, 1]]
    assert b.get_xydata().tolist() == [[1, 0.5], [6, 0.5]]


def test_the_suites_are_seeded_and_grow():
    every, one = drawn(SUITES, 0), drawn(["costs"], 0)
    assert repr(one["costs-10-b"]) == repr(every["costs-10-b"])
    assert repr(one["costs-10-b"]) != repr(drawn(["costs"], 1)["costs-10-b"])
    assert [len(each.weights) for each in one.values()][::2] == [3, 10, 30, 100]


class Myopic:
    def solve_game(self, game, *, tolerance, time_limit):
        return pg.bellman_step(game).plays


def test_any_solver_on_the_smallest_of_each_new_suite():
    every = drawn(["curved", "contexts", "arrays", "moves", "horizon"], 0)
    games = {name: every[name] for name in list(every)[::6]}
    results = pg.compare(["auto", "matrix-simplex", StrategyIteration, Myopic], games)
    assert results.groupby("solver")["verdict"].agg(list).to_dict() == {
        "auto": ["right"] * 5,
        "matrix-simplex": ["declined", "declined", "right", "declined", "declined"],
        "strategy-iteration": ["declined", *["right"] * 4],
        "Myopic": ["declined", *["wrong"] * 4],
    }
    assert results["proved"].all()
    assert results["best"][:5].tolist() == pytest.approx(
        [pg.solve(g).value for g in games.values()]
    )


class Pennies:
    """It plays heads with this much more than the best chance, which is 3/7."""

    def __init__(self, slip):
        self.action = [3 / 7 + slip, 4 / 7 - slip]

    def declines(self, stage):
        return None

    def solve(self, stage, *, gap, time_limit):
        return self.action


def test_verdicts_hold_in_any_units():
    units, table = (1e-12, 1, 1e12), np.array([[[3, -1], [-2, 1]]])
    games = [pg.StochasticGame.from_arrays(u * table, np.ones((1, 2, 2, 1)), 0.5) for u in units]
    solvers = {"ours": "highs", "near": Pennies(1e-9), "off": Pennies(1e-4)}
    results = pg.compare(solvers, games + [each.stage(0) for each in games])
    assert results["verdict"].tolist() == ["right"] * 12 + ["wrong"] * 6
    assert results["proved"].all()
    lost = [steps * 2e-4 * unit for steps in (2, 1) for unit in units]
    assert results["shortfall"][12:].tolist() == pytest.approx(lost, rel=1e-4, abs=0)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="it needs pdflatex")
def test_the_latex_table_states_the_penalty_and_fits_a_page(cli, tmp_path):
    text = cli("compare", "local", "--suite", "mixed", "--time-limit", "7", "-o", ".").stdout
    for each in (text, *((tmp_path / f"summary.{end}").read_text() for end in ("tex", "md"))):
        assert "counts as 7 s in the mean time, whose shift is 10 s" in each
    page = r"\documentclass{article}\textwidth=16cm\begin{document}\input{summary}\end{document}"
    (tmp_path / "paper.tex").write_text(page)
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert b"Overfull" not in done.stdout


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


def test_the_game_of_an_evaluated_stage_is_compared_as_that_stage():
    once = pg.evaluate(STAGES["dear"], [1, 1, 1]).policy.game
    assert pg.compare(["highs", lambda _: [1, 1, 1]], once)["verdict"].tolist() == [
        "right",
        "wrong",
    ]
