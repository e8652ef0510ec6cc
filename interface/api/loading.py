"""`load_policy` and `load_policies`: whatever `save_policy` saved."""

from dataclasses import replace
from typing import cast

from privgame.inputs.paths import PathLike
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.stage import StageResult
from privgame.saved.form_schema import Json
from privgame.saved.policies import POLICIES, opened


def load_policy(path: PathLike, user: str | None = None) -> MarkovPolicy | StageResult:
    """Load a saved policy, or a stage's result. A file with many users needs a name.

    Its game is checked as a new one is, and its actions to be allowed. `prove` checks the rest.
    """
    return _loaded(POLICIES.entry(path, user), path)


def load_policies(path: PathLike) -> list[MarkovPolicy | StageResult]:
    """Load every user's policy from a file, as `load_policy` loads one."""
    return [_loaded(given, path) for given in POLICIES.entries(path).values()]


def _loaded(given: Json, path: PathLike) -> MarkovPolicy | StageResult:
    with opened(given, path) as entry:
        if entry.kind != "stochastic_game":
            return entry.load()
        from privgame.api.stochastic import StochasticGame  # Checking its chances takes a solver.

        policy = cast(MarkovPolicy, entry.load())
        return replace(policy, game=StochasticGame.checked(policy.game))
