"""Plant small faults in right formulas, and count the verdicts. None may be "proved".

    python benchmarks/stress_formulas.py [COUNT [FIRST_SEED]]

A fault counts only if the formula, tried at the fault's own point and nowhere else, is refuted by a
solved program. The search is cut to a few games, so that it is the proof which must find the rest.
"""

import math
import sys
from collections import Counter

import numpy as np
from published_formulas import PUBLISHED

import privgame as pg

SECONDS = 10  # About twice what the slowest of the right formulas takes to prove.
CALLS = []


def caught(value, at):
    try:
        return 1 / (value - at) == 0
    except ZeroDivisionError:
        return True


def counted(value, at):
    CALLS.append(value)
    return CALLS[-1] == at


# Each is true at `at`, and almost nowhere else. The proof can follow the first seven.
WHERE = {
    "a patch": lambda value, at: abs(value - at) < 5e-7,
    "a narrower patch": lambda value, at: at <= value < at + 1e-12,
    "a point": lambda value, at: value == at,
    "a border": lambda value, at: not (value < at or value > at),
    "a double root": lambda value, at: (value - at) ** 2 <= 0,
    "a patch behind exp": lambda value, at: abs(np.exp(value - at) - 1) < 1e-7,
    "a pole": lambda value, at: (value - at) / (value - at) < 0,
    "round": lambda value, at: round(value, 9) == round(at, 9),
    "math.floor": lambda value, at: math.floor((value - at) * 1e8) == 0,
    "isinstance": lambda value, at: isinstance(value, float) and value == at,
    "a set": lambda value, at: value in {at},
    "text": lambda value, at: str(value) == str(at),
    "try": caught,
    "a global list": counted,
}


def spoiled(stated, part, size):
    """A claim's parts, with one moved by a share of its size."""
    if part == "value":
        return stated | {part: stated[part] + size * (1 + abs(stated[part]))}
    first, *others = stated[part]
    if part == "values" or not others:
        return stated | {part: [first + size * (1 + abs(first)), *others]}
    return stated | {part: [first + size, others[0] - size, *others[1:]]}


def planted(seed):
    """A wrong formula with its game, its ranges, and a point at which it is meant to be wrong."""
    random = np.random.default_rng(seed)
    name, kind = [*PUBLISHED][seed % len(PUBLISHED)], [*WHERE][random.integers(len(WHERE))]
    right, build, over = PUBLISHED[name]
    ranges = {key: ends for key, ends in over.items() if isinstance(ends, tuple)}
    point = {key: each[-1] if isinstance(each, list) else each for key, each in over.items()}
    point |= {k: round(random.uniform(*ends), random.integers(2, 9)) for k, ends in ranges.items()}
    narrow = random.permutation([*ranges])[: random.integers(1, 3)].tolist()
    reply, where = right(**point), WHERE[kind]
    is_claim, is_table = isinstance(reply, pg.Claim), isinstance(reply, dict)

    def parts(reply):
        if not is_claim:
            return reply if is_table else {"value": reply}
        return {"release": reply.release, "attack": reply.attack, "value": reply.value}

    part = str(random.choice([key for key, each in parts(reply).items() if each is not None]))
    size = float(random.choice([-1, 1]) * 10 ** random.uniform(-4, -1))

    def wrong(**parameters):
        stated = parts(right(**parameters))
        is_there = all(where(parameters[key], point[key]) for key in narrow)
        return spoiled(stated, part, size) if is_there else stated

    return name, kind, wrong, build, over, point


def main(count=500, first=0):
    verdicts, seed = Counter(), first
    while verdicts.total() < count:
        name, kind, wrong, build, over, point = planted(seed := seed + 1)
        if pg.verify(wrong, of=build, over=point).passed:
            continue
        result = pg.verify(wrong, of=build, over=over, games=3, time_limit=SECONDS)
        verdicts[kind, str(result.verdict)] += 1
        if result.verdict == "proved":
            print(f"FALSE PROOF, seed {seed}: {kind} in {name}, at {point}")
    for (kind, verdict), number in sorted(verdicts.items()):
        print(f"{kind:20}{verdict:12}{number:5}")
    false = sum(number for (_, verdict), number in verdicts.items() if verdict == "proved")
    print(f"{count} faults planted, and {false} called proved.")
    return int(false > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
