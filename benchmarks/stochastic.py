"""Stochastic games beside plain Shapley iteration, and how time and memory grow with the states.

python benchmarks/stochastic.py [soccer] [declared] [growth]

Each side solves to 1e-6 at a discount of 0.9. Every game but soccer is synthetic.
"""

import sys
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from cohort import measured
from many_stages import DISCOUNT, WEIGHTS, Ring
from scipy import sparse
from scipy.optimize import linprog
from timing import duration, median_time, print_table, ratio, timed, verdict

import privgame as pg

TOLERANCE, SAMPLE = 1e-6, 60


def markov_soccer() -> tuple[np.ndarray, sparse.csr_array]:
    """OpenSpiel's game as arrays. States 0 and 1 are its two opening positions."""
    import pyspiel

    def settled(state, chance=1.0):
        if not state.is_chance_node():
            return [(state, chance)]
        outcomes = state.chance_outcomes()
        return [each for move, p in outcomes for each in settled(state.child(move), chance * p)]

    game = pyspiel.load_game("markov_soccer", {"horizon": 10**6})
    states = [state for state, _ in settled(game.new_initial_state())]
    numbers = {str(state): place for place, state in enumerate(states)}
    rewards, entries = [], []
    for state in states:
        for actions in np.ndindex(5, 5):
            after = state.clone()
            after.apply_actions(actions)
            rewards.append(0.0)
            for end, chance in settled(after):
                if end.is_terminal():
                    rewards[-1] += chance * end.returns()[0]
                    continue
                if numbers.setdefault(str(end), len(states)) == len(states):
                    states.append(end)
                entries.append((chance, len(rewards) - 1, numbers[str(end)]))
    chances, *places = zip(*entries, strict=True)
    transitions = sparse.csr_array((chances, places), shape=(len(rewards), len(states)))
    return np.reshape(rewards, (-1, 5, 5)), transitions


def plain_shapley(rewards: np.ndarray, transitions: sparse.csr_array) -> tuple[np.ndarray, int]:
    """One LP for each state and step, until the same bound as ours is met."""
    count, rows, columns = rewards.shape
    costs, total = [0] * rows + [-1], [[1] * rows + [0]]
    bounds, ones, zeros = [(0, 1)] * rows + [(None, None)], np.ones((columns, 1)), np.zeros(columns)
    values, steps, change = np.zeros(count), 0, np.inf
    while DISCOUNT * change / (1 - DISCOUNT) > TOLERANCE:
        games = rewards + DISCOUNT * (transitions @ values).reshape(rewards.shape)
        new = np.array(
            [-linprog(costs, np.hstack([-q.T, ones]), zeros, total, [1], bounds).fun for q in games]
        )
        values, steps, change = new, steps + 1, np.abs(new - values).max()
    return values, steps


def soccer() -> list[str]:
    arrays = markov_soccer()
    ours, solution = median_time(lambda: pg.solve(pg.StochasticGame.from_arrays(*arrays, DISCOUNT)))
    theirs, (values, steps) = timed(lambda: plain_shapley(*arrays))
    assert solution.status == "optimal"
    assert np.abs(solution.values - values).max() <= 2 * TOLERANCE
    assert np.allclose(sorted(solution.values[:2]), [-0.2184844, 0.2184844], rtol=0, atol=1e-6)
    peer = f"SciPy's `linprog`, {steps} steps"
    return _row(f"`markov_soccer`, {len(values):,} states", ours, peer, theirs, 150)


def plain_steps(ring: Ring) -> tuple[np.ndarray, list[np.ndarray]]:
    """The values by the closed form, and the prices of a leak at each step of a plain loop."""
    values, prices, change = np.zeros(ring.count), [], np.inf
    while DISCOUNT * change / (1 - DISCOUNT) > TOLERANCE:
        on, back = DISCOUNT * np.roll(values, -1), DISCOUNT * np.roll(values, 1)
        prices.append(ring.prices + on - back)
        new = pg.sweep(pg.Stage(WEIGHTS, 1), prices[-1], "closed-form").values + on
        values, change = new, np.abs(new - values).max()
    return values, prices


def declared() -> list[str]:
    from peers import Scip

    ring = Ring(1000)
    ours, solution = timed(lambda: pg.solve(ring.game()))
    values, prices = plain_steps(ring)
    assert solution.status == "optimal"
    assert (
        np.abs(solution.values - values[list(solution.policy.game.states)]).max() <= 2 * TOLERANCE
    )
    stage = pg.Stage(WEIGHTS, 1)
    scip, met = Scip(stage), np.maximum(np.ravel(prices), 0.0)
    scip(stage)
    sample = [stage.at_price(each) for each in np.random.default_rng(0).choice(met, SAMPLE)]
    theirs = timed(lambda: list(map(scip, sample)))[0] / SAMPLE * len(met)
    peer = f"SCIP, {len(prices)} steps, estimated from {SAMPLE} of their stages"
    return _row("1,000 declared states, building included", ours, peer, theirs, 100)


def random_arrays(count: int) -> tuple[np.ndarray, sparse.csr_array]:
    """Five actions a side, each pair of which leads to two states anywhere."""
    random, rows = np.random.default_rng(0), count * 25
    parts = (np.full(2 * rows, 0.5), random.integers(count, size=2 * rows), 2 * np.arange(rows + 1))
    transitions = sparse.csr_array(parts, shape=(rows, count))
    return random.normal(size=(count, 5, 5)), transitions


def solving(count: int) -> Callable[[], None]:
    """The work of building a game from a user's own arrays, and solving it."""
    arrays = random_arrays(count)

    def work() -> None:
        assert pg.solve(pg.StochasticGame.from_arrays(*arrays, DISCOUNT)).status == "optimal"

    return work


def growth() -> None:
    # A child's peak starts from its parent's, so memory is measured before this process grows.
    peak, counts = measured(__file__, 100_000)[2] / 1e9, (1000, 10_000, 100_000)
    times = [median_time(solving(count), 3)[0] for count in counts]
    factors = ["", *(_at_most(b / a, 15) for a, b in pairwise(times))]
    rows = zip([f"{count:,}" for count in counts], map(duration, times), factors, strict=True)
    print_table("Growth of games from arrays", ["states", "time", "times the row above"], rows)
    print(f"\nPeak memory for 100,000 states, in GB: {_at_most(peak, 2)}")


def _at_most(value: float, target: float) -> str:
    return f"{value:.2g} ({target}: {'met' if value <= target else 'missed'})"


def _row(work: str, ours: float, peer: str, theirs: float, target: int) -> list[str]:
    gain = theirs / ours
    return [work, duration(ours), peer, duration(theirs), ratio(gain), verdict(gain, target)]


def main(wanted: list[str]) -> None:
    if wanted[0].isdigit():  # One game, in a process whose memory is measured.
        solving(int(wanted[0]))()
        return
    if "growth" in wanted:
        growth()
    if races := [each for each in (soccer, declared) if each.__name__ in wanted]:
        columns = ["game", "privgame", "plain loop on", "its time", "times faster", "target"]
        print_table("Stochastic games", columns, (race() for race in races))


if __name__ == "__main__":
    main(sys.argv[1:] or ["soccer", "declared", "growth"])
