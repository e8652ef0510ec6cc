import numpy as np
import pytest

import privgame as pg
from privgame.active import Model
from privgame.validation.papers import active_claims as claims


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("active-limit", "holds"), ("active-monotone", "holds"), ("active-beats-random", "fails")],
)
def test_verdicts_follow_the_instance(monkeypatch, name, verdict):
    """Here the three mechanisms are alike, and tell nothing of the secret."""
    harmless = Model(np.full((2, 2), 0.25), [[[[0.9, 0.1], [0.1, 0.9]]] * 2] * 3)
    monkeypatch.setattr(claims, "paper_model", lambda: harmless)
    monkeypatch.setattr(claims, "_optimum", claims._optimum.__wrapped__)
    monkeypatch.setattr(claims, "_EPISODES", 5)
    monkeypatch.setattr(claims, "LIMITS", (0.8, 0.9))
    assert pg.audit(name)[0].verdict == verdict
