"""Lists of names, such as the networks of a scan: telling them from other text, and cutting."""

import math
import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

from privgame.middleware import DoubtError
from privgame.middleware.positions import axes, may_hide_more

_NAME = re.compile(
    r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')(?=\s*(?:[;,|]|$))|[^;,|\s][^;,|\t\n]*"""
)
_MEASUREMENT = re.compile(r"[-+(\[\s]*+[0-9]++\.[0-9][-+0-9.,;|\s)\]]*")
_LONE_NUMBER = re.compile(r"(?<![\w:.-])-?\d++(?![\w:-])")
_UNCLOSED = re.compile(r"(?<![:;-])[(\[{][^()\[\]{}]++$")
_NAME_KEYS = ("ssid", "bssid", "name", "address", "mac")
_STRENGTH_KEYS = ("rssi", "level")
_DECIBELS: Container[object] = range(-150, 1)

# Most lists are words or hardware addresses between semicolons, and need no closer look.
_WORD = r"(?:[A-Za-z][\w-]*+(?: [A-Za-z][\w-]++)*+|\w\w(?::\w\w){5})"
_PLAIN_LIST = re.compile(rf"{_WORD}(?:;{_WORD})*+", re.ASCII)
_ACCENTS = re.compile("[\u0300-\u036f]")
_ESCAPE = re.compile(r"\\(?:[tnr]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})")
_GARBLED = re.compile(r"[Â-ï][^\0-\x7f]")  # UTF-8, in a file that a stray byte made Windows-1252
_LOST_LETTER = "\ufffd"

# A reading's names, and a function that puts some of them back in its form.
Listing = tuple[list[Any], Callable[[list[Any]], object]]


def cut(reading: object, granularity: float, secrets: re.Pattern[str] | None) -> object:
    """The first names, less those that hold `secrets`, or None if none is left."""
    is_short = isinstance(reading, str) and len(reading) < 1_000
    return (_cut_again if is_short else _cut)(reading, granularity, secrets)


def _cut(reading: object, granularity: float, secrets: re.Pattern[str] | None) -> object:
    if (listing := _names_in(reading)) is None:
        raise DoubtError("is not a list of names")
    names, rebuilt = listing
    kept = names[: share(len(names), granularity)]
    if secrets and _may_mention(secrets, reading):
        kept = [name for name in kept if not _may_mention(secrets, name)]
    return rebuilt(kept) if kept else None


_cut_again = lru_cache(maxsize=1_024)(_cut)  # A phone that stays put scans the same names.


def share(count: int, granularity: float) -> int:
    return math.floor(count * granularity + 1e-9)  # 0.3 of 10 is 3, whatever the rounding.


def pattern_of(labels: Iterable[str]) -> re.Pattern[str] | None:
    """What `mentions` looks for: a label's letters and digits, with anything else between them."""
    keys = [re.sub(r"[\W_]", "", _folded(each)) for each in labels]
    # Too many names hold "a" or "12" by chance, so such a label must stand alone.
    alone = [key for key in keys if key.isdigit() or (key.isascii() and 0 < len(key) < 3)]
    spellings = [rf"(?<![^\W_]){key}(?![^\W_])" for key in alone]
    spellings += [r"[\W_]*+".join(key) for key in keys if key and key not in alone]
    return re.compile("|".join(spellings)) if spellings else None


def mentions(labels: re.Pattern[str], value: object) -> bool:
    """Whether a value holds one of the labels, whatever its case, accents and punctuation."""
    spellings = [text := str(value)]
    if "\\" in text:  # As JSON writes an accent, or Python a space that does not break.
        text = _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), text)
        spellings.append(text)
    if _GARBLED.search(text):
        spellings.append(text.encode("cp1252", "replace").decode(errors="replace"))
    return any(map(labels.search, map(_folded, spellings)))


def _may_mention(labels: re.Pattern[str], value: object) -> bool:
    return _LOST_LETTER in (text := str(value)) or mentions(labels, text)


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def is_clearly_names(text: str) -> bool:
    """A lone word could be a damaged number, and words around a number could be an address."""
    return len(_NAME.findall(unbracketed(text)[1])) > 1 and not _LONE_NUMBER.search(text)


def _names_in(reading: object) -> Listing | None:
    """None if the reading may be anything but names."""
    if isinstance(reading, str):
        return _in_text(reading)
    if isinstance(reading, Mapping):
        is_scan = _are_names(list(reading)) and all(map(_is_strength, reading.values()))
        return (list(reading.items()), dict) if is_scan and not axes(reading) else None
    if not isinstance(reading, list | tuple):
        return None
    if _are_names(reading):
        return list(reading), list if isinstance(reading, list) else tuple
    records = [_scanned(each) for each in reading]
    return (records, list) if all(records) else None


def unbracketed(text: str) -> tuple[str, str, str]:
    text = text.strip()
    # In "[TV] one;[TV]" the brackets belong to names.
    is_bracketed = text[:1] + text[-1:] in ("[]", "()") and not _closes_early(text)
    return (text[0], text[1:-1], text[-1]) if is_bracketed else ("", text, "")


def _closes_early(text: str) -> bool:
    first = re.search(r"""["'()\[\]]""", text[1:-1])
    return first is not None and first[0] == text[-1]


def _in_text(text: str) -> Listing | None:
    if _PLAIN_LIST.fullmatch(text):
        return text.split(";"), ";".join
    opening, inner, closing = unbracketed(text)
    found = list(_NAME.finditer(inner))
    names = [name[0] for name in found]
    # A bracket that one name opens and does not close holds a separator of nested data.
    if may_hide_more(text) or any(map(_UNCLOSED.search, names[:-1])) or not _are_names(names):
        return None

    def rebuilt(kept: list[str]) -> str:
        if kept != names[: len(kept)]:
            return opening + inner[found[0].end() : found[1].start()].join(kept) + closing
        return text if kept == names else opening + inner[: found[len(kept) - 1].end()] + closing

    return names, rebuilt


def _are_names(names: Sequence[object]) -> bool:
    """A measurement among names is a column that has slipped, or a position."""
    return all(
        (type(name) is int and abs(name) < 10**100)
        or (isinstance(name, str) and not _MEASUREMENT.fullmatch(name))
        for name in names
    ) and not may_hide_more(";".join(map(str, names)))


def _scanned(record: object) -> dict[str, object]:
    """A scan's entry with only its names and its strength, as it may carry a position too."""
    if not isinstance(record, Mapping):
        return {}
    named = (key for key in record if str(key).lower() in _NAME_KEYS)
    names = {key: record[key] for key in named if record[key] is not None}
    strengths = (key for key in record if str(key).lower() in _STRENGTH_KEYS)
    heard = {key: record[key] for key in strengths if _is_strength(record[key])}
    return names | heard if names and _are_names(list(names.values())) else {}


def _is_strength(value: object) -> bool:
    """Whole decibels. Anything finer could be a coordinate."""
    return isinstance(value, Real) and not isinstance(value, bool) and value in _DECIBELS
