import shutil
import subprocess

import pyomo.environ as pyo
import pytest

import privgame as pg
from privgame.formulations.context import pyomo_games

HOSTILE = ["<b>R&D</b> $5 ^_ $", r"[\input{x}] 100% ~--é中", "wifi_scan"]


def own_rules(model):
    model.extra = pyo.Param(model.sensors, initialize=2.0, doc="e: each sensor's energy")
    model.spent = pyo.Var(bounds=(0, 5), domain=pyo.Integers)
    model.battery = pyo.Constraint(
        rule=lambda m: sum(m.extra[i] * m.release[i] for i in m.sensors) <= m.spent,
        doc="the battery's $5 & more",
    )
    first, second, _ = model.sensors
    model.all_but_one = pyo.Constraint(
        model.sensors, rule=lambda m, i: pyo.Constraint.Skip if i == first else m.release[i] <= 0.9
    )
    model.part = pyo.Block()
    model.part.slack = pyo.Var(bounds=(0, 1))
    model.part.row = pyo.Constraint(expr=(0, model.part.slack - 1e-7 * model.accuracy, 1))
    return model.signal[first] - 2 * (model.signal[second] - model.accuracy) <= 3


def extended(names):
    return pg.Stage(
        dict(zip(names, [0.5, 0.3, 0.2], strict=True)),
        power=1.5,
        levels={names[0]: [0, 0.5, 1]},
        min_accuracy=0.2,
        max_leak=0.6,
        constraints=[pg.Constraint("mine #1", pyomo=own_rules)],
    )


def squeezed(text):
    return " ".join(text.split())


def test_the_subsets_program_reads_as_the_paper_does():
    text = squeezed(pg.explain(pg.Stage([0.5, 0.3, 0.2])))
    for row in (
        "κ_i 0.5, 0.3, 0.2 each sensor's weight",
        "a_i 1, 1, 0",
        "q - C·b [20a]",
        "g = Σ(i ∈ S) z_i [1]",
        "a_i·(z_i - χ) ≥ 0 for i ∈ S [21b]",
        "(1 - a_i)·(z_i - χ) ≤ 0 for i ∈ S [21c]",
        "q ≤ 1/(1 + exp(-θ·(g - η))) [6]",
    ):
        assert row in text


@pytest.mark.parametrize(
    ("stage", "form", "row"),
    [
        (pg.Stage(), "dual", "b = L·t + Σ(i ∈ S) u_i"),
        (pg.Stage(power="unlimited"), "subsets", "b = g [22]"),
        (pg.Stage(adversary="offline"), "dual", "loss = C·b [10]"),
        (pg.Stage(attack_costs=[1, 2, 0.5]), "dual", "w_i 1, 2, 0.5"),
        (pg.Stage([1] * 2000, 1000), "subsets", "… (1988 more)"),
        (pg.Stage(quality=pg.Curve(lambda g: g, lambda g: 1.0)), "dual", "your own curve"),
    ],
)
def test_each_program_has_its_own_rows(stage, form, row):
    assert row in squeezed(pg.explain(stage, form))


@pytest.mark.parametrize(
    ("settings", "form"),
    [({}, "subsets"), ({"attack_costs": [2, 1, 1]}, "dual"), ({"mixed": True}, "maxmin")],
)
def test_by_default_a_stage_gets_the_first_form_that_holds_it(settings, form):
    assert pg.explain(pg.Stage(**settings)) == pg.explain(pg.Stage(**settings), form)


def test_a_change_to_the_model_changes_the_explanation(monkeypatch):
    build = pyomo_games.build

    def with_a_new_row(stage, form):
        model = build(stage, form)
        model.new = pyo.Constraint(expr=model.leak <= 3 * model.quality, doc="[99] a new row")
        return model

    monkeypatch.setattr(pyomo_games, "build", with_a_new_row)
    assert "b ≤ 3·q [99] a new row" in squeezed(pg.explain(pg.Stage()))


def test_users_own_rows_are_all_there():
    text = squeezed(pg.explain(extended(["gps", "wifi", "cell"])))
    for row in (
        "Σ(i ∈ S) e_i·x_i ≤ spent the battery's $5 & more",
        "spent [0, 5], integer",
        "x_wifi ≤ 0.9 mine #1 x_cell ≤ 0.9",
        "0 ≤ part.slack - 1e-07·g ≤ 1",
        "z_gps - 2·(z_wifi - g) ≤ 3 mine #1",
        "x_gps = 2·z_gps",
        "p_(gps,0) + p_(gps,0.5) + p_(gps,1) = 1",
        "g ≥ 0.2",
    ):
        assert row in text
    assert "x_gps ≤ 0.9" not in text


def test_a_sum_over_a_set_is_bracketed_beside_another_factor():
    def halved(model):
        model.share = pyo.Param(initialize=0.5, doc="h: a share")
        model.row = pyo.Constraint(
            rule=lambda m: sum(m.signal[i] - m.weight[i] for i in m.sensors) * m.share <= 1
        )

    text = pg.explain(pg.Stage(constraints=[pg.Constraint("halved", pyomo=halved)]))
    assert "(Σ(i ∈ S) (z_i - κ_i))·h ≤ 1" in text


def test_an_index_is_never_mistaken_for_something_else():
    def ramps(model):
        model.k = pyo.Param(initialize=2.0)
        model.j = pyo.Param(initialize=3.0)
        model.level = pyo.Var([-1, 0, 1, 2, 20240101, 20240102], bounds=(0, 1), doc="v: a level")
        model.steps = pyo.Set(initialize=[0, 1], doc="T: the steps")
        level, steps = model.level, model.steps
        model.ramp = pyo.Constraint(steps, rule=lambda m, t: level[t + 1] - level[1 - t] <= m.k)
        model.total = pyo.Constraint(
            steps, rule=lambda m, t: sum(m.j * level[s] for s in steps) >= level[t]
        )
        model.days = pyo.Constraint(expr=level[20240101] + level[20240102] + level[-1] <= 1)

    text = pg.explain(pg.Stage(constraints=[pg.Constraint("ramps", pyomo=ramps)]))
    assert "v_(i + 1) - v_(1 - i) ≤ k" in text
    assert "v_i ≤ Σ(l ∈ T) j·v_l" in text
    assert "v_20240101 + v_20240102 + v_(-1) ≤ 1" in text


def test_powers_and_bars_are_set_as_they_are_meant():
    def odd(model):
        model.size = pyo.Param(initialize=0.1, mutable=True, doc="s: a size")
        model.row = pyo.Constraint(expr=model.accuracy >= 1e-7**model.size * abs(model.size))

    text = pg.explain(pg.Stage(constraints=[pg.Constraint("odd", pyomo=odd)]), format="markdown")
    assert r"{\left({1 \cdot 10^{-7}}\right)}^{s} \cdot \left\vert s\right\vert" in text


def test_a_rule_that_would_now_give_another_row_is_shown_as_it_was_built():
    def caps(model):
        cap = 0.25
        model.capped = pyo.Constraint(model.sensors, rule=lambda m, i: m.signal[i] <= cap)
        cap = 0.75

    text = pg.explain(pg.Stage(constraints=[pg.Constraint("caps", pyomo=caps)]))
    assert text.count("≤ 0.25") == 3
    assert "0.75" not in text


def test_explaining_leaves_later_solves_alone():
    stage = pg.Stage([0.5, 0.3, 0.2], 1)
    pg.explain(stage, steps=True)
    assert pg.solve_stage(stage, "pyomo-subsets").value == pytest.approx(0.4809546, abs=1e-6)


def test_steps_list_every_set_and_the_winner():
    text = squeezed(pg.explain(pg.Stage({"a": 0.5, "b": 0.3, "c": 0.2}, 1), steps=True))
    assert "{a} 0.906" in text
    assert [text.count(word) for word in ("wins {b}", "loses")] == [1, 2]
    assert "best play gives 0.480954" in text
    assert "infeasible" in pg.explain(pg.Stage([0.8, 0.1, 0.1], 1, min_accuracy=0.5), steps=True)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("form", ["subsets", "dual"])
def test_the_latex_compiles_with_hostile_names(form, tmp_path):
    source = pg.explain(extended(HOSTILE), form, format="latex", steps=True)
    assert r"\input" not in source
    (tmp_path / "program.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "program.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout[-2000:]
    if shutil.which("pdftotext"):
        printed = subprocess.check_output(["pdftotext", "program.pdf", "-"], cwd=tmp_path)
        assert "<b>R&D</b> $5 ^_ $" in printed.decode()


def test_names_stay_text_in_markdown_and_in_a_terminal():
    stage = pg.Stage(dict.fromkeys([HOSTILE[0], "a|b\x1b[2J\nc"], 1), 1)
    assert "<b>" not in pg.explain(stage, format="markdown", steps=True)
    assert r"a|b\x1b[2J\nc" in pg.explain(stage, steps=True)


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((pg.Stage(),), {"format": "tex"}, "Did you mean"),
        ((pg.Stage(), "duel"), {}, "Did you mean 'dual'"),
        (("limited",), {}, "takes a stage or a game"),
        ((pg.Stage(mixed=True), "subsets"), {}, "column generation"),
        ((pg.Stage(attack_costs=[1, 2, 3]), "subsets"), {}, "the dual form does"),
        ((pg.Stage([1] * 30, 10),), {"steps": True}, "too many to walk through"),
        ((pg.Stage(min_accuracy=0.9, max_leak=0.1),), {"steps": True}, "cannot all hold"),
    ],
)
def test_bad_requests_are_named(arguments, keywords, message):
    with pytest.raises(pg.InputError, match=message):
        pg.explain(*arguments, **keywords)


def test_the_command(cli, tmp_path):
    assert "2 of the 3 sensors" in cli("explain", "limited").stdout
    assert "Mixed strategies" in cli("explain", "limited", "--mixed").stdout
    cli("explain", "unlimited", "--steps", "--price", 0.5, "-o", "program.tex")
    assert (tmp_path / "program.tex").read_text().startswith(r"\documentclass")
    assert "does not exist" in cli("explain", "offline", "-o", "no/a.tex", status=2).stderr
