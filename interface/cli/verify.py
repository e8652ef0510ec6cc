"""`privgame verify`."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from privgame.cli import output
from privgame.cli.options import Json, Seed, StageOptions
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination

if TYPE_CHECKING:
    from privgame.validation.checks.verification import Counterexample, Verification

_RANGES = ("sensors", "power", "price", "steepness", "threshold")


def _range(text: str) -> Any:
    return typer.Option(metavar="X|LOW:HIGH", help=f"Only these {text}.", show_default=False)


@dataclass(frozen=True)
class SearchOptions(StageOptions):
    """The stage's flags, with a range allowed wherever the search would vary one."""

    sensors: Annotated[str | None, _range("numbers of sensors")] = None
    power: Annotated[str | None, _range("powers, or 'unlimited'")] = None
    price: Annotated[str | None, _range("prices")] = None
    steepness: Annotated[str | None, _range("steepnesses")] = None  # type: ignore[assignment]
    threshold: Annotated[str | None, _range("thresholds")] = None  # type: ignore[assignment]

    def given(self) -> dict[str, Any]:
        others = StageOptions(
            **{name: value for name, value in vars(self).items() if name not in _RANGES}
        )
        texts = {name: getattr(self, name) for name in _RANGES}
        return others.given() | {
            name: _parsed(name, text) for name, text in texts.items() if text is not None
        }


def verify(
    formula: Annotated[
        str,
        typer.Argument(
            metavar="FILE.py:FUNCTION", help="A function from a stage to a release or a claim."
        ),
    ],
    space: SearchOptions,
    whole_power: Annotated[bool, typer.Option("--whole-power", help="Only whole powers.")] = False,
    tolerance: Annotated[float, typer.Option(help="How far a payoff may be off.")] = 1e-6,
    games: Annotated[int, typer.Option(help="How many games to try.")] = 2500,
    seed: Seed = 0,
    time_limit: Annotated[float, typer.Option(help="Seconds after which to try no more.")] = 8.0,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the formula and the optimum against the price.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Search for a game on which a formula is wrong."""
    from privgame.api import checking

    if plot:
        from privgame.plots.verification import check_format, draw

        check_destination(plot)
        check_format(plot)
    result = checking.verify(
        formula,
        whole_power=whole_power,
        tolerance=tolerance,
        games=games,
        seed=seed,
        time_limit=time_limit,
        **space.given(),
    )
    found = result.counterexample
    command = _repeating(formula, found, space, tolerance) if found else ""
    if as_json:
        summary = {
            "passed": result.passed,
            "games": result.games,
            "tried": result.tried,
            "tolerance": tolerance,
        }
        output.print_json(summary | {"counterexample": found and _entry(found, command)})
    elif found:
        _show_counterexample(found, command)
    else:
        _show_pass(result)
    if plot:
        draw(
            checking.as_formula(formula),
            found.stage if found else result.first,
            found is not None,
            plot,
        )
        output.note(f"Drew {plot}.")
    if found:
        raise typer.Exit(1)


def _parsed(name: str, text: str) -> Any:
    if name == "power" and text == "unlimited":
        return text
    try:
        ends = tuple(float(each) for each in text.split(":"))
    except ValueError:
        raise InputError(
            f"--{name} takes a number, or a range such as 1:3, not {text!r}."
        ) from None
    return ends[0] if len(ends) == 1 else ends


def _repeating(
    formula: str, found: "Counterexample", space: SearchOptions, tolerance: float
) -> str:
    """Every number is written in full, so that this command tries the very same game."""
    stage = found.stage
    weights = ",".join(map(repr, stage.weights.tolist()))
    flags: dict[str, Any] = vars(space) | {"weights": space.weights or weights, "sensors": None}
    flags |= {name: repr(getattr(stage, name)).removesuffix(".0") for name in _RANGES[1:]}
    flags |= {
        "mixed": None,
        "levels": space.levels and ";".join(space.levels),
        "tolerance": None if tolerance == 1e-6 else tolerance,
    }
    words = [
        word
        for name, value in flags.items()
        if value is not None
        for word in (f"--{name.replace('_', '-')}", str(value))
    ]
    return shlex.join(["privgame", "verify", formula, *words, *["--mixed"] * stage.mixed])


def _entry(found: "Counterexample", command: str) -> dict[str, Any]:
    from privgame.models.maxmin.results import mean_release

    return {
        "weights": found.stage.weights.tolist(),
        **{name: getattr(found.stage, name) for name in _RANGES[1:]},
        "reason": found.reason,
        "claimed": found.claimed,
        "optimal": found.optimal,
        "claimed_release": None if found.release is None else found.release.tolist(),
        "optimal_release": mean_release(found.solved.draws).tolist(),
        "command": command,
    }


def _show_counterexample(found: "Counterexample", command: str) -> None:
    from privgame.models.maxmin.results import mean_release

    stage = found.stage
    output.say(f"Counterexample: {found.reason}.\n")
    output.say(", ".join(f"{name} {getattr(stage, name):g}" for name in _RANGES[1:]) + "\n")
    theirs = [None] * len(stage.sensors) if found.release is None else found.release
    kind = "mean release" if found.solved.mixture else "release"
    rows = zip(stage.sensors, stage.weights, theirs, mean_release(found.solved.draws), strict=True)
    output.print_table(["sensor", "weight", f"formula's {kind}", f"optimal {kind}"], rows)
    output.say(f"\nformula's payoff  {'none' if found.claimed is None else f'{found.claimed:.9f}'}")
    output.say(f"optimal payoff    {found.optimal:.9f}\n\nTo repeat it:\n  {command}")


def _show_pass(result: "Verification") -> None:
    cut = " before the time limit" if result.timed_out else ""
    output.say(
        f"Passed: within {result.tolerance:g} of a solved program on all {result.games:,} games "
        f"tried{cut}.\n"
    )
    output.print_table(["kind of game", "tried"], result.tried.items())
    output.say(
        "\nPrices were aimed at both sides of each switching price, and also drawn at random.\n"
        "This is evidence and no proof: the formula may still fail on a game that was not tried."
    )
