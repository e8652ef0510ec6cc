"""`load_policy` and `load_policies`: whatever `save_policy` saved."""

from dataclasses import replace

from privgame.inputs.paths import PathLike
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, located
from privgame.models.maxmin.arrays import Arrays
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.moves import Stages
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.results import Draw, distribution_fault
from privgame.models.maxmin.rules import check_terms
from privgame.models.maxmin.stage import StageResult
from privgame.models.maxmin.statements import Statement
from privgame.saved import policies
from privgame.saved.users import source


def load_policy(path: PathLike, user: str | None = None) -> MarkovPolicy | StageResult:
    """Load a saved policy, or a stage's result. A file with many users needs a name.

    Its game is checked as a new one is, and its actions to be allowed. `prove` checks the rest.
    """
    return _loaded(policies.load_statement(path, user), path)


def load_policies(path: PathLike) -> list[MarkovPolicy | StageResult]:
    """Load every user's policy from a file, as `load_policy` loads one."""
    return [_loaded(statement, path) for statement in policies.load_statements(path)]


def _loaded(statement: Statement, path: PathLike) -> MarkovPolicy | StageResult:
    if statement.contexts:
        return policies.context_policy(statement, path)
    policy, game = statement.policy, statement.policy.game
    with located(source(path, policy.user)):
        for stage in game.dynamics.stages if isinstance(game.dynamics, Stages) else ():
            if isinstance(stage, DeclaredStage):
                check_terms(stage.form, sense=stage.sense)
        for step, profile in enumerate(policy.profiles):
            for entry, state in enumerate(profile.states.tolist()):
                if fault := _fault(policy, step, entry):
                    place = "" if statement.result else f"{game.where(state, step)}: "
                    raise InputError(f"{place}{fault}.")
        if statement.result:
            return statement.result
        from privgame.api.stochastic import StochasticGame

        return replace(policy, game=StochasticGame.checked(game))


def _fault(policy: MarkovPolicy, step: int, entry: int) -> str | None:
    dynamics, profile = policy.game.dynamics, policy.profiles[step]
    draws = profile.draws(entry)
    if isinstance(dynamics, Arrays):
        point = draws[0].release
        return distribution_fault(tuple(Draw(chance, point) for chance in point.tolist()))
    stage = dynamics.stage(int(profile.states[entry]))
    assert isinstance(stage, Stage | DeclaredStage)
    rules = stage if isinstance(stage, Stage) else stage.form.user
    violations = (rules.violation(action) for _, action in draws)
    broken = next((f"the action is infeasible: {each}" for each in violations if each), None)
    return distribution_fault(draws) or broken
