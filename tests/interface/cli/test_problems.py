"""A scenario's tables by context, narrowed to the contexts of each user."""

import pytest

import privgame as pg
from privgame.cli import problems
from privgame.cli.options import GameOptions
from privgame.cli.trace_options import TraceOptions
from privgame.inputs import scenarios


@pytest.fixture
def handed(monkeypatch):
    """What each user's game is given, for a scenario with these settings."""

    def run(**settings):
        chains = {"u": pg.Chain.fit([*"hwch"]), "v": pg.Chain.fit([*"hkh"])}
        calls = []

        def game(chain, sensitive, by_context=None):
            calls.append((sensitive, by_context))
            return pg.Game(chain, list(sensitive))

        scenario = scenarios.Scenario(settings, {}, chains)
        monkeypatch.setattr(scenarios, "read_source", lambda *_: scenario)
        monkeypatch.setattr(problems, "Game", game)
        problems.problem_from("s.toml", GameOptions(), TraceOptions())
        return calls

    return run


def test_each_user_keeps_the_grades_and_settings_of_their_own_contexts(handed):
    at_work = {"w": {"threshold": 0.9}}
    assert handed(sensitive={"c": 1, "k": 0.3}, by_context=at_work) == [
        ({"c": 1}, at_work),
        ({"k": 0.3}, {}),
    ]
    assert handed(sensitive=["c", "k"]) == [(["c"], None), (["k"], None)]


@pytest.mark.parametrize(
    "settings", [{"sensitive": {"c": 1, "x": 0}}, {"sensitive": ["c"], "by_context": {"x": {}}}]
)
def test_a_context_that_no_user_has_is_an_error(handed, settings):
    with pytest.raises(pg.InputError, match=r"No user has .* 'x'"):
        handed(**settings)
