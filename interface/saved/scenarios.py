"""Writing a game as a scenario, which `inputs/scenarios.py` reads back as the same game."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import tomli_w

from privgame.models.context.game import Game
from privgame.models.errors import InputError


def scenario_of(game: Game) -> dict[str, Any]:
    if not all(stage.self_contained and not stage.constraints for stage in game.stages):
        raise InputError("A scenario is data, and cannot hold your own constraints or curve.")
    chain = game.chain
    matrix = chain.matrix if isinstance(chain.matrix, np.ndarray) else chain.matrix.toarray()
    moves = {"contexts": list(chain.contexts), "transitions": matrix.tolist()}
    if np.abs(chain.prior @ matrix - chain.prior).max() > 1e-12 or chain.closed_classes()[1:]:
        moves["prior"] = chain.prior.tolist()
    return {**_without_nones(game.settings()), "chain": moves}


def scenario_text(game: Game, as_json: bool = False) -> str:
    document = scenario_of(game)
    if as_json:
        return json.dumps(document, ensure_ascii=False) + "\n"
    return tomli_w.dumps(document)


def _without_nones(given: Any) -> Any:
    """TOML has no null. A setting is left out, and a sensor without levels takes "any"."""
    if isinstance(given, Mapping):
        return {key: _without_nones(value) for key, value in given.items() if value is not None}
    if isinstance(given, list):
        return ["any" if each is None else _without_nones(each) for each in given]
    return given
