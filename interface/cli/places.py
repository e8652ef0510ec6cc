"""`privgame places`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from privgame.cli import output
from privgame.cli.options import Json
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination, spreadsheet_text, write_text

if TYPE_CHECKING:
    from privgame.inputs.places.finding import Whereabouts
    from privgame.models.context.places import Place

_MOST_PLACES_SHOWN = 50


def _column(meaning: str) -> Any:
    return typer.Option(metavar="COLUMN", help=meaning, rich_help_panel="Columns of a table")


@dataclass(frozen=True)
class FixColumns:
    """The columns of a table of positions, where their names do not tell."""

    latitude_column: Annotated[str | None, _column("By name, or by position from 1.")] = None
    longitude_column: Annotated[str | None, _column("Longitudes, in degrees.")] = None
    time_column: Annotated[str | None, _column("The time of a fix, or a visit's start.")] = None
    end_column: Annotated[str | None, _column("A visit's end; 'none' reads rows as fixes.")] = None
    date_column: Annotated[str | None, _column("The date, beside a time of day.")] = None
    user_column: Annotated[str | None, _column("The users; 'none' makes all one user's.")] = None


def places(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Tables of positions, GPX, GeoJSON, OwnTracks or Google Timeline; or folders.",
        ),
    ],
    columns: FixColumns,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="TRACE.csv", help="Save the trace.")
    ] = None,
    save_places: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save each place's position and radius, for `protect`."),
    ] = None,
    name: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LAT,LON", help="Name the place there; repeat for more."),
    ] = None,
    radius: Annotated[
        float, typer.Option(metavar="METRES", help="How far a stay, or a place, may stray.")
    ] = 100,
    min_stay: Annotated[str, typer.Option(metavar="DURATION", help="The shortest stay.")] = "5min",
    max_silence: Annotated[
        str, typer.Option(metavar="DURATION", help="A longer gap between fixes ends a stay.")
    ] = "12h",
    date_order: Annotated[
        str | None, typer.Option(metavar="ORDER", help="day-first, month-first or year-first.")
    ] = None,
    user_per_file: Annotated[
        bool, typer.Option("--user-per-file", help="Take each file as another user's.")
    ] = False,
    device: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Of a user's devices, take this one; repeat for more."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Turn recorded positions into a trace of places, and list the places."""
    from privgame.inputs.places.finding import find_places, read_recordings
    from privgame.inputs.places.stays import StayRule
    from privgame.inputs.table import to_standard_error as report
    from privgame.inputs.times import duration
    from privgame.models.checks import number

    spans = duration("--min-stay", min_stay), duration("--max-silence", max_silence)
    rule = StayRule(number("--radius", radius, 1, 100_000), *spans)
    landmarks = [_landmark(text, radius) for text in name or ()]
    given = {flag.removesuffix("_column"): value for flag, value in vars(columns).items()}
    if user_per_file and columns.user_column:
        raise InputError("Give --user-per-file or --user-column, not both.")

    def check_destinations(*sources: str) -> None:
        for target, other in ((out, save_places), (save_places, out)):
            if target:
                check_destination(target, other, *sources)

    check_destinations(*files)
    with output.progress("reading files") as advance:
        recordings = read_recordings(
            files, given, date_order, user_per_file=user_per_file, report=report, progress=advance
        )
    check_destinations(*{each.source for each in recordings})
    with output.progress("finding each user's stays") as advance:
        found = find_places(
            recordings, rule, landmarks, device or (), report=report, progress=advance
        )
    # All three outputs spell users and places alike, as a spreadsheet will not run them.
    for table in (found.stays, found.places):
        table[["user", "context"]] = table[["user", "context"]].map(spreadsheet_text)
    if save_places:
        _save_places(save_places, found, radius)
    if out:
        write_text(out, _trace_text(found))
    _show(found, as_json=as_json)
    if save_places:
        output.note(f"Saved the places, with their coordinates, to {save_places}.")
    if out:
        output.note(f"Saved {len(found.stays):,} stays, with no coordinates, to {out}.")
    else:
        output.note("The trace was not saved. To save it, give -o TRACE.csv.")


def _landmark(text: str, radius: float) -> "Place":
    from privgame.models.checks import label, number
    from privgame.models.context.places import Place

    name, _, position = text.rpartition("=")
    if not label(name) or position.count(",") != 1:
        raise InputError(f"--name takes NAME=LAT,LON, as in clinic=52.52,13.4, not {text!r:.60}.")
    latitude, longitude = position.split(",")
    return Place(
        label(name),
        number(f"The latitude of {name!r}", latitude, -90, 90),
        number(f"The longitude of {name!r}", longitude, -180, 180),
        radius,
    )


def _save_places(path: Path, found: "Whereabouts", radius: float) -> None:
    from privgame.inputs.places.naming import circles
    from privgame.saved.places import write_places

    users = found.stays.groupby("user", sort=False)
    write_places(path, {str(user) or None: circles(own, radius) for user, own in users})


def _trace_text(found: "Whereabouts") -> str:
    """Times keep their offsets, from which a guard learns the user's time zone."""
    from privgame.models.context.trace import offset_text

    stays, offsets = found.stays, found.stays["offset"]
    zones = offsets.map(lambda minutes: offset_text(minutes) if minutes else "Z")
    for side in ("start", "end"):
        local = (stays[side] + 60e6 * offsets).to_numpy("datetime64[us]").astype("datetime64[s]")
        stays[f"{side} time"] = local.astype(str) + zones if found.is_zoned else local.astype(str)
    columns = ["user"] if stays["user"].any() else []
    columns += ["start time", "end time", "context"]
    return stays.to_csv(columns=columns, index=False, lineterminator="\n")


def _show(found: "Whereabouts", *, as_json: bool) -> None:
    from privgame.models.wording import counted

    users = []
    for user, own in found.places.groupby("user", sort=False):
        entries = own[["context", "latitude", "longitude", "stays", "share"]].replace(
            math.nan, None
        )
        entries = entries.rename(columns={"context": "name"})
        stays = int(own["stays"].sum())
        users.append({"user": user or None, "stays": stays, "places": entries.to_dict("records")})
        if not as_json:
            whose, rest = f"User {user!s}: " if user else "", len(own) - _MOST_PLACES_SHOWN
            output.say(f"{whose}{counted(len(own), 'place')} and {counted(stays, 'stay')}\n")
            headings = ["place", "latitude", "longitude", "stays", "share of time"]
            output.print_table(headings, entries[:_MOST_PLACES_SHOWN].to_numpy().tolist())
            output.say(f"and {rest:,} more, which --json lists\n" if rest > 0 else "")
    if as_json:
        output.print_json({"users": users})
