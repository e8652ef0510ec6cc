"""What the user and the adversary both know: a prior, and each mechanism's statistics."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.active.beliefs import logarithm, normalised
from privgame.models.active.quantiser import Quantiser
from privgame.models.checks import Floats, frozen, label, labels, numbers, whole
from privgame.models.errors import InputError, warn
from privgame.models.wording import nearest

MAX_LIKELIHOODS = 2_000_000
MAX_MECHANISMS = 10_000
_ROUNDING = 0.02 + 1e-12  # as in 0.33, 0.33, 0.33
_NOT_WORTH_A_NOTE = 1e-6
_ALREADY_SCALED = 1e-14  # Scaling again would move the last digit each time a file is read.


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Model:
    """A secret S, a useful variable U, and mechanisms a that release z with chance q(z | a, s, u).

    `prior` is indexed [s][u], and `likelihood` [a][s][u][z]. Mechanisms may differ in their number
    of observations; the shorter are padded with observations that never occur. A model fitted to
    a table also has `quantisers`, one for each mechanism, that turn readings into observations.
    """

    prior: Floats
    likelihood: Floats
    secrets: tuple[str, ...]
    """The names of the values of S."""
    useful: tuple[str, ...]
    """The names of the values of U."""
    mechanisms: tuple[str, ...]
    """The names of the mechanisms."""
    quantisers: tuple[Quantiser, ...]

    def __init__(
        self,
        prior: ArrayLike,
        likelihood: Iterable[ArrayLike],
        *,
        secrets: Iterable[object] | None = None,
        useful: Iterable[object] | None = None,
        mechanisms: Iterable[object] | None = None,
        quantisers: Sequence[Quantiser] = (),
    ) -> None:
        joint = numbers("prior", prior, least=0)
        if joint.ndim != 2 or not joint.size:
            raise InputError("prior must be a table [secret][useful] of probabilities.")
        table = _stacked(likelihood, joint.shape)
        secrets = _names("secrets", secrets, "s", joint.shape[0])
        useful = _names("useful", useful, "u", joint.shape[1])
        mechanisms = _names("mechanisms", mechanisms, "a", len(table))
        if quantisers and (
            len(quantisers) != len(table)
            or any(len(each.centres) > table.shape[3] for each in quantisers)
        ):
            raise InputError("quantisers must be one a mechanism, with a centre an observation.")

        def row(a: int, s: int, u: int) -> str:
            return (
                f"likelihood[{a}][{s}][{u}] (mechanism {mechanisms[a]!r}, "
                f"secret {secrets[s]!r}, useful {useful[u]!r})"
            )

        vars(self).update(
            prior=_scaled(joint.reshape(1, -1), lambda _: "prior").reshape(joint.shape),
            likelihood=_scaled(table, row),
            secrets=secrets,
            useful=useful,
            mechanisms=mechanisms,
            quantisers=tuple(quantisers),
        )

    def __repr__(self) -> str:
        mechanisms, secrets, useful, observations = self.likelihood.shape
        return f"Model({secrets=}, {useful=}, {mechanisms=}, {observations=})"

    @property
    def observations(self) -> int:
        """The most observations that a mechanism has."""
        return int(self.likelihood.shape[3])

    def position(self, mechanism: str | int) -> int:
        """The index of a mechanism that is given by its name or its index."""
        if not isinstance(mechanism, str):
            return whole("A mechanism's index", mechanism, 0, len(self.mechanisms) - 1)
        if label(mechanism) not in self.mechanisms:
            raise InputError(f"No mechanism is {mechanism!r}.{nearest(mechanism, self.mechanisms)}")
        return self.mechanisms.index(label(mechanism))

    def checked(self, beliefs: ArrayLike) -> Floats:
        """A user's batch of beliefs, as an array [n, s, u] in which each sums to 1."""
        batch = numbers("beliefs", beliefs, least=0)
        if batch.shape[1:] != self.prior.shape:
            raise InputError(
                f"beliefs must have the shape [n, {len(self.secrets)}, {len(self.useful)}], "
                f"not {list(batch.shape)}."
            )
        rows = batch.reshape(-1, self.prior.size)
        return _scaled(rows, lambda index: f"beliefs[{index}]").reshape(batch.shape)

    def update(self, belief: ArrayLike, mechanism: str | int, observation: int) -> Floats:
        """The belief [s, u] once a mechanism has released an observation: equation (4)."""
        before = logarithm(self.checked([np.asarray(belief)])[0])
        return np.exp(self.log_update(before, self.position(mechanism), observation))

    def log_update(self, log_belief: Floats, mechanism: int, observation: int) -> Floats:
        """`update` on the logarithm of a belief, which a long episode cannot underflow."""
        observation = whole("An observation", observation, 0, self.observations - 1)
        weights = log_belief + logarithm(self.likelihood[mechanism, :, :, observation])
        if np.isneginf(weights).all():
            shown = np.array2string(np.exp(log_belief), precision=3, threshold=20)
            raise InputError(
                f"Observation {observation} of mechanism {self.mechanisms[mechanism]!r} is "
                f"impossible: the model gives it no chance under the belief "
                f"{' '.join(shown.split())}."
            )
        result: Floats = normalised(weights[None])[0]
        return result


def paper_model(seed: int = 0) -> Model:
    """The synthetic instance of the paper's section 5.2, with its widths σ drawn from a seed.

    The paper gives no grid; ours is 21 points on [−3, 6].
    """
    widths = generator(seed).uniform(0.5, 1.5, (3, 3, 3))
    means = np.zeros((3, 3, 3))
    for mechanism in range(3):
        means[mechanism, 2 - mechanism] = (1, 2, 3)
    density = np.exp(-0.5 * ((np.linspace(-3, 6, 21) - means[..., None]) / widths[..., None]) ** 2)
    return Model(np.full((3, 3), 1 / 9), density / density.sum(axis=3, keepdims=True))


def generator(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else whole("The seed", seed, 0, 2**64 - 1))


def check_size(mechanisms: int, secrets: int, useful: int, observations: int) -> None:
    if mechanisms * secrets * useful * observations > MAX_LIKELIHOODS:
        raise InputError(
            f"{mechanisms:,} mechanisms × {secrets:,} secrets × {useful:,} useful values × "
            f"{observations:,} observations is more than the {MAX_LIKELIHOODS:,} likelihoods that "
            "a model may have. Group some values, or use fewer observations."
        )


def _names(name: str, given: Iterable[object] | None, prefix: str, count: int) -> tuple[str, ...]:
    names = (f"{prefix}{index}" for index in range(count)) if given is None else given
    return labels(name, names, count)


def _stacked(likelihood: Iterable[ArrayLike], shape: tuple[int, ...]) -> Floats:
    if not np.iterable(likelihood):
        raise InputError("likelihood must be a list [mechanism][secret][useful][observation].")
    blocks = []
    for index, entry in enumerate(likelihood):
        if index == MAX_MECHANISMS:
            raise InputError(f"likelihood has more than the limit of {index:,} mechanisms.")
        block = numbers(f"likelihood[{index}]", entry, least=0)
        if block.ndim != 3 or block.shape[:2] != shape or not block.size:
            raise InputError(
                f"likelihood[{index}] has the shape {list(block.shape)}, but the prior calls for "
                f"[{shape[0]} secrets, {shape[1]} useful values, observations]."
            )
        blocks.append(block)
    if not blocks:
        raise InputError("likelihood is empty: a model needs at least one mechanism.")
    size = (len(blocks), shape[0], shape[1], max(block.shape[2] for block in blocks))
    check_size(*size)
    table = np.zeros(size)
    for padded, block in zip(table, blocks, strict=True):
        padded[..., : block.shape[2]] = block
    return table


def _scaled(rows: Floats, name: Callable[..., str]) -> Floats:
    """Distributions along the last axis. Rounding is forgiven; `name` describes a faulty row."""
    with np.errstate(over="ignore"):
        sums = rows.sum(axis=-1)
    misses = np.abs(sums - 1)
    if misses.max(initial=0) <= _ALREADY_SCALED:
        return frozen(rows)
    worst = np.unravel_index(misses.argmax(), misses.shape)
    fault = f"{name(*map(int, worst))} sums to {sums[worst]:.6g}, not 1"
    if misses[worst] > _ROUNDING:
        raise InputError(f"{fault}.")
    if misses[worst] > _NOT_WORTH_A_NOTE:
        warn(f"{fault}; such rows were scaled.")
    return frozen(rows / sums[..., None])
