"""Self-contained HTML pages: templates that escape every value, and pictures held in the page."""

import base64
import functools
import io
import warnings

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure


def render(template_name: str, **values: object) -> str:
    """Fill a template from `templates/`. Every value is escaped, and a missing one is an error."""
    return _environment().get_template(template_name).render(values)


def embedded(figure: Figure, *, vector: bool = False) -> str:
    """A figure as a data URI, for the `src` of an image: a PNG, or with `vector` an SVG.

    An SVG keeps its labels as text, so the browser's fonts draw scripts that Matplotlib's lack.
    """
    picture = io.BytesIO()
    if vector:
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib .* does not support")
            figure.savefig(picture, format="svg", metadata={"Date": None})
    else:
        figure.savefig(picture, format="png", dpi=110)
    kind = "svg+xml" if vector else "png"
    return f"data:image/{kind};base64,{base64.b64encode(picture.getvalue()).decode('ascii')}"


@functools.cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("privgame.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
