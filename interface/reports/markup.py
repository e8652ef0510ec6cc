"""Text and tables in Markdown."""

import re
from collections.abc import Iterable, Sequence

from privgame.models.wording import printable

_MARKUP = re.compile(r"[\\`*_{}\[\]<>&#|$~^!@]|:(?=\S)|[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def escaped(text: str) -> str:
    """Text that neither Markdown, HTML nor a mathematics renderer will interpret."""

    def entity(found: re.Match[str]) -> str:
        character = found.group()
        if not character.isprintable():
            return escaped(printable(character))
        # MathJax pairs delimiters on the finished page, but never across elements.
        template = "<span>&#{};</span>" if character in "$\\" else "&#{};"
        return template.format(ord(character))

    return _MARKUP.sub(entity, text)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that are Markdown already."""
    lines = [headings, [":--"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
