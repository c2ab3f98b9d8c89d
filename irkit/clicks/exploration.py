"""Exploration: varying the top results a little, so that untried ones are seen.

Noise grows down the page, where a swap costs users least, and never changes the first result. Users who stop
at the first good result see nothing below it, so for them a few bold pages put untried results above proven
ones. Even then the first result stays if the static ranking has it first too.
"""

from typing import NamedTuple

import numpy as np

from irkit.storage.arrays import Floats

EXPLORED = 30  # results
_SPREAD = 0.25  # on a result with no evidence, in units of the query's scale
_FULL_RANK = 10  # from which it applies in full
_LEAST_DOUBT = 0.2  # so that rankings keep varying, which is what tells position from relevance
_UNIT_VARIANCE = 3**0.5 / np.pi  # of the logistic distribution
_BOLD_SHARE, _BOLD_RESULTS = 0.15, 8
_PROVEN = 0.1  # the chance of being irrelevant


class Options(NamedTuple):
    """The ways in which a ranking's scores may vary. For several rankings, each array has a row for each."""

    usual: Floats
    bold: Floats
    deviations: Floats  # of the noise
    bold_share: Floats  # of pages; one number

    @staticmethod
    def of(scores: Floats, doubts: Floats, unit: float, boldness: float, first_stays: bool) -> "Options":
        """`doubts` are the results' chances of being irrelevant."""
        ranks, bold = np.arange(len(scores)), scores
        shares = np.where(ranks < EXPLORED, (ranks / (_FULL_RANK - 1)).clip(max=1), 0)
        proven = doubts[:EXPLORED] < _PROVEN
        if boldness and proven.any() and len(untried := np.flatnonzero(~proven)[:_BOLD_RESULTS]):
            bold, giving_way = scores.copy(), np.flatnonzero(proven[: untried[-1]])
            giving_way = giving_way[giving_way > 0] if first_stays else giving_way
            bold[giving_way] = scores[untried[-1]] - 1e-3 * unit * (giving_way + 1)
        deviations = _SPREAD * unit * shares * np.sqrt(doubts).clip(_LEAST_DOUBT)
        return Options(scores, bold, deviations, np.array([_BOLD_SHARE * boldness]))

    def drawn(self, uniform: Floats) -> Floats:
        """The scores of a page. `uniform` has a number from 0 to 1 for the page, then one for each result."""
        scores = np.where(uniform[..., :1] < self.bold_share, self.bold, self.usual)
        noise = self.deviations * _UNIT_VARIANCE * np.log(uniform[..., 1:] / (1 - uniform[..., 1:]))
        return np.where(
            noise != 0, np.minimum(scores + noise, np.nextafter(self.usual[..., :1], -np.inf)), scores
        )
