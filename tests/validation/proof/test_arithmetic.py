"""The prover's parts, each against another way to the same number."""

import flint
import numpy as np
import pytest
from flint import arb, arb_mat
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse, special

import privgame as pg
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.validation.proof.intervals import ExactCurve, above, exact, normalised
from privgame.validation.proof.sensitivity import sensitivity
from privgame.validation.proof.sets import ExactSet

seeds = st.integers(0, 100_000)


@pytest.fixture(autouse=True)
def _precision():
    with flint.ctx.workprec(128):
        yield


def box_with(rows, count, upper=1.0):
    return ExactSet.of(Polytope.of([Variable(f"v{at}", 0.0, upper) for at in range(count)], rows))


@settings(max_examples=150)
@given(seeds)
def test_a_linear_bound_and_a_repaired_point_agree_with_scipy(seed):
    random = np.random.default_rng(seed)
    count, height = random.integers(1, 7), random.integers(1, 6)
    matrix = random.integers(-3, 4, (height, count)).astype(float)  # Small integers tie often.
    centre = matrix @ (random.integers(0, 5, count) / 4) + (random.random(height) < 0.1)
    lower, upper = (centre + s * random.choice([0, 0.5, np.inf], height) for s in (-1, 1))
    sides = zip(matrix.tolist(), lower.tolist(), upper.tolist(), strict=True)
    region = box_with([Row("", dict(enumerate(a)), *ends) for a, *ends in sides], count)
    gains = random.normal(size=count).round(1)
    peer = optimize.milp(-gains, constraints=(matrix, lower, upper), bounds=(0, 1))
    point = region.inside(random.random(count).tolist())
    assert (point is not None) == peer.success
    if peer.success:
        assert above(region.most(exact(gains))) == pytest.approx(-peer.fun, abs=1e-9)
        assert not any(each < 0 or each > 1 for each in point)
        assert not any(r.at(point) < r.lower or r.at(point) > r.upper for r in region.rows)


def test_a_wide_range_buys_no_tolerance():
    region = box_with([Row("cap", {0: 1.0}, upper=1.0)], 1, upper=1e30)
    assert region.near([1 + 1e-8]) == [1]
    assert region.near([1.001]) is None
    pair = box_with([Row("order", {0: 1.0, 1: -1.0}, upper=0.0)], 2, upper=1e30)
    assert pair.widened([1e20, 1e20]).rows[0].upper <= 1e-7


@settings(max_examples=100)
@given(seeds)
def test_the_most_of_a_curve_above_a_line_is_tight(seed):
    random = np.random.default_rng(seed)
    curve = ExactCurve(*10 ** random.uniform(-1, 1, 2), random.normal())
    slope, (low, high) = random.uniform(-0.2, 1), np.sort(random.normal(0, 3, 2))
    grid = np.linspace(low, high, 20_001)
    heights = curve.weight * special.expit(curve.steepness * (grid - curve.inflection))
    most = (heights - slope * grid).max()
    assert most - 1e-14 <= above(curve.most_above_line(*exact([slope, low, high]))) <= most + 1e-5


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
