"""`privgame verify`."""

import itertools
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from privgame.cli import output
from privgame.cli.options import Json, Seed
from privgame.cli.search_options import Over, SearchOptions, parse_over
from privgame.inputs.paths import is_reference
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination

if TYPE_CHECKING:
    from privgame.models.context.game import Game
    from privgame.validation.checks.searching import Refutation, Verification

_TOLERANCE = 1e-6


def verify(
    formula: Annotated[
        str, typer.Argument(metavar="FILE.py:FUNCTION", help="A formula, of what --of names.")
    ],
    space: SearchOptions,
    of: Annotated[
        str,
        typer.Option(
            metavar="stage|game|SCENARIO|FILE.py:BUILD",
            help="What the formula is of: any stage, any whole game, one game, or a family.",
        ),
    ] = "stage",
    over: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LOW:HIGH|A,B", help="A parameter of a family; repeat for more."),
    ] = None,
    whole_power: Annotated[bool, typer.Option("--whole-power", help="Only whole powers.")] = False,
    tolerance: Annotated[float, typer.Option(help="How far a payoff may be off.")] = _TOLERANCE,
    games: Annotated[int, typer.Option(help="How many games to try.")] = 2500,
    seed: Seed = 0,
    time_limit: Annotated[float, typer.Option(help="Seconds after which to try no more.")] = 8.0,
    plot: Annotated[Path | None, typer.Option(help="Draw the formula and the optimum.")] = None,
    scenario: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="Where --of game writes a counterexample. [default: counterexample.toml]",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Search for a game on which a formula is wrong."""
    from privgame.api import verifying
    from privgame.cli import counterexamples

    is_family = is_reference(of) and not Path(of).is_file()
    subject = of if is_family or of in ("stage", "game") else _game(of)
    if scenario and of != "game":
        raise InputError("--output writes a counterexample of --of game.")
    if scenario:
        check_destination(scenario, formula.rpartition(":")[0])
    if plot:
        from privgame.plots.style import check_picture

        check_picture(plot, scenario)
    parameters = None if over is None else parse_over(over)
    options: dict[str, Any] = {"tolerance": tolerance, "games": games, "seed": seed}
    options |= {"of": subject, "over": parameters, "time_limit": time_limit}
    result = verifying.verify(formula, whole_power=whole_power, **options, **space.given())

    entry, found = None, result.counterexample
    if found is not None:
        if of == "stage":
            flags, entry = space.narrowed_to(found.stage), counterexamples.of_stage(found)
        elif parameters:
            flags, entry = ["--of", of], counterexamples.of_family(found)
            for name, value in found.parameters.items():
                flags += ["--over", f"{name}={value}"]
        else:
            path = _save(found.game, scenario) if of == "game" else of
            flags, entry = ["--of", path], counterexamples.of_game(found) | {"scenario": path}
        flags += ["--tolerance", str(tolerance)] * (tolerance != _TOLERANCE)
        entry["command"] = shlex.join(["privgame", "verify", formula, *flags])
    if as_json:
        keys = ("passed", "games", "tried", "tolerance", "timed_out", "swept", "skipped", "untried")
        output.print_json({key: getattr(result, key) for key in keys} | {"counterexample": entry})
    elif found and entry:
        counterexamples.show(found, entry)
    else:
        _show_pass(result)
    if plot:
        _draw(formula, subject, parameters, result, time_limit, plot)
    if found:
        raise typer.Exit(1)


def _game(path: str) -> "Game":
    from privgame.inputs.scenarios import read_scenario
    from privgame.models.context.game import Game

    if path.endswith(".py"):
        raise InputError(f"Name the function that builds the game, as in --of {path}:NAME.")
    if not Path(path).exists():
        raise InputError(f"--of takes stage, game, a scenario or FILE.py:NAME, not {path!r:.60}.")
    scenario = read_scenario(path)
    if len(scenario.chains) > 1 or "sensitive" not in scenario.settings:
        raise InputError(f"{path} must hold one user's game, with its sensitive contexts.")
    (chain,) = scenario.chains.values()
    return Game(chain, **scenario.settings)


def _save(game: "Game", path: Path | None) -> str:
    """A name that nobody asked for never replaces a file with other contents."""
    from privgame.saved.scenarios import scenario_text
    from privgame.saved.writing import write_text

    text = scenario_text(game, as_json=path is not None and path.suffix.lower() == ".json")
    names = (Path(f"counterexample{f'-{n}' * (n > 1)}.toml") for n in itertools.count(1))
    path = path or next(
        each
        for each in names
        if not each.exists() or (each.is_file() and each.read_bytes() == text.encode())
    )
    write_text(path, text)
    return str(path)


def _draw(
    formula: str,
    of: "str | Game",
    over: Over | None,
    result: "Verification[Any, Any]",
    seconds: float,
    path: Path,
) -> None:
    from privgame.api import verifying
    from privgame.plots import families, verification

    found = result.counterexample
    if over:
        family, at = (
            verifying.as_family(formula, of, over),
            found.parameters if found else result.first,
        )
        families.draw(family, at, found is not None, result.tolerance, seconds, path)
    elif of == "stage":
        stage = found.stage if found else result.first
        verification.draw(verifying.as_formula(formula), stage, found is not None, path)
    else:
        game = found.game if found else result.first
        family, at = families.along_omega(verifying.as_game_formula(formula), game)
        families.draw(family, at, found is not None, result.tolerance, seconds, path)
    output.note(f"Drew {path}.")


def _show_pass(result: "Verification[Refutation, object]") -> None:
    cut = " before the time limit" if result.timed_out else ""
    output.say(
        f"Passed: within {result.tolerance:g} of a solved program on all {result.games:,} games "
        f"tried{cut}.\n"
    )
    output.print_table(["kind of game", "tried"], result.tried.items())
    output.say()
    if result.swept:
        output.say(f"It also held at {result.swept:,} closely spaced prices on a few stages.")
    if result.skipped:
        output.say(f"Another {result.skipped:,} values gave no game, or none that could be solved.")
    for name, share in result.untried.items():
        output.say(f"The longest stretch of {name} with no trial is {share:.2%} of its range.")
    output.say(
        "This is evidence and no proof: the formula may still fail on a game that was not tried."
    )
