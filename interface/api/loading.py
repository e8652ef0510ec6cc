"""`load_policy` and `load_policies`: whatever `save_policy` saved."""

from collections.abc import Iterator
from dataclasses import replace

from privgame.inputs.paths import PathLike
from privgame.models.context.policy import Policy
from privgame.models.context.results import StageResult
from privgame.models.context.stage import Stage
from privgame.models.context.statements import PolicyStatement
from privgame.models.errors import InputError, located
from privgame.models.maxmin.declared import DeclaredResult
from privgame.models.maxmin.dynamics import Arrays
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.results import Mixture, distribution_fault
from privgame.models.maxmin.statements import GameStatement
from privgame.models.maxmin.strategies import StochasticPolicy
from privgame.saved import policies
from privgame.saved.users import source

Loaded = Policy | StageResult | DeclaredResult | StochasticPolicy


def load_policy(path: PathLike, user: str | None = None) -> Loaded:
    """Load a saved policy, or a stage's result. A file with many users needs a name."""
    return _loaded(policies.load_statement(path, user), path)


def load_policies(path: PathLike) -> list[Loaded]:
    """Load every user's policy. Actions are checked to be feasible; `prove` checks the rest."""
    return [_loaded(statement, path) for statement in policies.load_statements(path)]


def _loaded(statement: policies.AnyStatement, path: PathLike) -> Loaded:
    if isinstance(statement, PolicyStatement):
        return policies.context_policy(statement, path)
    with located(source(path, statement.user)):
        if isinstance(statement, GameStatement):
            return _checked(statement.policy)
        stage = statement.result.stage
        rules = stage if isinstance(stage, Stage) else stage.form.user
        for fault in _faults(rules, statement.result.draws):
            raise InputError(f"{fault}.")
        return statement.result


def _checked(policy: StochasticPolicy) -> StochasticPolicy:
    """The game may be solved again, so its chances are checked as those of a new one are."""
    from privgame.api.stochastic import StochasticGame

    game, dynamics = policy.game, policy.game.dynamics
    for step, profile in enumerate(policy.profiles):
        for entry, place in enumerate(profile.places.tolist()):
            for fault in _faults(dynamics.players(place)[0], profile.draws(entry)):
                raise InputError(f"{game.where(place, step)}: {fault}.")
    time = (game.discount, game.horizon)
    if isinstance(dynamics, Arrays):
        rebuilt = StochasticGame.from_arrays(dynamics.rewards, dynamics.transitions, *time)
    else:
        stages = dict(zip(game.states, dynamics.stages, strict=True))
        rebuilt = StochasticGame.from_stages(stages, *time)
    return replace(policy, game=rebuilt)


def _faults(rules: Polytope | Stage, draws: Mixture) -> Iterator[str]:
    if fault := distribution_fault(draws):
        yield fault
    for _, point in draws:
        if violation := rules.violation(point):
            yield f"the action is infeasible: {violation}"
