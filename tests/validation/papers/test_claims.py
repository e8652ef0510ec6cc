import numpy as np
import pytest

from privgame.active import Model
from privgame.validation.papers import active_claims as claims

CHECKS = {claim.id: claim.check for claim in claims.CLAIMS}


def test_the_verdicts():
    findings = {name: check() for name, check in CHECKS.items()}
    assert {name: finding.holds for name, finding in findings.items()} == {
        "active-limit": False,
        "active-monotone": False,
        "active-randomising": False,
        "active-beats-random": True,
    }
    assert "0.858 on average" in findings["active-limit"].evidence


@pytest.mark.parametrize(
    ("name", "holds"),
    [("active-limit", True), ("active-monotone", True), ("active-beats-random", False)],
)
def test_verdicts_follow_the_instance(monkeypatch, name, holds):
    """Here the three mechanisms are alike, and tell nothing of the secret."""
    harmless = Model(np.full((2, 2), 0.25), [[[[0.9, 0.1], [0.1, 0.9]]] * 2] * 3)
    monkeypatch.setattr(claims, "paper_model", lambda: harmless)
    monkeypatch.setattr(claims, "_optimum", claims._optimum.__wrapped__)
    monkeypatch.setattr(claims, "_EPISODES", 5)
    monkeypatch.setattr(claims, "LIMITS", (0.8, 0.9))
    assert CHECKS[name]().holds is holds
