"""A model of which results are relevant, fitted to held-out pages alone.

A pair is relevant or not, with a prior that is a logistic function of its places in the rankings. Its chance
of a satisfied click is examination times attractiveness. Attractiveness depends on relevance, but also on an
offset that the result has not earned, and a version may have promoted just such results. Dwell and stopping
depend on relevance alone, which is what tells the two apart.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from irkit.clicks.check.evidence import FIRST_PAGE, Evidence
from irkit.storage.arrays import Floats

# Every parameter has a normal prior: its mean and its deviation.
_PRIORS = {
    "eta": (0.9, 0.3),  # examination is (1/rank)^eta,
    "after_click": (0.0, 1.0),  # times the exponential of this below a satisfied click
    "irrelevant": (-2.5, 1.0),  # the log-odds of a click on an examined result
    "gap": (2.3, 0.7),  # what relevance adds to them
    "log_spread": (-0.4, 0.6),  # of the unearned offsets
    "elsewhere": (0.5, 0.5),  # how much of the offset the document's other queries show
    "old_bait": (0.0, 0.5),  # how far each version's moves follow the offsets, in spreads
    "new_bait": (0.0, 0.5),
    "dwell": (0.0, 1.0),  # each signal's level, and what relevance adds to it
    "dwell_gap": (0.5, 0.5),
    "stopping": (0.0, 1.0),
    "stopping_gap": (0.7, 0.8),
    "constant": (-1.5, 1.5),  # from here on, the weights of the prior's features
    "static_rank": (0.5, 0.7),
    "static_score": (0.5, 1.0),
    "static_share": (0.5, 1.0),
    "old_move": (0.0, 1.0),
    "new_move": (0.0, 1.0),
    "unshown": (0.0, 0.4),  # no page bears on these two, so they widen the interval
    "unshown_move": (0.1, 0.3),
}
_MEANS, _DEVIATIONS = np.array(list(_PRIORS.values())).T
_FIRST_FEATURE = list(_PRIORS).index("constant")
_MOVES = slice(4, 6)  # among the features

_OFFSETS = np.linspace(-3, 3, 11)
_LOG_OFFSET_SHARES = -(_OFFSETS**2) / 2
_LOG_RANKS = np.tile(np.log(np.arange(1, FIRST_PAGE + 1)), 2)
_SLOT_FEATURES = np.column_stack([-_LOG_RANKS, np.repeat([0, 1], FIRST_PAGE)])
_CLASSES = np.array([0.0, 1.0])


class _Posterior(NamedTuple):
    log_likelihood: float
    relevant: Floats  # each pair's chance
    gradients: Floats  # pairs by parameters


def relevance(features: Floats, evidence: Evidence) -> tuple[Floats, Floats]:
    """Each pair's chance of being relevant, and a row of changes to those for each doubt about the model.

    The doubts are independent and of one standard deviation each (the Laplace approximation).
    """
    seen = evidence.seen
    data, fits = (features[seen], evidence.take(seen)), dict[bytes, _Posterior]()

    def at(scaled: Floats) -> _Posterior:
        if scaled.tobytes() not in fits:
            fits.clear()
            fits[scaled.tobytes()] = _posterior(_MEANS + scaled * _DEVIATIONS, *data)
        return fits[scaled.tobytes()]

    def loss(scaled: Floats) -> tuple[float, Floats]:
        fit = at(scaled)
        return float(scaled @ scaled) / 2 - fit.log_likelihood, scaled - fit.gradients.sum(
            axis=0
        ) * _DEVIATIONS

    def information(scaled: Floats) -> Floats:
        gradients = at(scaled).gradients * _DEVIATIONS
        return gradients.T @ gradients + np.eye(len(scaled))

    options = {"gtol": 0.3, "maxiter": 40}
    best = minimize(loss, 0 * _MEANS, jac=True, hess=information, method="trust-exact", options=options).x
    doubts = np.linalg.cholesky(np.linalg.inv(information(best))).T

    def chances(scaled: Floats) -> Floats:
        found = expit(features @ (_MEANS + scaled * _DEVIATIONS)[_FIRST_FEATURE:])
        found[seen] = at(scaled).relevant
        return found

    relevant = chances(best)
    return relevant, np.array([chances(best + doubt) - relevant for doubt in doubts])


def _posterior(parameters: Floats, features: Floats, evidence: Evidence) -> _Posterior:
    """Arrays with three axes are of classes by offsets by pairs."""
    irrelevant, gap, log_spread, elsewhere = parameters[2:6]
    log_examination = _SLOT_FEATURES @ parameters[:2]
    examined = evidence.shown * np.exp(log_examination)
    looks, clicks, spread = examined.sum(axis=1), evidence.clicks.sum(axis=1), np.exp(log_spread)
    offsets = spread * (_OFFSETS[:, None] + features[:, _MOVES] @ parameters[6:8])
    rates = expit((irrelevant + gap * _CLASSES)[:, None, None] + (offsets + elsewhere * evidence.elsewhere))

    prior = features @ parameters[_FIRST_FEATURE:]
    by_class, surprises = log_expit([-prior, prior]), []
    for signal, (level, rise) in zip(evidence[3:], parameters[8:12].reshape(2, 2), strict=True):
        errors = signal.mean - (level + rise * _CLASSES)[:, None]
        by_class -= signal.precision * errors**2 / 2
        surprises.append(signal.precision * errors)
    joint = (
        clicks * np.log(rates.clip(1e-12)) - looks * rates + by_class[:, None] + _LOG_OFFSET_SHARES[:, None]
    )
    highest = joint.max(axis=(0, 1))
    shares = np.exp(joint - highest)
    totals = shares.sum(axis=(0, 1))
    shares /= totals
    classes = shares.sum(axis=1)

    pulls = shares * (clicks - looks * rates) * (1 - rates)  # on the log-odds of a click
    pull, mean_rate = pulls.sum(axis=(0, 1)), (shares * rates).sum(axis=(0, 1))
    gradients = np.column_stack(
        [
            (evidence.clicks - examined * mean_rate[:, None]) @ _SLOT_FEATURES,
            pull,
            pulls[1].sum(axis=0),
            (pulls.sum(axis=0) * offsets).sum(axis=0),
            pull * evidence.elsewhere,
            spread * pull[:, None] * features[:, _MOVES],
            *(part for each in surprises for part in ((classes * each).sum(axis=0), classes[1] * each[1])),
            (classes[1] - expit(prior))[:, None] * features,
        ]
    )
    likelihood = (highest + np.log(totals)).sum() + evidence.clicks.sum(axis=0) @ log_examination
    return _Posterior(float(likelihood), classes[1], gradients)
