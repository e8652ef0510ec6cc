"""The dynamics of a declared game: a stage for each state, whose moves name the next states."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from privgame.models.checks import Floats, Integers, frozen
from privgame.models.errors import InputError, PrivgameError
from privgame.models.maxmin.condensed import Condensed
from privgame.models.maxmin.declared import DeclaredStage, State
from privgame.models.maxmin.dynamics import BEYOND, Dynamics, Outcomes, Profile
from privgame.models.maxmin.scaling import PayoffSize
from privgame.models.progress import Progress


@dataclass(eq=False)
class Stages(Dynamics):
    """Move k of `stages[s]` leads to the state `successors[s][k]`, which may be `BEYOND`."""

    stages: tuple[DeclaredStage, ...]
    successors: tuple[Integers, ...]

    def __post_init__(self) -> None:
        counts = list(map(len, self.successors))
        self.sense, self.most_moves = self.stages[0].sense, max(counts)
        self.starts, self._targets = np.cumsum([0, *counts]), np.concatenate(self.successors)

    @cached_property
    def scale(self) -> float:
        """A state that only pays a constant, such as a penalty, counts if all states do."""
        forms = [stage.form for stage in self.stages]
        sizes = [PayoffSize.of(form, form.base) for form in forms]
        varying = max((size.scale() for size in sizes if size.total), default=0.0)
        return varying or max(abs(form.base.constant) for form in forms) or 1.0

    def stage(self, state: int) -> DeclaredStage:
        return self.stages[state]

    def prices(self, worth: Floats) -> Floats:
        return np.where(self._targets == BEYOND, 0.0, worth[self._targets])

    def outcomes(self, profile: Profile) -> Outcomes:
        return self.condensed.outcomes(profile)

    @cached_property
    def condensed(self) -> Dynamics:
        return Condensed(self.stages, self.successors, self.scale)

    def schedule(self, horizon: int) -> Iterator[Integers] | None:
        """If the horizon cut the search short, a state's future is known only when it is due."""
        return self._reached(horizon) if BEYOND in self._targets else None

    def _reached(self, horizon: int) -> Iterator[Integers]:
        states = np.zeros(1, np.intp)
        yield states
        for _ in range(horizon - 1):
            following = np.concatenate([states[:0], *(self.successors[each] for each in states)])
            if BEYOND in following:
                raise InputError("Within the horizon, a move leads to a state that has no stage.")
            yield (states := np.unique(following))


def explore(
    build: Callable[[State], object],
    start: State,
    horizon: int | None,
    most: int,
    progress: Progress,
) -> dict[State, DeclaredStage]:
    """Build the stage of every state that can be reached, nearest first."""
    depths, waiting = {start: 0}, [start]
    stages: dict[State, DeclaredStage] = {}
    for state in waiting:
        stage = stages[state] = _without_idle_moves(_built(build, state))
        for following in stage.moves if depths[state] + 1 != horizon else ():
            if following not in depths:
                depths[following] = depths[state] + 1
                waiting.append(following)
        progress(len(stages), len(waiting))
        if len(waiting) > most:
            raise InputError(
                f"The moves lead to more than {most:,} states, such as {waiting[-1]!r:.100}. If "
                "the states never end, cap what they count or give a horizon. If they do end, "
                "raise max_states."
            )
    return stages


def linked(stages: Mapping[State, DeclaredStage], horizon: int | None) -> Stages:
    """Stages with their moves turned into indices. The first is the start."""
    if not stages:
        raise InputError("A game needs at least one state.")
    indices = {state: index for index, state in enumerate(stages)}
    start, first = next(iter(stages.items()))
    depths, successors = {start: 0}, []
    for state, stage in stages.items():
        if stage.sense != first.sense:
            raise InputError(
                f"One of the states {start!r:.100} and {state!r:.100} maximises its objective and "
                "the other minimises it. Every state must have the same sense."
            )
        if state not in depths:
            raise InputError(f"No earlier state has a move to the state {state!r:.100}.")
        for move in stage.moves:
            depths[move] = min(depths.get(move, depths[state] + 1), depths[state] + 1)
            if move not in indices and (horizon is None or depths[move] < horizon):
                raise InputError(f"The state {move!r:.100} can be reached, and has no stage.")
        successors.append(frozen(np.array([indices.get(m, BEYOND) for m in stage.moves], np.intp)))
    return Stages(tuple(stages.values()), tuple(successors))


def _built(build: Callable[[State], object], state: State) -> DeclaredStage:
    try:
        stage = build(state)
    except InputError as error:
        raise type(error)(f"In state {state!r:.100}: {error}") from error
    except PrivgameError:
        raise
    except Exception as error:
        raise InputError(f"Building the state {state!r:.100} raised {error!r}.") from error
    if not isinstance(stage, DeclaredStage):
        raise InputError(
            f"For the state {state!r:.100}, build returned {type(stage).__name__}. It must return "
            "privgame.declare(model, adversary=..., moves=...)."
        )
    return stage


def _without_idle_moves(stage: DeclaredStage) -> DeclaredStage:
    """A move whose chance is written as 0 leads nowhere, so its state need not exist."""
    priced = stage.form.priced
    kept = [k for k, p in enumerate(priced) if p.constant or len(p.xy) or p.x.any() or p.y.any()]
    if len(kept) == len(priced):
        return stage
    form = replace(stage.form, priced=tuple(priced[k] for k in kept))
    moves = tuple(stage.moves[k] for k in kept)
    return replace(stage, form=form, moves=moves, prices=(0.0,) * len(kept))
