"""A model from labelled rows: quantise each mechanism's columns, count, and smooth.

A pair (s, u) with few rows borrows from all the rows of its u, and those from the whole table:

    q(z | a, s, u) = (n(a, s, u, z) + m · q(z | a, u)) / (n(s, u) + m)

where m is the smoothing. So no observation is ever impossible, and a pair that was never seen
looks like the typical secret.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.cluster.vq import kmeans

from privgame.models.active.model import Model, check_size, generator
from privgame.models.active.quantiser import Cells, Column, Quantiser, coordinates
from privgame.models.active.recording import Fit, Recording
from privgame.models.checks import Flags, Floats, Integers, number, positive, whole
from privgame.models.errors import InputError

LEVELS, SMOOTHING, HOLDOUT = 12, 4.0, 0.3
_MOST_LEVELS = 1000
_MOST_CATEGORIES = 200
_KNOTS = 33
_MOST_ROWS_CLUSTERED = 20_000
_PRIOR_COUNT = 0.5


def estimate(
    secret: Sequence[str],
    useful: Sequence[str],
    mechanisms: Mapping[str, Mapping[str, Cells]],
    *,
    levels: int = LEVELS,
    smoothing: float = SMOOTHING,
    holdout: float = HOLDOUT,
    seed: int | None = 0,
) -> Fit:
    """Fit on all but the share `holdout` of each pair's rows, which is chosen at random."""
    levels = whole("The number of levels", levels, 2, _MOST_LEVELS)
    smoothing = positive("The smoothing", smoothing)
    if number("The holdout", holdout, 0, 1) == 1:
        raise InputError("The holdout must be below 1, or no row is left to fit.")
    rng = generator(seed)
    (secrets, s), (values, u) = _encode(secret), _encode(useful)
    check_size(len(mechanisms), len(secrets), len(values), levels)
    pairs = s * len(values) + u
    held = _hold_out(pairs, float(holdout), rng)

    quantisers, likelihood, observations = [], [], []
    for columns in mechanisms.values():
        quantiser = _quantiser(columns, np.flatnonzero(~held), levels, rng)
        seen = quantiser.observations(columns)
        shape = (len(secrets), len(values), len(quantiser.centres))
        counts = np.bincount((pairs * shape[2] + seen)[~held], minlength=np.prod(shape))
        quantisers.append(quantiser)
        likelihood.append(_smoothed(counts.reshape(shape), smoothing))
        observations.append(seen[held])
    prior = np.bincount(pairs[~held], minlength=len(secrets) * len(values)) + _PRIOR_COUNT
    model = Model(
        (prior / prior.sum()).reshape(len(secrets), len(values)),
        likelihood,
        secrets=secrets,
        useful=values,
        mechanisms=mechanisms,
        quantisers=quantisers,
    )
    return Fit(model, Recording(s[held], u[held], np.column_stack(observations)))


def _encode(cells: Sequence[str]) -> tuple[list[str], Integers]:
    """The distinct labels, whole numbers first and by size, and each cell's position there."""
    names = sorted(set(cells), key=lambda name: (len(name) if name.isdigit() else np.inf, name))
    positions = {name: index for index, name in enumerate(names)}
    return names, np.array([positions[cell] for cell in cells])


def _hold_out(pairs: Integers, share: float, rng: np.random.Generator) -> Flags:
    order = np.lexsort((rng.random(len(pairs)), pairs))
    ranked = pairs[order]
    place = np.arange(len(pairs)) - np.searchsorted(ranked, ranked)
    held = np.empty(len(pairs), dtype=bool)
    held[order] = place < np.floor(share * np.bincount(pairs)[ranked])
    return held


def _quantiser(
    table: Mapping[str, Cells], rows: Integers, levels: int, rng: np.random.Generator
) -> Quantiser:
    columns = tuple(_column(name, cells, rows) for name, cells in table.items())
    if len(rows) > _MOST_ROWS_CLUSTERED:
        rows = rng.choice(rows, _MOST_ROWS_CLUSTERED, replace=False)
    points = coordinates(columns, {name: _take(cells, rows) for name, cells in table.items()})
    centres = np.unique(points, axis=0)
    if len(centres) > levels:
        spread = centres[np.argsort(centres.sum(axis=1), kind="stable")]
        start = spread[((np.arange(levels) + 0.5) / levels * len(spread)).astype(int)]
        centres = np.unique(kmeans(points, start)[0].clip(0, 1), axis=0)
    return Quantiser(columns, centres)


def _column(name: str, cells: Cells, rows: Integers) -> Column:
    if isinstance(cells, list):
        categories = sorted({cells[row] for row in rows})
        if len(categories) > _MOST_CATEGORIES:
            raise InputError(
                f"Column {name!r} holds {len(categories):,} different texts, such as "
                f"{categories[-1]!r:.40}, and the limit is {_MOST_CATEGORIES}. Group them, or turn "
                "them into numbers."
            )
        return Column(name, categories=tuple(categories))
    known = cells[rows][np.isfinite(cells[rows])]
    if not len(known):
        raise InputError(f"Column {name!r} has no value in the rows that are fitted.")
    knots = np.quantile(known, np.linspace(0, 1, _KNOTS), method="inverted_cdf")
    return Column(name, knots=tuple(knots.tolist()))


def _take(cells: Cells, rows: Integers) -> Cells:
    return [cells[row] for row in rows] if isinstance(cells, list) else cells[rows]


def _smoothed(counts: Integers, smoothing: float) -> Floats:
    estimate: Floats = np.full(counts.shape[2], 1 / counts.shape[2])
    for level in (counts.sum(axis=(0, 1)), counts.sum(axis=0), counts):
        estimate = (level + smoothing * estimate) / (level.sum(axis=-1, keepdims=True) + smoothing)
    return estimate
