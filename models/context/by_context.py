"""Reading the settings that are given context by context: grades, and changes to the stage."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from privgame.models.checks import number
from privgame.models.context.chain import Chain
from privgame.models.context.restrictions import by_name, in_order
from privgame.models.context.settings import GAME_KEYWORDS, OF_CONTEXT
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, located
from privgame.models.wording import listing, nearest

LARGEST_FACTOR = 1e12


def graded(chain: Chain, sensitive: Iterable[object] | str) -> dict[str, float]:
    """Each sensitive context's grade, in the chain's order. A grade of 0 is not sensitive."""
    table = by_name(sensitive)
    if table is None:
        named = [sensitive] if isinstance(sensitive, str) else sensitive
        return {chain.contexts[each]: 1.0 for each in sorted({*map(chain.index, named)})}
    grades = {
        chain.index(name): number(f"The grade of {name!r}", grade, 0, LARGEST_FACTOR)
        for name, grade in table.items()
    }
    if len(grades) < len(table):
        raise InputError("sensitive names a context twice.")
    return {chain.contexts[each]: grades[each] for each in sorted(grades) if grades[each]}


def own_stages(
    chain: Chain, usual: Stage, given: object
) -> dict[str, tuple[Stage, tuple[str, ...]]]:
    """The stage of each context that `by_context` changes, with the names of those settings."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(v, Mapping) for v in given.values()):
        raise InputError(
            'by_context maps contexts to settings, as in {"work": {"threshold": 0.9}}, '
            f"not {given!r:.60}."
        )
    changes = {chain.contexts[chain.index(name)]: own for name, own in given.items()}
    if len(changes) < len(given):
        raise InputError("by_context names a context twice.")
    return {name: (_changed(usual, name, own), (*own,)) for name, own in changes.items() if own}


def _changed(stage: Stage, context: str, changes: Mapping[str, Any]) -> Stage:
    allowed = [each.name for each in OF_CONTEXT]
    with located(f"by_context, in {context!r}"):
        for name in (name for name in changes if name not in allowed):
            known = name in (*GAME_KEYWORDS, "price")
            reason = " It belongs to the whole game." if known else nearest(str(name), allowed)
            raise InputError(f"a context has no setting {name!r} of its own.{reason}")
        if "weights" in changes:
            weights = in_order("weights", changes["weights"], stage.sensors, stage.weights * np.nan)
            if np.shape(weights) != stage.weights.shape or np.any(np.not_equal(weights, weights)):
                raise InputError(f"weights needs each of the sensors {listing(stage.sensors)}.")
            changes = {**changes, "weights": weights}
        return stage.replace(**changes)
