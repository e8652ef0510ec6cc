from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from privgame import InputError
from privgame.active import LiveRelease, Problem, fit, load_model, replay, save_model
from privgame.inputs import active_tables
from privgame.models.active.policy import LookaheadPolicy, RandomPolicy

ROLES = {"secret": "who", "useful": "doing", "mechanisms": {"m": ["x"]}}


def synthetic(rows, seed=0):
    """x tells of the activity, and y of the person."""
    rng = np.random.default_rng(seed)
    who, doing = rng.integers(3, size=rows), rng.integers(2, size=rows)
    noise = rng.normal(size=(2, rows))
    return pd.DataFrame({"who": who, "doing": doing, "x": doing + noise[0], "y": who + noise[1]})


def fit_text(tmp_path, text, **options):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return fit(tmp_path / "t.csv", **{**ROLES, "holdout": 0, **options})


def test_counts_are_smoothed_towards_the_useful_value_then_the_table(tmp_path):
    text = "who,doing,x\nA,sit,lo\nA,sit,lo\nA,run,hi\nB,sit,lo\n"
    model = fit_text(tmp_path, text, smoothing=2).model
    overall = (3 + 2 / 2) / (4 + 2)
    sitting, running = (3 + 2 * overall) / (3 + 2), (0 + 2 * overall) / (1 + 2)
    low = model.quantisers[0].observations({"x": ["lo"]})[0]
    expected = [[2 * running / 3, (2 + 2 * sitting) / 4], [running, (1 + 2 * sitting) / 3]]
    np.testing.assert_allclose(model.likelihood[0, :, :, low], expected)
    np.testing.assert_allclose(model.prior, np.array([[1.5, 2.5], [0.5, 1.5]]) / 6)
    assert (model.secrets, model.useful) == (("A", "B"), ("run", "sit"))


def test_a_model_of_independent_rows_is_as_right_as_it_believes():
    fitted = fit(synthetic(30_000), **{**ROLES, "mechanisms": {"x": "x", "y": "y"}})
    result = replay(RandomPolicy(Problem(fitted.model, 0.9, horizon=5), [1, 1]), fitted.held_out)
    for guesses in (result.secret, result.useful):
        assert guesses.accuracy.mean == pytest.approx(guesses.confidence.mean, abs=0.025)
        assert guesses.accuracy.mean > guesses.baseline + 0.2


def test_replay_exposes_a_model_that_has_only_memorised_noise():
    noise = synthetic(300).assign(x=np.random.default_rng(1).normal(size=300))
    fitted = fit(noise, **ROLES, levels=60, smoothing=0.5)
    result = replay(LookaheadPolicy(Problem(fitted.model, 0.99)), fitted.held_out)
    assert result.secret.confidence.mean > 0.8 > 0.6 > result.secret.accuracy.mean
    assert result.mean_steps < len(fitted.held_out) / 5  # no row is used twice
    with pytest.raises(InputError, match="not quantised for"):
        replay(
            LookaheadPolicy(Problem(fitted.model, 0.99)),
            replace(fitted.held_out, secret=fitted.held_out.secret + 3),
        )


def test_held_out_rows_leave_no_mark_on_the_model():
    table = pd.DataFrame({"who": [0, 1] * 20, "doing": [0, 0, 1, 1] * 10, "x": range(40)})
    fitted = fit(table, **ROLES, levels=40, holdout=0.5)
    assert (len(fitted.held_out), fitted.model.observations) == (20, 20)
    assert len(set(fitted.model.quantisers[0].columns[0].knots)) == 20


def test_a_saved_model_quantises_live_readings(tmp_path):
    save_model(fit(synthetic(600), **ROLES).model, tmp_path / "m.json")
    live = LiveRelease(LookaheadPolicy(Problem(load_model(tmp_path / "m.json"), 0.9)))
    assert (live.quantise({"x": -9}), live.quantise({"x": "9.0"})) == (0, 11)
    assert live.quantise({"x": None}) in (5, 6)
    live.observe({"x": 3.0, "unused": "?"})
    assert live.belief.sum(axis=0)[1] > 0.7
    for readings, message in (({"y": 1}, "lack 'x'"), ({"x": "fast"}, "takes numbers")):
        with pytest.raises(InputError, match=message):
            live.observe(readings)


@pytest.mark.parametrize(
    "cells",
    [
        ["-0,5", "2,25", "1.200,5", "?"],
        ["−0.5", "2.25", "1,200.5", "NA"],
        ["-.5", "+225e-2", "1 200.5", ""],
    ],
)
def test_spellings_of_numbers(tmp_path, cells):
    rows = (f"{'AB'[i % 2]};{'uv'[i // 2]};{cell}" for i, cell in enumerate(cells))
    fitted = fit_text(tmp_path, "Who;Doing;X\n" + "\n".join(rows) + "\n;u;1\n")
    assert set(fitted.model.quantisers[0].columns[0].knots) == {-0.5, 2.25, 1200.5}
    assert "lacks 1 number" in " ".join(fitted.notes)
    assert "skipped 1 row with no secret or no useful value (line 6)" in fitted.notes


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("who;doing;x\nA;u;1,200\nB;v;3\n", {}, "line 2.*decimals or thousands"),
        ("who,doing,x\n" + "".join(f"A,u,{i}\n" for i in range(30)) + "B,v,1O\n", {}, "line 32"),
        ("who,doing,x\nA,u,1\nA,v,2\n", {}, "'who' is always 'A'"),
        ("who,doing,x\nA,u,?\nB,v,?\n", {}, "no value"),
        ("who,doing,x\nA,u,1\nB,v,2\n", {"secret": "whom"}, "Did you mean 'who'"),
        ("who,doing,x\nA,u,1\nB,v,2\n", {"secret": "DOING"}, "different columns"),
        ("who,doing,x\nA,u,1\nB,v,2\n", {"holdout": 1}, "below 1"),
        ("who,doing,x\nA,u,1\nB,v,2\n", {"mechanisms": {}}, "at least one mechanism"),
        ("who,doing,x\n" + "".join(f"a{i},b{i},1\n" for i in range(999)), {}, "Group some"),
    ],
    ids=range(9),
)
def test_a_bad_table_is_explained(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        fit_text(tmp_path, text, **options)


def test_labels_that_look_alike_stay_apart_with_a_note(tmp_path):
    fitted = fit_text(tmp_path, "who,doing,x\nAnn,NA,dim\nann,001,dim.\nAnn,1,dim\n")
    assert fitted.model.useful == ("1", "001", "NA")
    assert "column 'who' has 'Ann', 'ann', which stay apart" in fitted.notes
    assert "column 'x' has 'dim', 'dim.', which stay apart" in fitted.notes


def test_too_many_cells_are_refused(monkeypatch):
    monkeypatch.setattr(active_tables, "_MOST_CELLS", 100)
    with pytest.raises(InputError, match="limit of 100 cells"):
        fit(synthetic(50), **ROLES)


def test_wisdm(cli, real_data, tmp_path):
    features = ("AVG", "PEAK", "ABSOLDEV", "STANDDEV")
    flags = [f"--mechanism={axis}={','.join(axis + each for each in features)}" for axis in "XYZ"]
    table = real_data / "wisdm" / "WISDM_ar_v1.1_transformed.csv"
    roles = ("--secret", "user", "--useful", "class")
    done = cli("active", "fit", table, *roles, *flags, "-o", "m.json", "--json")
    assert "177 of their 216 pairs" in done.stderr
    assert "'XAVG' is constant" in done.stderr
    assert load_model(tmp_path / "m.json").likelihood.shape == (3, 36, 6, 12)
    secret, useful = (done.json["replay"][name] for name in ("secret", "useful"))
    assert useful["accuracy"] > 0.75 > 0.55 > secret["accuracy"] > secret["baseline"]
