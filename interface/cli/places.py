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
_POSITION = ("latitude", "longitude")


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
    """Users and places are spelled as in the trace."""
    from privgame.inputs.places.naming import circles
    from privgame.saved.places import write_places

    stays = found.stays.assign(context=found.stays["context"].map(spreadsheet_text))
    users = stays.groupby("user", sort=False)
    write_places(
        path, {spreadsheet_text(str(user)) or None: circles(own, radius) for user, own in users}
    )


def _trace_text(found: "Whereabouts") -> str:
    """Times keep their offsets, from which a guard learns the user's time zone."""
    import numpy as np

    from privgame.models.context.trace import offset_text

    table, offsets = found.stays[["user", "start", "end", "context"]], found.stays["offset"]
    zones = offsets.map(lambda minutes: offset_text(minutes) if minutes else "Z")
    for column in ("start", "end"):
        local = (table[column] + 60e6 * offsets).to_numpy(np.int64).astype("datetime64[us]")
        table = table.assign(**{column: np.datetime_as_string(local, "s")})
        table[column] += zones if found.is_zoned else ""
    table = table.rename(columns={"start": "start time", "end": "end time"})
    for column in ("user", "context"):
        table[column] = table[column].map(spreadsheet_text)
    table = table if table["user"].any() else table.drop(columns="user")
    return table.to_csv(index=False, lineterminator="\n")


def _show(found: "Whereabouts", *, as_json: bool) -> None:
    from privgame.models.wording import counted

    users = []
    for key, own in found.places.groupby("user", sort=False):
        entries = [
            {
                "name": spreadsheet_text(place["name"]),
                **{key: None if math.isnan(place[key]) else place[key] for key in _POSITION},
                "stays": place["stays"],
                "share": place["share"],
            }
            for place in own.to_dict("records")
        ]
        users.append((spreadsheet_text(str(key)) or None, int(own["stays"].sum()), entries))
    if as_json:
        keys = ("user", "stays", "places")
        output.print_json({"users": [dict(zip(keys, each, strict=True)) for each in users]})
        return
    for user, stays, entries in users:
        whose = f"User {user}: " if user else ""
        output.say(f"{whose}{counted(len(entries), 'place')} and {counted(stays, 'stay')}\n")
        rows = (list(each.values()) for each in entries[:_MOST_PLACES_SHOWN])
        output.print_table(["place", *_POSITION, "stays", "share of time"], rows)
        rest = len(entries) - _MOST_PLACES_SHOWN
        output.say(f"and {rest:,} more, which --json lists\n" if rest > 0 else "")
