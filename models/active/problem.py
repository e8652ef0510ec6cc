"""The user's problem, equations (2) and (3), and its repair by a bound on the risk."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from privgame.models.active.beliefs import Array, crosses, entropy
from privgame.models.active.model import Model
from privgame.models.checks import Floats, number, one_of, whole
from privgame.models.errors import InputError
from privgame.models.limits import MAX_HORIZON

Utility = Literal["belief", "information"]
UTILITIES: tuple[Utility, ...] = get_args(Utility)
DEFAULT_HORIZON = 2000


class Budgets(NamedTuple):
    """Risk constraints: weights @ P(cross and S = s) ≤ limits."""

    weights: Floats  # [constraint, s]
    limits: Floats  # [constraint]


@dataclass(frozen=True)
class Problem:
    """Release until the adversary's confidence in some secret reaches the limit, or the horizon.

    With `risk`, the user may also stop, and the chance of ever reaching the limit is at most
    that. `risk_per_secret` bounds the same chance given each value of the secret.
    """

    model: Model
    """What both sides know."""
    confidence_limit: float
    """An episode ends when some secret is this likely, to within 1e-12."""
    utility: Utility = "belief"
    """Either "belief", the final confidence in U, or "information" about U in nats."""
    horizon: int = DEFAULT_HORIZON
    """The most releases in an episode."""
    risk: float | None = None
    risk_per_secret: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, Model):
            raise InputError(f"A problem needs a Model, not {self.model!r:.60}.")
        one_of("utility", self.utility, UTILITIES)
        vars(self).update(
            confidence_limit=number("The confidence limit", self.confidence_limit, 0, 1),
            horizon=whole("The horizon", self.horizon, 1, MAX_HORIZON),
        )
        for name in ("risk", "risk_per_secret"):
            if (given := getattr(self, name)) is not None:
                vars(self)[name] = number(f"The {name.replace('_', ' ')}", given, 0, 1)
        secret = self.model.prior.sum(axis=1)
        if self.crosses(secret):
            raise InputError(
                f"The prior is already at or past the confidence limit {self.confidence_limit:g}: "
                f"it gives the secret {self.model.secrets[secret.argmax()]!r} the probability "
                f"{secret.max():.6g} before anything is released. Choose a higher limit."
            )

    @property
    def may_stop(self) -> bool:
        """Whether a risk is set, and so a policy may stop by choice."""
        return self.risk is not None or self.risk_per_secret is not None

    @cached_property
    def ceiling(self) -> float:
        """The utility of knowing U for certain."""
        return 1.0 if self.utility == "belief" else float(entropy(self.model.prior.sum(axis=0)))

    @cached_property
    def budgets(self) -> Budgets:
        """The bounds on the risk, as linear constraints."""
        secret = self.model.prior.sum(axis=1)
        rows, limits = [], []
        if self.risk is not None:
            rows.append(np.ones_like(secret))
            limits.append(self.risk)
        if self.risk_per_secret is not None:
            for index in np.flatnonzero(secret):
                rows.append((np.arange(len(secret)) == index) / secret[index])
                limits.append(self.risk_per_secret)
        return Budgets(np.reshape(rows, (-1, len(secret))), np.array(limits, dtype=np.float64))

    def crosses(self, secret: Array) -> Array:
        """Whether this marginal of S has reached the limit: equation (3)."""
        return crosses(secret, self.confidence_limit)

    def payoff(self, useful: Array) -> Array:
        """The utility of ending with this marginal of U.

        By the chain rule (5), the mutual information summed over the steps has the same mean as
        the fall in the entropy of U from first to last. So both utilities are paid at the end.
        """
        return useful.max(axis=0) if self.utility == "belief" else self.ceiling - entropy(useful)
