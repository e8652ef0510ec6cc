"""The parts that messages are made of, with users' text kept as text."""

import difflib
import re
from collections.abc import Iterable

# Control characters, lone surrogates, and the marks that reorder text or break its line.
_ACTIVE = re.compile(
    "[\0-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]"
)


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that suggests the choices closest to a mistyped word."""
    known = list(choices)
    folded = word.casefold()
    ranked = sorted(
        known, key=lambda choice: -difflib.SequenceMatcher(None, folded, choice.casefold()).ratio()
    )
    close = [
        choice
        for choice in ranked
        if folded in choice.casefold() or difflib.get_close_matches(folded, [choice.casefold()])
    ]
    if close:
        return f" Did you mean {' or '.join(map(repr, close[:3]))}?"
    return f" The choices are {listing(ranked, 24)}." if known else ""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short when there are many."""
    shown = [repr(str(name)) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def shortened(thing: object) -> str:
    text = str(thing)
    return text if len(text) <= 100 else f"{text[:97]}..."


def inert(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive a terminal."""
    return _ACTIVE.sub(lambda found: printable(found[0]), text)


def one_line(text: str) -> str:
    """As `inert`, with line breaks spelled out too."""
    return inert(text).replace("\n", "\\n")


def printable(text: str) -> str:
    """With all that has no glyph spelled out. A plot cannot draw it, and SVG forbids some of it."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
