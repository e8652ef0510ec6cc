"""Right formulas are proved over their ranges, and wrong ones never are."""

import collections
import functools
import itertools
import math
import os
import shutil
import signal
import subprocess
import sys
import time
import types
from pathlib import Path

import numpy as np
import pyomo.environ as pyo
import pytest
import sympy
from published_formulas import PUBLISHED, battery, big_match

import privgame as pg

SOURCE = Path(__file__).parents[3] / "benchmarks" / "published_formulas.py"
# The search is cut short, so that whatever is found is found by the proof.
BRIEFLY = {"games": 3, "time_limit": 120}


def pennies(a, unit=1.0, moves=None):
    """The matrix [[a, 0], [0, 1]]. Its value is a/(1 + a), and each player's chance 1/(1 + a)."""
    model = pyo.ConcreteModel()
    model.p, model.q = p, q = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    model.payoff = pyo.Objective(expr=unit * (a * p * q + (1 - p) * (1 - q)), sense=pyo.maximize)
    return pg.declare(model, adversary=[q], moves=moves)


def check(formula, of=pennies, **over):
    return pg.verify(formula, of=of, over=over or {"a": (0.5, 4)}, **BRIEFLY)


def value(a):
    return a / (1 + a)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_result_is_proved(name, monkeypatch):
    if name != "one sigmoid":  # On a busy machine, the first try for an exact proof is too short.
        monkeypatch.setattr("privgame.validation.formulas.inequalities._BLINK", 5.0)
    formula, build, over = PUBLISHED[name]
    result = pg.verify(formula, of=build, over=over, **BRIEFLY)
    assert result.verdict == "proved", result
    assert result.proposition.error <= (1e-6 if name == "one sigmoid" else 0)


A = sympy.Symbol("a", positive=True)
SETTINGS = types.SimpleNamespace(one=1.0, shares=np.array([1.0, 0.0]))
PAIR = collections.namedtuple("Pair", "one two")(1, 2)


class Rule:
    def __init__(self, one):
        self.one = one

    def __call__(self, a):
        return a / (self.one + a)


def by_linear_algebra(a):
    chances = np.linalg.solve(np.array([[a, -1], [1, 1]], dtype=float), SETTINGS.shares[::-1])
    both = np.zeros(2)
    both[:] = chances[0]
    return pg.Claim(both[:1], float(a * chances[0]), both[1:])


RIGHT = {
    "both actions by name": lambda a: {"p": 1 / (1 + a), "q": 1 / (1 + a)},
    "the user's action": lambda a: [1 / (1 + a)],
    "the adversary's action": lambda a: pg.Claim(attack=[1 / (1 + a)]),
    "math": lambda a: 1 / (1 + math.exp(-math.log(math.sqrt(a) ** 2))),
    "a sigmoid": lambda a: pg.sigmoid(np.log(a)),
    "abs and sorted": lambda a: (
        sorted([a, 1])[0] * (a + 1 + abs(a - 1)) / 2 / np.clip(1 + a, SETTINGS.one, math.inf)
    ),
    "a branch that is never taken": lambda a: 1 / 0 if a * a < 0.2 else value(a),
    "an object": Rule(1),
    "a partial": functools.partial(lambda a, one: a / (one + a), one=1),
    "a named tuple": lambda a: a / (PAIR.one + a),
    "arrays": by_linear_algebra,
    "SymPy": sympy.Piecewise((A / (1 + A), sympy.sqrt(A - 1) > 1), (1 - 1 / (1 + A), True)),
    "a claim in SymPy": pg.Claim({"p": 1 / (1 + A)}, A / (1 + A), {"q": 1 / (1 + A)}),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_formula_is_proved_however_it_is_written(name):
    result = check(RIGHT[name])
    assert (result.verdict, result.proposition and result.proposition.error) == ("proved", 0), (
        result
    )


def test_rounded_constants_are_proved_to_the_tolerance():
    result = check(lambda a: value(a) * (0.1 + 0.2) / 0.3 + 1e-9)
    assert (result.verdict, result.proposition.error) == ("proved", 1e-7)


def test_a_derived_form_is_proved_afresh_and_refuted_on_another_game():
    form = pg.derive(pennies, over={"a": (-2, 4)})
    assert check(form, a=(-2, 4)).verdict == check(form.value, a=(-2, 4)).verdict == "proved"
    assert check(form, lambda a: pennies(a, 1.001)).verdict == "refuted"


AT = 1.2345678
WRONG = {
    "a patch a millionth wide": lambda a: value(a) + 0.01 * (AT <= a <= AT + 1e-6),
    "one point": lambda a: value(a) + 0.01 * (a == AT),
    "one float": lambda a: value(a) + 0.01 * (AT - 3e-16 < a < AT + 3e-16),
    "a border that no branch takes": lambda a: value(a) if a < AT or a > AT else None,
    "a denominator that cancels": lambda a: value(a) * (a - AT) / (a - AT),
    "a root that cancels": lambda a: value(a) + 0 * math.sqrt((a - AT) ** 2 - 1e-14),
    "a spike with no branch": lambda a: value(a) + 1e-15 / (1e-13 + (a - AT) ** 2),
    "a spike in exp": lambda a: value(a) + 0.01 * np.exp(-1e12 * (a - AT) ** 2),
    "an action's spike": lambda a: [1 / (1 + a) + 1e-15 / (1e-13 + (a - AT) ** 2)],
    "an attack's spike": lambda a: {
        "p": 1 / (1 + a),
        "q": 1 / (1 + a) + 1e-15 / (1e-13 + (a - AT) ** 2),
    },
    "a patch in SymPy": sympy.Piecewise((0, abs(A - AT) < 1e-7), (A / (1 + A), True)),
    "a hole in SymPy": (A**2 - AT * A) / sympy.expand((1 + A) * (A - AT)),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_narrow_fault_is_refuted_where_it_lies(name):
    found = check(WRONG[name]).counterexample
    assert found.parameters["a"] == pytest.approx(AT, abs=1e-4)
    assert check(WRONG[name], **found.parameters).verdict == "refuted"


@pytest.mark.parametrize(
    ("formula", "cause"),
    [(sympy.log(A - 9), "ValueError"), (sympy.Function("g")(A), "name 'g' is not defined")],
)
def test_an_expression_with_no_value_is_refuted_with_the_cause(formula, cause):
    assert cause in check(formula).why


def test_a_fault_at_a_point_that_no_float_reaches_is_not_proved():
    result = check(lambda a: 0 if a * a == 2 else value(a))
    assert result.verdict == "unrefuted"
    assert "near a=1.41421" in result.why


CALLS, COUNT = [], 0


def catching(a):
    try:
        return value(a) + 0 / (a - AT)
    except ZeroDivisionError:
        return 0


def counting(a):
    global COUNT
    COUNT += 1
    return value(a) if COUNT < 10**6 else 0


def remembering(a):
    CALLS.append(0)
    return value(a) if len(CALLS) < 10**6 else 0


def bisecting(a):
    low, high = 0, 1
    while high - low > 1e-12:
        middle = (low + high) / 2
        low, high = (middle, high) if middle * (1 + a) < a else (low, middle)
    return low


TICKS = itertools.count()
HIDDEN = {
    "rounds": lambda a: value(a) * (round(a, 8) != AT),
    "turns a parameter into an integer": lambda a: value(a) * (int(a * 1e7) != 12345678),
    "uses math.sin": lambda a: value(a) * (math.sin(a - AT) != 0),
    "uses isinstance": lambda a: 0 if isinstance(a, float) and a == AT else value(a),
    "uses type": lambda a: 0 if type(a) in (float, int) and a == AT else value(a),
    "uses np.isscalar": lambda a: 0 if np.isscalar(a) and a == AT else value(a),
    "reads .dtype": lambda a: 0 if np.array([a]).dtype != "O" and a == AT else value(a),
    "hashes": lambda a: {AT: 0}.get(a, value(a)),
    "into text": lambda a: value(a) * (f"{a}" != "1.2345678"),
    "has a try": catching,
    "changes a global": counting,
    "changes CALLS": remembering,
    "uses TICKS": lambda a: value(a) * (next(TICKS) < 10**6),
    "uses np.random": lambda a: value(a) * (np.random.default_rng().random() > 1e-9),
    "uses pg.solve": lambda a: pg.solve(pennies(a)).value,
    "comparisons": bisecting,
}


@pytest.mark.parametrize("what", HIDDEN)
def test_what_the_tracing_cannot_follow_is_named(what):
    result = check(HIDDEN[what])
    assert (result.verdict, bool(result)) == ("unrefuted", True)
    assert what in result.why
    assert "of test_proving.py" in result.why or what in ("changes CALLS", "comparisons")


def test_the_line_is_that_of_the_obstacle():
    assert f"Line {counting.__code__.co_firstlineno + 2} of" in check(counting).why


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e12])
def test_the_verdict_is_the_same_in_any_units(unit):
    build = functools.partial(pennies, unit=unit)
    assert check(lambda a: unit * (value(a) + 1e-9), build).verdict == "proved"
    assert check(lambda a: unit * (value(a) + 1e-4 * (a == AT)), build).verdict == "refuted"


def test_optimality_conditions_are_not_trusted_without_curvature():
    """x = 0 is a stationary point throughout, and the maximum until a passes 1 by a little."""

    def build(a):
        model = pyo.ConcreteModel()
        model.x = pyo.Var(bounds=(0, 1))
        model.payoff = pyo.Objective(expr=(a - 1) * model.x**2, sense=pyo.maximize)
        return pg.declare(model)

    over = {"over": {"a": (0, 1.01)}, "games": 1, "time_limit": 300}
    assert pg.verify(lambda a: pg.Claim([0], 0), of=build, **over).verdict != "proved"


def play(discount):
    return [1 / (2 - discount), (1 - discount) / (2 - discount)]


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [
        (lambda discount: 0.5 / (1 - discount), "proved"),
        (lambda discount: pg.Claim(releases=lambda state: play(discount)), "proved"),
        (lambda discount: pg.Claim(releases=[play(discount + (discount == 0.123))] * 3), "refuted"),
        (
            lambda discount: {
                "values": [0.5 / (1 - discount), discount == 0.123, 1 / (1 - discount)]
            },
            "refuted",
        ),
    ],
)
def test_a_game_over_time(formula, verdict):
    assert check(formula, big_match, discount=(0, 0.99)).verdict == verdict


@pytest.mark.parametrize(("discount", "horizon", "steps"), [(1, None, 2), (0.5, 2, 1.25)])
def test_a_game_that_ends_by_chance_or_at_its_horizon(discount, horizon, steps):
    def build(a):
        return pg.StochasticGame(lambda _: pennies(a, 1, {"on": 0.5}), "on", discount, horizon)

    assert check(lambda a: steps * value(a), build).verdict == "proved"
    assert check(lambda a: steps * value(a) + 1e-15 / (1e-13 + (a - AT) ** 2), build).counterexample


def test_an_action_beside_a_sigmoid():
    def everything(cost, sensors):
        return [1] * sensors

    fixed = {"price": 0.1, "sensors": 2}
    assert check(everything, battery, cost=(0, 0.4), **fixed).verdict == "proved"
    assert check(everything, battery, cost=(0, 0.41), **fixed).verdict == "refuted"


def stalling(a):
    """Cheap in floats, and far too long a polynomial for symbols."""
    power = a / 8
    for _ in range(40):
        power = power * (1 - power) + a / 100
    return value(a) if power < 2 else 0


def test_a_proof_stops_at_the_time_limit():
    result = pg.verify(stalling, of=pennies, over={"a": (0.5, 4)}, games=3, time_limit=2)
    assert (result.verdict, "ran out of time" in result.why) == ("unrefuted", True)


def test_ctrl_c_stops_a_proof_and_its_process(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(SOURCE.parent))
    command = [Path(sys.executable).with_name("privgame"), "verify", f"{__file__}:stalling"]
    command += ["--of", f"{__file__}:pennies", "--over", "a=0.5:4", "--games", "3"]
    # A test run in the background would pass on its own deafness to Ctrl-C.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        tasks = Path(f"/proc/{process.pid}/task")
        if not tasks.exists():
            pytest.skip("it finds the child process through /proc")
        children = []
        while process.poll() is None and not children:
            time.sleep(0.2)
            children = [
                pid for each in tasks.glob("*/children") for pid in each.read_text().split()
            ]
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(children[0]), 0)


def test_the_proof_can_be_cited_and_checked_by_another_prover(cli, tmp_path):
    cvc5 = pytest.importorskip("cvc5")
    search = ["verify", f"{SOURCE}:equilibrium", "--of", f"{SOURCE}:targets", "-o", "proof"]
    over = ["--over", "first=1:5", "--over", "second=2", "--over", "third=1,3"]
    assert cli(*search, *over, "--json").json["verdict"] == "proved"
    scripts = (tmp_path / "proof" / "proof.smt2").read_text().split("(reset)\n")
    assert sum("has no better reply" in each for each in scripts) > 3

    def answer(script):
        solver = cvc5.Solver(cvc5.TermManager())
        parser = cvc5.InputParser(solver)
        parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "step")
        commands = itertools.takewhile(lambda c: not c.isNull(), iter(parser.nextCommand, None))
        return "".join(each.invoke(solver, parser.getSymbolManager()) for each in commands).strip()

    assert set(map(answer, scripts)) == {"unsat"}
    without_its_claim = (line for line in scripts[-1].splitlines() if "claim fails" not in line)
    assert answer("\n".join(without_its_claim)) == "sat"
    if shutil.which("pdflatex"):
        latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "proposition.tex"]
        subprocess.run(latex, cwd=tmp_path / "proof", check=True, capture_output=True)


def test_the_function_that_derive_writes_is_proved(tmp_path):
    pg.derive(pennies, over={"a": (-2, 4)}).save(tmp_path)
    assert check(f"{tmp_path}/closed_form.py:closed_form", a=(-2, 4)).verdict == "proved"
