"""How a log's users click, estimated from the log itself.

Each (query, document) pair has a hidden level of relevance. A result's chance of a click depends on that
level and on its slot: its rank, and where it stands among the page's clicks. The second part is what lets
one model describe both users who glance down a page and users who stop once they are satisfied.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from irkit.clicks.observations import CONTEXTS
from irkit.storage.arrays import Array, Floats

LEVELS = np.array([0.0, 0.3, 0.6, 1.0])
RANK_STARTS = np.array([*range(20), 20, 30, 50, 100])
SLOTS = len(RANK_STARTS) * CONTEXTS

_STARTING_SHARES = np.array([0.6, 0.1, 0.1, 0.2])
_STARTING_RATES = np.array([0.1, 0.8])
_LEAST_IRRELEVANT = 0.5  # or the lowest level empties, and irrelevant results pass for slightly relevant
_PRIOR_PAIRS = 5.0
_PRIOR_CLICKS = 10.0
_PRIOR_CLICKS_IF_FIXED = 50.0
_ETA_DOUBT = {True: 0.5, False: 0.05}  # by whether rankings vary
_VARIED_SHARE = 0.05
_LOOKS = 10.0  # no cell counts for more in the fit, or one popular query would decide it
_SAMPLE_CELLS = 20_000
_ITERATIONS = 15


class Cells(NamedTuple):
    """Impressions and clicks for each slot in which a pair was shown, ordered by pair."""

    pairs: Array
    slots: Array
    shown: Array
    clicks: Array

    @property
    def size(self) -> int:
        return int(self.pairs[-1]) + 1 if len(self.pairs) else 0

    def total(self, values: Array) -> Floats:
        return np.bincount(self.pairs, values, self.size).astype(np.float64, copy=False)

    def sample(self) -> "Cells":
        """Evenly spaced pairs among those seen most: enough to fit a few hundred numbers."""
        if len(self.pairs) <= _SAMPLE_CELLS:
            return self
        shown = self.total(self.shown)
        telling = shown >= min(_LOOKS, np.sort(shown)[-min(len(shown), _SAMPLE_CELLS // 4)])
        stride = -(-int(telling[self.pairs].sum()) // _SAMPLE_CELLS)
        return self.select((telling & (telling.cumsum() % stride == 0))[self.pairs])

    def select(self, rows: Array) -> "Cells":
        pairs = (np.diff(self.pairs[rows], prepend=-1) > 0).cumsum() - 1
        return Cells(pairs, *(column[rows] for column in self[1:]))


def slots_of(ranks: Array, contexts: Array) -> Array:
    bands = (RANK_STARTS.searchsorted(np.arange(RANK_STARTS[-1] + 1), "right") - 1).astype(np.uint8)
    return bands.take(ranks, mode="clip") * CONTEXTS + contexts


class Behaviour(Struct):
    rates: Floats  # by slot: the click rate of an irrelevant result, then of a fully relevant one
    shares: Floats  # of pairs at each level
    examination: Floats  # by slot, against the first
    rankings_vary: bool

    @property
    def mean_level(self) -> float:
        """Of the results that are relevant at all."""
        return float(self.shares @ LEVELS / self.shares[1:].sum())

    def log_likelihoods(self, cells: Cells) -> Floats:
        """A row for each level and a column for each pair."""
        low, high = self.rates
        chances = low + LEVELS[:, None] * (high - low)
        skips = cells.shown - cells.clicks
        return np.array(
            [
                cells.total(cells.clicks * clicked[cells.slots] + skips * skipped[cells.slots])
                for clicked, skipped in zip(np.log(chances), np.log1p(-chances), strict=True)
            ]
        )

    def log_odds(self, cells: Cells) -> Floats:
        """How much likelier each pair's clicks are if it is relevant than if it is not."""
        likelihoods = self.log_likelihoods(cells)
        priors = np.log(self.shares[1:] / self.shares[1:].sum())
        return np.logaddexp.reduce(likelihoods[1:] + priors[:, None]) - likelihoods[0]

    def levels(self, cells: Cells) -> tuple[Floats, Floats]:
        """Each pair's level as a free number over the mean level: its excess over 1, times its precision."""
        low, high = self.rates
        span = (high - low) * self.mean_level
        typical = low + span
        weights = span / (typical * (1 - np.minimum(typical, 0.7)))
        excess = cells.total((cells.clicks - cells.shown * typical[cells.slots]) * weights[cells.slots])
        return excess, cells.total(cells.shown * (span * weights)[cells.slots])


def fit_behaviour(cells: Cells, eta: float) -> Behaviour:
    """Expectation-maximisation from the stated curve, which counts for more while rankings are fixed."""
    stated = np.repeat((RANK_STARTS + 1.0) ** -eta, CONTEXTS)
    ranks = cells.slots // CONTEXTS
    moves = np.count_nonzero((np.diff(cells.pairs) == 0) & (ranks[1:] != ranks[:-1]))
    vary = moves > _VARIED_SHARE * cells.size
    behaviour = Behaviour(_bounded(_STARTING_RATES[:, None] * stated), _STARTING_SHARES, stated, bool(vary))
    weights = _LOOKS / np.maximum(cells.shown * stated[cells.slots], _LOOKS)
    weighted = cells._replace(shown=cells.shown * weights, clicks=cells.clicks * weights)
    for _ in range(_ITERATIONS if cells.size else 0):
        joint = behaviour.log_likelihoods(cells) + np.log(behaviour.shares)[:, None]
        chances = np.exp(joint - joint.max(axis=0))
        chances /= chances.sum(axis=0)
        shares = chances.sum(axis=1) + _PRIOR_PAIRS * _STARTING_SHARES
        irrelevant = max(shares[0] / shares.sum(), _LEAST_IRRELEVANT)
        behaviour.shares = np.array([irrelevant, *(shares[1:] / shares[1:].sum() * (1 - irrelevant))])
        _refit_rates(behaviour, weighted, chances, eta)
    return behaviour


def _refit_rates(behaviour: Behaviour, cells: Cells, chances: Floats, eta: float) -> None:
    """Rates are examination times appeal, unless a slot's own clicks say otherwise (as under trust bias)."""
    prior = _PRIOR_CLICKS if behaviour.rankings_vary else _PRIOR_CLICKS_IF_FIXED
    groups = np.array([chances[0], chances[1:].sum(axis=0), LEVELS @ chances])[:, cells.pairs]
    shown = np.array([np.bincount(cells.slots, group * cells.shown, SLOTS) for group in groups])
    clicks = np.array([np.bincount(cells.slots, group * cells.clicks, SLOTS) for group in groups[:2]])
    # A partly relevant result is clicked as a blend of the two extremes: give each extreme its part.
    exposure = np.array([shown[0] + shown[1] - shown[2], shown[2]])
    blended = behaviour.rates * [shown[1] - shown[2], shown[2]]
    low_part = blended[0] / np.maximum(blended.sum(axis=0), 1e-12)
    credit = np.array([clicks[0] + clicks[1] * low_part, clicks[1] * (1 - low_part)])

    appeal = (credit.sum(axis=1) + _STARTING_RATES) / (exposure @ behaviour.examination + 1)
    expected, actual = appeal @ exposure, credit.sum(axis=0)
    curves = _power_curves(actual, expected, eta, _ETA_DOUBT[behaviour.rankings_vary])
    examination = _ratio(actual, expected, curves, prior)
    behaviour.rates = _bounded(_ratio(credit, exposure, appeal[:, None] * examination, 2 * prior))
    behaviour.examination = examination / examination[0]


def _power_curves(actual: Floats, expected: Floats, eta: float, doubt: float) -> Floats:
    """For each context, the likeliest multiple of a power of the rank. Rare slots borrow it."""
    etas = eta + np.linspace(-2, 2, 41)
    etas = etas[etas > -1e-9]
    shapes = (RANK_STARTS + 1.0) ** -etas[:, None]
    actual, expected = actual.reshape(-1, CONTEXTS), expected.reshape(-1, CONTEXTS)
    heights = _ratio(actual.sum(axis=0), shapes @ expected, 1, 1)
    fits = np.log(shapes) @ actual + (actual.sum(axis=0) + 1) * np.log(heights)
    best = (fits - 0.5 * ((etas[:, None] - eta) / doubt) ** 2).argmax(axis=0)
    return (shapes[best].T * heights[best, np.arange(CONTEXTS)]).ravel()


def _ratio(clicks: Floats, exposure: Floats, guess: Floats | float, prior_clicks: float) -> Floats:
    """Clicks over exposure, as if so many more clicks had come at the guessed rate."""
    return (clicks + prior_clicks) / (exposure + prior_clicks / guess)


def _bounded(rates: Floats) -> Floats:
    low = rates[0].clip(1e-9, 0.9)
    return np.array([low, rates[1].clip(low * 1.01, 0.97)])
