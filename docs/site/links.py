"""Check the built site: every link leads to a file, every anchor exists, and none is to mail."""

from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sphinx.application import Sphinx
from sphinx.util import logging

logger = logging.getLogger(__name__)


class Page(HTMLParser):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors: set[str | None] = {""}
        self.links: set[str] = set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.anchors |= {value for name, value in attrs if name == "id"}
        self.links |= {value for name, value in attrs if name in ("href", "src") and value}


def broken_links(site: Path) -> list[str]:
    page, broken = cache(Page), []
    for path in sorted(site.rglob("*.html")):
        for link in sorted(page(path).links):
            scheme, _, file, _, anchor = urlsplit(link)
            target = (path.parent / unquote(file)).resolve() if file else path
            found = target.is_file() and (not anchor or unquote(anchor) in page(target).anchors)
            if not (scheme in ("http", "https") or (found and not scheme)):
                broken.append(f"{path.relative_to(site)} links to {link}")
    return broken


def check(app: Sphinx, error: Exception | None) -> None:
    for each in [] if error else broken_links(Path(app.outdir)):
        logger.warning("%s, which leads nowhere", each)


def setup(app: Sphinx) -> None:
    app.connect("build-finished", check, priority=900)
