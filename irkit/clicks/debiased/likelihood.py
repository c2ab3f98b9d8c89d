"""Fitting users' behaviour and the ranking function together, as one penalised likelihood.

The ranking function is each pair's prior log-odds of being relevant, so the fit learns at once how far clicks
can be trusted and how far each feature can. Every parameter has a normal prior, which rules a small log.
"""

import math
from typing import NamedTuple

import numpy as np

from irkit.clicks.debiased.behaviour import GRID, SLOT_RANKS, Behaviour, Outcomes, logistic, usual_signals
from irkit.clicks.debiased.evidence import SLOTS, Cells
from irkit.clicks.observations import CONTEXTS
from irkit.storage.arrays import Floats

# The log-odds from the best scores down to none. Were the least lower, the two classes could come to mean
# attractive and plain, which the features cannot predict.
_STARTING_SLOPE, _LEAST_SLOPE = 6.0, 4.5
_LEAST_DEVIATION = 0.27  # the grid cannot show less
_MOST_DEVIATION = 2.0  # with more, one class would pile up at both ends of the grid and pass for two
_MOST_EXAMINED = math.log(0.999)
_PAGE = 10
_VARIED_SHARE = 0.05
_ETA_DOUBT = {True: 0.5, False: 0.15}  # by whether rankings vary
_SIGNAL_VARIANCES = np.array([1.0, 0.2])  # of one click's logarithm of dwell, and of its ending the search
_ITERATIONS = 40


class Parameters(NamedTuple):
    """Also the type of their priors and gradients. One that must be positive is held as its logarithm."""

    examination: Floats  # coefficients of `_EXAMINATION`
    rank_attraction: Floats  # coefficients of `_RANK_ATTRACTION`
    classes: Floats  # the irrelevant mean; the gap to the relevant one; the deviation beyond the least
    signals: Floats  # for each in turn: the irrelevant mean, the gap, and the two variances
    function: Floats  # the intercept; the sum of the weights over the starting one; each one's share

    def flat(self) -> Floats:
        return np.concatenate(self)

    def like(self, flat: Floats) -> "Parameters":
        return Parameters(*np.split(flat, np.cumsum([len(part) for part in self[:-1]])))


def _examination_terms() -> Floats:
    """By slot: a power of the rank, its change after clicks, a step at the second page, and a residual."""
    clicks_above = np.arange(SLOTS) % CONTEXTS
    groups = np.array([clicks_above >= count for count in range(CONTEXTS)], np.float64)
    return np.vstack([groups, -groups * np.log(SLOT_RANKS), groups * (SLOT_RANKS > _PAGE), np.eye(SLOTS)]).T


_EXAMINATION = _examination_terms()
_RANK_ATTRACTION = np.array([-np.log(SLOT_RANKS), SLOT_RANKS == 1]).T


def priors(eta: float, rankings_vary: bool, features: int) -> tuple[Parameters, Parameters]:
    """The means and deviations. They doubt clicks: results are taken to differ much for other reasons."""
    examination = [(-0.2, 0.4), (0, 1.5), (0, 0.7), (eta, _ETA_DOUBT[rankings_vary]), (0, 0.5), (0, 0.3)]
    examination += [(0, 1)] * CONTEXTS + [(0, 0.1)] * SLOTS
    signals = []
    for variance in _SIGNAL_VARIANCES:
        deviation = math.sqrt(variance)
        signals += [(-0.1 * deviation, 0.5 * deviation), (0.15 * deviation, 0.3 * deviation)]
        signals += [(math.log(0.1 * variance), 0.7), (math.log(variance), 0.4)]
    parts = (
        examination,
        [(0, 0.2), (0, 0.3)],
        [(-2, 1), (math.log(1.6), 0.35), (math.log(0.7), 0.4)],
        signals,
        [(0, 1) if features else (-1.2, 0.7), (0, 0.5), *[(0, 0.8)] * features],
    )
    means, deviations = (
        Parameters(*(np.array(part, np.float64)[:, side] for part in parts)) for side in (0, 1)
    )
    return means, deviations


class Likelihood:
    """`features` has a row for each pair, in which 1 is the query's best score."""

    def __init__(self, cells: Cells, features: Floats) -> None:
        self._usual, self._shortfalls = usual_signals(cells), features - 1
        self._outcomes = Outcomes.of(cells, self._usual)
        ranks = cells.slots // CONTEXTS
        moves = np.count_nonzero((np.diff(cells.pairs) == 0) & (ranks[1:] != ranks[:-1]))
        self.rankings_vary = bool(moves > _VARIED_SHARE * cells.size)

    def behaviour(self, parameters: Parameters) -> Behaviour:
        low, gap, deviation = parameters.classes
        signals = parameters.signals.reshape(-1, 4)
        return Behaviour(
            examined=np.exp(np.minimum(_EXAMINATION @ parameters.examination, _MOST_EXAMINED)),
            rank_attraction=_RANK_ATTRACTION @ parameters.rank_attraction,
            means=np.array([low, low + math.exp(gap)]),
            deviation=_LEAST_DEVIATION + math.exp(deviation),
            usual=self._usual,
            signals=np.column_stack([signals[:, :2].cumsum(axis=1), np.exp(signals[:, 2:])]),
            rankings_vary=self.rankings_vary,
        )

    def weights(self, parameters: Parameters) -> Floats:
        """Positive, so that a better match on every feature never ranks lower."""
        shares = np.exp(parameters.function[2:])
        return _STARTING_SLOPE * math.exp(parameters.function[1]) * shares / (shares.sum() or 1)

    def __call__(self, parameters: Parameters) -> tuple[float, Parameters]:
        """The log-likelihood and its gradient."""
        behaviour, weights, outcomes = self.behaviour(parameters), self.weights(parameters), self._outcomes
        chances, densities = behaviour.chances, behaviour.densities
        likelihoods, peaks = outcomes.likelihoods(chances)
        by_class = densities @ likelihoods.T
        prior = parameters.function[0] + self._shortfalls @ weights
        joint = np.log(by_class) - np.logaddexp(0, prior)
        joint[1] += prior
        residuals = []
        for signal, (*means, between, within) in zip(outcomes.signals, behaviour.signals, strict=True):
            errors, variances = signal.means - np.array(means)[:, None], between + within / signal.clicks
            joint[:, signal.pairs] -= 0.5 * (errors**2 / variances + np.log(variances))
            residuals.append((errors, variances))
        totals = np.logaddexp(*joint)
        posterior = np.exp(joint - totals)
        scaled = posterior / by_class
        surprise = posterior[1] - logistic(prior)
        by_weight = surprise @ self._shortfalls * weights
        gradient = Parameters(
            *self._slot_gradients(behaviour, chances, likelihoods * (scaled.T @ densities)),
            _class_gradient(behaviour, scaled @ likelihoods * densities),
            self._signal_gradient(behaviour, posterior, residuals),
            np.array(
                [
                    surprise.sum(),
                    by_weight.sum(),
                    *(by_weight - by_weight.sum() * weights / (weights.sum() or 1)),
                ]
            ),
        )
        return float(totals.sum() + peaks.sum()), gradient

    def _slot_gradients(
        self, behaviour: Behaviour, chances: Floats, on_grid: Floats
    ) -> tuple[Floats, Floats]:
        """`on_grid` is each pair's posterior over the grid."""
        clicks, skips = self._outcomes.clicks.T @ on_grid, self._outcomes.skips.T @ on_grid
        by_log_chance = clicks - skips * chances / (1 - chances)
        is_free = np.log(behaviour.examined) < _MOST_EXAMINED - 1e-12
        by_attraction = (by_log_chance * (1 - chances / behaviour.examined[:, None])).sum(axis=1)
        return np.where(
            is_free, by_log_chance.sum(axis=1), 0
        ) @ _EXAMINATION, by_attraction @ _RANK_ATTRACTION

    def _signal_gradient(
        self, behaviour: Behaviour, posterior: Floats, residuals: list[tuple[Floats, Floats]]
    ) -> Floats:
        gradient = []
        for signal, (*_, between, within), (errors, variances) in zip(
            self._outcomes.signals, behaviour.signals, residuals, strict=True
        ):
            pulls = posterior[:, signal.pairs] * errors / variances
            by_variance = 0.5 * ((pulls * errors).sum(axis=0) - 1) / variances
            gradient += [pulls.sum(), pulls[1].sum()]
            gradient += [between * by_variance.sum(), within * by_variance @ (1 / signal.clicks)]
        return np.array(gradient)


def _class_gradient(behaviour: Behaviour, expected: Floats) -> Floats:
    """`expected` counts the pairs of each class at each point of the grid."""
    deviation, (low, high) = behaviour.deviation, behaviour.means
    surplus = expected - expected.sum(axis=1, keepdims=True) * behaviour.densities
    distances = (GRID - behaviour.means[:, None]) / deviation
    by_mean, by_deviation = (surplus * distances).sum(axis=1), (surplus * distances**2).sum()
    return (
        np.array([by_mean.sum(), by_mean[1] * (high - low), by_deviation * (deviation - _LEAST_DEVIATION)])
        / deviation
    )


class Fit(NamedTuple):
    behaviour: Behaviour
    intercept: float
    weights: Floats


def fit(cells: Cells, features: Floats, eta: float) -> Fit:
    """Find the likeliest behaviour and ranking function with L-BFGS."""
    from scipy.optimize import Bounds, minimize

    likelihood = Likelihood(cells, features)
    means, deviations = priors(eta, likelihood.rankings_vary, features.shape[1])
    centre, doubts = means.flat(), deviations.flat()
    steps = 1 / np.sqrt(1 / doubts**2 + _information(cells, means).flat())

    def cost(point: Floats) -> tuple[float, Floats]:
        value, gradient = likelihood(means.like(centre + steps * point))
        strain = steps * point / doubts
        return 0.5 * float(strain @ strain) - value, steps * (strain / doubts - gradient.flat())

    lowest, highest = means.like(centre - 6 * doubts), means.like(centre + 6 * doubts)
    highest.classes[2] = math.log(_MOST_DEVIATION - _LEAST_DEVIATION)
    lowest.function[1] = math.log(_LEAST_SLOPE / _STARTING_SLOPE)
    lowest.signals[1::4] = 0  # a relevant result is never the one that users leave sooner
    bounds = Bounds((lowest.flat() - centre) / steps, (highest.flat() - centre) / steps)
    options = {"maxiter": _ITERATIONS, "maxcor": 20, "ftol": 0, "gtol": 0.02}
    found = minimize(cost, np.zeros(len(centre)), method="L-BFGS-B", jac=True, bounds=bounds, options=options)
    best = means.like(centre + steps * found.x)
    return Fit(likelihood.behaviour(best), float(best.function[0]), likelihood.weights(best))


def _information(cells: Cells, shape: Parameters) -> Parameters:
    """Roughly how sharply the log fixes each parameter. L-BFGS converges sooner with steps scaled by it."""
    by_pair = cells.total(cells.clicks)
    clicked = float(by_pair.clip(max=1).sum())
    by_slot = np.bincount(cells.slots, cells.clicks / np.sqrt(by_pair.clip(1))[cells.pairs], SLOTS)
    return Parameters(
        by_slot @ _EXAMINATION**2,
        0.5 * by_slot @ _RANK_ATTRACTION**2,
        clicked * np.array([0.5, 0.5, 0.1]),
        clicked
        * np.array([[1 / variance, 0.4 / variance, 0.03, 0.2] for variance in _SIGNAL_VARIANCES]).ravel(),
        clicked * np.array([0.1, 0.1, *[0.01] * (len(shape.function) - 2)]),
    )
