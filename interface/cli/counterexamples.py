"""How `privgame verify` shows a counterexample, as JSON and as text."""

import numpy as np

from privgame.cli import output
from privgame.models.maxmin.results import mean_release
from privgame.models.maxmin.stage import BaseStage
from privgame.validation.checks.trials import Trial


def as_json(found: Trial) -> dict[str, object]:
    entry = {key: getattr(found, key) for key in ("reason", "claimed", "optimal", "state")}
    if isinstance(found.game, BaseStage):
        entry["claimed_release"] = None if found.release is None else found.release.tolist()
        entry["optimal_release"] = mean_release(found.solved.draws).tolist()
    return entry


def show(found: Trial) -> None:
    output.say(f"Counterexample: {found.reason}.\n\n{found.where}\n")
    game, solved = found.game, found.solved
    if isinstance(game, BaseStage):
        names, mean = game.names[0], "mean " * game.mixed
        columns = {"variable": names, f"formula's {mean}release": found.release}
        columns[f"optimal {mean}release"] = mean_release(solved.draws)
        given = {title: each for title, each in columns.items() if each is not None}
        output.print_table([*given], zip(*given.values(), strict=True))
    else:
        values = zip(map(game.where, range(len(game.states))), np.ravel(solved.values), strict=True)
        output.print_table(["state", "optimal value"], values)
    claimed = "none" if found.claimed is None else f"{found.claimed:.9g}"
    output.say(f"\nformula's figure  {claimed}\noptimal figure    {found.optimal:.9g}\n")
