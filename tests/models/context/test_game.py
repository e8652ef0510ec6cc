import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import privgame as pg


@given(st.integers(0, 10_000), st.booleans())
def test_sensitivity_is_equation_8(seed, own_prior):
    random = np.random.default_rng(seed)
    matrix = random.dirichlet(np.full(5, 0.5), 5)
    chain = pg.Chain(matrix, prior=random.dirichlet(np.ones(5)) if own_prior else None)
    powers = [np.linalg.matrix_power(matrix, t)[:, :2] for t in range(200)]
    expected = sum(
        0.8**t * np.abs(each - chain.prior @ each).sum(axis=1) for t, each in enumerate(powers)
    )
    assert pg.Game(chain, ["0", "1"]).sensitivity == pytest.approx(expected, abs=1e-12)


def test_a_periodic_chain_has_the_sensitivity_of_a_geometric_series():
    game = pg.Game(pg.Chain([[0, 1], [1, 0]]), "0", discount=0.99)
    assert game.sensitivity == pytest.approx([0.5 / 0.01] * 2)


def test_with_nothing_to_leak_prices_are_zero_and_a_warning_says_so():
    game = pg.Game(pg.Chain([[0.5, 0.5]] * 2), [])
    with pytest.warns(pg.PrivgameWarning, match="nothing can leak") as heard:
        policy = pg.solve(game).policy
    assert {each.filename for each in heard} == {__file__}
    assert not policy.prices.any()
    assert policy.releases.all()


def test_a_transient_sensitive_context_asks_for_omega():
    with pytest.warns(pg.PrivgameWarning, match="transient"):
        chain = pg.Chain([[0, 1], [0, 1]], ["clinic", "home"])
    with pytest.raises(pg.InputError, match=r"omega.*prior"):
        pg.solve(pg.Game(chain, "clinic"))
    assert not pg.solve(pg.Game(chain, "clinic", omega=5)).policy.release("clinic").any()


def test_marking_a_second_place_can_expose_the_first(four_places):
    one = pg.solve(four_places.replace(power=1)).policy
    two = pg.solve(four_places.replace(power=1, sensitive=["clinic", "home"])).policy
    assert one.exposed() == []
    assert "clinic" in two.exposed()
    assert two.game.stage.accuracy(two.release("clinic")) == pytest.approx(0.83, abs=0.005)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"discount": 1}, "below 1"),
        ({"sensitive": ["clinc"]}, "Did you mean 'clinic'"),
        ({"carryover": -1}, "carryover must be"),
        ({"omega": float("nan")}, "finite"),
        ({"adversary": "offline", "carryover": 0.5}, "carryover means nothing"),
        ({"adversary": "offline", "escalation": 1}, "escalation means nothing"),
        ({"treshold": 0.5}, "Did you mean 'threshold'"),
    ],
)
def test_bad_settings_name_their_cause(four_places, changes, message):
    with pytest.raises(pg.InputError, match=message):
        four_places.replace(**changes)
