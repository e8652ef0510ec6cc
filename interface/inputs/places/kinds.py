"""Telling the files in which phones record positions."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from privgame.inputs.decoding import opening_text
from privgame.inputs.paths import PathLike
from privgame.models.errors import InputError

GPX, GOOGLE, GEOJSON = "a GPX track", "a Google Timeline export", "GeoJSON"
OWNTRACKS = "an OwnTracks record"

_SIGNS = {
    GPX: r"\A\s*(<[\s\S]*)?<(\w+:)?gpx[\s>]",
    GOOGLE: (r'"(semanticSegments|timelineObjects|topCandidate|timelinePath|latitudeE7)"\s*:'),
    GEOJSON: r'\A\s*\{[\s\S]*"type"\s*:\s*"Feature(Collection)?"',
    OWNTRACKS: (
        r'"_type"\s*:\s*"(location|transition|lwt|waypoint)"'
        r'|"(data|locations)"\s*:\s*\[\s*\{[^}]*"tst"'
    ),
}


def kind_of(path: PathLike) -> str | None:
    start = opening_text(path)
    return next((kind for kind, sign in _SIGNS.items() if re.search(sign, start)), None)


@contextmanager
def pointing_to_places(path: PathLike) -> Iterator[None]:
    """If a file cannot be read as a trace or a scenario because it holds positions, say so."""
    kind = kind_of(path)
    advice = InputError(
        f"{path} is {kind}, and holds positions where a trace holds contexts. Run "
        f"`privgame places {path} -o trace.csv`, and then use trace.csv."
    )
    # Its lines would pass for labels. JSON may have contexts as well.
    if kind == GPX:
        raise advice
    try:
        yield
    except InputError as error:
        if kind is None:
            raise
        raise advice from error
