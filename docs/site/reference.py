"""The Python reference, from docstrings. Run this file to refresh the summaries in docs/api.md.

That page is an index that reads well on a Git host. On the site its rows, and the guides' links to
them, lead to the full entries, each of which must have a description.
"""

import inspect
import operator
import re
import sys
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.util import logging

import privgame
import privgame.lessons

INDEX = Path(__file__).parents[1] / "api.md"
ROW = re.compile(r'^\| <a id="privgame\.([\w.]+)"></a>.*$', re.MULTILINE)
LINK = re.compile(r"\]\((?:docs/)?api\.md#privgame\.")

logger = logging.getLogger(__name__)


def refreshed(index: str) -> str:
    def row(found: re.Match[str]) -> str:
        summary = inspect.getdoc(operator.attrgetter(found[1])(privgame)).partition("\n\n")[0]
        summary = " ".join(summary.split()).replace("|", r"\|")
        return f'| <a id="privgame.{found[1]}"></a>`{found[1]}` | {summary} |'

    return ROW.sub(row, index)


def link_to_entries(app: Sphinx, page: str, source: list[str]) -> None:
    if page == "docs/api" and refreshed(source[0]) != source[0]:
        logger.warning("docs/api.md is out of date: run docs/site/reference.py")

    def link(found: re.Match[str]) -> str:
        is_module = inspect.ismodule(operator.attrgetter(found[2].strip("`"))(privgame))
        return f"[{found[2]}](site/{found[1]}.rst)" if is_module else f"[{found[2]}](#{found[1]})"

    text = re.sub(r'<a id="([\w.]+)"></a>(`.+?`)', link, source[0])
    source[0] = LINK.sub("](#privgame.", text)


def require_description(
    app: Sphinx, kind: str, name: str, _: object, options: object, lines: list[str]
) -> None:
    if not any(lines):
        logger.warning("the %s %s has no description", kind, name)


def described_by_its_class(
    app: Sphinx, kind: str, name: str, member: object, skip: bool, options: object
) -> bool | None:
    """A field that the docstring of its class explains needs no entry of its own."""
    current = app.env.current_document
    if kind == "module" or not current.autodoc_class:
        return None
    owner = getattr(sys.modules[current.autodoc_module], current.autodoc_class)
    return True if f"`{name}`" in (owner.__doc__ or "") and not callable(member) else None


def setup(app: Sphinx) -> None:
    app.connect("source-read", link_to_entries)
    app.connect("autodoc-skip-member", described_by_its_class)
    app.connect("autodoc-process-docstring", require_description)


if __name__ == "__main__":
    INDEX.write_text(refreshed(INDEX.read_text(encoding="utf-8")), encoding="utf-8")
