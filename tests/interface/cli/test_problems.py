"""A scenario's tables by context, narrowed to the contexts of each user."""

import json
import re

import pytest

import privgame as pg


@pytest.fixture
def solve(cli, tmp_path):
    def run(status=0, **settings):
        (tmp_path / "t.csv").write_text("u,h,w,c,h\nv,h,k,h,h\nz,h,w,h,w\n")
        chain = {"trace": "t.csv", "wide": True}
        (tmp_path / "s.json").write_text(json.dumps({"chain": chain, **settings}))
        return cli("solve", "s.json", "-o", "out.json", status=status)

    return run


def test_each_user_keeps_the_grades_and_settings_of_their_own_contexts(solve, tmp_path):
    at_work = {"w": {"threshold": 0.9}}
    solve(sensitive={"c": 1, "k": 0.3}, by_context=at_work)
    found = [each.game for each in pg.load_policies(tmp_path / "out.json")]
    grades = [dict(zip(each.sensitive, each.grades, strict=True)) for each in found]
    assert grades == [{"c": 1}, {"k": 0.3}, {}]
    assert [each.by_context for each in found] == [at_work, {}, at_work]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sensitive": {"c": 1, "x": 0}}, "No user has the sensitive context 'x'"),
        ({"sensitive": "c", "by_context": {"x": {"threshold": 0.9}}}, "No user has .* 'x'"),
        ({"sensitive": "c", "by_context": {"w": {"treshold": 0.9}}}, "mean 'threshold'"),
    ],
)
def test_a_name_that_nothing_has_is_an_error(solve, settings, message):
    assert re.search(message, solve(2, **settings).stderr)
