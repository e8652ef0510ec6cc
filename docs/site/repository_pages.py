"""Make a site of pages that are written for a Git host, and so hold no Sphinx markup.

The README's tables of pages become the table of contents, a fence's title="NAME" becomes its
caption, and a link to a file of the repository leads to a highlighted copy of that file.
"""

import html
import posixpath
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from docutils import nodes
from pygments.lexers import TextLexer
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.highlighting import PygmentsBridge
from sphinx.util.osutil import relative_uri

TABLE = re.compile(r"^\| (.+?) \|.*\n((?:\|.*\n)+)", re.MULTILINE)
PAGE = re.compile(r"^\| \[(.+?)\]\(([\w/-]+)\.md\)", re.MULTILINE)
TITLED_FENCE = re.compile(r'^```(\w+) title="([^"]+)"$', re.MULTILINE)
LANGUAGES = {".py": "python", ".toml": "toml", ".json": "json"}

linked_files: set[str] = set()


def contents(readme: str, found: set[str]) -> str:
    """A section for each of the README's tables of pages, and one for any page that it omits."""
    sections = {
        caption: {page: title for title, page in PAGE.findall(rows)}
        for caption, rows in TABLE.findall(readme)
    }
    listed = {"README"}.union(*sections.values())
    docstrings = {page for page in found if page.startswith("docs/site/")}
    sections["Docstrings"] = dict.fromkeys(sorted(docstrings), "")
    sections["More"] = dict.fromkeys(sorted(found - listed - docstrings), "")
    return "".join(
        f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n"
        + "".join(f"{title} <{page}>\n" if title else f"{page}\n" for page, title in pages.items())
        + "```\n"
        for caption, pages in sections.items()
        if pages
    )


def add_markup(app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = TITLED_FENCE.sub(r"```{code-block} \1\n:caption: \2\n", source[0])
    if page == app.config.root_doc:
        source[0] += contents(source[0], app.env.found_docs)


def link_to_copies(app: Sphinx, tree: nodes.document, page: str) -> None:
    for link in list(tree.findall(addnodes.download_reference)):
        file = posixpath.normpath(posixpath.join(posixpath.dirname(page), link["reftarget"]))
        linked_files.add(file)
        address = relative_uri(f"{page}.html", f"files/{file}.html")
        link.replace_self(nodes.reference("", "", *link.children, refuri=address, internal=True))


def copies(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    for file in sorted(linked_files):
        path = Path(app.srcdir, file)
        language = LANGUAGES.get(path.suffix, "text")
        code = PygmentsBridge().highlight_block(path.read_text(encoding="utf-8"), language)
        body = f"<h1>{html.escape(file)}</h1>{code}"
        yield f"files/{file}", {"title": file, "body": body}, "page.html"


def add_index(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copy(app.outdir / f"{app.config.root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", add_markup)
    app.connect("doctree-resolved", link_to_copies)
    app.connect("html-collect-pages", copies)
    app.connect("build-finished", add_index)
