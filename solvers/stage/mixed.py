"""A true equilibrium of the stage game, by column generation.

The best mixture of the releases found so far gives a lower bound and, from its multipliers, an
attack. The user's best reply to that attack gives an upper bound and one more release.
"""

import math

from privgame.models.checks import Floats
from privgame.models.context.results import Claim, Draw, Mixture, mean_quality, mean_release
from privgame.models.context.stage import Stage
from privgame.solvers.backends import HighsBackend, Stop
from privgame.solvers.stage.relaxation import Relaxation, release_of
from privgame.solvers.stage.replies import best_reply, payoff_against
from privgame.solvers.stage.solver import Deadline

_MOST_ROUNDS = 5000
_NEGLIGIBLE = 1e-13
# The multipliers swing wildly between rounds, so replies are sought close to the best attack so
# far. When that finds nothing new, the multipliers are answered as they are.
_TRUST_IN_BEST = 0.8


def equilibrium(
    stage: Stage, start: Floats, reply: Relaxation, gap: float, deadline: Deadline
) -> Claim:
    """`start` is the maximin release, which is often an equilibrium already."""
    from privgame.formulations.context.highs_games import MixtureProgram

    program = MixtureProgram(stage)
    backend = HighsBackend(program.model)
    # Where only the sensors' limits bind, a column can stand for all releases of one accuracy.
    # The rounds then no longer grow with the number of sensors.
    by_accuracy = not (stage.choices or stage.constraints or stage.max_leak is not None)
    releases = [start]
    program.add(start)
    mixture: Mixture = (Draw(1.0, start),)
    lower, upper = stage.payoff(start), math.inf
    best_attack = multipliers = stage.best_attack(start)
    trust = 0.0
    for _ in range(_MOST_ROUNDS):
        attack = trust * best_attack + (1 - trust) * multipliers
        release, bound = best_reply(stage, attack, gap / 2, deadline, reply)
        if bound < upper:
            upper, best_attack = bound, attack
        if upper - lower <= gap or deadline.passed:
            break
        known = max(payoff_against(stage, multipliers, each) for each in releases)
        if len(releases) > 1 and payoff_against(stage, multipliers, release) <= known + _NEGLIGIBLE:
            if trust == 0:
                break
            trust = 0.0
            continue
        releases.append(release)
        if by_accuracy:
            program.add_all_at(stage.accuracy(release))
        else:
            program.add(release)
        if backend.run(program.model, deadline.left).stop is not Stop.SOLVED:
            break
        multipliers, trust = program.attack(), 0.0 if by_accuracy else _TRUST_IN_BEST
        found = _mixture(stage, program.draws(_NEGLIGIBLE), start)
        value = mean_quality(stage, found) - stage.price * stage.leak(mean_release(found))
        if value > lower + _NEGLIGIBLE:
            lower, mixture = value, found
    return Claim(mixture=mixture, attack=best_attack, upper_bound=upper)


def _mixture(stage: Stage, draws: list[tuple[float, Floats]], spare: Floats) -> Mixture:
    """A signal that rounding has made infeasible gives way to a spare release."""
    total, releases = sum(p for p, _ in draws), [release_of(stage, signal) for _, signal in draws]
    return tuple(
        Draw(chance / total, spare if release is None else release)
        for (chance, _), release in zip(draws, releases, strict=True)
    )
