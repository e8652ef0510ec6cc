"""`infer` and `protect`: what an observer learns, and a guard that bounds it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from privgame.inputs.paths import PathLike
from privgame.models.checks import one_of, whole
from privgame.models.context.game import Game
from privgame.models.context.places import Place
from privgame.models.context.policy import Plays, Policy
from privgame.models.context.trace import BREAK, Trace
from privgame.models.errors import InputError, warn
from privgame.models.maxmin.policy import Solution
from privgame.models.maxmin.results import Draw
from privgame.models.observer.clock import ELSEWHERE, Steps, clock_of, steps_of
from privgame.models.observer.observers import Observers
from privgame.models.observer.promise import OBSERVERS, Promise
from privgame.models.observer.results import Inference
from privgame.models.observer.signals import SEES
from privgame.models.progress import Progress
from privgame.models.wording import listing
from privgame.solvers.game.once import papers_game, policy_in
from privgame.solvers.observer.fitting import guard_for_trace
from privgame.solvers.observer.guard import Guard, guard_for_chain
from privgame.solvers.observer.inference import DEFAULT_SLOTS, DEFAULT_STEPS, MAX_STEPS, observe
from privgame.solvers.observer.records import GuardPlayer, PolicyPlayer, SilencesPlayer
from privgame.validation.proof import guards as proof


def infer(
    policy: object,
    observer: str = "offline",
    sees: str = "release",
    *,
    game: Game | None = None,
    trace: Trace | Iterable[object] | None = None,
    steps: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Inference:
    """What an observer who knows the chain and the policy, or guard, comes to believe.

    An "offline" `observer` uses the whole record, and an "online" one the steps so far. It `sees`
    the "release", which is each granularity to two decimals, or only "silence". It also sees the
    context whenever an attack on a policy succeeds, or a guard releases. With `game`, the policy
    may have any form that `evaluate` takes, such as "myopic".

    The estimate is from `steps` steps of the chain: 200,000 by default, or 10,000 slots of a guard
    with a clock, whose observer here is the one that knows no time. On a `trace`, the filter starts
    again after each gap, a context that the chain lacks is a silent step, and a short trace is
    replayed up to 20 times with fresh coins.
    """
    offline = one_of("observer", observer, OBSERVERS) == "offline"
    one_of("value of sees", sees, SEES)
    player: PolicyPlayer | GuardPlayer
    if guard := policy if isinstance(policy, Guard) else None:
        if game is not None:
            raise InputError("A guard holds its own chain: leave out game=.")
        player = (GuardPlayer if sees == "release" else SilencesPlayer)(guard.rule)
        user, sensitive = guard.user, guard.sensitive
    else:
        played, solved = _played(policy, game), policy_in(policy)
        player = PolicyPlayer(played, sees)
        user, sensitive = solved.user if solved else None, tuple(played.game.sensitive)
    usual = DEFAULT_SLOTS if guard and guard.clock else DEFAULT_STEPS
    steps = whole("steps", usual if steps is None else steps, 1, MAX_STEPS)
    followed = None if trace is None else _followed(trace, guard)
    found = observe(player, sensitive, offline, steps, followed, whole("seed", seed), progress)
    return Inference(user, observer, sees, guard.delta if guard else None, *found)


def protect(
    game_or_policy: Game | Policy | Solution[Policy],
    delta: float = 0.1,
    observer: str = "offline",
    *,
    slot: str | timedelta | None = None,
    time_zone: str | None = None,
    places: PathLike | Sequence[Place] = (),
    previous: Guard | None = None,
) -> Guard:
    """A guard under which no observer's belief in a sensitive context rises by more than `delta`.

    That covers the past, now and the future for an "offline" `observer`, and no past for an
    "online" one. Made from a game, the guard releases in full or not at all. Made from a policy, it
    passes the policy's release on or withholds it.

    If the game's chain was fitted to a timed trace, the guard has a clock. Its steps are slots of
    the length `slot`, such as "1h", by default from the trace's spacing, and in the trace's own
    `time_zone`. It then holds against observers who know the hour and the weekday too. Any other
    chain is taken as the truth, and each reading is a step.

    With `places`, or their file, the guard labels positions itself. Give the guard that this one
    replaces as `previous`, so that the hours that were always silent stay so.
    """
    game, policy = papers_game(game_or_policy, "protect")
    plays, user = (policy.plays, policy.user) if policy else (_full(game), None)
    sensors, known = game.stage.sensors, _places(places, user, game.sensitive)
    if known and not policy and all(re.fullmatch(r"sensor\d+", each) for each in sensors):
        sensors, plays = ("gps",), tuple(((Draw(1.0, row[0][0].release[:1]),),) for row in plays)
    for stage, _ in game.stage_groups:
        if floor := stage.violation(np.zeros(len(stage.sensors))):
            message = f"A guard's silent steps break the game's limits: {floor}."
            warn(message)
            break
    if (timeline := game.chain.timeline) is None:
        if slot is not None or time_zone is not None:
            raise InputError("A slot or a time zone needs a trace whose rows have dates and times.")
        promise = Promise(Observers(game.chain), game.sensitive, delta, observer)
        return replace(guard_for_chain(promise, sensors, plays), user=user, places=known)
    from privgame.inputs.times import duration

    clock = clock_of(timeline, None if slot is None else duration("--slot", slot), time_zone)
    by_context = dict(zip(game.contexts, plays, strict=True))
    if not policy:
        by_context[ELSEWHERE] = ((Draw(1.0, np.min([row[0][0].release for row in plays], 0)),),)
    steps = steps_of(timeline, clock, has_journeys=bool(known))
    sensitive, kept = tuple(game.sensitive), previous.silent_hours if previous else frozenset()
    guard = guard_for_trace(steps, clock, sensitive, delta, observer, sensors, by_context, kept)
    return replace(guard, user=user, places=known)


def prove_guard(guard: Guard, length: int | None = None) -> proof.GuardProof:
    """Check a guard by Bayes' rule over every silence of up to `length` steps."""
    rule, observers = guard.rule, guard.rule.promise.observers
    claim = proof.GuardClaim(
        *(guard.contexts, observers.moves(0)[0], observers.chain.prior, guard.sensitive),
        *(guard.delta, guard.observer),
        chances=lambda last, silent, step: rule.follow(last, silent, step).chances,
        user=guard.user,
        released=guard.released,
        upper_bound=guard.upper_bound,
        certificate=guard.certificate,
        offered=rule.offered.tolist(),
        slot=guard.clock.seconds if guard.clock else None,
        others=[(each.name, each.matrices()) for each in observers.habits],
        floors=rule.caution.floors,
        silent_hours=guard.silent_hours | guard.routine,
    )
    return proof.prove(claim, length)


def _places(
    given: PathLike | Sequence[Place], user: str | None, sensitive: Iterable[str]
) -> tuple[Place, ...]:
    if not isinstance(given, Sequence) or isinstance(given, str):
        from privgame.saved.places import read_places

        given = places_of(read_places(given), user, given)
    places = tuple(Place(*each) for each in given)
    if places and (unplaced := {*sensitive} - {each.name for each in places}):
        raise InputError(
            f"The places do not say where {listing(sorted(unplaced))} is, so its positions could "
            "be released. Save the places in the run that writes the trace."
        )
    return places


def places_of(
    by_user: dict[str | None, tuple[Place, ...]], user: str | None, path: PathLike
) -> tuple[Place, ...]:
    """One user's places. Where the file or the trace names nobody, the file must hold one user."""
    is_only = len(by_user) == 1 and None in (user, *by_user)
    if found := next(iter(by_user.values())) if is_only else by_user.get(user):
        return found
    raise InputError(f"{path} has no places for the user {user!r}, but for {listing(by_user)}.")


def _played(given: object, game: Game | None) -> Policy:
    """A solved policy, or any form of one in a `game`, against its own worst-case adversary."""
    if game is not None:
        from privgame.validation.checks.evaluating import evaluate

        papers_game(game, "infer")
        given = evaluate(game, given).policy
    if policy_in(given) and (policy := papers_game(given, "infer")[1]):
        return policy
    raise InputError(
        f"infer takes a context game's policy or a guard, not a {type(given).__name__}. For "
        "a baseline or a policy of your own, also give game=."
    )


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


def _followed(given: Trace | Iterable[object], guard: Guard | None) -> Steps:
    """A trace's steps: the slots of a guard's clock, or else its rows."""
    trace = given if isinstance(given, Trace) else Trace.from_labels(given)
    if guard is None or guard.clock is None:
        rows = np.flatnonzero(trace.steps != BREAK)
        return Steps(trace.contexts, rows, trace.steps[rows].astype(np.intp), rows[:0])
    if trace.timeline is None:
        raise InputError(f"The guard goes by {guard.clock}, and the trace has no times.")
    return steps_of(trace.timeline, guard.clock, has_journeys=bool(guard.places))
