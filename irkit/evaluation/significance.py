"""Paired tests and intervals over topics. Each takes a column for every series, and is seeded.

Resampling costs no more beyond `MOST_RESAMPLED` topics. The topics that weigh most are still resampled, and
the sum of the many small ones that remain is drawn from its normal limit.
"""

import math
from collections.abc import Iterator

import numpy as np

from irkit.storage.arrays import Array, Floats

RESAMPLES = 10_000
ROUNDING = 1e-12  # smaller differences come from the order of a sum, not from a ranking

MOST_RESAMPLED = 2_000

_HEAVIEST = 500
_SEED = 0


def paired_t_test(differences: Floats) -> Floats:
    """Two-sided p-values. One topic, or no difference at all, is no evidence."""
    from scipy.special import stdtr

    topics = len(differences)
    if topics < 2:
        return np.ones(differences.shape[1])
    mean, error = differences.mean(axis=0), differences.std(axis=0, ddof=1) / np.sqrt(topics)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(mean == 0, 1.0, 2 * stdtr(topics - 1, -np.abs(mean / error)))


def wilcoxon_test(differences: Floats) -> tuple[Floats, Floats]:
    """Two-sided signed-rank p-values, and the sign of each sum of signed ranks. Zeros are dropped."""
    from scipy.stats import rankdata, wilcoxon

    p_values, signs = np.ones(differences.shape[1]), np.zeros(differences.shape[1])
    for number, column in enumerate(differences.round(12).T):  # so that 0.3 - 0.2 ties with 0.1
        if len(column) > 1 and len(changed := column[column != 0]):
            p_values[number] = wilcoxon(column).pvalue
            signs[number] = np.sign(np.sum(np.sign(changed) * rankdata(np.abs(changed))))
    return p_values, signs


def randomisation_test(differences: Floats) -> Floats:
    """Two-sided p-values from flipping signs: all the flips if they are few, or else a sample."""
    observed = np.abs(differences.sum(axis=0)) - ROUNDING * np.abs(differences).sum(axis=0)
    if len(differences) <= math.log2(RESAMPLES):
        flips = (np.arange(2 ** len(differences))[:, None] >> np.arange(len(differences))) & 1
        return (np.abs((1.0 - 2.0 * flips) @ differences) >= observed).mean(axis=0)
    heaviest, spread = _condensed(differences)
    random, topics = np.random.default_rng(_SEED), len(heaviest)
    sums = np.concatenate(
        [
            (1.0 - 2.0 * random.integers(2, size=(size, topics), dtype=np.bool_)) @ heaviest
            for size in _batches(topics)
        ]
    )
    sums += random.standard_normal((RESAMPLES, 1)) * spread
    return _sampled_p((np.abs(sums) >= observed).sum(axis=0))


def tukey_test(values: Floats) -> Floats:
    """The randomised Tukey HSD: a matrix of p-values for all pairs of columns, which need no correction.

    Each topic's values are shuffled among the runs, and a difference is held against the widest in a shuffle.
    """
    random, totals = np.random.default_rng(_SEED), values.sum(axis=0)
    observed = np.abs(totals[:, None] - totals) - ROUNDING * np.abs(values).sum()
    spread = 0.0
    if len(values) > MOST_RESAMPLED:
        variances = values.var(axis=1, ddof=1)
        order = np.argsort(-variances, kind="stable")
        values, spread = values[order[:_HEAVIEST]], np.sqrt(variances[order[_HEAVIEST:]].sum())
    sums = np.concatenate(
        [
            random.permuted(np.broadcast_to(values, (size, *values.shape)), axis=2).sum(axis=1)
            for size in _batches(values.size)
        ]
    )
    widest = np.sort(np.ptp(sums + random.standard_normal(sums.shape) * spread, axis=1))
    return _sampled_p(RESAMPLES - np.searchsorted(widest, observed))


def bootstrap_intervals(values: Floats) -> Floats:
    """The low and high ends of a 95% percentile interval, a row for each column's mean."""
    random, topics, mean = np.random.default_rng(_SEED), len(values), values.mean(axis=0)
    heaviest, spread = _condensed(values - mean)
    sums = np.concatenate(
        [_times_drawn(random, size, len(heaviest), topics) @ heaviest for size in _batches(len(heaviest))]
    )
    if topics > len(heaviest):
        sums += random.standard_normal((RESAMPLES, 1)) * spread - heaviest.sum(axis=0)
    return (mean + np.percentile(sums, [2.5, 97.5], axis=0) / topics).T


def _times_drawn(random: np.random.Generator, resamples: int, kept: int, topics: int) -> Array:
    """How often each resample draws each of the kept topics."""
    if kept < topics:  # a few among many are drawn all but independently
        return random.poisson(size=(resamples, kept))
    draws = random.integers(topics, size=(resamples, topics)) + topics * np.arange(resamples)[:, None]
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)


def _condensed(values: Floats) -> tuple[Floats, Floats]:
    """The values of each column to resample, and the root of the sum of the squares of the rest."""
    if len(values) <= MOST_RESAMPLED:
        return values, np.zeros(values.shape[1])
    ordered = np.take_along_axis(values, np.argsort(-np.abs(values), axis=0, kind="stable"), axis=0)
    return ordered[:_HEAVIEST], np.sqrt(np.square(ordered[_HEAVIEST:]).sum(axis=0))


def _sampled_p(as_extreme: Array) -> Floats:
    return (as_extreme + 1) / (RESAMPLES + 1)  # what was observed counts too, so p is never 0


def holm(p_values: Floats) -> Floats:
    """Holm's step-down correction for testing all of these together."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return corrected.clip(max=1)


def _batches(topics: int) -> Iterator[int]:
    """Resamples a few at a time, so that memory does not grow with the topics."""
    size = max(1, (1 << 17) // topics)
    return (min(size, RESAMPLES - done) for done in range(0, RESAMPLES, size))
