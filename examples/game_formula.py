"""The closed form of the whole context game. It holds with carryover, and not with escalation:

    privgame verify game_formula.py:closed_form --of game --carryover 0:1
    privgame verify game_formula.py:closed_form --of game --escalation 0:1

Without escalation, a breach costs λ·ℓ(c) at the next step and changes nothing else. So the price of
a leak is ℓ + γλ·Pℓ whether or not the last attack succeeded, and each context is one stage game.
"""

import numpy as np

import privgame as pg


def closed_form(game: pg.Game) -> pg.Claim:
    moves, loss = game.chain.matrix, game.loss
    prices = loss + game.discount * game.carryover * (moves @ loss)
    stages = [pg.solve_stage(game.stage.at_price(price), "closed-form") for price in prices]

    # V(c, 0) = stage value + γ·Σ_d P[c, d]·V(d, 0), and V(c, 1) = V(c, 0) − λ·ℓ(c).
    rewards = [each.value for each in stages]
    unbreached = np.linalg.solve(np.eye(len(loss)) - game.discount * moves, rewards)
    values = np.column_stack([unbreached, unbreached - game.carryover * loss])
    return pg.Claim(releases=[each.release for each in stages], values=values, prices=prices)
