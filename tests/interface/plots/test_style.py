"""Users' labels on a figure, and saving it."""

from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure

import privgame as pg
from privgame.plots.style import plain, save_figure


def test_a_character_with_no_glyph_is_spelled_out_and_leaves_an_svg_well_formed(tmp_path):
    label = plain("café\u200b\uffff")
    assert label == r"café\u200b\uffff"
    figure = Figure()
    figure.text(0, 0, label)
    save_figure(figure, tmp_path / "plot.svg")
    assert ElementTree.parse(tmp_path / "plot.svg").getroot().tag.endswith("svg")


def test_a_format_whose_program_is_missing_is_refused_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    figure = Figure()
    figure.text(0, 0, "home")
    with pytest.raises(pg.InputError, match=r"Cannot write .*plot\.pgf: .*latex"):
        save_figure(figure, tmp_path / "plot.pgf")
    assert not list(tmp_path.iterdir())
