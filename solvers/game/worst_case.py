"""TEMPORARY: use solvers.game.fixed_play."""

from typing import Any

import numpy as np

from privgame.solvers.game.fixed_play import pair_values, worst_case  # noqa: F401


def worth_of(game: Any, places: Any, values: Any) -> Any:
    return np.append(game.worth(values, places), 0.0)
