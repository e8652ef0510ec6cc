"""The back ends that can run here."""

import contextlib
from typing import NamedTuple

from privgame.models.errors import InputError
from privgame.solvers.backends.cvxpy import CvxpyBackend, installed
from privgame.solvers.backends.pyomo import PyomoBackend
from privgame.solvers.backends.run import INSTALL_HINTS, MARGINS


class Listed(NamedTuple):
    """`libraries` are those through which a back end runs here; none if it is not installed."""

    name: str
    libraries: list[str]
    trusted: bool
    install: str | None


def known_backends() -> list[Listed]:
    """The back ends that we test, and any others that CVXPY has found."""
    tested = dict.fromkeys(name for table in MARGINS.values() for name in table)
    listed = []
    for name in dict.fromkeys([*tested, *installed()]):
        libraries = []
        for library, backend in (("Pyomo", PyomoBackend), ("CVXPY", CvxpyBackend)):
            with contextlib.suppress(InputError):
                backend(name)
                libraries.append(library)
        hint = None if libraries else INSTALL_HINTS.get(name)
        listed.append(Listed(name, libraries, name in tested, hint))
    return listed
