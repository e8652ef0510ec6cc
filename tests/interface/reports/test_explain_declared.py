import math
import shutil
import subprocess

import pyomo.environ as pyo
import pytest

import privgame as pg
from privgame.examples.gallery import battery, hidden_context, jamming, two_apps

THREE = {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}
HOSTILE = ["<b>R&D</b> $5 ^_ $", r"[\input{x}] 100% ~--é中", "a|b\x1b[2J\nc"]
NEW = {"release_costs": [0, 0, 0.1], "leak_weights": [0.6, 0.3, 0.1], "attack_fees": [0.3, 0.1, 0]}


def explained(*arguments, **keywords):
    return " ".join(pg.explain(*arguments, **keywords).split())


def a_cost(state="on"):
    """Against y = 2 the cost 4 − x is least at x = 1, and against y = 1 it is 2 + x."""
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(1, 2))
    model.floor = pyo.Constraint(expr=3 * model.y >= 1)
    model.cost = pyo.Objective(expr=3 * model.x + 2 * model.y - 2 * model.x * model.y)
    return pg.declare(model, [model.y], moves={"on": 0.5})


def hostile(state):
    model = pyo.ConcreteModel()
    model.x, model.y = (pyo.Var(HOSTILE, bounds=(0, 1)) for _ in range(2))
    model.add_component(HOSTILE[0], pyo.Constraint(expr=sum(model.y.values()) <= 1))
    model.add_component(HOSTILE[1], pyo.Var(bounds=(0, 1)))
    leak = sum(model.x[i] * model.y[i] for i in HOSTILE)
    model.payoff = pyo.Objective(expr=leak - pg.sigmoid(sum(model.x.values())))
    return pg.declare(model, [model.y], moves={HOSTILE[1]: 0.5 * leak})


def test_a_declared_stage_is_shown_as_declared_and_then_as_its_dual():
    declared, dual = explained(two_apps.build(), steps=True).split("The dual ---")
    for row in ("0.6/(1 + exp(-a_1)) + 0.4/(1 + exp(-a_2)) - 0.45·x_gps·y_gps", "one_antenna"):
        assert row in declared
    for row in (
        "0.6·q_1 + 0.4·q_2 + v",
        "v + u_(y,gps) + u_(y,wifi) + u_(y,bluetooth) + 2·t_power + t_one_antenna = 0",
        "-0.27·x_wifi + u_(y,wifi) + t_power + t_one_antenna ≥ 0",
        "best play gives 0.3675264",
    ):
        assert row in dual


def test_curved_terms_are_shown_with_their_tangents_and_their_values():
    text = explained(jamming.build(), steps=True)
    for row in (
        "log(1 + a_1/a_2) + log(1 + a_3/a_4) + log(1 + a_5/a_6)",
        "q_1 ≤ log(1 + a_(1,1)/t_(1,2)) - g_(1,2)·t_(1,2)",
        "a_5 = 0.233333; a_6 = 1.5 0.14458",
        f"best play gives {2 * math.log(26 / 15 / 0.85) + math.log(26 / 15 / 1.5):.5f}",
    ):
        assert row in text


@pytest.mark.parametrize(("unit", "value"), [(1e-9, "6e-09"), (1e12, "6e+12")])
def test_a_game_that_ends_by_itself_keeps_its_digits_in_any_units(unit, value):
    game = pg.StochasticGame.from_arrays([[[3 * unit]]], [[[[0.5]]]], discount=1)
    text = explained(game, steps=True)
    assert "ends by itself" in text
    assert f"The value is {value}," in text
    assert f"value {value}**" in pg.solve(game)._repr_markdown_()


def test_a_cost_is_shown_in_its_own_sense():
    text = explained(a_cost(), steps=True)
    for row in (
        "the user minimises, and then the adversary maximises",
        "3·x + 2·y - 2·x·y",
        "minimise meaning x - v + 2",
        "gives 3.0000000, and none gives less than 2.9999999",
    ):
        assert row in text


def test_the_new_settings_are_in_the_payoff_and_in_the_dual():
    text = explained(pg.Stage(THREE, 1, 1.2, **NEW), steps=True)
    for row in (
        "q - C·b - Σ(i ∈ S) e_i·x_i + Σ(j ∈ S) f_j·y_j",
        "b = Σ(i ∈ S) λ_i·x_i·y_i",
        "-0.72·x_gps + u_(y,gps) + t_power ≥ -0.3",
        f"best play gives {pg.solve_stage(pg.Stage(THREE, 1, 1.2, **NEW)).value:.6f}"[:-1],
    ):
        assert row in text


def test_an_own_curve_is_never_shown_as_a_sigmoid():
    text = explained(pg.Stage(THREE, **NEW, quality=pg.Curve(lambda g: g, lambda g: 1.0)))
    assert "q = curve(g)" in text
    assert "exp(" not in text


def test_a_mixed_stage_has_no_dual_and_shows_its_draws():
    text = explained(pg.Stage([0.6, 0.2, 0.2], 1, 1.8, mixed=True), "maxmin", steps=True)
    assert "column generation" in text
    assert "The dual" not in text
    assert text.count("chance 0.") == 2


def test_a_long_search_is_cut_short():
    stage = hidden_context.build([0.1] * 10, [0.5 + each / 6 for each in range(10)])
    assert len(pg.explain(stage, steps=True).splitlines()) < 400


def test_a_context_game_shows_each_different_stage(four_places):
    game = four_places.replace(by_context={"work": {"threshold": 0.5}, "cafe": NEW})
    text = explained(game)
    assert text.count("One state's stage") == 3
    assert "η 0.5" in text
    assert "is played in 'clinic'" in text
    solved = pg.solve(game.replace(escalation=0.5))
    price = solved.policy.prices[game.chain.index("cafe"), 1]
    assert f"C {price:.6g} the price" in explained(solved, state=("cafe", True))


def test_a_stochastic_game_shows_its_equation_and_one_state():
    text = explained(battery.game(2, 3), state=(1, 2))
    assert "V(s, k) = max(x) min(y)" in text
    assert "p_2 = 0.05 + 0.5·x_gps" in text
    assert "move next state 1 (2, 2) 2 (2, 1)" in text
    # V = 3 + 0.5·0.5·V is 4, so the move is worth 2.
    assert "W_i 2 what each" in explained(pg.StochasticGame(a_cost, "on", 0.5), steps=True)


@pytest.mark.parametrize("format", ["text", "markdown", "latex"])
def test_names_stay_text(format, tmp_path):
    context_game = pg.Game(
        pg.Chain.fit(HOSTILE * 2), HOSTILE[0], dict.fromkeys(HOSTILE, 1), levels=[0, 1], **NEW
    )
    for game in (pg.StochasticGame(hostile, HOSTILE[0]), context_game, jamming.build()):
        source = pg.explain(game, format=format, steps=True)
        assert "\x1b" not in source
        assert format == "text" or ("<b>" not in source and r"\input" not in source)
        if format == "latex" and shutil.which("pdflatex"):
            (tmp_path / "game.tex").write_text(source, encoding="utf-8")
            command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "game.tex"]
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
            assert done.returncode == 0, done.stdout[-2000:]


def test_a_notebook_shows_the_new_payoff_and_each_contexts_stage(four_places):
    shown = pg.Stage(THREE, **NEW)._repr_markdown_()
    assert r"- \sum_i e_i x_i - 1 \cdot \sum_i \lambda_i x_i y_i + \sum_i f_i y_i" in shown
    own = {"work": {"weights": [0, 0, 1], "threshold": 0.5, "at_most": [1, 1, 0.25]}}
    game = four_places.replace(sensitive={"clinic": 1, "cafe": 0.3}, by_context=own, omega=0)
    assert all(each in game._repr_markdown_() for each in ("In **work**", "g - 0.5", "| 0.3000"))
    row = next(each for each in pg.solve(game)._repr_markdown_().split("\n") if "work" in each)
    assert row.split("|")[-4].strip() == "0.2500"


def test_a_notebook_shows_a_declared_stage_and_its_result():
    assert "one&#95;antenna" in two_apps.build()._repr_markdown_()
    shown = pg.solve_stage(a_cost())._repr_markdown_()
    assert "**Value 3.0000000**, lower bound 2.9999999: optimal" in shown
    assert "| x | 1.0000 |" in shown


def test_a_terminal_shows_the_leak_that_the_leak_weights_give(cli, data):
    flags = ["--omega", 0.01, "--power", 3, "--leak-weights", ".1,.02,.003"]
    assert cli("solve", data / "four-places.toml", *flags).stdout.count("0.1230") == 4
    flags = ["--weights", ".5,.3,.2", "--price", 0, "--release-costs", ".001,.002,.004"]
    assert "costs        0.0070" in cli("stage", *flags).stdout


def test_the_command(cli, root, data):
    source = f"{root}/examples/gallery/two_apps.py:build"
    assert "context 'work', breached" in (
        cli("explain", data / "four-places.toml", "--state", "work,True").stdout
    )
    for words, message in (
        ([source, "--state", "on"], "--state does not apply to a single stage"),
        ([source, "--form", "subsets"], "does not take a declared stage"),
    ):
        assert message in cli("explain", *words, status=2).stderr
