"""The layer that decides real arithmetic. Nothing false may be proved."""

import cvc5
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Eq, Ge, Gt, Le, Lt, Ne, Rational, exp, log, sqrt

import privgame as pg
from privgame.solvers.symbolic.logic import all_of, any_of, relation
from privgame.solvers.symbolic.numerics import is_true
from privgame.solvers.symbolic.prover import Prover

a, b = sympy.symbols("a b", real=True)
BOX = {a: (Rational(0), Rational(2)), b: (Rational(-1), Rational(1))}
THIRD, TINY = Rational(1, 3), Rational(1, 10**9)


def says(kind, left, right=0):
    return relation(kind, sympy.S(left), sympy.S(right))


@pytest.mark.parametrize(
    "claim",
    [
        says(Ge, sqrt(a)),
        says(Eq, exp(2 * a) - 1, (exp(a) - 1) * (exp(a) + 1)),
        says(Eq, log(6 * (a + 1) ** 2), 2 * log(a + 1) + log(2) + log(3)),
        says(Eq, 2**a * 2**b, 2 ** (a + b)),
        says(Le, log(1 + a), a),
        says(Le, exp(-a), 1),
        says(Lt, exp(a), Rational(739, 100)),
        says(Gt, a * exp(-THIRD) + exp(7), 1096),
        says(Ge, sympy.Max(a, b), sympy.Min(a, abs(b))),
        sympy.Piecewise((1, sympy.Piecewise((1 / b, b > 0), (1, True)) >= 1), (0, True))
        .args[0]
        .cond,
        any_of([says(Lt, b), says(Ge, sqrt(b))]),
    ],
    ids=str,
)
def test_true_claims_are_proved(claim):
    assert Prover(BOX).proves(claim)


@pytest.mark.parametrize(
    "claim",
    [
        says(Ge, sqrt(b)),
        says(Eq, (a * a - 1) / (a - 1), a + 1),
        says(Eq, log(b * b), log(b * b)),
        says(Eq, log(a * b), log(a) + log(b)),
        says(Ne, a * a, 2),
        says(Ne, exp(a), 1 + a),
        says(Lt, exp(a), Rational(7389, 1000)),
        says(Gt, (a - THIRD) ** 2 + (b - THIRD) ** 2, TINY**2),
        any_of([says(Ge, sqrt(b), THIRD), says(Lt, sqrt(b), THIRD)]),
        # A root in one branch must not keep its argument from being negative in another.
        any_of([says(Ge, b), says(Gt, sqrt(b), 5)]),
        any_of([says(Gt, a), says(Ge, sqrt(sqrt(a) * b) + b)]),
    ],
    ids=str,
)
def test_false_claims_get_a_point(claim):
    answer = Prover(BOX).check(claim)
    assert answer.holds is False
    assert not is_true(claim, answer.point)


def test_what_cannot_be_stated_is_undecided():
    assert Prover(BOX).check(says(Lt, sympy.sin(a), 2)).why == "real arithmetic cannot state sin(a)"
    assert Prover(BOX).check(says(Ge, b**a)).holds is None


def grown(parts):
    one = st.tuples(st.sampled_from([sqrt, exp, log, abs, lambda u: 1 / u, sympy.cbrt]), parts)
    two = st.tuples(st.sampled_from([sympy.Add, sympy.Mul, lambda u, v: u - v]), parts, parts)
    return (one | two).map(lambda each: each[0](*each[1:]))


EXPRESSIONS = st.recursive(st.sampled_from([a, b, a - 1, sympy.S(2), THIRD]), grown, max_leaves=4)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(EXPRESSIONS, st.sampled_from([0, 1, 2, THIRD]), st.sampled_from([-1, 0, 1, -THIRD]))
def test_no_sign_is_proved_that_sympy_denies(expression, first, second):
    point = {a: sympy.S(first), b: sympy.S(second)}
    parts = [
        each.xreplace(point).evalf(40, chop=True) for each in sympy.preorder_traversal(expression)
    ]
    defined = all(each.is_real for each in parts)
    there = all_of(relation(Eq, *each) for each in point.items())
    for kind in (Gt, Eq, Lt) if expression.free_symbols else ():
        if Prover(BOX, assumed=there).proves(says(kind, expression), seconds=0.5):
            assert defined
            assert kind(sympy.sign(parts[0]), 0)


def test_decimals_are_the_fractions_that_they_spell():
    from closed_forms import square

    decimals = [0.1, 0.3 - 0.2, 1 / 3, 1e-9, 1e22]
    form = pg.derive(lambda k: square(lambda x, y: k * x), {"k": decimals})
    fractions = ["1/10", "1/10", "1/3", "1/1000000000", "10**22"]
    assert [each.value for each in form.regions] == sympy.S(fractions)


def answer_of_cvc5(script):
    solver = cvc5.Solver(manager := cvc5.TermManager())
    parser = cvc5.InputParser(solver, symbols := cvc5.SymbolManager(manager))
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "obligation")
    said = ""
    while not (command := parser.nextCommand()).isNull():
        said += command.invoke(solver, symbols)
    return said.strip()


def test_cvc5_rechecks_a_derivation():
    from closed_forms import quadratic

    form = pg.derive(quadratic, {"gain": (0, 4), "coupling": (0, 2)})
    titles = [each.title for each in form.obligations]
    assert "the regions cover the ranges" in titles
    assert sum(each.startswith("the optimality conditions hold") for each in titles) == 2
    for _, script in form.obligations:
        assert answer_of_cvc5(script) == "unsat"
        assert answer_of_cvc5(script.replace("(assert (not ", "(assert (and true ")) == "sat"
