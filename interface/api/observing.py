"""`infer` and `protect`: what an observer learns, and a guard that bounds it."""

import warnings
from collections.abc import Iterable

import numpy as np

from privgame.models.checks import one_of, whole
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.policy import Plays, Policy, Solution
from privgame.models.context.trace import BREAK, Trace
from privgame.models.errors import InputError, PrivgameWarning
from privgame.models.maxmin.results import Draw
from privgame.models.observer.promise import OBSERVERS, Promise
from privgame.models.observer.results import Inference
from privgame.models.observer.signals import SEES
from privgame.models.progress import Progress
from privgame.solvers.observer.guard import Guard, make_guard
from privgame.solvers.observer.inference import DEFAULT_STEPS, MAX_STEPS, observe
from privgame.solvers.observer.records import GuardPlayer, PolicyPlayer
from privgame.validation.proof import guards as proof


def infer(
    policy: Policy | Solution | Guard | object,
    observer: str = "online",
    sees: str = "release",
    *,
    game: Game | None = None,
    trace: Trace | Iterable[object] | None = None,
    steps: int = DEFAULT_STEPS,
    seed: int = 0,
    progress: Progress | None = None,
) -> Inference:
    """What an observer who knows the chain and the policy, or guard, comes to believe.

    An "online" `observer` uses the steps so far, and an "offline" one the whole record. It `sees`
    the "release", or only "silence". With `game`, the policy may have any form that `evaluate`
    takes, such as "myopic". The estimate is from `steps` steps of the chain, or from a `trace`.
    """
    offline = one_of("observer", observer, OBSERVERS) == "offline"
    one_of("value of sees", sees, SEES)
    steps, seed = whole("steps", steps, 1, MAX_STEPS), whole("seed", seed)
    subject = policy.policy if isinstance(policy, Solution) else policy
    player: PolicyPlayer | GuardPlayer
    if game is not None:
        player, sensitive = _player_in(game, subject, sees), game.sensitive
    elif isinstance(subject, Guard):
        player, sensitive = GuardPlayer(subject.rule, sees), subject.sensitive
    elif isinstance(subject, Policy):
        player = PolicyPlayer(subject.game, subject.plays, subject.attacks, sees)
        sensitive = subject.game.sensitive
    else:
        raise InputError(
            f"infer takes a context game's policy or a guard, not a {type(policy).__name__}. For "
            "a baseline or a policy of your own, also give game=."
        )
    if trace is not None and not isinstance(trace, Trace):
        trace = Trace.from_labels(trace)
    found = observe(player, tuple(sensitive), offline, steps, trace, seed, progress)
    if trace is not None:
        _warn_of_unknown(trace, player.chain)
    user = subject.user if isinstance(subject, Policy | Guard) else None
    delta = subject.delta if isinstance(subject, Guard) else None
    return Inference(user, observer, sees, delta, *found)


def protect(
    game_or_policy: Game | Policy | Solution, delta: float = 0.1, observer: str = "online"
) -> Guard:
    """A guard under which no belief in a sensitive context exceeds its prior by more than `delta`.

    That covers now and the future for an "online" `observer`, and the past too for an "offline"
    one. Made from a game, the guard releases in full or not at all. Made from a policy, it passes
    the policy's release on or withholds it.
    """
    source = game_or_policy.policy if isinstance(game_or_policy, Solution) else game_or_policy
    if not isinstance(source, Game | Policy):
        raise InputError(
            f"protect takes a context game or its policy, not a {type(game_or_policy).__name__}."
        )
    game = source if isinstance(source, Game) else source.game
    promise = Promise(game.chain, game.sensitive, delta, observer)
    plays, user = (source.plays, source.user) if isinstance(source, Policy) else (_full(game), None)
    for stage, _ in game.stage_groups:
        if floor := stage.violation(np.zeros(len(stage.sensors))):
            message = f"A guard's silent steps break the game's limits: {floor}."
            warnings.warn(message, PrivgameWarning, stacklevel=2)
            break
    return make_guard(promise, game.stages[0].sensors, plays, user)


def prove_guard(guard: Guard, length: int | None = None) -> proof.GuardProof:
    """Check a guard by Bayes' rule over every silence of up to `length` steps."""
    promise = guard.rule.promise
    claim = proof.GuardClaim(
        *(guard.contexts, promise.matrix, promise.chain.prior, guard.sensitive),
        *(guard.delta, guard.observer),
        chances=guard.chances,
        user=guard.user,
        released=guard.released,
        upper_bound=guard.upper_bound,
        certificate=guard.certificate,
        offered=guard.rule.offered.tolist(),
    )
    return proof.prove(claim, proof.DEFAULT_LENGTH if length is None else length)


def _player_in(game: Game, policy: object, sees: str) -> PolicyPlayer:
    """Any form of a policy, against its own worst-case adversary."""
    from privgame.validation.checks.evaluating import evaluate
    from privgame.validation.checks.given_policies import as_plays

    if not isinstance(game, Game):
        raise InputError(f"game must be a privgame.Game, not a {type(game).__name__}.")
    if isinstance(policy, Guard):
        raise InputError("A guard holds its own chain: leave out game=.")
    return PolicyPlayer(game, as_plays(game, policy), evaluate(game, policy).attacks, sees)


def _full(game: Game) -> Plays:
    """In each context, the most that each sensor may release."""
    plays = []
    for name, stage in zip(game.contexts, game.stages, strict=True):
        _, release = stage.box
        fault = "it has constraints of your own" if stage.constraints else stage.violation(release)
        if fault:
            raise InputError(
                f"A guard made from a game releases in full, which {name!r} may not: {fault}. "
                "Solve the game, and protect its policy."
            )
        plays.append(((Draw(1.0, release),),))
    return tuple(plays)


def _warn_of_unknown(trace: Trace, chain: Chain) -> None:
    known = set(chain.contexts)
    is_unknown = np.array([name not in known for name in trace.contexts])
    if is_unknown[trace.steps[trace.steps != BREAK]].any():
        message = "The trace has contexts that the chain lacks. Each such step is a silent one."
        warnings.warn(message, PrivgameWarning, stacklevel=3)
