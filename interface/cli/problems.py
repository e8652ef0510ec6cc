"""From a command's file and flags to stages and games."""

from dataclasses import asdict, dataclass
from typing import Any

from privgame.cli.options import GameOptions, StageOptions
from privgame.cli.output import note
from privgame.cli.trace_options import TraceOptions
from privgame.models.checks import label
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, listing, nearest


@dataclass(frozen=True)
class Problem:
    """A game for each user, and the keywords of `solve` that a scenario gave."""

    games: dict[str | None, Game]
    solving: dict[str, Any]

    @property
    def never_sensitive(self) -> set[str | None]:
        return {user for user, game in self.games.items() if not game.sensitive}


def stage_from(options: StageOptions, price: float, **fixed: Any) -> Stage:
    settings = {**options.given(), **fixed}
    stage = Stage(price=price, **settings)
    _note_scaling(settings, stage)
    return stage


def problem_from(
    source: str, options: GameOptions, trace: TraceOptions, users: list[str] | None = None
) -> Problem:
    """Read a scenario or a trace. Flags override the file, and `users` picks some users."""
    from privgame.inputs.scenarios import Scenario, is_scenario, read_scenario
    from privgame.inputs.traces import read_traces

    flags = options.given()
    if is_scenario(source):
        scenario = read_scenario(source, trace_options=trace)
    else:
        traces = read_traces(source, **asdict(trace))
        scenario = Scenario({}, {}, {each.user: Chain.fit(each) for each in traces})
    settings = {**scenario.settings, **flags}
    # A scenario's sensor names stay only with as many new weights.
    if "weights" in flags and len(settings.get("sensors") or ()) != len(flags["weights"]):
        settings.pop("sensors", None)
    sensitive = _sensitive(settings.pop("sensitive", None), scenario.chains)

    games = {
        user: Game(chain, sensitive.intersection(chain.contexts), **settings)
        for user, chain in _chosen(scenario.chains, users).items()
    }
    _note_scaling(settings, next(iter(games.values())).stage)
    if safe := [user for user, game in games.items() if not game.sensitive]:
        whose = listing(safe, 50)
        note(f"Never in a sensitive context, so nothing leaks and all is released: {whose}.")
    return Problem(games, scenario.solving)


def _sensitive(given: list[str] | None, chains: dict[str | None, Chain]) -> set[str]:
    contexts = list(dict.fromkeys(name for chain in chains.values() for name in chain.contexts))
    if not given:
        raise InputError(
            f"Name a sensitive context with --sensitive. There are {listing(contexts)}."
        )
    wanted = {label(name) for name in given}
    for unknown in sorted(wanted.difference(contexts)):
        parts = {label(part) for part in unknown.split(",")}
        advice = (
            " Give --sensitive once for each."
            if parts <= set(contexts)
            else nearest(unknown, contexts)
        )
        raise InputError(f"No user has the sensitive context {unknown!r}.{advice}")
    return wanted


def _chosen(chains: dict[str | None, Chain], users: list[str] | None) -> dict[str | None, Chain]:
    if not users:
        return chains
    names = [label(user) for user in users]
    for unknown in (name for name in names if name not in chains):
        known = [user for user in chains if user is not None]
        raise InputError(f"There is no user {unknown!r}.{nearest(unknown, known)}")
    return {name: chains[name] for name in names}


def _note_scaling(settings: dict[str, Any], stage: Stage) -> None:
    given = settings.get("weights", [1.0])
    total = sum(given.values() if isinstance(given, dict) else given)
    if abs(total - 1) > 1e-9:
        shown = ", ".join(f"{each:.4g}" for each in stage.weights[:8]) + ", ..." * (
            len(stage.weights) > 8
        )
        note(f"The weights sum to {total:g}, and were scaled to sum to 1: {shown}.")
