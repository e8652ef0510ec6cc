"""What every back end offers, and what one run of it comes to."""

import enum
import math
from typing import Any, NamedTuple, Protocol

from privgame.models.checks import Floats
from privgame.models.errors import InputError, install_command

SCIP_OPTIONS = {"numerics/feastol": 1e-9, "numerics/dualfeastol": 1e-9}
# How far a back end's optimum may lie below the true one, at the tolerances that we set through
# each library. The bounds of any other back end are only claimed.
MARGINS = {
    "highs": {"highs": 1e-10},
    "pyomo": {"highs": 1e-10, "scip": 1e-8, "glpk": 1e-8, "cbc": 2e-8},
    "cvxpy": {"highs": 1e-10, "scip": 1e-8, "clarabel": 1e-8},
}
# GLPK prunes a MIP at a relative 1e-7 that its command cannot set, so we branch for it.
BRANCHED_FOR = frozenset({"glpk"})
INSTALL_HINTS = {
    "scip": install_command("scip"),
    "glpk": "apt-get install glpk-utils, or conda install -c conda-forge glpk",
    "cbc": "apt-get install coinor-cbc, or conda install -c conda-forge coincbc",
    "ipopt": "conda install -c conda-forge ipopt",
}


class Stop(enum.Enum):
    SOLVED = enum.auto()
    INFEASIBLE = enum.auto()
    UNFINISHED = enum.auto()


class Run(NamedTuple):
    """Why a back end stopped, whether its variables hold a point, and its bound on the maximum."""

    stop: Stop
    has_point: bool = False
    bound: float = math.inf
    message: str = ""


class Backend(Protocol):
    name: str
    margin: float | None

    def forget(self) -> None:
        """Drop the warm start, so that ties do not depend on what was solved before."""

    def run(self, model: Any, /, time_limit: float = math.inf, gap: float = 0.0) -> Run:
        """Solve, and load the point if there is one. A MIP may stop `gap` short of its bound."""

    def duals(self, feasible: bool, /) -> Floats | None:
        """The rows' duals after a linear program, or a ray if it was infeasible, where known."""


def seconds_of(time_limit: float) -> float:
    """A limit within the range that every back end takes."""
    return min(max(time_limit, 1e-3), 1e9)


def untimed(backend: str) -> InputError:
    return InputError(
        f"We know no way to give the back end {backend!r} a time limit. Leave the limit out, or "
        "use another back end."
    )
