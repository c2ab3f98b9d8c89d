"""Impressions and clicks, counted by day for each query, document and slot.

A slot is a band of ranks together with the number of clicks above the result on its page.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from irkit.clicks.observations import CONTEXTS, Observations
from irkit.storage.arrays import Array, Flags, Floats, Ints

RANK_STARTS = np.array([*range(20), 20, 30, 50, 100])
SLOTS = len(RANK_STARTS) * CONTEXTS

# A cell's key is its query, its document and its slot, in that order of bits.
DOC_SHIFT, QUERY_SHIFT = 7, 35
SLOT_MASK, _DOC_MASK = (1 << DOC_SHIFT) - 1, (1 << QUERY_SHIFT - DOC_SHIFT) - 1

# The rows of a table of counts. Only BOUNCES counts a bounce. Each of the two signals that follow a click has
# the number of clicks for which it is known, then its sum: the logarithm of the dwell, and ending the search.
SHOWN, CLICKS, BOUNCES, TIMED, LOG_DWELL, FOLLOWED, FINAL = range(7)
ROWS = 7
_LONGEST_DWELL = 600.0  # seconds; a tab that is left open says no more


def pair_keys(queries: Array, docs: Array) -> Ints:
    return queries.astype(np.int64) << QUERY_SHIFT | docs.astype(np.int64) << DOC_SHIFT


def queries_of(keys: Ints) -> Ints:
    return keys >> QUERY_SHIFT


def docs_of(keys: Ints) -> Ints:
    return keys >> DOC_SHIFT & _DOC_MASK


def with_queries(keys: Ints, queries: Array) -> Ints:
    return queries.astype(np.int64) << QUERY_SHIFT | keys & (1 << QUERY_SHIFT) - 1


class Day(Struct):
    """One day's cells, in the order of their keys."""

    day: int
    keys: Ints
    counts: Array  # a column for each cell

    @staticmethod
    def of(seen: Observations) -> "Day":
        bands = RANK_STARTS.searchsorted(np.arange(RANK_STARTS[-1] + 1), "right") - 1
        keys = (
            pair_keys(seen.queries, seen.docs)
            | bands.take(seen.ranks, mode="clip") * CONTEXTS + seen.contexts
        )
        # A burst's impressions go with its clicks: alone they would sink a result that may be good.
        distinct, cells = np.unique(keys[~seen.suspect], return_inverse=True)
        counts = np.empty((ROWS, len(distinct)), np.float32)
        counts[SHOWN] = np.bincount(cells, seen.weights[~seen.suspect], len(distinct))
        clicks = seen.clicks
        clicked, stayed = distinct.searchsorted(keys[clicks.rows]), ~clicks.bounces
        timed = stayed & ~np.isnan(clicks.dwell)
        log_dwell = np.log(np.where(timed, clicks.dwell.clip(max=_LONGEST_DWELL), 1))
        for row, values in enumerate(
            (stayed, ~stayed, timed, log_dwell, stayed, stayed & clicks.final), CLICKS
        ):
            counts[row] = np.bincount(clicked, seen.weights[clicks.rows] * values, len(distinct))
        return Day(seen.day, distinct, counts)

    def where(self, kept: Flags) -> "Day":
        return self if kept.all() else Day(self.day, self.keys[kept], self.counts[:, kept])


def added(days: Sequence[Day], weights: Sequence[float], groups: Array | None = None) -> tuple[Ints, Array]:
    """The weighted sum of some days, as keys and counts. `groups` gives each query a new number."""
    keys = np.concatenate([np.empty(0, np.int64), *(day.keys for day in days)])
    if groups is not None:
        keys = with_queries(keys, groups[queries_of(keys)])
    order = np.argsort(keys, kind="stable")  # quick on sorted runs
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    counts = np.empty((ROWS, len(starts)), np.float32)
    for row in range(ROWS if len(keys) else 0):
        parts = [day.counts[row] * np.float32(weight) for day, weight in zip(days, weights, strict=True)]
        counts[row] = np.add.reduceat(np.concatenate(parts)[order], starts)
    return keys[order[starts]], counts


class Cells(NamedTuple):
    """The counts for each slot in which a (query, document) pair was shown, ordered by pair."""

    keys: Ints  # of the pairs
    pairs: Ints  # of each cell, as a position in `keys`
    slots: Ints
    counts: Array

    @staticmethod
    def of(keys: Ints, counts: Array) -> "Cells":
        firsts = np.diff(keys >> DOC_SHIFT, prepend=-1) > 0
        return Cells(keys[firsts] & ~SLOT_MASK, firsts.cumsum() - 1, keys & SLOT_MASK, counts)

    @property
    def size(self) -> int:
        return len(self.keys)

    @property
    def shown(self) -> Array:
        return self.counts[SHOWN]

    @property
    def clicks(self) -> Array:
        return self.counts[CLICKS]

    def total(self, values: Array) -> Floats:
        """Each pair's sum over its cells."""
        return np.bincount(self.pairs, values, self.size).astype(np.float64, copy=False)

    def select(self, rows: Flags | slice) -> "Cells":
        return Cells.of(self.keys[self.pairs[rows]] | self.slots[rows], self.counts[:, rows])
