import html
import os

import pandas as pd
import pytest

import privgame as pg
from privgame.cli import app
from privgame.validation.papers import experiments

FIGURES = [*(f"fig{number}" for number in range(3, 11)), "replay"]


def test_a_cohort_gives_every_figure_and_the_same_bytes_on_two_workers(cli, tmp_path):
    paths = {"=1+1": "hwhchwkhhwhnh", "b\x1b[2J\u202e": "hhwwchhwkkhwch", "<i>short</i>": "hhh"}
    rows = [f"{user},{each}" for user, path in paths.items() for each in path]
    (tmp_path / "$t$<b>.csv").write_text("\n".join(["user,context", *rows]))
    done = cli("reproduce", "$t$<b>.csv", "--quick", "-o", "one/deep", "--json")
    folder = tmp_path / "one/deep"
    names = {"index.html", *(f"{name}.{kind}" for name in FIGURES for kind in ("png", "csv"))}
    assert set(os.listdir(folder)) == names
    assert (done.json["users"], done.json["left_out"]) == (2, ["<i>short</i>"])
    assert (done.json["replayed_steps"], done.json["unseen_steps"]) == (14, 4)

    page = (folder / "index.html").read_text()
    assert not any(text in page for text in ("<b>", "<i>", "synthetic"))
    assert all(statement["text"] in html.unescape(page) for statement in done.json["statements"])
    assert set(pd.read_csv(folder / "fig3.csv")["user"]) == {"'=1+1", r"b\x1b[2J\u202e"}
    assert not any(
        mark in each.read_text() for each in folder.glob("*.csv") for mark in "\x1b\u202e"
    )
    verdicts = {each.pop("figure"): each for each in done.json["figures"]}
    assert list(verdicts) == FIGURES[:-1]
    assert verdicts["fig8"]["carryover"] is None
    shares = pd.read_csv(folder / "fig5.csv")
    assert set(shares["game"]) == {"as printed", "carryover 0.5"}
    assert (shares["share"].min(), shares["share"].max()) == (0.1, 0.9)
    assert ((shares["ci_low"] <= shares["mean"]) & (shares["mean"] <= shares["ci_high"])).all()

    assert "undecided" in cli("reproduce", "$t$<b>.csv", "--quick", "-o", "two", "--jobs", 2).stdout
    for name in names:
        assert (tmp_path / "two" / name).read_bytes() == (folder / name).read_bytes(), name


def test_one_nameless_user_has_no_intervals(cli, tmp_path):
    (tmp_path / "t.csv").write_text("\n".join(["context", *"hhwwchhwkkhwch"]))
    assert "warning" not in cli("reproduce", "t.csv", "--quick").stderr
    assert pd.read_csv(tmp_path / "reproduction/fig4.csv")["ci_low"].isna().all()
    assert " nan" not in (tmp_path / "reproduction/index.html").read_text()


def test_a_failed_user_spares_an_older_folder_and_is_retried_alone(tmp_path, monkeypatch, capsys):
    rows = [f"{user},{each}" for user in "ab" for each in "hhwwchhwkkhwch"]
    (tmp_path / "t.csv").write_text("\n".join(["user,context", *rows]))
    page, measure, asked = tmp_path / "out/index.html", experiments.measure, []
    page.parent.mkdir()
    page.write_text("older")

    def failing_once(trace, *rest):
        asked.append(trace.user)
        if asked == ["a"]:
            raise MemoryError
        return measure(trace, *rest)

    monkeypatch.setattr(experiments, "measure", failing_once)
    arguments = ["reproduce", str(tmp_path / "t.csv"), "--quick", "-o", str(page.parent)]
    assert app(arguments, standalone_mode=False)
    assert page.read_text() == "older"
    assert "work failed: a." in (tmp_path / "out.partial/index.html").read_text()
    assert not app(arguments, standalone_mode=False)
    assert asked == ["a", "b", "a"]
    assert "Reused 1 of 2" in capsys.readouterr().err
    assert "2 users" in page.read_text()


def test_with_no_trace_the_cohort_is_synthetic_and_says_so(tmp_path, monkeypatch, capsys):
    asked = []
    monkeypatch.setattr(experiments, "can_be_studied", asked.append)
    with pytest.raises(pg.InputError, match="No user"):
        app(["reproduce", "-o", str(tmp_path)], standalone_mode=False)
    assert len(asked) == 94
    assert "synthetic" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["four-places.toml"], "is a scenario"),
        (["still.csv"], "No user has two contexts"),
        (["--slot", "1h"], "no trace"),
        (["-o", "still.csv"], "Cannot make the folder"),
    ],
)
def test_bad_input_is_named(cli, data, tmp_path, arguments, message):
    (tmp_path / "four-places.toml").write_text((data / "four-places.toml").read_text())
    (tmp_path / "still.csv").write_text("context\nhome\nhome\nhome\nwork\n")
    assert message in cli("reproduce", *arguments, status=2).stderr
    assert not (tmp_path / "reproduction").exists()


def test_a_setting_of_the_game_is_refused_by_name(cli):
    assert "--attack-fees" in cli("reproduce", "--attack-fees", ".1,0,0", status=2).stderr
