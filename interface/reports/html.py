"""Self-contained HTML pages: templates that escape every value, and pictures held in the page."""

import base64
import functools
import io

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure


def render(template_name: str, **values: object) -> str:
    """Fill a template from `templates/`. Every value is escaped, and a missing one is an error."""
    return _environment().get_template(template_name).render(values)


def embedded(figure: Figure) -> str:
    """A figure as a data URI, for the `src` of an image."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode("ascii")


@functools.cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("privgame.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
