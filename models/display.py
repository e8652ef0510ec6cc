"""How Jupyter and marimo show our objects. Models draw nothing: the interface sets `markdown`."""

from collections.abc import Callable

markdown: Callable[[object], str] = repr


class Displayed:
    def _repr_markdown_(self) -> str:
        return markdown(self)
