"""Users' labels on a figure, and saving it."""

from xml.etree import ElementTree

import privgame as pg


def test_a_character_with_no_glyph_is_spelled_out_and_leaves_an_svg_well_formed(tmp_path):
    ax = pg.plots.water_filling(pg.Stage({"café\u200b\uffff": 1}))
    assert ax.get_xticklabels()[0].get_text() == r"café\u200b\uffff"
    ax.figure.savefig(tmp_path / "plot.svg")
    assert ElementTree.parse(tmp_path / "plot.svg").getroot().tag.endswith("svg")


def test_a_format_whose_program_is_missing_is_refused_and_leaves_no_file(
    cli, four_places, tmp_path, monkeypatch
):
    pg.save_policy(pg.solve(four_places).policy, tmp_path / "policy.json")
    monkeypatch.setenv("PATH", str(tmp_path))
    said = cli("infer", "policy.json", "--steps", 20, "--plot", "plot.pgf", status=2).stderr
    assert "Cannot write plot.pgf: " in said
    assert "latex" in said
    assert [each.name for each in tmp_path.iterdir()] == ["policy.json"]
