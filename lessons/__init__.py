"""The lessons as marimo notebooks, and the pictures and checks that they are made with."""

from privgame.lessons._checks import Verdict, check, check_calls, check_function
from privgame.lessons._layout import BLUE, GREY, RED, beside, canvas, labelled, slider
from privgame.lessons._programs import check_program

__all__ = [
    "BLUE",
    "GREY",
    "RED",
    "Verdict",
    "beside",
    "canvas",
    "check",
    "check_calls",
    "check_function",
    "check_program",
    "labelled",
    "slider",
]
