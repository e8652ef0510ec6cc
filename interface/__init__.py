"""Solve games of privacy and security, derive their closed forms, and prove them.

The public names are listed in `__init__.pyi`. Each is imported on first use, so `import privgame`
loads no solver library.
"""

import lazy_loader

from privgame.models import display as _display

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _markdown(thing: object) -> str:
    from privgame.reports.notebook import markdown

    return markdown(thing)


_display.markdown = _markdown
