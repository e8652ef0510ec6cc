from html.parser import HTMLParser

import numpy as np
import pytest

import privgame as pg
from privgame.reports import stage_views

HOSTILE = ["<b>R&D</b> $5 ^_ $", r"*a* | [b](c) `d` \(e\) :smile: &amp;", "_hidden_"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_a_stage_shows_its_program_and_restrictions():
    stage = pg.Stage({"gps": 3, "wifi": 1}, 1, 2.5, attack_costs=[2, 1], max_leak=0.4)
    shown = stage._repr_markdown_()
    for part in (r"\sum_i w_i y_i \le 1", r"- 2.5 \cdot", "| gps | 0.7500 | 2.0000 |", "most 0.4"):
        assert part in shown


def test_a_setting_with_no_words_of_its_own_is_shown_by_name(monkeypatch):
    monkeypatch.setattr(stage_views, "_LIMITS", {})
    monkeypatch.setattr(stage_views, "_HEADINGS", {})
    stage = pg.Stage([3, 1], max_leak=0.4, attack_fees=[0.1, 0], levels=[[0, 1], None])
    shown = stage._repr_markdown_()
    for part in ("`max_leak` = 0.4", "| levels | attack fees |", "| 0, 1 | 0.1000 |", "| any |"):
        assert part in shown


def test_results_show_their_bounds_and_mixtures():
    stage = pg.Stage([0.6, 0.2, 0.2], 1, 1.8)
    assert "no bound: feasible" in pg.solve_stage(stage, "local")._repr_markdown_()
    mixed = pg.solve_stage(stage.replace(mixed=True))._repr_markdown_()
    assert "Value 0.03090" in mixed
    assert mixed.count("release, chance") == 2


def test_large_things_are_cut_short():
    assert "950 more rows" in pg.Stage(np.ones(1000))._repr_markdown_()


def test_a_game_with_no_exchange_rate_still_shows():
    chain = pg.Chain([[0.5, 0.5], [0, 1]], ["clinic", "home"], prior=[0, 1])
    assert "clinic (sensitive)" in pg.Game(chain, ["clinic"])._repr_markdown_()


def test_labels_stay_text_once_rendered():
    marimo = pytest.importorskip("marimo")
    chain = pg.Chain([[0.5, 0.3, 0.2], [0.1, 0.8, 0.1], [0.3, 0.3, 0.4]], HOSTILE)
    game = pg.Game(chain, HOSTILE[:1], dict.fromkeys(HOSTILE, 1), escalation=1)
    for thing in (game, game.stage, pg.solve(game), pg.solve_stage(game.stage)):
        page = Page(marimo.md(thing._repr_markdown_()).text)
        assert all(label in page.text for label in HOSTILE)
        assert "table" in page.tags
        assert not page.tags & {"b", "a", "code", "img"}
