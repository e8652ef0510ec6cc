"""The back ends that can run here."""

import contextlib
from typing import NamedTuple

from privgame.models.errors import InputError
from privgame.solvers.backends.run import INSTALL_HINTS, MARGINS, Backend

LIBRARY_NAMES = {"pyomo": "Pyomo", "cvxpy": "CVXPY", "highs": "highspy"}


class Listed(NamedTuple):
    """`libraries` are those through which a back end runs here; none if it is not installed."""

    name: str
    libraries: list[str]
    trusted: bool
    install: str | None


def backend_in(library: str, name: str) -> Backend:
    """Each library is imported on first use: CVXPY alone can take two seconds."""
    if library == "pyomo":
        from privgame.solvers.backends.pyomo import PyomoBackend

        return PyomoBackend(name)
    from privgame.solvers.backends.cvxpy import CvxpyBackend

    return CvxpyBackend(name)


def known_backends() -> list[Listed]:
    """The back ends that we test, and any others that CVXPY has found."""
    from privgame.solvers.backends.cvxpy import installed

    tested = dict.fromkeys(name for table in MARGINS.values() for name in table)
    listed = []
    for name in dict.fromkeys([*tested, *installed()]):
        libraries = []
        for library in ("pyomo", "cvxpy"):
            with contextlib.suppress(InputError):
                backend_in(library, name)
                libraries.append(LIBRARY_NAMES[library])
        hint = None if libraries else INSTALL_HINTS.get(name)
        listed.append(Listed(name, libraries, name in tested, hint))
    return listed
