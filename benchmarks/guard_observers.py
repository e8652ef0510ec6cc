"""Offline observers that share no code with a guard, and see only what a sanitizer shows.

A life is an array of context numbers, one for each hour, in which the number of contexts itself
stands for an hour with no reading. `hours` gives each one's hour of the week.
"""

import numpy as np

READINGS = {"gps": "40.5,-40.5"}


def fitted(life, hours, size, cycle, shrinkage=3):
    """A matrix for each hour of the week, of which `cycle` (1, 24 or 168) differ."""
    counts = np.zeros((168, size + 1, size + 1))
    np.add.at(counts, (hours[1:], life[:-1], life[1:]), 1)
    frequency = np.bincount(life, minlength=size + 1) + 0.01
    matrices = np.tile(frequency / frequency.sum(), (168, size + 1, 1))
    for length, weight in ((1, 0.5), (24, shrinkage), (168, shrinkage)):
        if length <= cycle:
            alike = np.array([counts[hour % length :: length].sum(axis=0) for hour in range(168)])
            matrices = alike + weight * matrices
            matrices /= matrices.sum(axis=2, keepdims=True)
    return matrices


def watched(sanitizer, names, life, times):
    """For each hour, the likelihood of what was seen given each context; and what was released."""
    likelihoods, released = np.ones((len(life), len(names) + 1)), np.zeros(len(life), dtype=bool)
    for at, (context, time) in enumerate(zip(life, times, strict=True)):
        chances = sanitizer.chances(time)
        likelihoods[at, :-1] -= [chances.get(name, 0) for name in names]
        if context < len(names) and sanitizer.sanitize(names[context], READINGS, time=time)["gps"]:
            likelihoods[at], released[at] = np.arange(len(names) + 1) == context, True
    return likelihoods, released


def rises(matrices, hours, likelihoods, sensitive):
    """At each hour, the belief given the whole record, less the belief with no record."""
    blind = np.full(matrices.shape[1], 1 / matrices.shape[1])
    for hour in range(hours[0] - 3 * 168, hours[0]):
        blind = blind @ matrices[hour % 168]
    forward, priors = [blind], []
    for hour, likelihood in zip(hours, likelihoods, strict=True):
        blind, weights = blind @ matrices[hour], forward[-1] @ matrices[hour] * likelihood
        forward.append(weights / weights.sum())
        priors.append(blind[sensitive])
    backward, beliefs = np.ones(len(blind)), []
    for at in reversed(range(len(hours))):
        weights = forward[at + 1] * backward
        beliefs.append(weights[sensitive] / weights.sum())
        backward = matrices[hours[at]] @ (likelihoods[at] * backward)
        backward /= backward.sum()
    return np.array(beliefs[::-1]) - priors
