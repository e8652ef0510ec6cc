"""How `privgame verify` shows each kind of counterexample, as JSON and as text."""

from privgame.cli import output
from privgame.cli.search_options import STAGE_NUMBERS
from privgame.models.maxmin.results import mean_release
from privgame.validation.checks.family import Trial
from privgame.validation.checks.game_judging import GameCounterexample
from privgame.validation.checks.stage_search import Counterexample

Found = Counterexample | GameCounterexample | Trial


def of_stage(found: Counterexample) -> dict[str, object]:
    return {
        "weights": found.stage.weights.tolist(),
        **{name: getattr(found.stage, name) for name in STAGE_NUMBERS},
        **_figures(found),
        "claimed_release": None if found.release is None else found.release.tolist(),
        "optimal_release": mean_release(found.solved.draws).tolist(),
    }


def of_game(found: GameCounterexample) -> dict[str, object]:
    from privgame.saved.scenarios import scenario_of

    return {"game": scenario_of(found.game), "state": found.state, **_figures(found)}


def of_family(found: Trial) -> dict[str, object]:
    return {"parameters": found.parameters, **_figures(found)}


def show(found: Found, entry: dict[str, object]) -> None:
    output.say(f"Counterexample: {found.reason}.\n")
    if isinstance(found, Counterexample):
        _show_stage(found)
    elif isinstance(found, GameCounterexample):
        _show_game(found)
    else:
        output.say(found.where)
    figure = "payoff" if isinstance(found, Counterexample) else "figure"
    claimed = "none" if found.claimed is None else f"{found.claimed:.9f}"
    output.say(f"\nformula's {figure}  {claimed}\noptimal {figure}    {found.optimal:.9f}\n")
    if "scenario" in entry:
        output.say(f"The game is in {entry['scenario']}, which `privgame solve` reads.")
    output.say(f"To repeat it:\n  {entry['command']}")


def _figures(found: Found) -> dict[str, object]:
    return {"reason": found.reason, "claimed": found.claimed, "optimal": found.optimal}


def _show_stage(found: Counterexample) -> None:
    stage = found.stage
    output.say(", ".join(f"{name} {getattr(stage, name):g}" for name in STAGE_NUMBERS) + "\n")
    theirs = [None] * len(stage.sensors) if found.release is None else found.release
    kind = "mean release" if found.solved.mixture else "release"
    rows = zip(stage.sensors, stage.weights, theirs, mean_release(found.solved.draws), strict=True)
    output.print_table(["sensor", "weight", f"formula's {kind}", f"optimal {kind}"], rows)


def _show_game(found: GameCounterexample) -> None:
    game, policy = found.game, found.solved.policy
    settings = {name: value for name, value in game.settings().items() if value is not None}
    output.say(", ".join(f"{name} {value}" for name, value in settings.items()) + "\n")
    rows = [(game.state_name(*at), policy.prices[at], policy.values[at]) for at in policy.states()]
    output.print_table(["state", "optimal price", "optimal value"], rows)
