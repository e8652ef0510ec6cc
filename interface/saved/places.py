"""The file of each user's places, which `privgame places --save-places` writes."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel, ConfigDict, Field

from privgame.inputs.documents import Listed, check_format, read_document, validated
from privgame.inputs.paths import PathLike
from privgame.models.checks import label
from privgame.models.context.places import Place
from privgame.models.errors import InputError
from privgame.saved.writing import write_json

FORMAT, VERSION = "privgame-places", 1


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class PlaceRecord(_Strict):
    """A `Place` in a file."""

    name: str = Field(min_length=1)
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    radius: float = Field(gt=0)


class _User(_Strict):
    user: str | None = None
    places: Listed[PlaceRecord]


class _File(_Strict):
    format: str
    version: float
    users: Listed[_User]


def write_places(path: PathLike, places: Mapping[str | None, Sequence[Place]]) -> None:
    users = [
        {"user": user, "places": [place._asdict() for place in own]} for user, own in places.items()
    ]
    write_json(path, {"format": FORMAT, "version": VERSION, "users": users})


def read_places(path: PathLike) -> dict[str | None, tuple[Place, ...]]:
    """Each user's places. Several circles may share a name."""
    document = read_document(path)
    check_format(document, FORMAT, VERSION, path)
    users = validated(_File, document, path).users
    if len({each.user for each in users}) < len(users):
        raise InputError(f"{path} lists a user twice.")
    return {
        each.user: tuple(
            Place(label(at.name), at.latitude, at.longitude, at.radius) for at in each.places
        )
        for each in users
    }
