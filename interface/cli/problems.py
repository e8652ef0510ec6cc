"""From a command's file and flags to stages and games."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from privgame.cli.options import IN_PYTHON, GameOptions, StageOptions, TraceOptions, names_python
from privgame.cli.output import note, progress
from privgame.models.checks import label
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, PrivgameError, no_such
from privgame.models.wording import listing, nearest

if TYPE_CHECKING:
    from privgame.api.solving import Solvable

Value = TypeVar("Value")


@dataclass(frozen=True)
class UserGames:
    """A game for each user, a scenario's keywords of `solve`, and those of `read_traces`."""

    games: dict[str | None, Game]
    solving: dict[str, Any] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def never_sensitive(self) -> set[str | None]:
        return {user for user, game in self.games.items() if not game.sensitive}


def stage_from(options: StageOptions, price: float, **fixed: Any) -> Stage:
    settings = {**options.given(), **fixed}
    stage = Stage(price=price, **settings)
    _note_scaling(settings, stage)
    return stage


def problem_from(
    source: str | Sequence[str],
    options: GameOptions,
    trace: TraceOptions,
    users: list[str] | None = None,
) -> UserGames:
    """Read a scenario, a trace or FILE.py:NAME. Flags override a scenario."""
    from privgame.inputs.scenarios import read_source
    from privgame.solvers.game.once import papers_game

    flags, sources = options.given(), [source] if isinstance(source, str) else source
    if any(map(names_python, sources)):
        for name in [*flags, *trace.given(), *["user"] * bool(users)]:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {IN_PYTHON}.")
        return UserGames({None: papers_game(loaded(sources), f"{sources[0]}: this command")[0]})
    scenario = read_source(sources, trace.given())
    settings = {**scenario.settings, **flags}
    # A scenario's sensor names stay only with as many new weights.
    if "weights" in flags and len(settings.get("sensors") or ()) != len(flags["weights"]):
        settings.pop("sensors", None)
    everyone = dict.fromkeys(name for chain in scenario.chains.values() for name in chain.contexts)
    sensitive = _sensitive(settings.pop("sensitive", None), everyone)
    by_context = _by_known_context(settings.pop("by_context", {}), everyone, "by_context name")

    games = {
        user: Game(
            chain, _within(sensitive, chain), by_context=_within(by_context, chain), **settings
        )
        for user, chain in _chosen(scenario.chains, users).items()
    }
    _note_scaling(settings, next(iter(games.values())).stage)
    if safe := [user for user, game in games.items() if not game.sensitive]:
        whose = listing(safe, 50)
        note(f"Never in a sensitive context, so nothing leaks and all is released: {whose}.")
    return UserGames(games, scenario.solving, scenario.reading)


def loaded(sources: Sequence[str]) -> "Solvable":
    """The stage or game that `FILE.py:NAME` stands for, or that it returns."""
    from privgame.api.solving import Solvable
    from privgame.api.stochastic import building
    from privgame.inputs.python_files import load

    if len(sources) > 1:
        raise InputError("Give FILE.py:NAME by itself, with no other file.")
    with progress("building states") as advance, ExitStack() as stack:
        stack.callback(building.reset, building.set(advance))
        named = load(reference := sources[0])
        try:
            found = named() if callable(named) else named
        except PrivgameError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(
                f"Calling {reference} with no arguments raised {type(error).__name__}: {error}"
            ) from error
    if not isinstance(found, Solvable):
        raise InputError(
            f"{reference} {'returned something' if callable(named) else 'is'} of the type "
            f"{type(found).__name__}. Name a stage or a game, or a function that returns it."
        )
    return found


def _sensitive(
    given: Iterable[str] | Mapping[str, float] | None, contexts: Collection[str]
) -> dict[str, float]:
    """Each sensitive context with its grade, which is 1 in a plain list."""
    grades = given if isinstance(given, Mapping) else dict.fromkeys(given or (), 1.0)
    known = _by_known_context(grades, contexts, "sensitive context")
    if sensitive := {name: grade for name, grade in known.items() if grade != 0}:
        return sensitive
    raise InputError(f"Name a sensitive context with --sensitive. There are {listing(contexts)}.")


def _by_known_context(
    table: Mapping[str, Value], contexts: Collection[str], what: str
) -> dict[str, Value]:
    known: dict[str, Value] = {}
    for name, value in table.items():
        found = _spellings(label(name), contexts)
        if not found:
            parts = {label(part) for part in name.split(",")}
            is_list = what == "sensitive context" and parts <= set(contexts)
            advice = " Give --sensitive once for each." if is_list else nearest(name, contexts)
            raise InputError(f"No user has the {what} {label(name)!r}.{advice}")
        known |= dict.fromkeys(found, value)
    return known


def _within(table: Mapping[str, Value], chain: Chain) -> dict[str, Value]:
    return {name: table[name] for name in chain.contexts if name in table}


def _spellings(name: str, known: Collection[str]) -> list[str]:
    """A name as a file has it. pandas writes 2 as 2.0 in a column that has an empty cell."""
    if name in known:
        return [name]
    whole = re.compile(r"(-?\d+)(?:\.0+)?")
    number = whole.fullmatch(name)
    alike = filter(None, map(whole.fullmatch, known))
    found = [each[0] for each in alike if number and each[1] == number[1]]
    if found:
        note(f"Took {name!r} to mean {listing(found)}, as the file spells it.")
    return found


def _chosen(chains: dict[str | None, Chain], users: list[str] | None) -> dict[str | None, Chain]:
    if not users:
        return chains
    known = dict.fromkeys(user for user in chains if user is not None)
    chosen: dict[str | None, Chain] = {}
    for name in map(label, users):
        if not (found := _spellings(name, known)):
            raise no_such("user", name, known)
        chosen |= {each: chains[each] for each in found}
    return chosen


def _note_scaling(settings: dict[str, Any], stage: Stage) -> None:
    given = settings.get("weights", [1.0])
    total = sum(given.values() if isinstance(given, dict) else given)
    if abs(total - 1) > 1e-9:
        shown = ", ".join(f"{each:.4g}" for each in stage.weights[:8])
        shown += ", ..." * (len(stage.weights) > 8)
        note(f"The weights sum to {total:g}, and were scaled to sum to 1: {shown}.")
