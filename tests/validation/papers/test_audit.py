import pytest

import privgame as pg
from privgame.validation.papers import game_claims, stage_claims

VERDICTS = {
    "top-sensors": "holds",
    "eq-21": "fails",
    "pure-equilibrium": "fails",
    "unique-policy": "fails",
    "proposition-1": "holds",
    "proposition-1-equilibrium": "fails",
    "above-threshold": "holds",
    "power-monotone": "holds",
    "breach-lowers-value": "fails",
    "beats-myopic": "fails",
    "theorem-1": "holds",
    "theorem-2": "holds",
    "theorem-3": "holds",
    "active-limit": "fails",
    "active-monotone": "fails",
    "active-randomising": "fails",
    "active-beats-random": "holds",
}


def test_the_audit_through_the_command(cli, root):
    claims = {each["id"]: each for each in cli("audit", "--json").json["claims"]}
    assert {name: each["verdict"] for name, each in claims.items()} == VERDICTS
    assert "0.012548" in claims["pure-equilibrium"]["evidence"]
    assert "0.2689" in claims["proposition-1-equilibrium"]["evidence"]
    assert "0.858 on average" in claims["active-limit"]["evidence"]
    page = (root / "docs" / "audit.md").read_text()
    assert all(f"| `{name}` | {verdict} |" in page for name, verdict in VERDICTS.items())


def test_equation_21_as_printed():
    stage = pg.Stage([0.5, 0.3, 0.2], 1, 1)
    assert stage_claims.printed_value(stage) == pytest.approx(0.45285, abs=1e-5)
    assert stage_claims.printed_value(stage, with_clause=False) == pytest.approx(0.7526, abs=1e-4)


def test_verdicts_follow_the_computation(monkeypatch):
    monkeypatch.setattr(game_claims, "_games", lambda: [game_claims._four_places(carryover=1)])
    verdicts = [
        each.verdict for each in pg.audit("breach-lowers-value", "beats-myopic", "theorem-1")
    ]
    assert verdicts == ["holds", "holds", "fails"]


def test_an_unknown_claim_suggests_the_nearest():
    with pytest.raises(pg.InputError, match="Did you mean 'eq-21'"):
        pg.audit("eq21")
