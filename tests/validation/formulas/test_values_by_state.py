import numpy as np
import pytest

import privgame as pg


def big_match(discount):
    rewards, moves = np.zeros((3, 2, 2)), np.zeros((3, 2, 2, 3))
    rewards[0], rewards[2] = np.eye(2), 1
    moves[0, 0, :, 0] = moves[0, 1, 0, 1] = moves[0, 1, 1, 2] = 1
    moves[1, :, :, 1] = moves[2, :, :, 2] = 1
    return pg.StochasticGame.from_arrays(rewards, moves, discount)


def as_list(discount):
    return [0.5 / (1 - discount), 0, 1 / (1 - discount)]


def as_table(discount):
    return dict(enumerate(as_list(discount)))


def wrong_at_one_point(discount):
    return as_table(discount) | {1: 0.01 if discount == 0.637 else 0}


@pytest.mark.parametrize(
    ("formula", "verdict"),
    [(as_list, "proved"), (as_table, "proved"), (wrong_at_one_point, "refuted")],
)
def test_a_number_for_each_state_is_its_value(formula, verdict):
    found = pg.verify(formula, of=big_match, over={"discount": (0.1, 0.95)}, games=3)
    assert found.verdict == verdict, found.why
