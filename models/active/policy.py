"""Policies: from the adversary's belief to the chance of each mechanism, and of stopping."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.active import beliefs as bayes
from privgame.models.active.problem import Problem
from privgame.models.checks import Floats, Integers, frozen, numbers, whole
from privgame.models.errors import InputError, warn
from privgame.models.limits import MAX_HORIZON

_SUMS_TO_ONE = 1e-6
_SAME_IN_SINGLE_PRECISION = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Policy(ABC):
    """A rule for one problem. It is plain data, and acts with NumPy alone."""

    problem: Problem
    """The problem that it is for."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.problem!r})"

    def probabilities(self, beliefs: ArrayLike, step: ArrayLike | None = None) -> Floats:
        """From beliefs [n, s, u] to chances [n, mechanisms + 1]; the last is that of stopping.

        `step` counts the releases so far, as one number or as one for each belief. A belief that
        has reached the limit, or a step that has reached the horizon, always stops.
        """
        batch = self.problem.model.checked(beliefs)
        steps = self._implied_steps(batch) if step is None else _steps(step, len(batch))
        live = ~self.problem.crosses(bayes.secret_marginal(batch)) & (steps < self.problem.horizon)
        result = self._certainly(np.full(len(batch), -1))
        for each in np.unique(steps[live]):
            rows = live & (steps == each)
            result[rows] = self.decide(batch[rows], int(each))
        return result

    @abstractmethod
    def decide(self, beliefs: Floats, step: int) -> Floats:
        """As `probabilities`, for beliefs known to be valid, in episodes that have not ended."""

    def _implied_steps(self, beliefs: Floats) -> Integers:
        """The steps to assume when the caller gives none."""
        return np.zeros(len(beliefs), dtype=np.intp)

    def _certainly(self, choices: Integers) -> Floats:
        result = np.zeros((len(choices), len(self.problem.model.mechanisms) + 1))
        result[np.arange(len(choices)), choices] = 1
        return result


@dataclass(frozen=True, eq=False, repr=False)
class RandomPolicy(Policy):
    """The same chances at every step, whatever has been seen."""

    weights: Floats
    """The chance of each mechanism."""

    def __post_init__(self) -> None:
        weights = numbers("probabilities", self.weights, 0, 1e300)
        count = len(self.problem.model.mechanisms)
        if weights.shape != (count,) or not weights.any():
            raise InputError(f"probabilities must be {count} numbers, one a mechanism, not all 0.")
        vars(self)["weights"] = frozen(weights / weights.sum())

    def decide(self, beliefs: Floats, step: int) -> Floats:
        return np.tile(np.append(self.weights, 0), (len(beliefs), 1))


@dataclass(frozen=True, eq=False, repr=False)
class LookaheadPolicy(Policy):
    """The mechanism with the most information about U, less its information about S."""

    def decide(self, beliefs: Floats, step: int) -> Floats:
        model = self.problem.model
        choices = np.empty(len(beliefs), dtype=np.intp)
        for rows in bayes.batches(len(beliefs), model.likelihood.size):
            ahead = bayes.outlook(model.likelihood, beliefs[rows])
            # Today's entropies are the same for every mechanism, so only tomorrow's are compared.
            score = ahead.expected(bayes.entropy(ahead.secret) - bayes.entropy(ahead.useful))
            choices[rows] = score.argmax(axis=1)
        return self._certainly(choices)


@dataclass(frozen=True, eq=False, repr=False)
class FunctionPolicy(Policy):
    """A user's function of (beliefs, step). It may leave out the column for stopping."""

    function: Callable[[Floats, int], ArrayLike]
    """Gives a row of chances for each belief."""

    def decide(self, beliefs: Floats, step: int) -> Floats:
        count = len(self.problem.model.mechanisms)
        chances = numbers("the policy's answer", self.function(beliefs, step), least=0)
        if chances.shape == (len(beliefs), count):
            chances = np.column_stack([chances, np.zeros(len(beliefs))])
        return _distributions("The policy's answer", chances, (len(beliefs), count + 1))


@dataclass(frozen=True, eq=False, repr=False)
class TablePolicy(Policy):
    """For each step, the beliefs that can arise there, and the chances at each."""

    beliefs: tuple[Floats, ...]
    """By step, the beliefs [n, s, u]."""
    chances: tuple[Floats, ...]
    """By step, the chances [n, mechanisms + 1] at those beliefs."""

    def __post_init__(self) -> None:
        model = self.problem.model
        if not 0 < len(self.beliefs) == len(self.chances) <= self.problem.horizon:
            raise InputError("A table policy needs beliefs and chances, for steps in its horizon.")
        beliefs = tuple(map(model.checked, self.beliefs))
        chances = tuple(
            _distributions(
                f"chances[{step}]",
                numbers(f"chances[{step}]", rows, least=0),
                (len(beliefs[step]), len(model.mechanisms) + 1),
            )
            for step, rows in enumerate(self.chances)
        )
        vars(self).update(beliefs=beliefs, chances=chances)

    def decide(self, beliefs: Floats, step: int) -> Floats:
        step = min(step, len(self.beliefs) - 1)
        rows = self._find(beliefs, step)
        known = self.beliefs[step]
        for index in np.flatnonzero(rows < 0):
            rows[index] = np.abs(known - beliefs[index]).sum(axis=(1, 2)).argmin()
        result = self.chances[step][rows]
        unplanned = np.abs(known[rows] - beliefs).max(axis=(1, 2)) > _SAME_IN_SINGLE_PRECISION
        if unplanned.any():
            action = "stops" if self.problem.may_stop else "acts as at the nearest that can"
            warn(f"A belief cannot arise at its step of this plan, so the policy {action}.")
            if self.problem.may_stop:
                result[unplanned] = self._certainly(np.array([-1]))
        return result

    def _implied_steps(self, beliefs: Floats) -> Integers:
        steps = np.zeros(len(beliefs), dtype=np.intp)
        for step in reversed(range(len(self.beliefs))):
            steps[self._find(beliefs, step) >= 0] = step
        return steps

    @cached_property
    def _index(self) -> list[tuple[Floats, Integers]]:
        keys = map(bayes.sort_keys, self.beliefs)
        return [(np.sort(each), np.argsort(each)) for each in keys]

    def _find(self, beliefs: Floats, step: int) -> Integers:
        """Each belief's row in the table of this step, or −1."""
        keys, order = self._index[step]
        above = np.searchsorted(keys, bayes.sort_keys(beliefs))
        rows = np.full(len(beliefs), -1)
        for neighbour in (above - 1, above):
            candidates = order[neighbour.clip(0, len(order) - 1)]
            rows = np.where(bayes.same(self.beliefs[step][candidates], beliefs), candidates, rows)
        return rows


def _steps(step: ArrayLike, count: int) -> Integers:
    steps = numbers("step", step)
    if steps.shape not in ((), (count,)):
        raise InputError(f"step must be one number, or one for each of the {count} beliefs.")
    for each in np.unique(steps):
        whole("step", float(each), 0, MAX_HORIZON)
    return np.broadcast_to(steps.astype(np.intp), count)


def _distributions(name: str, chances: Floats, shape: tuple[int, int]) -> Floats:
    if chances.shape != shape:
        raise InputError(f"{name} must have the shape {list(shape)}, not {list(chances.shape)}.")
    if chances.max() > 1 + _SUMS_TO_ONE or np.abs(chances.sum(axis=1) - 1).max() > _SUMS_TO_ONE:
        raise InputError(f"{name} has a row that does not sum to 1.")
    return chances
