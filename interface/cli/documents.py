"""What `--json` prints of one answer. A cohort's policies are printed as their file instead."""

from functools import singledispatch

from privgame.models.context.stage import ContextResult
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.stage import StageResult

_SENSES = {1: "maximize", -1: "minimize"}


@singledispatch
def document(answer: object) -> dict[str, object]:
    raise TypeError(answer)


@document.register
def _policy(policy: MarkovPolicy) -> dict[str, object]:
    game = policy.game
    return {
        "sense": _SENSES[game.sense],
        "discount": game.discount,
        "horizon": game.horizon,
        **_fields(policy, "value", "error_bound", "status", "solver", "states"),
        "values": policy.values.tolist(),
        "policy": [each._asdict() for each in policy.decisions()],
    }


@document.register
def _stage(result: StageResult) -> dict[str, object]:
    mixture = [{"probability": p, "actions": x} for p, x in result.mixture or ()]
    return {
        "sense": _SENSES[result.stage.sense],
        **_fields(result, "value", "lower_bound", "upper_bound", "gap", "status", "solver"),
        "actions": result.actions,
        "mixture": mixture or None,
    }


@document.register
def _context_stage(result: ContextResult) -> dict[str, object]:
    mixture = [{"probability": p, "release": x.tolist()} for p, x in result.draws]
    return {
        **_fields(result, "value", "upper_bound", "gap", "accuracy", "leak", "status", "solver"),
        "release": None if result.release is None else result.release.tolist(),
        **({"mixture": mixture} if result.stage.mixed else {}),
        "attack": result.attack.tolist(),
        "sensors": result.stage.sensors,
    }


def _fields(answer: object, *names: str) -> dict[str, object]:
    return {name: getattr(answer, name) for name in names}
