"""Typeset TeX as MathML while the site is built, so that a reader needs no script or network."""

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.writers.html5 import HTML5Translator

logger = logging.getLogger(__name__)


def typeset(writer: HTML5Translator, node: nodes.Element) -> None:
    block = isinstance(node, nodes.math_block)
    tex = node.astext().replace("{aligned}", "{split}")  # the converter knows only this name
    mathml = convert(tex, display="block" if block else "inline")
    # The converter copies what it does not understand into its output.
    if "\\" in mathml or ">&<" in mathml:
        logger.warning("cannot typeset %s", node.astext(), location=node)
    writer.body.append(f'<div class="equation">{mathml}</div>' if block else mathml)
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (typeset, None), (typeset, None))
