"""Each spelling is read, from both libraries, into a form with the value that NumPy gives it."""

from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from scipy import sparse, special

import privgame as pg

# The user has x and z, and the adversary y and w. Each is in [0.1, 1] by default.
NAMES = "xzyw"
FUNCTIONS = {
    "numpy": {"log": np.log, "exp": np.exp, "sqrt": np.sqrt, "abs": abs},
    "pyomo": {"log": pyo.log, "exp": pyo.exp, "sqrt": pyo.sqrt, "abs": abs},
    "cvxpy": {"log": cp.log, "exp": cp.exp, "sqrt": cp.sqrt, "abs": cp.abs},
}
both_libraries = pytest.mark.parametrize("library", ["pyomo", "cvxpy"])


def evaluated(text, library, variables):
    return eval(text, {**FUNCTIONS[library], "sigmoid": pg.sigmoid, **variables})


def declared(text, library, sense=1, low=0.1, rows=()):
    """With a sense of −1, minus the payoff is minimised, which is the same game."""
    if library == "cvxpy":
        named = {name: cp.Variable(name=name, bounds=[low, 1]) for name in NAMES}
        payoff = evaluated(text, library, named) + 0 * sum(named.values())
        aim = cp.Maximize(payoff) if sense > 0 else cp.Minimize(-payoff)
        model = cp.Problem(aim, [evaluated(row, library, named) for row in rows])
    else:
        model = pyo.ConcreteModel()
        named = {name: pyo.Var(bounds=(low, 1)) for name in NAMES}
        for name, variable in named.items():
            model.add_component(name, variable)
        model.rows = pyo.ConstraintList(rule=[evaluated(row, library, named) for row in rows])
        aim = pyo.maximize if sense > 0 else pyo.minimize
        model.payoff = pyo.Objective(expr=sense * evaluated(text, library, named), sense=aim)
    return pg.declare(model, adversary=[named["y"], named["w"]])


def payoff_at(form, point, attack):
    return form.base(point, attack) + form.curves_at(point, attack)


def kinds(form):
    return " ".join(sorted(term.curve.kind for term in form.terms))


SADDLES = {
    "": ["(x + 1) * (2 - y) - (x + y) * (z - w) + x * z - y * w", "exp(log(x))", "abs(x) * y"],
    "log": ["log(2 * x + z)", "-log(y)", "log(sqrt(x))", "3 * log(2 * x) - log(x)", "-log(1 / x)"],
    "exp": [
        "-exp(x)",
        "-(2**x)",
        "0.5 ** (3 * y)",
        "-exp(x) * exp(z)",
        "1 / exp(y)",
        "exp(y) ** 2",
    ],
    "power": [
        *("x**0.5", "sqrt(x + z)", "-1 / (1 + x)", "x / (1 + x)", "(2 * x + 1) / (x + 3)", "y**3"),
        *("6 - 6 / (z + 1) - z", "y**-2", "1 / sqrt(y)", "y * sqrt(y)", "1 / (x - 2)", "y * y"),
        *("x * (1 - x)", "-((x - z) ** 2)", "-(x**2) + 2 * x * z - z**2", "-abs(x - z) ** 2"),
        *("(x - y) ** 2 - x**2", "y * y * y", "-(1 - x) ** 1.5"),
    ],
    "power power": [
        *("(x - y) ** 2 - 2 * x**2", "-(x**2) + x * z - z**2", "(y + w) ** 2 - y * w"),
        *("(y - x) * (y + x)", "(x - z + 1) ** 2 - 3 * x**2 - 3 * z**2"),
    ],
    "xlogx": ["-x * log(x)", "x * log(1 / x)", "(1 - y + w) * log(1 - y + w)", "y * log(y / 0.3)"],
    "log xlogx": ["y * log(1 + y)"],
    "softplus": [
        "-log(1 + exp(x))",
        "log(sigmoid(x - z))",
        "log(exp(y) + exp(w))",
        "-log(1 - sigmoid(y))",
    ],
    "abs": ["-abs(x - z)", "abs(y - 0.5)", "sqrt((y - w) ** 2)"],
    "sigmoid": ["sigmoid(-y)", "sigmoid(x)", "-sigmoid(-x - 40) * 1e18"],
    "relative_entropy": [
        *("-x * log(x / z)", "x * log(z) - x * log(x)", "x * (log(z) - log(x))", "y * log(y / w)"),
        *("-0.3 * x * log(x / (0.3 * x + 0.7 * z))", "x * log(1 + 2 / x)"),
        "(1 - 0.5 * y) * log((1 - 0.5 * y) / (2 - y - w / 2))",
    ],
    "relative_entropy relative_entropy": [
        "0.3 * y * log(y) + 0.7 * w * log(w) - (0.3 * y + 0.7 * w) * log(0.3 * y + 0.7 * w)"
    ],
    "weighted": [
        *("y * (1 - exp(-2 * x))", "y - y * exp(-2 * x)", "(1 - 0.5**x) * (y + w)", "x / (1 + y)"),
        *("log(1 + x) - y * log(1 + x)", "x * exp(-y)", "y * x / (1 + x)", "y * x * (1 - x)"),
        *("-y * x * log(x)", "(y - 1) * x**2", "y * sqrt(x)", "-y / (1 + x)", "x * y**2"),
    ],
    "contest": [
        *("x / (x + y)", "1 - y / (x + y)", "2 * x / (3 * x + y + 1)", "(x - y) / (x + y)"),
        *("x * (x + y) ** -1", "1 / (1 + y / x)", "x / (x + z + y) + z / (x + z + y)"),
        *("-(y + w) / (x + y + w + 0.5)", "(x + 1) / (x + y + 2)"),
    ],
    "capacity": [
        *("log(1 + x / (0.2 + y))", "log(x + y) - log(y)", "log((0.2 + x + y) / (0.2 + y))"),
        *("-log(y / (x + y))", "0.5 * log(1 + 3 * x / (0.7 + 0.3 * y))", "-log(1 + y / (1 + x))"),
        *("log(0.3 + x + 3 * y) - log(0.1 + y)", "-log(1 - x / (x + y))"),
    ],
    "capacity capacity": ["log(2 + x + y) + log(1 + z + y) - log(1 + y) - log(2 + y)"],
    "capacity log": ["log(x + y) - 2 * log(y)"],
}
BRANCHED = [
    *("exp(x)", "x**2", "-sqrt(x)", "x * log(x)", "abs(x - z)", "(x - y) ** 2", "1 / x"),
    *(
        "y * sigmoid(5 * x - 2)",
        "-y * sigmoid(5 * x - 2)",
        "y * exp(x)",
        "(1 - y) / (1 + exp(x - z))",
    ),
]


def assert_same_values(text, form):
    for values in np.random.default_rng(0).uniform(0.1, 1, (4, 4)):
        right = evaluated(text, "numpy", dict(zip(NAMES, values, strict=True)))
        assert payoff_at(form, values[:2], values[2:]) == pytest.approx(right, abs=1e-12)


@both_libraries
@pytest.mark.parametrize(("kind", "text"), [(k, t) for k, texts in SADDLES.items() for t in texts])
def test_a_saddle_function_is_read_however_it_is_spelled(kind, text, library):
    for sense in (1, -1):
        form = declared(text, library, sense).form
        assert (kinds(form), form.nonconcave) == (kind, ())
        assert_same_values(text, form)


@both_libraries
@pytest.mark.parametrize("text", BRANCHED)
def test_a_curve_that_is_not_concave_for_the_user_is_branched_on(text, library):
    form = declared(text, library).form
    assert len(form.nonconcave) == 1
    assert_same_values(text, form)


REFUSED = {
    "is concave in the adversary's variables": [
        "log(y)",
        "-(y**2)",
        "x * sqrt(y)",
        "-y * log(y / w)",
    ],
    "is convex in the user's variables|concave in the adversary's": [
        "x * log(x / z)",
        "y / (x + y)",
    ],
    "unknown curvature in the adversary's": ["sigmoid(y - w)"],
    "both the user's x and the adversary's y": [
        "log(x + y)",
        "exp(x - y)",
        "1 / (x + y)",
        "sigmoid(x - y)",
        "2 * log(x + y) - log(y)",
        "z / (x + y)",
    ],
    "multiplies x by z, two of the user's": ["x * z", "3 * x * z - x**2 - z**2"],
    "multiplies y by w, two of the adversary's": ["y * w"],
    "curvature in the user's variables is unknown": [
        "x * exp(-x)",
        "x * log(z)",
        "x / (x + z)",
        "log(x) ** 2",
    ],
    "user's and the adversary's variables is unknown": [
        "x * z * y",
        "sqrt(x) / y",
        "log(x) * exp(y)",
    ],
    "weight on a curve can change its sign": ["(y - w) * log(x)"],
    "outside the standard form": [
        "sigmoid(x * y)",
        "exp(x**2)",
        "1 / (1 - exp(x))",
        "log(log(1 + x))",
        "sqrt(x**2 + z**2)",
    ],
    "can leave its domain": [
        *("log(x - 0.5)", "log(x - 0.1)", "sqrt(x - z)", "1 / (y - w)", "sqrt(x - z) ** 2"),
        *(
            "(x - 0.1) / (x + y - 0.2)",
            "(x - 0.5) / (x + y)",
            "-x * log(x / (z - 0.1))",
            "-exp(1000 * x)",
        ),
    ],
}


@both_libraries
@pytest.mark.parametrize(("why", "text"), [(k, t) for k, texts in REFUSED.items() for t in texts])
def test_what_has_no_rule_is_refused_with_the_reason(why, text, library):
    with pytest.raises(pg.InputError, match=why) as caught:
        declared(text, library)
    assert str(caught.value).startswith(("payoff ", "The objective "))


def test_curvature_is_worded_in_the_objectives_sense():
    with pytest.raises(pg.InputError, match=r"is convex in the adversary's.* must be concave"):
        declared("log(y)", "pyomo", sense=-1)


@both_libraries
@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("log(x + z)", "x + z >= 0.5"),
        ("-(1 - x - z) * log(1 - x - z)", "x + z <= 1"),
        ("sqrt(0.3 - 0.1 * x - 0.3 * z)", "x + 3 * z <= 3"),
        ("(y - w) * log(1 + x)", "y >= w"),
        ("sigmoid(y - w)", "y <= w"),
        ("(x + z) / (x + z + y)", "x + z == 1"),
        ("-x * log(x / z)", "x <= 5 * z"),
    ],
)
def test_rows_decide_a_domain_or_a_curvature_that_bounds_leave_open(text, row, library):
    with pytest.raises(pg.InputError):
        declared(text, library, low=0)
    assert not declared(text, library, low=0, rows=[row]).form.nonconcave


@both_libraries
@pytest.mark.parametrize("text", ["-x * log(x)", "sqrt(x)", "-x * log(x / (0.5 * x + 0.5 * z))"])
def test_an_end_of_a_domain_has_its_limit_as_its_value(text, library):
    assert payoff_at(declared(text, library, low=0).form, np.zeros(2), np.zeros(2)) == 0


RANDOM = np.random.default_rng(1)
M, ROOT, A = RANDOM.random((3, 2)), RANDOM.normal(size=(3, 3)), RANDOM.random(3)
VECTORS = [
    lambda v: v.x @ M @ v.y + v.y @ (sparse.csr_array(M.T) @ v.x) + cp.sum(cp.outer(v.x, v.y) / M),
    lambda v: cp.trace(M.T @ v.Q) + cp.sum(v.Q @ v.y) + v.x @ A + cp.sum(v.Q.T[0] * v.price),
    lambda v: (
        cp.sum(cp.cumsum(v.x)) + cp.sum(cp.diff(v.x)) + cp.mean(v.Q) + cp.sum(cp.diag(v.x) @ M)
    ),
    lambda v: (
        np.arange(6) @ cp.vec(v.Q, order="F") + np.arange(5) @ cp.hstack([v.y, v.x[[2, 0, 0]]])
    ),
    lambda v: A @ cp.sum(cp.log(v.Q + A[:, None]), axis=1) + cp.sum(cp.sqrt(cp.sum(v.Q, axis=0))),
    lambda v: cp.sum(cp.entr(v.x)) + cp.sum(cp.log1p(v.x)) + cp.sum(cp.inv_pos(v.y)),
    lambda v: -cp.sum(cp.rel_entr(cp.multiply(A[:, None], v.Q), cp.outer(A, A @ v.Q))),
    lambda v: -cp.sum(cp.kl_div(v.x, A)) + cp.kl_div(v.y[0], v.y[1]) - cp.sum(cp.rel_entr(A, v.x)),
    lambda v: -cp.sum(cp.logistic(v.x)) + cp.log_sum_exp(v.y) + cp.sum(cp.power(v.y, v.price)),
    lambda v: -cp.quad_form(v.x - A, ROOT @ ROOT.T) + cp.quad_form(v.y, np.ones((2, 2))),
    lambda v: -cp.sum_squares(M.T @ v.x - 1) + cp.norm(v.y - 2) ** 2 - v.x @ v.x,
    lambda v: cp.sum_squares(v.x[:2] - v.y) - 2 * cp.sum(cp.square(v.x)),
    lambda v: -cp.norm1(v.x - 0.5) - cp.sum(cp.pos(v.x - 0.4)) + cp.max(v.y) + cp.minimum(*v.x[:2]),
    lambda v: v.y @ (1 - cp.exp(-cp.multiply(A[:2], v.x[:2]))) + cp.sum(v.x[:2] / (v.x[:2] + v.y)),
    lambda v: cp.sum(cp.log1p(cp.multiply(v.x[:2], cp.inv_pos(v.y)))) + cp.sum(pg.sigmoid(v.x)),
]


@pytest.mark.parametrize("payoff", VECTORS)
def test_vectors_and_matrices_have_the_value_that_cvxpy_gives(payoff):
    shapes = {"x": 3, "Q": (3, 2), "y": 2}
    named = {name: cp.Variable(shape, name=name, bounds=[0.1, 1]) for name, shape in shapes.items()}
    v = SimpleNamespace(**named, price=cp.Parameter(value=2.5))
    problem = cp.Problem(cp.Maximize(payoff(v)), [each <= 1 for each in named.values()])
    form = pg.declare(problem, adversary=[v.y]).form
    assert form.user.names[2:5] == ("x[2]", "Q[0,0]", "Q[0,1]")
    assert not form.nonconcave
    for each in named.values():
        each.value = np.random.default_rng(each.size).uniform(0.1, 1, each.shape)
    ours = payoff_at(form, np.concatenate([v.x.value, v.Q.value.ravel()]), v.y.value)
    assert ours == pytest.approx(problem.objective.value, abs=1e-12)


def test_cvxpy_attributes_and_limits_become_bounds():
    most = cp.Parameter(value=2.5)
    n = cp.Variable(2, name="n", integer=[(1,)], bounds=[0, most])
    on, x = cp.Variable(name="on", boolean=True), cp.Variable(2, name="x", nonneg=True)
    rows = [x <= [0.5, np.inf], cp.sum(x) <= 1 + on]
    result = pg.solve_stage(
        pg.declare(cp.Problem(cp.Maximize(cp.sum(n) + x @ [2, 1] - on / 2), rows))
    )
    right = {"n[0]": 2.5, "n[1]": 2, "on": 1, "x[0]": 0.5, "x[1]": 1.5}
    assert result.actions == pytest.approx(right)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda x: (cp.norm(x), []), "Pnorm is no kind of term"),
        (lambda x: (cp.sum(cp.cumprod(x)), []), "cumprod is no kind of term"),
        (lambda x: (cp.max(x), []), "let the other player weigh them"),
        (lambda x: (cp.sum(x**3), []), "can leave its domain"),
        (lambda x: (x[0] * cp.Parameter(name="p"), []), "parameter p has no value"),
        (lambda x: (x[0], [x >= -1, cp.norm1(x) <= 1]), r"row constraints\[1\] is not linear"),
        (lambda x: (x[0], [cp.SOC(x[0], x[1:])]), "is not linear"),
        (
            lambda x: (cp.trace(cp.Variable((2, 2), name="S", PSD=True)), []),
            "S has the attribute PSD",
        ),
        (lambda x: (x[0] + cp.Variable(3, name="x")[0], []), r"Two variables are named x\[0\]"),
        (lambda x: (cp.Variable(name="free"), []), "free has no lower bound"),
    ],
)
def test_what_cvxpy_has_beyond_the_form_is_refused(write, message):
    payoff, rows = write(cp.Variable(3, name="x", bounds=[-1, 1]))
    with pytest.raises(pg.InputError, match=message):
        pg.declare(cp.Problem(cp.Maximize(payoff), rows))


def test_the_sigmoid_of_a_cvxpy_expression_has_its_value():
    u = cp.Parameter(3, value=np.array([-800, 0.3, 800]))
    assert pg.sigmoid(u).value == pytest.approx(special.expit(u.value))


def random_text(random, depth):
    if depth == 0 or random.random() < 0.15:
        return str(random.choice([*NAMES, *NAMES, "2", "0.5", "(1 - x)", "(x + y)", "(y - w)"]))
    shapes = [
        *("({} + {})", "({} - {})", "({} * {})", "({} / {})", "(1 + {})", "(-{})", "log({})"),
        *("exp({})", "sqrt({})", "abs({})", "sigmoid({})", "{}**2", "{}**3", "{}**-1", "{}**-2"),
    ]
    shape = random.choice([*shapes, *shapes[:4] * 2])
    return f"({shape.format(random_text(random, depth - 1), random_text(random, depth - 1))})"


def check_random_text(seed, library):
    """Whatever is accepted has its own values, and the curvature that the solvers rely on."""
    random = np.random.default_rng(seed)
    text = random_text(random, random.integers(2, 5))
    low = random.choice([0.1, 0.1, -0.5])
    try:
        form = declared(f"{text} + x", library, low=low).form
    except pg.InputError:
        return False
    except ArithmeticError:  # Such as 1/(2 - 2), before the model exists.
        return False
    for (x, y), (other_x, other_y) in random.uniform(low, 1, (6, 2, 2, 2)):
        here = payoff_at(form, x, y)
        right = evaluated(f"{text} + x", "numpy", dict(zip(NAMES, [*x, *y], strict=True)))
        slack = 1e-9 * (1 + abs(here))
        assert abs(here - right) <= slack, text
        middle = payoff_at(form, x, (y + other_y) / 2)
        assert 2 * middle <= here + payoff_at(form, x, other_y) + slack, text
        middle = payoff_at(form, (x + other_x) / 2, y)
        assert form.nonconcave or 2 * middle >= here + payoff_at(form, other_x, y) - slack, text
    return True


@both_libraries
def test_random_expressions_are_refused_or_read_rightly(library):
    assert sum(check_random_text(seed, library) for seed in range(200)) > 30
