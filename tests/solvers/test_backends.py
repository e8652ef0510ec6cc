import signal

import highspy
import numpy as np
import pytest

from privgame.solvers.backends.highs import HighsBackend
from privgame.solvers.backends.run import Stop


def market_split():
    """A small MIP that branch and bound cannot finish."""
    highs = highspy.Highs()
    highs.silent()
    chosen = highs.addBinaries(50)
    for row in np.random.default_rng(0).integers(0, 100, (6, 50)):
        highs.addConstr((chosen * row).sum() == int(row.sum()) // 2)
    return highs


def test_ctrl_c_stops_a_mip_and_reaches_the_caller():
    highs = market_split()
    backend = HighsBackend(highs, integer=True)
    highs.cbMipInterrupt.subscribe(lambda _: signal.raise_signal(signal.SIGINT))
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            backend.run(highs, time_limit=20)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, inherited)
    assert highs.getModelStatus().name == "kInterrupt"

    highs.cbMipInterrupt.clear()
    again = backend.run(highs, time_limit=0.05)
    assert (again.stop, again.message) == (Stop.UNFINISHED, "kTimeLimit")
