"""Guards: their speed, and on real users the share released and the rise in belief allowed.

python benchmarks/guards.py [--studentlife FILE] [--foursquare FILE] [--figure FILE] [PART ...]

`speed` needs no data. `table`, `deltas` and `replay` take the StudentLife users' hourly buildings
(columns uid, time, location), and `foursquare` the check-ins (user_id, location_id). It exits 1 if
a target is missed or a check fails. Times are CPU times.
"""

import argparse
import sys
import time
import warnings

import guard_baselines
import numpy as np
import pandas as pd
from scipy.optimize import linprog
from timing import duration, print_table, ratio, verdict

import privgame as pg
from privgame.formulations.observer.step import HighsStep
from privgame.models.observer.promise import OBSERVERS
from privgame.plots.style import BLUE, GREY, VERMILION, new_axes, save_figure
from privgame.solvers.observer.guard import Walk
from privgame.solvers.observer.rule import Rule
from privgame.validation.proof.guards import GuardClaim, prove

DELTA, DELTAS = 0.1, (0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
LEAST_OF_BOUND = {"online": 0.97, "offline": 0.70}
missed = []


def require(holds, what):
    if not holds:
        missed.append(what)


def cpu_time(work):
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def game_of(labels, ranks=(2,)):
    """The sensitive contexts are those at the given ranks of frequency, from 0."""
    chain = pg.Chain.fit(labels)
    order = np.argsort(-chain.prior, kind="stable")
    sensitive = [chain.contexts[order[rank]] for rank in ranks if rank < len(order)]
    return pg.Game(chain, sensitive, weights=(0.5, 0.3, 0.2))


def checked_guards(games, delta, observer):
    guards = [pg.protect(game, delta, observer) for game in games]
    proofs = [pg.prove(guard) for guard in guards]
    require(all(proofs), f"the independent check, {observer} at δ = {delta}")
    return guards, proofs


def speed():
    random = np.random.default_rng(0)
    moves = random.dirichlet(np.full(40, 0.1), 40) * 0.3 + np.eye(40) * 0.7
    game = pg.Game(pg.Chain(moves), ["0", "1", "2"])
    made = pg.protect(game, DELTA).rule
    lasts = np.flatnonzero(made.promise.harmless).tolist()
    states = [(last, silent) for last in lasts for silent in range(30)]
    steps = [made.steps.at(made.follow(*state)[0]) for state in states]
    programs = [HighsStep(step) for step in steps]
    assert all(program.is_needed for program in programs)

    def ours():
        fresh = Rule(made.promise, made.offered, made.caution)
        return [fresh.chances(*state) for state in states]

    def scipy():
        """The same scaled and pruned programs, with the beliefs already worked out."""
        answers = []
        for program in map(HighsStep, steps):
            bounds = np.column_stack([np.zeros_like(program.most), program.most])
            found = linprog(program.costs, program.matrix, program.room, bounds=bounds)
            answers.append(program.chances(found.x))
        return answers

    (mine, answers), (theirs, others) = (
        min((cpu_time(work) for _ in range(3)), key=lambda run: run[0]) for work in (ours, scipy)
    )
    for step, answer, other in zip(steps, answers, others, strict=True):
        require(abs(step.belief @ (answer - other)) < 1e-6, "agreement with SciPy")
    require(theirs >= 5 * mine, "the speed of a step")
    cells = [duration(each / len(states)) for each in (mine, theirs)]
    print_table(
        "An online guard's step in a new state, at 40 contexts",
        ["guard", "SciPy", "times faster", "target"],
        [[*cells, ratio(theirs / mine), verdict(theirs / mine, 5)]],
    )
    rows = []
    for name, subject in (("policy", pg.solve(game)), ("guard", pg.protect(game, DELTA))):
        for observer in OBSERVERS:
            short, long = (
                cpu_time(lambda s=subject, o=observer, n=count: pg.infer(s, o, steps=n))[0]
                for count in (200_000, 2_000_000)
            )
            require(long <= 15 * short, "the growth of infer")
            rows.append([name, observer, duration(short), duration(long), ratio(long / short)])
    headings = ["against a", "observer", "200,000 steps", "2,000,000", "ratio, at most 15"]
    print_table("infer at 40 contexts", headings, rows)


def table(games):
    """The mean over users of the share released, and of the largest rise that each allows."""
    solved = [pg.solve(game).policy for game in games]
    share = np.mean([each.game.chain.prior @ each.releases[:, 0].any(axis=1) for each in solved])
    rows = []
    for observer in OBSERVERS:
        found = [pg.infer(policy, observer).contexts[0] for policy in solved]
        rises = [each.worst_belief - each.prior for each in found]
        rows.append(["the game's policy", observer, share, np.mean(rises), max(rises)])
        beliefs, prior = [each.belief for each in found], np.mean([each.prior for each in found])
        print(
            f"\nAgainst the policy, an {observer} observer's mean belief when the user is there "
            f"is {np.mean(beliefs):.3f}, from a prior of {prior:.3f}; above 0.5 for "
            f"{sum(each > 0.5 for each in beliefs)} of {len(games)} users."
        )
        guards, proofs = checked_guards(games, DELTA, observer)
        ours, bound = np.mean([(each.released, each.upper_bound) for each in guards], axis=0)
        for name in ("mask", "simulatable", "probabilistic"):
            baseline = getattr(guard_baselines, name)
            checks = [prove(_claim(guard, baseline(guard.rule.promise))) for guard in guards]
            rows.append([name, observer, *_summary(checks)])
            require(name == "mask" or ours > rows[-1][2], f"more than the {name} check")
        rows += [["guard", observer, *_summary(proofs)], ["bound", observer, bound]]
        print(f"The {observer} guard releases {ours / bound:.1%} of the bound.")
        require(ours >= LEAST_OF_BOUND[observer] * bound, f"the {observer} share")
    print_table(
        f"{len(games)} users, δ = {DELTA}",
        ["method", "observer", "share released", "largest rise, mean", "largest rise, any user"],
        [[*row[:2], *(f"{each:.3f}" for each in row[2:])] for row in rows],
    )


def _claim(guard, chances):
    promise = guard.rule.promise
    about = (guard.sensitive, guard.delta, guard.observer)
    return GuardClaim(guard.contexts, promise.matrix, promise.chain.prior, *about, chances)


def _summary(proofs):
    rises = [each.largest_rise for each in proofs]
    return np.mean([each.released for each in proofs]), np.mean(rises), max(rises)


def deltas(title, games, values):
    rows, shares = [], {name: [] for name in ("bound", *OBSERVERS)}
    for delta in values:
        rows.append([str(delta)])
        for observer in OBSERVERS:
            guards, proofs = checked_guards(games, delta, observer)
            shares[observer].append(np.mean([each.released for each in guards]))
            excess = max(each.largest_rise for each in proofs) - delta
            silent = sum(not each.released for each in guards)
            rows[-1] += [f"{shares[observer][-1]:.3f}", str(silent), f"{excess:.0e}"]
        shares["bound"].append(np.mean([each.upper_bound for each in guards]))
        rows[-1].append(f"{shares['bound'][-1]:.3f}")
        print(*rows[-1], file=sys.stderr)
    columns = [each for name in OBSERVERS for each in (name, "users silent", "largest rise − δ")]
    print_table(title, ["δ", *columns, "bound"], rows)
    return shares


def draw(shares, path):
    ax = new_axes()
    ax.plot(DELTAS, shares["bound"], ":", color=GREY, label="bound on any guard")
    ax.plot(DELTAS, shares["online"], "o-", color=BLUE, ms=4, label="online guard")
    ax.plot(DELTAS, shares["offline"], "s-", color=VERMILION, ms=4, label="offline guard")
    ax.set(xlabel="δ, the largest rise in belief allowed", ylabel="Mean share of steps released")
    ax.set(xlim=(0, None), ylim=(0, 1), title="48 StudentLife users")
    ax.legend(frameon=False, loc="lower right")
    save_figure(ax.figure, path)


def replay(people):
    """Fit on the first half of each trace, and run the guard on the second."""
    rows = []
    for observer in OBSERVERS:
        results = []
        for person in people:
            first, second = person[: len(person) // 2], person[len(person) // 2 :]
            guard = pg.protect(game_of(first.location), DELTA, observer)
            if guard.sensitive:
                results.append(_replayed(guard, first, second))
        means = np.nanmean(results, axis=0)
        rows.append([observer, str(len(results)), *(f"{each:.3f}" for each in means)])
    columns = ["share promised", "share released", "prior", "belief there", "largest rise"]
    columns += ["really there, of silent steps", "really there, of all steps"]
    columns += ["hour: belief there, no record", "hour: belief there", "hour: largest rise"]
    print_table("Held-out halves, means over users", ["guard", "users", *columns], rows)


def _replayed(guard, first, second):
    chain, (column,) = guard.rule.promise.chain, guard.rule.promise.columns
    index = {name: position for position, name in enumerate(chain.contexts)}
    learned = pg.infer(guard, guard.observer, trace=list(second.location)).contexts[0]

    walk, random, likelihoods, silent = Walk(guard.rule), np.random.default_rng(0), [], []
    for context in map(index.get, second.location):
        chances = guard.rule.decide(walk.known)
        silent.append(not walk.step(context, random.random()))
        likelihoods.append(1 - chances if silent[-1] else np.eye(len(chain))[context])
    # The other observer fits a chain for each hour of the day, with one step of the plain chain
    # added to each row.
    steps, hours = first.location.map(index).to_numpy(), first.hour.to_numpy()
    counts = np.tile(chain.matrix, (24, 1, 1))
    np.add.at(counts, (hours[1:], steps[:-1], steps[1:]), 1)
    matrices = (counts / counts.sum(axis=2, keepdims=True))[second.hour.to_numpy()]
    offline = guard.observer == "offline"
    hourly = _beliefs(chain.prior, matrices, likelihoods, offline)[:, column]
    blind = _beliefs(chain.prior, matrices, np.ones_like(likelihoods), offline)[:, column]

    there = (second.location == guard.sensitive[0]).to_numpy()
    return [
        *(guard.released, 1 - np.mean(silent), learned.prior),
        *(
            np.nan if learned.belief is None else learned.belief,
            learned.worst_belief - learned.prior,
        ),
        *(there[silent].mean(), there.mean()),
        *(each[there].mean() if there.any() else np.nan for each in (blind, hourly)),
        (hourly - blind).max(),
    ]


def _beliefs(prior, matrices, likelihoods, offline):
    laws = [prior]
    for matrix, likelihood in zip(matrices, likelihoods, strict=True):
        predicted = laws[-1] @ matrix
        law = predicted * likelihood if predicted @ likelihood else predicted
        laws.append(law / law.sum())
    for step in range(len(matrices) - 1, 0, -1) if offline else ():
        predicted = np.maximum(laws[step] @ matrices[step], 1e-300)
        laws[step] = laws[step] * (matrices[step] @ (laws[step + 1] / predicted))
    return np.array(laws[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    for flag in ("--studentlife", "--foursquare", "--figure"):
        parser.add_argument(flag, metavar="FILE")
    given = parser.parse_args()
    possible = ["speed", *["table", "deltas", "replay"] * bool(given.studentlife)]
    possible += ["foursquare"] * bool(given.foursquare)
    if not set(parts := given.parts or possible) <= set(possible):
        parser.error(f"with these files, the parts are {', '.join(possible)}")
    warnings.filterwarnings("ignore", "Nothing can be released|The trace has contexts")
    if "speed" in parts:
        speed()
    if given.studentlife:
        frame = pd.read_csv(given.studentlife).sort_values("time", kind="stable")
        frame["hour"] = frame.time // 3600 % 24
        people = [person for _, person in frame.groupby("uid")]
        games = [game_of(person.location) for person in people]
    if "table" in parts:
        table(games)
    if "replay" in parts:
        replay(people)
    if "deltas" in parts:
        shares = deltas("StudentLife: mean share released", games, DELTAS)
        if given.figure:
            draw(shares, given.figure)
    if "foursquare" in parts:
        users = pd.read_csv(given.foursquare).groupby("user_id")
        games = [game_of(list(user.location_id), ranks=(2, 3, 4)) for _, user in users]
        deltas("Foursquare, three sensitive places: mean share released", games, DELTAS)
    if missed:
        sys.exit(f"Missed: {'; '.join(dict.fromkeys(missed))}.")


if __name__ == "__main__":
    main()
