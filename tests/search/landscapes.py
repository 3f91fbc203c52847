"""Runs over made-up scores, in which the right path is known."""

import numpy as np

from fewer._run import Limits, Run


def explore(search, objective, n_bits, seed=0):
    """The finished run, and each batch of masks in order. Nothing is cached, so repeats show."""
    batches = []

    def record(masks):
        batches[-1].append(masks.copy())
        return objective(masks)

    run = Run(record, Limits.free(n_bits), np.random.default_rng(seed), remember=False)
    score = run.score
    run.score = lambda masks: batches.append([masks[:0]]) or score(masks)
    search.explore(run)
    return run, [np.concatenate(parts) for parts in batches]


def flat(masks):
    return np.full(len(masks), 0.5)


def likeness_to(target):
    return lambda masks: (masks == target).mean(axis=1)


def distances(masks, others):
    """From each mask to the nearest of the others."""
    return (masks[:, None] != others).sum(axis=2).min(axis=1)
