"""Six lessons as marimo notebooks, and the checks that their exercises use."""

from privgame.lessons._checks import Verdict, check, check_function

__all__ = ["Verdict", "check", "check_function"]
