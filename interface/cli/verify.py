"""`privgame verify`."""

import itertools
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from privgame.cli import output
from privgame.cli.options import Json, Seed
from privgame.cli.search_options import SearchOptions, parse_over
from privgame.inputs.paths import is_reference
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination, write_text

if TYPE_CHECKING:
    from privgame.models.context.game import Game
    from privgame.validation.checks.proposition import Proposition
    from privgame.validation.checks.search import Space, Verification
    from privgame.validation.checks.trials import Trial

_TOLERANCE = 1e-6
_KEYS = (
    *("verdict", "why", "passed", "games", "tried", "tolerance"),
    *("timed_out", "swept", "skipped", "gaps", "untried"),
)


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
    tolerance: Annotated[
        float, typer.Option(help="How far a figure may be off, as a share of the payoff's scale.")
    ] = _TOLERANCE,
    games: Annotated[int, typer.Option(help="How many games to try.")] = 2500,
    seed: Seed = 0,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds in all. [default: 60 to prove, and 8 to search]")
    ] = None,
    prove: Annotated[bool, typer.Option(help="Try to prove a family's formula.")] = True,
    plot: Annotated[Path | None, typer.Option(help="Draw where the formula holds.")] = None,
    destination: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="For a family, a folder for the proposition and its proof. For --of game, the "
            "file for a counterexample. [default: counterexample.toml]",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Prove a formula over its ranges, or find a game on which it is wrong."""
    from privgame.api import verifying

    is_family = is_reference(of) and not Path(of).is_file()
    subject = of if is_family or of in ("stage", "game") else _game(of)
    if destination and of == "game":
        check_destination(destination, formula.rpartition(":")[0])
    elif destination and not is_family:
        raise InputError("--output writes a family's proof, or a counterexample of --of game.")
    elif destination:
        output.make_folder(destination)
    if plot:
        from privgame.plots.style import check_picture

        check_picture(plot, destination)
    parameters = None if over is None else parse_over(over)
    options: dict[str, Any] = {"tolerance": tolerance, "games": games, "seed": seed, "prove": prove}
    options |= {"of": subject, "over": parameters, "time_limit": time_limit, **space.given()}
    with output.progress("games tried" if sys.stderr.isatty() else None) as report:
        result = verifying.verify(formula, whole_power=whole_power, progress=report, **options)

    entry: dict[str, Any] = {}
    if found := result.counterexample:
        if is_family:
            entry = {"parameters": found.parameters}
            pairs = (("--over", f"{name}={value}") for name, value in found.parameters.items())
            flags = ["--of", of, *itertools.chain(*pairs)]
        elif of == "stage":
            entry, flags = dict(found.parameters), space.narrowed_to(found.game)
        else:
            from privgame.saved.scenarios import scenario_of

            path = _save(found.game, destination) if of == "game" else of
            entry, flags = {"game": scenario_of(found.game), "scenario": path}, ["--of", path]
        flags += ["--tolerance", str(tolerance)] * (tolerance != _TOLERANCE)
        entry["command"] = shlex.join(["privgame", "verify", formula, *flags])
        entry |= _figures(found)
    if as_json:
        document = {key: getattr(result, key) for key in _KEYS}
        output.print_json(document | {"counterexample": entry or None})
    elif found:
        _show_counterexample(found, entry)
    else:
        _show(result)
    if destination and is_family:
        _write(result.proposition, Path(formula).name, Path(of).name, destination)
    if plot:
        _draw(verifying.space_of(formula, subject, parameters, {}), result, time_limit, plot)
    if not result.passed:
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

    text = scenario_text(game, as_json=path is not None and path.suffix.lower() == ".json")
    names = (Path(f"counterexample{f'-{n}' * (n > 1)}.toml") for n in itertools.count(1))
    path = path or next(
        each
        for each in names
        if not each.exists() or (each.is_file() and each.read_bytes() == text.encode())
    )
    write_text(path, text)
    return str(path)


def _write(proposition: "Proposition | None", formula: str, build: str, folder: Path) -> None:
    if proposition is None:
        output.note(f"There is no proof over a range, so nothing was written to {folder}.")
        return
    from privgame.reports.proved_formulas import files_of

    for file, text in files_of(proposition, formula, build).items():
        write_text(folder / file, text, private=False)
        output.note(f"Wrote {folder / file}.")


def _draw(space: "Space[Any]", result: "Verification", seconds: float | None, path: Path) -> None:
    from privgame.plots.families import draw
    from privgame.validation.checks.search import SEARCHING

    if (at := result.counterexample or result.first) is None:
        output.note(f"No value gave a game, so {path} was not drawn.")
        return
    draw(*space.around(at), bool(at.reason), result.tolerance, seconds or SEARCHING, path)
    output.note(f"Drew {path}.")


def _figures(found: "Trial") -> dict[str, object]:
    from privgame.solvers.game.once import as_policy

    entry = {key: getattr(found, key) for key in ("reason", "claimed", "optimal", "state")}
    if (optimum := as_policy(found.solved)).game.single_stage:
        entry["claimed_release"] = None if found.release is None else found.release.tolist()
        entry["optimal_release"] = optimum.profiles[0].points[0].tolist()
    return entry


def _show_counterexample(found: "Trial", entry: dict[str, Any]) -> None:
    output.say(f"Verdict: refuted.\n\nCounterexample: {found.reason}.\n\n{found.where}\n")
    game = found.game
    if "optimal_release" in entry:
        mean = "mean " * game.mixed
        columns = {"variable": game.names[0], f"formula's {mean}release": entry["claimed_release"]}
        columns[f"optimal {mean}release"] = entry["optimal_release"]
    else:
        states = [*map(game.where, range(len(game.states)))]
        columns = {"state": states, "optimal value": found.solved.values.ravel().tolist()}
    given = {title: each for title, each in columns.items() if each}
    output.print_table([*given], zip(*given.values(), strict=True))
    claimed = "none" if found.claimed is None else f"{found.claimed:.9g}"
    output.say(f"\nformula's figure  {claimed}\noptimal figure    {found.optimal:.9g}\n")
    if "scenario" in entry:
        output.say(f"The game is in {entry['scenario']}, which `privgame solve` reads.")
    output.say(f"To repeat it:\n  {entry['command']}")


def _show(result: "Verification") -> None:
    output.say(f"Verdict: {result.verdict}. {result.why}")
    if result.proposition is None and result.games:
        cut = " before the time limit" if result.timed_out else ""
        output.say(
            f"\nIt is within {result.tolerance:g} of a solved program on all {result.games:,} "
            f"games tried{cut}.\n"
        )
        output.print_table(["kind of game", "tried"], result.tried.items())
        output.say()
        if result.swept:
            output.say(f"It also held at {result.swept:,} closely spaced prices on a few stages.")
        for name, share in result.untried.items():
            output.say(f"The longest stretch of {name} with no trial is {share:.2%} of its range.")
    if result.skipped:
        output.say("\n".join([f"{result.skipped:,} values were skipped.", *result.gaps]))
    if result.verdict == "unrefuted":
        output.say("This is evidence and no proof: it may still fail on a game that was not tried.")
