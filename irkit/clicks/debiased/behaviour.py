"""How a log's users click, and what a pair's clicks therefore say about its relevance.

A (query, document) pair is relevant or not. Its attractiveness, the log-odds of a click once it is examined,
is normal around the mean of its class. The deviation says how far clicks can be trusted: where results differ
widely for other reasons, a thousand clicks prove little. What follows a click also has a mean for each class.
"""

from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import Struct, structs

from irkit.clicks.debiased.evidence import FINAL, FOLLOWED, LOG_DWELL, RANK_STARTS, SLOTS, TIMED, Cells
from irkit.clicks.observations import CONTEXTS
from irkit.storage.arrays import Floats, offsets_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

GRID = np.arange(-6.0, 4.1, 0.5)  # attractiveness is summed over these values
SLOT_RANKS = np.repeat(RANK_STARTS + 1.0, CONTEXTS)
SURE = 10.0  # the most log-odds that a pair can have

_MOST_LOOKS = 150.0  # no pair counts for more, or its likelihood would fall between the grid's points
# Fitted on clicks alone, the classes look further apart than they are. So the deviation is widened,
# unless the gap between their logarithms of dwell bears them out.
_WARINESS, _TELLING_DWELL = 1.25, (0.2, 0.4)
_DECISIVE = 4.0  # deviations between the classes
_LEAST_CLICKS = 0.02
_BLOCK = 50_000  # pairs
_TELLING_DEVIATION = 0.6  # where attractiveness varies more, it says little about the degree of relevance


class Signal(NamedTuple):
    """Something measured after each click, for the pairs that have it."""

    pairs: np.ndarray
    clicks: Floats
    means: Floats  # less what is usual


class Outcomes(NamedTuple):
    """What happened to each pair. The tables have a row for each pair and a column for each slot."""

    clicks: "csr_array"
    skips: "csr_array"
    signals: tuple[Signal, Signal]

    @staticmethod
    def of(cells: Cells, usual: Floats) -> "Outcomes":
        from scipy.sparse import csr_array

        looks = cells.total(cells.shown / np.sqrt(SLOT_RANKS)[cells.slots])
        weights = (_MOST_LOOKS / np.maximum(looks, _MOST_LOOKS))[cells.pairs]
        layout = cells.slots, offsets_of(np.bincount(cells.pairs, minlength=cells.size))
        clicks, skips = (
            csr_array((weights * counts, *layout), (cells.size, SLOTS), copy=True)
            for counts in (cells.clicks, cells.shown - cells.clicks)
        )
        clicks.eliminate_zeros()
        return Outcomes(clicks, skips, (_signal(cells, TIMED, usual[0]), _signal(cells, FOLLOWED, usual[1])))

    def likelihoods(self, chances: Floats) -> tuple[Floats, Floats]:
        """Each pair's likelihood at each point of the grid over its highest, and the logarithm of that."""
        logs = self.skips @ np.log1p(-chances)
        logs += self.clicks @ np.log(chances)
        peaks = logs.max(axis=1)
        logs -= peaks[:, None]
        return np.exp(logs.clip(-60, out=logs), out=logs), peaks


def usual_signals(cells: Cells) -> Floats:
    """By slot: the mean logarithm of the dwell, and the share of clicks that end the search."""
    timed, dwell, followed, final = (
        np.bincount(cells.slots, cells.counts[row], SLOTS) for row in (TIMED, LOG_DWELL, FOLLOWED, FINAL)
    )
    overall = (final.sum() + 1) / (followed.sum() + 2)
    return np.array(
        [np.full(SLOTS, dwell.sum() / max(timed.sum(), 1e-9)), (final + 10 * overall) / (followed + 10)]
    )


def _signal(cells: Cells, row: int, usual: Floats) -> Signal:
    clicks = cells.total(cells.counts[row])
    excess = cells.total(cells.counts[row + 1] - cells.counts[row] * usual[cells.slots])
    pairs = np.flatnonzero(clicks > _LEAST_CLICKS)
    return Signal(pairs, clicks[pairs], excess[pairs] / clicks[pairs])


def logistic(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


class Behaviour(Struct):
    examined: Floats  # by slot: the chance that a result is looked at
    rank_attraction: Floats  # by slot: the log-odds that the rank itself adds
    means: Floats  # of attractiveness: irrelevant, relevant
    deviation: float
    usual: Floats  # see `usual_signals`
    signals: Floats  # a row each: the two classes' means, the variance between pairs, and that of one click
    rankings_vary: bool

    @property
    def examination(self) -> Floats:
        """By rank, the click rate of a result that is as likely relevant as not, over that at the first."""
        rates = self.rates.mean(axis=0)[::CONTEXTS]
        return rates / rates[0]

    @property
    def chances(self) -> Floats:
        """The chance of a click, by slot and point of the grid."""
        return self.examined[:, None] * logistic(GRID + self.rank_attraction[:, None])

    @property
    def densities(self) -> Floats:
        """By class and point of the grid."""
        densities = np.exp(-0.5 * ((GRID - self.means[:, None]) / self.deviation) ** 2) + 1e-100
        return densities / densities.sum(axis=1, keepdims=True)

    @property
    def rates(self) -> Floats:
        """Click rates by class and slot."""
        return self.densities @ self.chances.T

    @property
    def boldness(self) -> float:
        """From 0 to 1: how much exploring at the top of the page is worth.

        It pays only where clicks are telling, and users stop at a good result and never see the rest.
        """
        before, after = self.examined.reshape(-1, CONTEXTS)[2:6, :2].sum(axis=0)
        separation = (self.means[1] - self.means[0]) / self.deviation
        return float(
            np.interp(after / before, (0.4, 0.9), (1, 0)) * np.interp(separation, (_DECISIVE, 7), (0, 1))
        )

    @property
    def is_doubtful(self) -> bool:
        """Whether the classes' clicks overlap much, and no dwell tells them apart."""
        separation = (self.means[1] - self.means[0]) / self.deviation
        return bool(separation < _DECISIVE and self.signals[0, 1] - self.signals[0, 0] < _TELLING_DWELL[0])

    def log_odds(self, cells: Cells) -> Floats:
        """How much likelier each pair's clicks, and what followed them, are if it is relevant than if not."""
        bounds = cells.pairs.searchsorted(np.arange(0, cells.size + _BLOCK, _BLOCK)).tolist()
        blocks = [self._log_odds(cells.select(slice(*span))) for span in pairwise(bounds)]
        return np.concatenate([np.empty(0), *blocks]).clip(-SURE, SURE)

    def _log_odds(self, cells: Cells) -> Floats:
        wariness = float(np.interp(self.signals[0, 1] - self.signals[0, 0], _TELLING_DWELL, (_WARINESS, 1)))
        outcomes, wary = (
            Outcomes.of(cells, self.usual),
            structs.replace(self, deviation=wariness * self.deviation),
        )
        irrelevant, relevant = np.log(wary.densities @ outcomes.likelihoods(self.chances)[0].T)
        log_odds = relevant - irrelevant
        for signal, (low, high, between, within) in zip(outcomes.signals, self.signals, strict=True):
            variances = between + within / signal.clicks
            log_odds[signal.pairs] += (high - low) * (signal.means - (high + low) / 2) / variances
        return log_odds

    def degrees(self, cells: Cells) -> tuple[Floats, Floats]:
        """How far each pair is more relevant than the usual relevant one, times the precision; and that."""
        low, high = self.rates
        span = high - low
        weights = span / (high * (1 - np.minimum(high, 0.7)))
        excess = cells.total((cells.clicks - cells.shown * high[cells.slots]) * weights[cells.slots])
        trust = 1 / (1 + (self.deviation / _TELLING_DEVIATION) ** 4)
        return trust * excess, cells.total(cells.shown * (span * weights)[cells.slots])
