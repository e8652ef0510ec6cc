"""Every kind of term against SymPy's calculus on its own formula. A new kind is tested unasked."""

import itertools

import numpy as np
import pytest
import sympy

import privgame as pg
from privgame.models.maxmin.terms import kinds, read_function

PARAMETERS = {
    "power": [{"exponent": p} for p in (-2, -1, -0.5, 0.5, 1.5, 2, 3, 4)],
    "sigmoid": [{}, {"steepness": 3.0, "inflection": 0.4}],
    "weighted": [{"inner": {"kind": "log"}}, {"inner": {"kind": "power", "exponent": 2}}],
}
FUNCTIONS = [
    read_function({"kind": kind, **given})
    for kind in kinds()
    for given in PARAMETERS.get(kind, [{}])
]


def points(function):
    lows = [max(each.low + 0.01, -2) for each in function.domain]
    return np.random.default_rng(0).uniform(lows, 2, (50, len(lows))).T


@pytest.mark.parametrize("function", FUNCTIONS, ids=repr)
def test_values_and_derivatives_are_those_of_the_formula(function):
    assert read_function(function.saved()) == function
    symbols, at = sympy.symbols(f"u:{len(function.domain)}", real=True), points(function)
    formula = function.expression(sympy, *symbols)

    def check(found, expression):
        smooth = expression.replace(sympy.DiracDelta, lambda _: 0)
        assert found == pytest.approx(sympy.lambdify(symbols, smooth, "numpy")(*at), rel=1e-9)

    check(function.values(*at), formula)
    for i, j in itertools.product(range(len(symbols)), repeat=2):
        check(function.gradient(*at)[i], formula.diff(symbols[i]))
        check(function.hessian(*at)[i][j], formula.diff(symbols[i], symbols[j]))


@pytest.mark.parametrize("function", FUNCTIONS, ids=repr)
def test_the_rule_for_curvature_agrees_with_the_hessian(function):
    for point in points(function).T:
        hessian = np.array(function.hessian(*point[:, None]))[..., 0]
        for varying in filter(any, itertools.product((False, True), repeat=len(point))):
            claimed = function.curvature([(u, u + 1e-6) for u in point], varying)
            bends = np.linalg.eigvalsh(hessian[np.ix_(varying, varying)])
            assert claimed.CONVEX not in claimed or bends.min() > -1e-9
            assert claimed.CONCAVE not in claimed or bends.max() < 1e-9
            assert claimed or sum(varying) > 1


@pytest.mark.parametrize(
    "saved",
    [
        *({}, {"kind": "cosine"}, {"kind": "log", "base": 2}, {"kind": "power"}),
        *({"kind": "power", "exponent": each} for each in (1, "2", None)),
        *({"kind": "sigmoid", "steepness": each} for each in (0, "2")),
        {"kind": "weighted", "inner": {"kind": "contest"}},
    ],
)
def test_a_saved_function_with_wrong_parameters_is_refused(saved):
    with pytest.raises(pg.InputError):
        read_function(saved)
