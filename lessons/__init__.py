"""The lessons as marimo notebooks, and the checks that their exercises use."""

from privgame.lessons._checks import Verdict, check, check_calls, check_function

# The bundled lessons draw with these. They are not public.
from privgame.lessons._layout import (  # noqa: F401
    BLUE,
    GREY,
    RED,
    beside,
    canvas,
    labelled,
    slider,
)
from privgame.lessons._programs import check_program

__all__ = ["Verdict", "check", "check_calls", "check_function", "check_program"]
