"""Self-contained HTML pages: templates that escape every value, and pictures held in the page."""

import base64
import io
import warnings

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

from privgame.models.wording import one_line
from privgame.reports.typesetting import TEXT, fixed


def render(template_name: str, **values: object) -> str:
    """Fill a template from `templates/`. Every value is escaped, and a missing one is an error."""
    return _TEMPLATES.get_template(template_name).render(values)


def embedded(figure: Figure) -> str:
    """A figure as an SVG in a data URI, for the `src` of an image.

    Its labels stay text, so the browser's fonts draw the scripts that Matplotlib's lack.
    """
    picture = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib .* does not support")
        figure.savefig(picture, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode('ascii')}"


def _finished(value: object) -> object:
    return one_line(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_TEMPLATES = Environment(
    loader=PackageLoader("privgame.reports"),
    autoescape=True,
    finalize=_finished,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(fixed=fixed, cell=TEXT.line)
