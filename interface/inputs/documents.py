"""JSON and TOML files as plain data, checked against a format name and a schema."""

import json
import math
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import ErrorDetails

from privgame.inputs.decoding import MEGABYTE, read_text, suffix_of
from privgame.inputs.paths import PathLike
from privgame.models.errors import InputError
from privgame.models.wording import listing, nearest

Model = TypeVar("Model", bound=BaseModel)
Item = TypeVar("Item")
Place = Sequence[str | int]
# A list in a schema. A plain one would keep an error in memory for each of a million bad items.
Listed = Annotated[list[Item], Field(fail_fast=True)]

MAX_JSON_BYTES = 400 * MEGABYTE
_MAX_TOML_BYTES = 16 * MEGABYTE  # tomllib is some fifty times slower than json.
_MAX_CONTAINERS = 10_000_000  # Three bytes of `[],` take eighty in memory.
_MAX_VALUES = 40_000_000
_MAX_DEPTH = 64

_STARTS_AS_JSON = re.compile(r"\s*(\{|\[\s*([\[{\"\d\]-]|$))")
# tomllib needs quadratic time and memory for a key of very many dotted parts.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_DOTTED_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{_MAX_DEPTH}}}", re.MULTILINE)


def read_document(path: PathLike) -> object:
    """Read JSON or TOML, told apart by suffix or else by content. Every number is finite."""
    suffix = suffix_of(path)
    text = read_text(path, _MAX_TOML_BYTES if suffix == ".toml" else MAX_JSON_BYTES)
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    is_json = suffix == ".json" or text[:4096].lstrip().startswith("{")
    is_json = is_json or (suffix != ".toml" and bool(_STARTS_AS_JSON.match(text)))
    document = parse_json(text, path) if is_json else _parse_toml(text, path)
    with _explaining(path, "JSON", text):
        _check_values([document], ())
    return document


def check_format(document: object, name: str, newest_version: int, path: PathLike) -> None:
    """Refuse a document of another format, or of a version newer than we know."""
    if not isinstance(document, dict) or "format" not in document:
        raise InputError(f'{path} is not a {name} file: it has no "format" key.')
    if document["format"] != name:
        raise InputError(f"{path} is not a {name} file: its format is {document['format']!r:.60}.")
    version = document.get("version")
    if isinstance(version, bool) or not isinstance(version, int | float) or version % 1:
        raise InputError(f"{path}: version must be a whole number, not {version!r:.60}.")
    if version < 1:
        raise InputError(f"{path}: version must be at least 1, not {version}.")
    if version > newest_version:
        raise InputError(
            f"{path} is {name} version {version}, and this privgame reads up to version "
            f"{newest_version}. Upgrade privgame."
        )


def validated(schema: type[Model], document: object, path: PathLike) -> Model:
    """The document as an instance of `schema`, or an error that names the first bad place."""
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        faults = error.errors(include_url=False)
    # A mistyped key is also a missing one, and the suggestion is what helps.
    unknown = [fault for fault in faults if fault["type"] == "extra_forbidden"]
    raise InputError(f"{path}: {_describe(schema, document, unknown or faults)}")


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` that refuses a repeated key, where json would keep the last."""
    result = dict(pairs)
    if len(result) < len(pairs):
        repeated = [key for key, times in Counter(key for key, _ in pairs).items() if times > 1]
        raise InputError(f"the key {listing(repeated)} is given more than once.")
    return result


def parse_json(text: str, where: object, **hooks: Any) -> Any:
    """`json.loads`, within our limits and with our errors."""
    if text.count(",") > _MAX_VALUES or text.count("[") + text.count("{") > _MAX_CONTAINERS:
        raise InputError(
            f"{where} is past the limit of {_MAX_VALUES:,} values in {_MAX_CONTAINERS:,} lists "
            "and objects. Split it by user."
        )
    with _explaining(where, "JSON", text):
        return json.loads(text, **{"object_pairs_hook": unique_keys, **hooks})


def _parse_toml(text: str, path: PathLike) -> object:
    with _explaining(path, "TOML", text):
        if len(text) > _MAX_TOML_BYTES:
            raise InputError("it is not JSON, and the limit for TOML is 16 MB.")
        if _LONG_DOTTED_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text + "\n")


@contextmanager
def _explaining(where: object, language: str, text: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError(f"{where} is nested more than {_MAX_DEPTH} deep.") from None
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    except MemoryError:
        raise InputError(f"{where} is too large for the memory that is free.") from None
    except ValueError as error:
        raise InputError(
            f"{where} is not valid {language}: {error}.{_quote(text, error)}"
        ) from None


def _quote(text: str, error: ValueError) -> str:
    """The text around a fault, in which a character that cannot be seen is spelled out."""
    place = re.search(r"line (\d+),? column (\d+)", str(error))
    lines = text[:MEGABYTE].split("\n")
    if not place or int(place[1]) > len(lines):
        return ""
    near = lines[int(place[1]) - 1][max(int(place[2]) - 30, 0) :][:60].strip(" \t\r")
    return f" It reads {near!r}." if near else ""


def _check_values(
    container: list[object] | dict[str, object], place: tuple[str | int, ...]
) -> None:
    if len(place) > _MAX_DEPTH:
        raise RecursionError
    items: Iterable[tuple[str | int, object]]
    items = container.items() if isinstance(container, dict) else enumerate(container)
    for key, value in items:
        if type(value) is float:
            if not math.isfinite(value):
                where = _spell((*place, key)[1:])
                raise InputError(f"{where} must be a finite number, not {value}.")
        elif type(value) is list or type(value) is dict:
            _check_values(value, (*place, key))


def _describe(schema: type[BaseModel], document: object, faults: list[ErrorDetails]) -> str:
    # Each member of a union reports a fault; the one that got furthest is the one that was meant.
    first = _place_in(document, faults[0]["loc"])
    located = [(_place_in(document, fault["loc"]), fault) for fault in faults[:100]]
    within = [each for each in located if each[0][: len(first)] == first]
    place, fault = max(within, key=lambda each: len(each[0]))
    if fault["type"] == "extra_forbidden":
        inside = f" in {_spell(place[:-1])}" if place[:-1] else ""
        key = str(fault["loc"][-1])[:60]
        return f"unknown key {key!r}{inside}.{nearest(key, _keys_at(schema, place[:-1]))}"
    if fault["type"] == "missing":
        return f"{_spell((*place, fault['loc'][-1]))} is missing."
    if fault["type"] in ("value_error", "assertion_error"):
        return f"{_spell(place)}: {fault['msg'].partition(', ')[2].rstrip('.')}."
    if fault["type"] in ("model_type", "dict_type"):
        return f"{_spell(place)} should be a table of keys and values, not {fault['input']!r:.60}."
    if fault["type"] in ("less_than_equal", "greater_than_equal") and abs(fault["input"]) > 1e20:
        return f"{_spell(place)} is too large: {fault['input']!r:.30}."
    demand = fault["msg"].partition(", ")[0] if "_parsing" in fault["type"] else fault["msg"]
    if demand.startswith("Input should"):
        return f"{_spell(place)}{demand.removeprefix('Input')}, not {fault['input']!r:.60}."
    return f"{_spell(place)}: {demand}."


def _place_in(document: Any, location: Place) -> Place:
    """The steps of pydantic's location that are in the document; the rest name union members."""
    place = []
    for step in location:
        keys = range(len(document)) if type(document) is list else document
        if isinstance(keys, range | dict) and step in keys:
            document = document[step]
            place.append(step)
    return place


def _keys_at(schema: Any, place: Place) -> Iterator[str]:
    """The keys that a schema, or any annotation, allows at a place within it."""
    for argument in get_args(schema):
        yield from _keys_at(argument, place)
    fields = {f.alias or name: f for name, f in getattr(schema, "model_fields", {}).items()}
    if inner := [step for step in place if step in fields]:
        yield from _keys_at(fields[inner[0]].annotation, place[place.index(inner[0]) + 1 :])
    else:
        yield from fields


def _spell(place: Place) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step:.60}" for step in place)
    return "".join(steps).removeprefix(".") or "the document"
