import re
import runpy
import textwrap
from importlib import resources
from pathlib import Path

import numpy as np
import pyomo.environ as pyo
import pytest

from privgame import lessons
from privgame.lessons import Verdict, check, check_function, check_program

marimo = pytest.importorskip("marimo")

LESSONS = sorted(Path(str(resources.files("privgame.lessons"))).glob("[0-9]*.py"))

HERE = Path(__file__).parent
ANSWERS, STILL_RIGHT = map(runpy.run_path(str(HERE / "answers.py")).get, ["ANSWERS", "STILL_RIGHT"])
mutations = runpy.run_path(str(HERE / "mutations.py"))["mutations"]
EXERCISE = re.compile(r"(?ms)^ *(?:def my_\w+\(.*?return|my_\w+ =) \.\.\.$")
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda each: each.stem)


def typed_in(source, answer):
    """Put an answer over the first dots that are left, as a student would."""

    def lines(found):
        *before, last = answer.splitlines()
        return "\n".join(found[1] + line for line in [*before, f"{found[2]} {last}"])

    return re.sub(r"(?m)^( +)(return|my_\w+ =) \.\.\.$", lines, source, count=1)


def test_every_lesson_has_answers_here():
    assert [lesson.stem for lesson in LESSONS] == list(ANSWERS)


def run(source, folder):
    """Run a lesson, and return its outputs, its names, and whether each exercise passed."""
    (copy := folder / "lesson.py").write_text(source, encoding="utf-8")
    outputs, names = runpy.run_path(str(copy))["app"].run()
    return outputs, names, [each.passed for each in outputs if isinstance(each, Verdict)]


@each_lesson
def test_a_right_answer_passes_and_each_slip_in_it_is_caught(lesson, tmp_path, monkeypatch):
    checks = []

    def recorded(check):
        def call(attempt, *rest, **options):
            checks.append(lambda other: check(other, *rest, **options))
            return check(attempt, *rest, **options)

        return call

    for name in ("check", "check_calls", "check_function", "check_program"):
        monkeypatch.setattr(lessons, name, recorded(getattr(lessons, name)))
    source, exercises = lesson.read_text(encoding="utf-8"), ANSWERS[lesson.stem]
    blanks = EXERCISE.findall(source)
    for right, *_ in exercises:
        source = typed_in(source, right)
    _, names, passed = run(source, tmp_path)
    assert passed == [True] * len(exercises)

    for blank, judge, (right, *wrong) in zip(blanks, checks, exercises, strict=True):
        name, passing = re.search(r"my_\w+", blank)[0], []
        for slip, answer in [*mutations(right), *zip(wrong, wrong, strict=True)]:
            scope = {**names, "np": np}
            exec(
                "if True:\n" + typed_in(textwrap.indent(textwrap.dedent(blank), " "), answer), scope
            )
            passing += [slip] * bool(judge(scope[name]).passed)
        assert passing == STILL_RIGHT.get(name, [])


@each_lesson
def test_a_lesson_runs_unanswered_beside_a_students_own_names(lesson, tmp_path):
    own = "import math, numpy, numpy as np, cvxpy as cp, pyomo.environ as pyo"
    cell = f"@app.cell\ndef _():\n    {own}\n    level = price = delta = 1\n\nif __name__"
    source = lesson.read_text(encoding="utf-8").replace("if __name__", cell)
    outputs, names, passed = run(source, tmp_path)
    assert passed == [None] * len(ANSWERS[lesson.stem])
    # marimo lets one cell alone define a name, so a lesson leaves every plain word to the student.
    plain = {name for name in names if "_" not in name}
    theirs = {"math", "numpy", "np", "cp", "pyo", "level", "price", "delta"}
    assert plain == {"lessons", "mo", "pg", *theirs}

    panels = [each.text for each in outputs if 'class="panel"' in getattr(each, "text", "")]
    sliders = (marimo.ui.slider, marimo.ui.range_slider)
    for name, control in names.items():
        if isinstance(control, sliders):
            assert sum(control.text in panel for panel in panels) == 1, name


@pytest.mark.parametrize("number", range(1, len(LESSONS)))
def test_a_lesson_ends_with_a_summary_and_names_the_next(number):
    this, following = (each.read_text(encoding="utf-8") for each in LESSONS[number - 1 :][:2])
    title = re.search(r'app_title="\d+\. (.*)"', following)[1]
    ending = " ".join(this.rpartition("## Summary")[2].split())
    assert f"lesson {number + 1}, *{title}*" in ending


def test_the_last_lesson_names_none_that_is_missing():
    assert f"lessons {len(LESSONS) + 1}" not in LESSONS[-1].read_text(encoding="utf-8")


def test_a_failure_is_told_in_the_students_own_names():
    def my_level(heights, budget):
        return sorted(heights)[budget]

    crashed = check_function(my_level, lambda *_: 0.5, [([0.1, 0.5], 1), ([0.1, 0.5], 2)])
    assert crashed.message == (
        "my_level(heights=[0.1, 0.5], budget=2) raised IndexError: list index out of range."
    )
    wrong = check_function(my_level, lambda *_: 0.5, [([0.1, 0.5], 0)])
    assert wrong.message == "my_level(heights=[0.1, 0.5], budget=0) gives 0.1, and should give 0.5."


def capped(cap):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(bounds=(0, None))
    model.cap = pyo.Constraint(expr=model.x <= cap if cap is not None else model.x >= 0)
    model.most = pyo.Objective(expr=model.x, sense=pyo.maximize)
    return model


@pytest.mark.parametrize(
    ("attempt", "sense", "said"),
    [
        (lambda cap: capped(1), "maximise", "optimum 2, but turns out to have the optimum 1."),
        (lambda cap: capped(None), "maximise", "turns out to be unbounded."),
        (lambda cap: capped(-1), "maximise", "turns out to be infeasible."),
        (capped, "minimise", "capped(cap=2) should minimise its objective."),
        (lambda cap: pyo.ConcreteModel(), "maximise", "needs one objective, and has 0"),
        (lambda cap: cap, "maximise", "return a Pyomo model or a CVXPY problem, not int"),
    ],
)
def test_a_wrong_model_is_told_what_is_wrong(attempt, sense, said):
    verdict = check_program(attempt, sense, lambda cap: cap, [(2,)])
    assert verdict.passed is False
    assert said in verdict.message


@pytest.mark.parametrize(
    "attempt",
    [lambda x: 1 / 0, lambda x: "two", lambda x: None, lambda x: [2, 2], lambda x: np.nan, 2],
)
def test_a_broken_function_is_wrong_and_raises_nothing(attempt):
    assert check_function(attempt, lambda x: 2 * x, [(1.0,)]).passed is False


def test_a_function_that_changes_its_argument_does_not_change_the_reference():
    assert check_function(lambda xs: xs.pop(), lambda xs: xs[-1], [([1, 2],)]).passed


def test_an_answer_of_the_wrong_type_is_wrong_and_stays_text():
    verdict = check("<b>", float)
    assert verdict.passed is False
    assert "<b>" not in verdict._repr_markdown_()
