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
    "unshown": (-0.6, 0.4),  # no page bears on these three, so they widen the interval
    "unshown_rise": (0.1, 0.3),
    "unshown_fall": (0.8, 0.3),
}
_MEANS, _DEVIATIONS = np.array(list(_PRIORS.values())).T
_FIRST_FEATURE = list(_PRIORS).index("constant")
# A second place to start from, where clicks say little and what follows them says much.
_SCEPTIC = {
    "gap": 0.8,
    "log_spread": 0.3,
    "dwell": -0.5,
    "dwell_gap": 1.2,
    "stopping": -0.5,
    "stopping_gap": 1.5,
}
_STARTS = [
    (np.array([start.get(name, mean) for name, (mean, _) in _PRIORS.items()]) - _MEANS) / _DEVIATIONS
    for start in ({}, _SCEPTIC)
]
_MOVES = slice(4, 6)  # among the features

_TEMPER = 3.0  # the model is not exact, so a fit that is a little less likely is not ruled out
_OFFSETS = np.linspace(-3, 3, 11)
_LOG_OFFSET_SHARES = -(_OFFSETS**2) / 2
_LOG_RANKS = np.tile(np.log(np.arange(1, FIRST_PAGE + 1)), 2)
_SLOT_FEATURES = np.column_stack([-_LOG_RANKS, np.repeat([0, 1], FIRST_PAGE)])
_CLASSES = np.array([0.0, 1.0])


class _Posterior(NamedTuple):
    log_likelihood: float
    relevant: Floats  # each pair's chance
    gradients: Floats  # pairs by parameters


class _Fit(NamedTuple):
    scaled: Floats  # each parameter's distance from its prior's mean, in deviations
    loss: float


def relevance(features: Floats, evidence: Evidence) -> tuple[Floats, Floats]:
    """Each pair's chance of being relevant, and a row of changes to those for each doubt about the model.

    The doubts are independent and of one standard deviation each (the Laplace approximation).
    """
    seen = evidence.seen
    data = features[seen], evidence.take(seen)
    best, rival = sorted((_fit(start, *data) for start in _STARTS), key=lambda fit: fit.loss)

    def chances(scaled: Floats) -> Floats:
        parameters = _MEANS + scaled * _DEVIATIONS
        found = expit(features @ parameters[_FIRST_FEATURE:])
        found[seen] = _posterior(parameters, *data).relevant
        return found

    relevant = chances(best.scaled)
    changes = [chances(best.scaled + doubt) - relevant for doubt in _doubts(best.scaled, *data)]
    rivals_share = expit((best.loss - rival.loss) / _TEMPER)
    return relevant, np.array([*changes, np.sqrt(rivals_share) * (chances(rival.scaled) - relevant)])


def _fit(start: Floats, features: Floats, evidence: Evidence) -> _Fit:
    """The likeliest parameters near `start`. Steps are measured in doubts, so that few are needed."""
    doubts = _doubts(start, features, evidence)

    def loss(steps: Floats) -> tuple[float, Floats]:
        scaled = start + steps @ doubts
        found = _posterior(_MEANS + scaled * _DEVIATIONS, features, evidence)
        slopes = scaled - found.gradients.sum(axis=0) * _DEVIATIONS
        return float(scaled @ scaled) / 2 - found.log_likelihood, doubts @ slopes

    result = minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options={"gtol": 0.2, "maxiter": 40})
    return _Fit(start + result.x @ doubts, result.fun)


def _doubts(scaled: Floats, features: Floats, evidence: Evidence) -> Floats:
    """Rows whose products sum to the parameters' covariance, from the pairs' gradients and the prior."""
    gradients = _posterior(_MEANS + scaled * _DEVIATIONS, features, evidence).gradients * _DEVIATIONS
    return np.linalg.cholesky(np.linalg.inv(gradients.T @ gradients + np.eye(len(scaled)))).T


def _posterior(parameters: Floats, features: Floats, evidence: Evidence) -> _Posterior:
    """Arrays with three axes are of classes by offsets by pairs."""
    irrelevant, gap, log_spread, elsewhere = parameters[2:6]
    log_examination = _SLOT_FEATURES @ parameters[:2]
    examined = evidence.shown * np.exp(log_examination)
    looks, clicks, spread = examined.sum(axis=1), evidence.clicks.sum(axis=1), np.exp(log_spread)
    baits = spread * (features[:, _MOVES] @ parameters[6:8])
    # The odds against a click are a product, which saves an exponential for each cell.
    shared = np.exp(-(irrelevant + gap * _CLASSES[:, None] + spread * _OFFSETS).clip(-30, 30))
    rates = 1 / (1 + shared[:, :, None] * np.exp(-(baits + elsewhere * evidence.elsewhere).clip(-30, 30)))

    prior = features @ parameters[_FIRST_FEATURE:]
    by_class, surprises = log_expit([-prior, prior]), []
    for signal, (level, rise) in zip(evidence[3:], parameters[8:12].reshape(2, 2), strict=True):
        errors = signal.mean - (level + rise * _CLASSES)[:, None]
        by_class -= signal.precision * errors**2 / 2
        surprises.append(signal.precision * errors)
    joint = clicks * np.log(rates) - looks * rates + by_class[:, None] + _LOG_OFFSET_SHARES[:, None]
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
            spread * _OFFSETS @ pulls.sum(axis=0) + baits * pull,
            pull * evidence.elsewhere,
            spread * pull[:, None] * features[:, _MOVES],
            *(part for each in surprises for part in ((classes * each).sum(axis=0), classes[1] * each[1])),
            (classes[1] - expit(prior))[:, None] * features,
        ]
    )
    likelihood = (highest + np.log(totals)).sum() + evidence.clicks.sum(axis=0) @ log_examination
    return _Posterior(float(likelihood), classes[1].clip(max=1), gradients)
