"""What a learner is told: one day's impressions and clicks. It never sees anything else."""

from typing import NamedTuple

import numpy as np

from irkit.formats.clicks.pages import Pages
from irkit.storage.arrays import Array, Flags, Floats, Ints

QUICK_SECONDS = 5.0
BEFORE_CLICKS, BETWEEN_CLICKS, AFTER_ONE, AFTER_MORE = np.arange(4, dtype=np.uint8)
CONTEXTS = 4


class Clicks(NamedTuple):
    rows: Ints  # of the impressions
    dwell: Floats  # NaN where unknown
    returned: Flags  # the page's last click, after which the user soon tried another query

    @staticmethod
    def of(pages: Pages) -> "Clicks":
        owners = pages.click_pages
        last = np.arange(len(owners)) == pages.click_offsets[owners + 1] - 1
        return Clicks(
            pages.offsets[owners] + pages.click_ranks, pages.dwell, last & (pages.reformulated[owners] == 1)
        )

    @property
    def bounces(self) -> Flags:
        """Clicks that were left within seconds or, having no dwell time, led straight to another query."""
        return np.where(np.isnan(self.dwell), self.returned, self.dwell <= QUICK_SECONDS)

    def take(self, chosen: Flags) -> "Clicks":
        return Clicks._make(column[chosen] for column in self)


class Observations(NamedTuple):
    """The arrays have a row for each result shown. Queries and documents are numbered as in `Names`."""

    day: int
    queries: Array
    docs: Array
    ranks: Array  # from 0
    contexts: Array  # among the page's other clicks, counting those that a filter dropped
    suspect: Flags  # the document had a burst of clicks that day, which were dropped
    clicks: Clicks


def click_contexts(pages: Pages, clicks: Clicks) -> Array:
    """For each result shown, what the other clicks on its page say about whether it was read."""
    before = np.zeros(len(pages.docs) + 1, np.int32)
    before[clicks.rows + 1] = 1
    before.cumsum(out=before)
    lengths = np.diff(pages.offsets)
    above = (before[:-1] - np.repeat(before[pages.offsets[:-1]], lengths)).clip(max=2).astype(np.uint8)
    below = np.repeat(before[pages.offsets[1:]], lengths) > before[1:]
    return np.where(above == 0, BEFORE_CLICKS, np.where(below, BETWEEN_CLICKS, above + (AFTER_ONE - 1)))


def summed(keys: Array, *columns: Array) -> tuple[Array, Floats]:
    """The distinct keys in order, and a row of totals for each column."""
    distinct, groups = np.unique(keys, return_inverse=True)
    return distinct, np.array([np.bincount(groups, column, len(distinct)) for column in columns], np.float64)
