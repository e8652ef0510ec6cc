"""Seeded random guards, saved and then altered in several fields at once.

    python benchmarks/stress_guards.py [FILES [FIRST_SEED]]

Whatever `prove` passes is evaluated again here, from the file's own numbers and with none of the
prover's methods: beliefs by listing every path and record, the share by a linear system, and the
bound by SciPy. A fault is a false statement that passes, a true guard that fails, or an error that
is not ours.
"""

import itertools
import json
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.linalg import spsolve

import privgame as pg

EXTREMES = (0, 1, -1, 1e-300, 1e-15, 1e-9, 1e-6, 0.5, 1 - 1e-9, 1 + 1e-8, 1e9, 1e99, 1e308)


def random_game(seed, most=4):
    """A tiny chain, often sparse or sticky, with one or two sensitive contexts."""
    random = np.random.default_rng(seed)
    size = random.integers(3, most + 1)
    moves = random.dirichlet(np.ones(size), size) * (random.random((size, size)) < 0.8)
    moves += 0.05 * np.roll(np.eye(size), 1, axis=1) + random.choice([0.01, 0.5]) * np.eye(size)
    chain = pg.Chain(moves / moves.sum(axis=1, keepdims=True), list("abcdefghijkl"[:size]))
    rarest = np.argsort(chain.prior)[: 1 + (size > 3 and random.random() < 0.4)]
    return pg.Game(chain, [chain.contexts[each] for each in rarest])


def largest_rise(contexts, matrix, prior, sensitive, observer, chances, steps=4, ahead=3):
    """Over every record of up to `steps` steps, from the joint law of all paths that fit it."""
    size, columns = len(contexts), [contexts.index(name) for name in sensitive]

    def visit(paths, last, silent):
        """`paths` has an axis for each step so far, and one more for the next."""
        release = chances(last, silent)
        sights = [(1 - release, last, silent + 1)]
        sights += [(release * np.eye(size)[at], name, 0) for at, name in enumerate(contexts)]
        for likelihood, *position in sights:
            if not (seen := paths * likelihood).any():
                continue
            seen, axes = seen / seen.sum(), range(seen.ndim)
            laws = [seen.sum(axis=tuple(set(axes) - {time})) for time in axes]
            laws = laws if observer == "offline" else laws[-1:]
            laws += [laws[-1] @ np.linalg.matrix_power(matrix, lag + 1) for lag in range(ahead)]
            yield (np.array(laws) - prior)[:, columns].max(initial=-1)
            if seen.ndim < steps:
                yield from visit(seen[..., None] * matrix, *position)

    return max(visit(prior, None, 0))


def long_run_share(contexts, matrix, prior, chances, longest):
    """The discounted share, with a discount near 1, on states (last, silent, context)."""
    size, lasts = len(contexts), [None, *contexts]
    release = np.array([[chances(last, n) for n in range(longest)] for last in lasts])
    number = np.arange(release.size).reshape(release.shape)
    waiting = np.concatenate([number[:, 1:], number[:, -1:]], axis=1)[:, :, None, :]
    starts = np.broadcast_to(number[..., None], (*number.shape, size)).ravel()
    moves = sparse.csc_array((release.size, release.size))
    for chance, ends in ((1 - release, waiting), (release, number[1:, 0])):
        ends = np.broadcast_to(ends, (*number.shape, size)).ravel()
        moves += sparse.csc_array(
            ((chance[..., None] * matrix).ravel(), (starts, ends)), moves.shape
        )
    lapse = 1e-9
    values = spsolve(sparse.eye_array(release.size) - (1 - lapse) * moves, release.ravel())
    return lapse * prior @ values[:size]


def bound(matrix, prior, columns, delta, offered):
    """The least silence whose rows hold on average."""
    powers = itertools.accumulate([matrix] * 300, np.matmul, initial=np.eye(len(prior)))
    lapse = 1e-10
    law = np.linalg.solve((np.eye(len(prior)) - (1 - lapse) * matrix).T, lapse * prior)
    law /= law.sum()
    ceilings = np.minimum(prior, law)[columns] + delta
    rises = np.concatenate([(power[:, columns] - ceilings).T for power in powers])
    free = offered & (rises <= 0).all(axis=0)
    limits = np.column_stack([law * ~free, law])
    return 1 - linprog(np.ones(len(law)), rises, np.full(len(rises), 1e-9), bounds=limits).fun


def false_statements(entry, guard):
    """What a saved entry says that is not so. Of the guard, only its chances are used."""
    contexts = [each["name"] for each in entry["contexts"]]
    prior = np.array([each["prior"] for each in entry["contexts"]], dtype=float)
    matrix = np.zeros((len(prior), len(prior)))
    for start, end, chance in entry["transitions"]:
        matrix[start, end] += chance
    prior, matrix = prior / prior.sum(), matrix / matrix.sum(axis=1, keepdims=True)
    about = (contexts, matrix, prior, entry["sensitive"], entry["observer"], guard.chances)
    if (rise := largest_rise(*about)) > entry["delta"] + 1e-9:
        yield f"a belief rises by {rise}"
    for longest in (100, 2_000):  # Most silences are short, and following them takes time.
        share = long_run_share(contexts, matrix, prior, guard.chances, longest)
        if abs(share - entry["released"]) <= 2e-4:
            break
    else:
        yield f"the share is {share}"
    offered = [
        all(max(draw["release"]) >= 1e-7 for state in each["states"] for draw in state)
        for each in entry["contexts"]
    ]
    columns = [contexts.index(name) for name in entry["sensitive"]]
    if (most := bound(matrix, prior, columns, entry["delta"], offered)) > entry[
        "upper_bound"
    ] + 1e-5:
        yield f"the bound is {most}"


def alter(entry, random):
    """Change one field. Rows of chances still sum to 1, or most files would not even load."""

    def changed(value):
        near = value * (1 + random.choice([-1, 1]) * 10 ** random.uniform(-12, 0))
        return float(random.choice(EXTREMES) if random.random() < 0.4 else near)

    def shift(rows, key):
        giver, taker = (rows[at] for at in random.integers(len(rows), size=2))
        amount = giver[key] * random.choice([1, 1 - 1e-12, 0.5, 1e-3, 1e-7, 1e-12])
        giver[key] -= amount
        taker[key] += amount

    contexts, certificate = entry["contexts"], entry["certificate"]
    context = random.choice(contexts)
    match random.integers(10):
        case 0 | 1 | 2:
            key = random.choice(["delta", "released", "upper_bound"])
            entry[key] = changed(entry[key])
        case 3:
            key = random.choice(["ahead", "behind", "patience", "cover"])
            entry["caution"][key] = changed(entry["caution"][key])
        case 4:
            start = random.integers(len(contexts))
            shift([each for each in entry["transitions"] if each[0] == start], 2)
        case 5:
            shift(contexts, "prior")
        case 6:
            entry["observer"] = random.choice(["online", "offline"])
        case 7:
            entry["sensitive"] = sorted({*entry["sensitive"]} ^ {context["name"]})
        case 8:
            draw = context["states"][0][0]
            draw["release"] = [changed(0.0)] * len(draw["release"])
        case 9:
            if certificate and random.random() < 0.5:
                certificate[0]["value"] = changed(certificate[0]["value"])
            else:
                lag = int(random.choice([0, 1, 2, 199, 10**18]))
                certificate.append({"context": context["name"], "lag": lag, "value": changed(1.0)})


def trial(seed, folder):
    """One of "refused", "failed" and "passed", and the faults. Every tenth file is unaltered."""
    random, path = np.random.default_rng([1, seed]), Path(folder) / "guard.json"
    delta, observer = random.choice([0.02, 0.1, 0.2, 0.4]), random.choice(["online", "offline"])
    pg.save_guard(pg.protect(random_game(seed), delta, str(observer)), path)
    document = json.loads(path.read_text(encoding="utf-8"))
    (entry,) = document["users"]
    for _ in range(changes := random.integers(1, 4) if seed % 10 else 0):
        alter(entry, random)
    path.write_text(json.dumps(document), encoding="utf-8")
    try:
        guard = pg.load_guard(path)
        proof = pg.prove(guard, length=30)
        if changes and random.random() < 0.5:  # A careful forger restates what no longer holds.
            entry["released"] = proof.released
            entry["upper_bound"] = random.choice([entry["upper_bound"], 1.0])
            path.write_text(json.dumps(document), encoding="utf-8")
            proof = pg.prove(path, length=30)
    except pg.InputError as error:
        return "refused", [] if changes else [str(error)]
    if not proof:
        return "failed", [] if changes else list(proof.failures)
    return "passed", list(false_statements(entry, guard))


def run(seeds):
    outcomes, faults = Counter(), []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", pg.PrivgameWarning)
        for seed in seeds:
            outcome, found = trial(seed, folder)
            outcomes[outcome] += 1
            faults += [f"seed {seed}: {each}" for each in found]
    return outcomes, faults


if __name__ == "__main__":
    count, first = [*map(int, sys.argv[1:]), *(500, 0)[len(sys.argv) - 1 :]]
    outcomes, faults = run(range(first, first + count))
    print(*faults, f"{dict(outcomes)}, {len(faults)} faults", sep="\n")
    sys.exit(bool(faults))
