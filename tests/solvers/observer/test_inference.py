import itertools
import json

import numpy as np
import pytest

import privgame as pg
from privgame.models.observer.signals import exposures

MOVES = np.array([[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.5, 0.0, 0.5]])
GAME = pg.Game(pg.Chain(MOVES, ["home", "cafe", "clinic"]), "clinic", [1, 1], power=1)
# By context, then breached: each release's chance.
MIXED = [
    [{(1, 1): 0.7, (0.5, 0): 0.3}, {(0, 0): 0.4, (0.5, 0): 0.6}],
    [{(0.5, 0): 0.5, (0, 0): 0.5}, {(1, 1): 0.2, (0, 0): 0.8}],
    [{(0.501, 0): 0.2, (0, 0): 0.8}, {(0, 0): 1.0}],
]


def playing(game, table):
    def mixture(context, breached):
        state = table[game.contexts.index(context)][breached]
        return [(chance, release) for release, chance in state.items()]

    return pg.evaluate(game, mixture, against=lambda *_: [0.5, 0.5]).policy


def by_listing_paths(weight, steps, observer):
    """The belief in the clinic at each step, where `weight(path)` is the record's likelihood."""

    def posterior(length, time):
        paths = list(itertools.product(range(3), repeat=length))
        weights = [
            GAME.chain.prior[path[0]] * MOVES[path[:-1], path[1:]].prod() * weight(path)
            for path in paths
        ]
        return np.average([path[time] == 2 for path in paths], weights=weights)

    return [posterior(steps if observer == "offline" else time + 1, time) for time in range(steps)]


@pytest.mark.parametrize("sees", ["release", "silence"])
@pytest.mark.parametrize("observer", ["online", "offline"])
def test_the_beliefs_match_the_reference(four_places, data, observer, sees):
    reference = json.loads((data / "observer.json").read_text())
    found = pg.infer(pg.solve(four_places), observer, sees)["clinic"]
    assert found.prior == pytest.approx(reference["prior"], abs=1e-9)
    assert found.standard_error < 0.003
    assert found.belief == pytest.approx(reference["belief"][sees][observer], abs=0.008)


def followed(subject, path, observer, sees, seed):
    trace = [GAME.contexts[each] for each in path]
    return pg.infer(subject, observer, sees, trace=trace, steps=1, seed=seed).excerpt


@pytest.mark.parametrize("sees", ["release", "silence"])
@pytest.mark.parametrize("observer", ["online", "offline"])
def test_the_filter_is_bayes_rule_for_a_mixed_policy_with_breaches(observer, sees):
    def sight(release):
        return any(release) if sees == "silence" else (round(release[0], 2), release[1])

    policy, breaches = playing(GAME, MIXED), []
    for seed, real in enumerate([[0, 1, 2, 2, 0], [1, 1, 1, 2, 0], [0, 0, 1, 0, 2]] * 3):
        # Each step takes two coins: one for the release, and one for the attack.
        shown, breached = [], [False]
        for context, coins in zip(real, np.random.default_rng(seed).random((5, 2)), strict=True):
            releases, chances = zip(*MIXED[context][breached[-1]].items(), strict=True)
            release = releases[np.searchsorted(np.cumsum(chances), coins[0])]
            shown.append(sight(release))
            breached.append(bool(coins[1] < sum(release) / 4))
        breaches += breached[1:]

        def weight(path, real=real, shown=shown, breached=breached):
            total = 1.0
            for time, context in enumerate(path):
                total *= sum(
                    chance * (sum(x) / 4 * (context == real[time]))
                    if breached[time + 1]
                    else chance * (1 - sum(x) / 4)
                    for x, chance in MIXED[context][breached[time]].items()
                    if shown[time] == sight(x)
                )
            return total

        found = followed(policy, real, observer, sees, seed).beliefs[:, 0]
        assert found == pytest.approx(by_listing_paths(weight, 5, observer), abs=1e-12)
    assert 0 < np.mean(breaches) < 1


@pytest.mark.parametrize("sees", ["release", "silence"])
@pytest.mark.parametrize("observer", ["online", "offline"])
def test_the_filter_is_bayes_rule_for_a_guard(observer, sees):
    guard, every_step = pg.protect(GAME, 0.2, "online"), []
    for seed, real in enumerate([[0, 1, 2, 0, 0], [1, 1, 0, 0, 1], [0, 0, 1, 0, 2]] * 2):
        found, _, silences = followed(guard, real, observer, sees, seed)
        every_step += silences.tolist()

        def weight(path, real=real, silences=silences):
            total, last, silent = 1.0, None, 0
            for time, context in enumerate(path):
                chance = guard.chances(last, silent)[context]
                if silences[time]:
                    total, silent = total * (1 - chance), silent + 1
                else:
                    total *= chance * (sees == "silence" or context == real[time])
                    last, silent = GAME.contexts[context], 0
            return total

        assert found[:, 0] == pytest.approx(by_listing_paths(weight, 5, observer), abs=1e-12)
    assert 0 < np.mean(every_step) < 1


def test_the_standard_error_allows_for_correlated_steps():
    sticky = pg.Game(pg.Chain(0.9 * np.eye(3) + 0.1 * MOVES, GAME.contexts), "clinic", [1, 1])
    policy = playing(sticky, MIXED)
    runs = [pg.infer(policy, steps=1_000, seed=seed)["clinic"] for seed in range(20)]
    spread = np.std([each.belief for each in runs], ddof=1)
    assert np.mean([each.standard_error for each in runs]) == pytest.approx(spread, rel=0.4)


def test_total_silence_teaches_nothing(four_places):
    found = pg.infer(np.zeros(3), "offline", game=four_places, steps=500)["clinic"]
    assert (found.belief, found.worst_belief) == pytest.approx((found.prior, found.prior))


@pytest.mark.parametrize("observer", ["online", "offline"])
def test_a_trace_that_the_chain_rules_out_does_not_break_the_filter(observer):
    telling = playing(GAME, [[{x: 1}] * 2 for x in ((1, 1), (0.5, 0), (0.2, 0))])
    trace = ["home", "clinic", "cafe", "clinic", "moon", "clinic"]
    with pytest.warns(pg.PrivgameWarning, match="contexts that the chain lacks"):
        found = pg.infer(telling, observer, trace=trace)
    assert found["clinic"].belief == pytest.approx(1)
    assert found.excerpt.beliefs[:4, 0] == pytest.approx([0, 1, 0, 1])


def test_a_context_that_is_never_visited_has_no_belief():
    found = pg.infer(pg.solve(GAME), trace=["home", "cafe"])["clinic"]
    assert (found.belief, found.standard_error, found.visits) == (None, None, 0)


def test_with_no_history_the_belief_is_shared_with_contexts_that_release_alike(four_places):
    _, _, cafe, clinic = four_places.chain.prior
    (found,) = exposures(pg.solve(four_places).policy)
    assert found == ("clinic", clinic, pytest.approx(clinic / (clinic + cafe)))
    assert found.stands_out
    (alike,) = exposures(playing(GAME, [[{(0.5, 0.5): 1}] * 2] * 3))
    assert alike.belief == pytest.approx(alike.prior)
    assert not alike.stands_out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observer": "ofline"}, "Did you mean 'offline'"),
        ({"sees": "everything"}, "no value of sees"),
        ({"steps": 0}, "steps"),
        ({"trace": ["moon", "mars"]}, "none of the chain's contexts"),
        ({"policy": "myopic"}, "also give game="),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(pg.InputError, match=message):
        pg.infer(**{"policy": pg.solve(GAME), **options})
