"""`privgame places`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privgame.cli import output
from privgame.cli.options import Json
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination, spreadsheet_text, write_text

if TYPE_CHECKING:
    from privgame.inputs.places.finding import Whereabouts
    from privgame.inputs.places.naming import Landmark

_MOST_PLACES_SHOWN = 50
_POSITION = ("latitude", "longitude")

_Column = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="In a table: a name, or a position from 1.")
]


@dataclass(frozen=True)
class FixColumns:
    """The columns of a table of fixes, where their names do not tell."""

    latitude_column: _Column = None
    longitude_column: _Column = None
    time_column: _Column = None
    date_column: _Column = None
    user_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The same; 'none' makes all one user's.")
    ] = None


def places(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Tables of fixes, GPX, OwnTracks or Google Timeline; or folders.",
        ),
    ],
    columns: FixColumns,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="TRACE.csv", help="Save the trace.")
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
    as_json: Json = False,
) -> None:
    """Turn recorded positions into a trace of places, and list the places."""
    from privgame.inputs.places.finding import find_places, read_recordings, stay_rule
    from privgame.inputs.table import to_standard_error as report

    landmarks = [_landmark(text) for text in name or ()]
    rule = stay_rule(radius, min_stay, max_silence)
    given = {flag.removesuffix("_column"): value for flag, value in vars(columns).items()}
    if user_per_file and columns.user_column:
        raise InputError("Give --user-per-file or --user-column, not both.")
    if out:
        check_destination(out, *files)
    with output.progress("reading files") as advance:
        recordings = read_recordings(
            files, given, date_order, user_per_file=user_per_file, report=report, progress=advance
        )
    if out:
        check_destination(out, *(each.source for each in recordings))
    with output.progress("finding stays among fixes") as advance:
        found = find_places(recordings, rule, landmarks, report=report, progress=advance)
    if out:
        write_text(out, _trace_text(found))
    _show(found, as_json=as_json)
    if out:
        output.note(f"Saved {len(found.stays):,} stays, with no coordinates, to {out}.")
    else:
        output.note("Nothing was saved. To save the trace, give -o TRACE.csv.")


def _landmark(text: str) -> "Landmark":
    from privgame.inputs.places.naming import Landmark
    from privgame.models.checks import label, number

    name, _, position = text.rpartition("=")
    if not label(name) or position.count(",") != 1:
        raise InputError(f"--name takes NAME=LAT,LON, as in clinic=52.52,13.4, not {text!r:.60}.")
    latitude, longitude = position.split(",")
    return Landmark(
        label(name),
        number(f"The latitude of {name!r}", latitude, -90, 90),
        number(f"The longitude of {name!r}", longitude, -180, 180),
    )


def _trace_text(found: "Whereabouts") -> str:
    import numpy as np

    table = found.stays.rename(columns={"start": "start time", "end": "end time"})
    for column in ("start time", "end time"):
        moments = table[column].to_numpy(np.int64).astype("datetime64[us]")
        table[column] = np.datetime_as_string(moments, "s", "UTC" if found.is_zoned else "naive")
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
