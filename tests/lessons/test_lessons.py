import re
import runpy
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

from privgame.lessons import Verdict, check, check_function

pytest.importorskip("marimo")

LESSONS = sorted(Path(str(resources.files("privgame.lessons"))).glob("[0-9]*.py"))

# For each exercise in turn, a right answer and a plausible wrong one.
ANSWERS = {
    "1_stage_game": [
        ("sum(sorted(signals, reverse=True)[:power])", "sum(signals[:power])"),
        ("1.26", "1.3"),
    ],
    "2_subsets": [
        ("sigma(low) + (sigma(high) - sigma(low)) * (g - low) / (high - low)", "sigma(g)"),
        ("15504", "20 * 19 * 18 * 17 * 16"),
        ("2.5", "1"),
    ],
    "3_duality": [
        ("sorted(signals)[-power]", "min(signals)"),
        (
            "0.7 + 2 * np.arctanh(np.sqrt(1 - 4 * price * (2 / 3) / 10)) / 10",
            "0.7 + 2 * np.arctanh(np.sqrt(1 - 4 * price / 10)) / 10",
        ),
        ("[0.417, 0.556, 0.833, 1]", "[0.6, 0.6, 0.6, 0.6]"),
    ],
    "4_time": [
        (
            "sum(gamma**t * abs(np.linalg.matrix_power(P, t)[:, s] - pi[s]) for t in range(200))",
            "sum(gamma**t * (np.linalg.matrix_power(P, t)[:, s] - pi[s]) for t in range(200))",
        ),
        ("loss + gamma * carryover * P @ loss", "loss + gamma * carryover * loss @ P"),
    ],
    "5_audit": [
        (
            "sum(p * stage.quality.at(stage.accuracy(x)) for p, x in mixture)"
            " - stage.price * stage.leak(sum(p * x for p, x in mixture))",
            "sum(p * stage.payoff(x) for p, x in mixture)",
        ),
        (
            "np.full(len(stage.weights), (g := np.linspace(0, 1, 20001))"
            "[np.argmax(stage.quality.values(g) - max(stage.price, 0) * g)])",
            "np.ones(len(stage.weights))",
        ),
    ],
    "6_active_release": [
        ("belief * chances / (belief * chances).sum()", "belief * chances"),
        ("0.12", "0.2"),
    ],
}


def verdicts(lesson, answers, folder):
    """Type answers over the dots, as a student would, and run the whole notebook."""
    source = lesson.read_text(encoding="utf-8")
    for answer in answers:
        source = re.sub(r"(?m)^( +(?:return|my_\w+ =)) \.\.\.$", rf"\1 {answer}", source, count=1)
    copy = folder / lesson.name
    copy.write_text(source, encoding="utf-8")
    outputs, _ = runpy.run_path(str(copy))["app"].run()
    return [each for each in outputs if isinstance(each, Verdict)]


def test_every_lesson_has_answers_here():
    assert [lesson.stem for lesson in LESSONS] == list(ANSWERS)


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
@pytest.mark.parametrize(("column", "expected"), [(None, None), (0, True), (1, False)])
def test_a_lesson_runs_and_marks_its_exercises(lesson, column, expected, tmp_path):
    pairs = ANSWERS[lesson.stem]
    found = verdicts(lesson, [] if column is None else [pair[column] for pair in pairs], tmp_path)
    assert [each.passed for each in found] == [expected] * len(pairs), found
    assert not any("raised" in each.message for each in found)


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
