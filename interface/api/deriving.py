"""TEMPORARY, until the exports have moved."""

from privgame.reports.closed_forms import ClosedForm, derive

__all__ = ["ClosedForm", "derive"]
