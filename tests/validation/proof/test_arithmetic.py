"""The prover's parts, each against another way to the same number."""

import flint
import numpy as np
import pytest
import saved_truth
from flint import arb, arb_mat
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

import privgame as pg
from privgame.models.maxmin.terms import kinds
from privgame.validation.proof.intervals import above, exact, normalised
from privgame.validation.proof.sensitivity import sensitivity
from privgame.validation.proof.sets import ExactSet, Row, value_of
from privgame.validation.proof.terms import Free, rule_of

seeds = st.integers(0, 100_000)


@pytest.fixture(autouse=True)
def _precision():
    with flint.ctx.workprec(128):
        yield


def row(coefficients, *sides, **named):
    return Row([(at, arb(a)) for at, a in enumerate(coefficients) if a], *sides, **named)


def box_with(rows, count, upper=1.0):
    return ExactSet([(0.0, upper)] * count, rows)


@settings(max_examples=150)
@given(seeds)
def test_a_linear_bound_and_a_repaired_point_agree_with_scipy(seed):
    random = np.random.default_rng(seed)
    count, height = random.integers(1, 7), random.integers(1, 6)
    matrix = random.integers(-3, 4, (height, count)).astype(float)  # Small integers tie often.
    centre = matrix @ (random.integers(0, 5, count) / 4) + (random.random(height) < 0.1)
    lower, upper = (centre + s * random.choice([0, 0.5, np.inf], height) for s in (-1, 1))
    sides = zip(matrix.tolist(), lower.tolist(), upper.tolist(), strict=True)
    region = box_with([row(*each) for each in sides], count)
    gains = random.normal(size=count).round(1)
    peer = optimize.milp(-gains, constraints=(matrix, lower, upper), bounds=(0, 1))
    point = region.inside(random.random(count).tolist())
    assert (point is not None) == peer.success
    if peer.success:
        assert above(region.most(exact(gains))) == pytest.approx(-peer.fun, abs=1e-9)
        assert not any(each < 0 or each > 1 for each in point)
        assert not any(
            value_of(a, point) < low or value_of(a, point) > high for a, low, high, _ in region.rows
        )


def test_a_wide_range_buys_no_tolerance():
    region = box_with([row([1], upper=1.0)], 1, upper=1e30)
    assert region.near([1 + 1e-8]) == [1]
    assert region.near([1.001]) is None
    pair = box_with([row([1, -1], upper=0.0)], 2, upper=1e30)
    assert pair.widened([1e20, 1e20]).rows[0].upper <= 1e-7


CURVES = [
    *({"kind": kind} for kind in ("log", "exp", "xlogx", "softplus", "abs")),
    *({"kind": "power", "exponent": p} for p in (-2, -1, -0.5, 0.5, 1.5, 2, 3, 4)),
    {"kind": "sigmoid", "steepness": 3.0, "inflection": 0.4},
]
PAIRS = [
    *({"kind": kind} for kind in ("contest", "capacity", "relative_entropy")),
    *({"kind": "weighted", "inner": each} for each in CURVES[1::4]),
]


def test_every_kind_of_term_has_its_rule_tried():
    assert {each["kind"] for each in CURVES + PAIRS} == set(kinds())


@pytest.mark.parametrize("function", CURVES + PAIRS, ids=str)
def test_the_most_of_a_term_above_a_line_is_true_and_tight(function):
    """With either sign, in each argument, and from the end of the domain."""
    rule, random = rule_of(**function), np.random.default_rng(0)
    for _ in range(60):
        ranges = [
            np.sort(random.uniform(max(float(low) + 0.05, -3), 3, 2))
            * [strict or random.random() < 0.6, 1]
            for low, strict in rule.floors
        ]
        free, weight = random.integers(len(ranges)), random.normal()
        if function["kind"] == "relative_entropy":
            weight, ranges[1][0] = -abs(weight), max(ranges[1][0], 0.05)
        low, high = ranges[free] = np.sort(ranges[free])
        point = [random.uniform(*np.sort(each)) for each in ranges]
        assert float(rule.at(*exact(point))) == pytest.approx(saved_truth.applied(function, *point))
        given, slope = exact(point), 2 * random.normal()
        point[free] = grid = np.union1d(
            low + (high - low) * np.linspace(0, 1, 4001) ** 2, [np.clip(0, low, high)]
        )
        heights = weight * saved_truth.applied(function, *point)
        given[free], most = Free(*exact([slope, low, high])), (heights - slope * grid).max()
        assert most - 1e-12 <= above(rule.most(arb(weight), *given)) <= most + 1e-4


def test_a_ball_at_the_end_of_a_domain_is_enclosed():
    root, entropy = rule_of("power", exponent=0.5), rule_of("xlogx")
    assert root.at(arb(0, 1e-30)).contains(arb(1e-31).sqrt())
    assert abs(root.at(arb(0, 1e-30))) < 1e-14
    assert abs(entropy.at(arb(0, 1e-30))) < 1e-27
    assert rule_of("relative_entropy").at(arb(0), arb(0)).is_zero()


def test_a_far_tail_keeps_its_digits():
    tail = rule_of("sigmoid", steepness=1.0, inflection=0.0).at(arb(-500))
    assert abs(tail * arb(500).exp() - 1) < 1e-30


@pytest.mark.parametrize(("size", "spread"), [(3, 1), (30, 0.02), (90, 1)])
def test_the_sensitivities_enclose_those_of_plain_ball_arithmetic(size, spread):
    random = np.random.default_rng(size)
    moves, prior = random.dirichlet(np.full(size, spread), size), random.dirichlet(np.ones(size))
    grades, discount = {0: 1.0, 2: 0.3}, 0.6
    matrix, law = arb_mat(list(map(normalised, moves))), arb_mat([normalised(prior)])
    reach, sums = arb_mat([[int(c == s) for s in grades] for c in range(size)]), [arb(0)] * size
    for step in range(110):
        mean = law * reach
        for c in range(size):
            gaps = (
                grade * abs(reach[c, s] - mean[0, s]) for s, grade in enumerate(grades.values())
            )
            sums[c] += arb(discount) ** step * sum(gaps)
        reach = matrix * reach
    found = sensitivity(sparse.csr_array(moves), prior, grades, discount)
    assert all(ball.contains(true) for ball, true in zip(found, sums, strict=True))
    assert max(float(ball.rad()) for ball in found) < 3e-15


def test_a_cycle_has_its_closed_form_or_is_refused():
    cycle, prior = sparse.csr_array([[0.0, 1.0], [1.0, 0.0]]), np.full(2, 0.5)
    assert sensitivity(cycle, prior, {0: 1.0}, 0.99)[0].contains(0.5 / (1 - arb(0.99)))
    with pytest.raises(pg.InputError, match="does not mix"):
        sensitivity(cycle, prior, {0: 1.0}, 0.99999)
