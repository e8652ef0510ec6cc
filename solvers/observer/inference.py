"""An observer's mean belief in each sensitive context, on paths from the chain or on a real trace.

Steps are correlated, so the standard error comes from the totals of long blocks (batch means).
"""

import math
from collections.abc import Iterator

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.context.chain import Chain
from privgame.models.errors import InputError, warn
from privgame.models.observer.clock import Steps
from privgame.models.observer.results import Excerpt, Learned
from privgame.models.progress import Progress
from privgame.solvers.observer.records import GuardPlayer, PolicyPlayer, beliefs
from privgame.solvers.observer.rule import UNKNOWN
from privgame.solvers.sampling import Sampler

DEFAULT_STEPS, DEFAULT_SLOTS = 200_000, 10_000
"""Under a guard with a clock few states recur, so each step takes a linear program."""
MAX_STEPS = 10_000_000
MAX_HELD = 50_000_000
"""Steps in one run, times hidden states: the beliefs that a backward pass holds."""
_USUALLY_HELD = 10_000_000
_PATH_STEPS = 4_000
_MOST_REPLAYS = 20
_BLOCKS = 40
_EXCERPT_STEPS = 2_000

_Paths = Iterator[tuple[Integers, Integers, int]]
"""Groups of paths: contexts by step and path, the block that counts each, and the first step."""


def observe(
    player: PolicyPlayer | GuardPlayer,
    sensitive: tuple[str, ...],
    offline: bool,
    steps: int,
    trace: Steps | None,
    seed: int,
    progress: Progress | None = None,
) -> tuple[int, tuple[Learned, ...], Excerpt]:
    """The number of steps observed, what was learned of each context, and the first steps."""
    chain, random = player.chain, np.random.default_rng(seed)
    columns = np.array([chain.index(name) for name in sensitive], dtype=np.intp)
    states = len(player.prior)
    held = states if offline or isinstance(player, GuardPlayer) else len(columns)
    count, paths = (
        _replayed(chain, trace, steps, states) if trace else _drawn(chain, steps, states, random)
    )
    totals, visits = np.zeros((2, _BLOCKS, len(columns)))
    worst, done = np.zeros(len(columns)), 0
    excerpts: list[Excerpt] = []
    for contexts, blocks, first in paths:
        if len(contexts) * held > MAX_HELD:
            raise InputError(
                f"A run of {len(contexts):,} steps over {held:,} hidden states is past the limit "
                f"of {MAX_HELD:,} beliefs. Use fewer contexts, or a shorter record."
            )
        prior = np.tile(player.prior, (contexts.shape[1], 1))
        sights, there = player.play(contexts, first, random), contexts[:, :, None] == columns
        found, silent = beliefs(prior, sights, len(contexts), columns, offline)
        step, path, column = np.nonzero(there)
        np.add.at(totals, (blocks[step, path], column), found[there])
        np.add.at(visits, (blocks[step, path], column), 1)
        worst = np.maximum(worst, found.max(axis=(0, 1)))
        if room := _EXCERPT_STEPS - sum(len(each.silent) for each in excerpts):
            excerpts.append(Excerpt._make(each[:room, 0].copy() for each in (found, there, silent)))
        done += contexts.size
        if progress:
            progress(done, count)
    learned = tuple(
        Learned(
            name,
            float(chain.prior[columns[place]]),
            *_mean_and_error(totals[:, place], visits[:, place]),
            float(worst[place]),
            int(visits[:, place].sum()),
        )
        for place, name in enumerate(sensitive)
    )
    return count, learned, Excerpt(*map(np.concatenate, zip(*excerpts, strict=True)))


def _mean_and_error(totals: Floats, visits: Floats) -> tuple[float | None, float | None]:
    if not visits.any():
        return None, None
    mean, blocks = float(totals.sum() / visits.sum()), np.count_nonzero(visits)
    if blocks == 1:
        return mean, None
    squares = float(np.square(totals - mean * visits).sum())
    return mean, math.sqrt(squares * blocks / (blocks - 1)) / float(visits.sum())


def _drawn(
    chain: Chain, steps: int, states: int, random: np.random.Generator
) -> tuple[int, _Paths]:
    """Paths from the prior, many side by side, of at least `steps` steps in all."""
    count = max(steps // _PATH_STEPS, 1)
    length = math.ceil(steps / count)
    width = min(max(_USUALLY_HELD // (length * states), 1), 100)
    starts, ends, chances = map(np.array, zip(*sorted(chain.transitions()), strict=True))
    pick_move = Sampler(starts, chances)

    def group(paths: Integers) -> tuple[Integers, Integers, int]:
        contexts = np.empty((length, len(paths)), dtype=np.intp)
        contexts[0] = random.choice(len(chain), len(paths), p=chain.prior)
        for step in range(1, length):
            contexts[step] = ends[pick_move(contexts[step - 1], random)]
        places = paths * length + np.arange(length)[:, None]
        return contexts, places * _BLOCKS // (count * length), 0

    return count * length, map(group, np.array_split(np.arange(count), math.ceil(count / width)))


def _replayed(chain: Chain, trace: Steps, steps: int, states: int) -> tuple[int, _Paths]:
    """Each run of a trace. A short trace is replayed with fresh coins, up to `steps` in all."""
    positions = {name: position for position, name in enumerate(chain.contexts)}
    numbering = np.array([positions.get(name, UNKNOWN) for name in trace.labels], dtype=np.intp)
    present = trace.slots
    if len(present) > MAX_STEPS:
        raise InputError(
            f"The trace has {len(present):,} steps, and the limit for an observer is "
            f"{MAX_STEPS:,}. Keep a shorter period, or use longer slots."
        )
    contexts = numbering[trace.contexts]
    if (contexts == UNKNOWN).all():
        raise InputError("The trace holds none of the chain's contexts. Is it this user's?")
    if (contexts == UNKNOWN).any():
        message = "The trace has contexts that the chain lacks. Each such step is a silent one."
        warn(message)
    replays = max(min(min(steps, _USUALLY_HELD // states) // len(present), _MOST_REPLAYS), 1)
    # Replays share their blocks: they add coins, and no more of the user's life.
    blocks = np.arange(len(present)) * _BLOCKS // len(present)
    breaks = np.flatnonzero(np.diff(present) > 1) + 1
    runs = zip(*(np.split(each, breaks) for each in (contexts, blocks, present)), strict=True)
    paths = (
        (np.tile(run[:, None], replays), np.tile(block[:, None], replays), int(slots[0]))
        for run, block, slots in runs
    )
    return replays * len(present), paths
