"""Automatic labels: the terms that tell a cluster's good results from its bad ones.

A cluster is all the queries that have one term. Under "apple", if the well-clicked documents say "fruit"
and the skipped ones "phone", then "fruit" gains on the first kind and "phone" loses on the second.
"""

from typing import NamedTuple

import numpy as np

from irkit.clicks.sirchmunk.window import Signals, pair_keys, split_keys
from irkit.index.reader import Index
from irkit.jit import kernel
from irkit.storage.arrays import Array, Flags, Floats, Ints, concatenated_ranges

_SEPARATION = 0.5  # in the shares of positive and of negative documents that have the term
_TERMS = 5  # for each side of a cluster


class Contents(NamedTuple):
    """The terms of some documents, in the index's numbers."""

    docs: Ints  # ascending
    offsets: Ints
    terms: Ints

    @staticmethod
    def of(docs: Ints, index: Index) -> "Contents":
        docs = np.unique(docs[docs >= 0])
        return Contents(docs, *index.term_vectors(docs)[:2])

    def has(self, terms: Ints, docs: Ints) -> Flags:
        held = pair_keys(np.repeat(self.docs, np.diff(self.offsets)), self.terms)
        return (terms >= 0) & (docs >= 0) & _among(pair_keys(docs, terms), held)

    def expand(self, docs: Ints) -> tuple[Ints, Ints]:
        """A row for each term of each of the documents: the position in `docs`, and the term."""
        found = self.docs.searchsorted(docs)
        begins, ends = self.offsets[found], self.offsets[found + 1]
        return np.repeat(np.arange(len(docs)), ends - begins), self.terms[concatenated_ranges(begins, ends)]


def separating_terms(
    signals: Signals, docs: Ints, contents: Contents, index: Index
) -> tuple[Ints, Ints, Floats]:
    """Rows of `signals`, a term of each row's document, and how well that term separates, from -1 to 1."""
    clusters, lift = split_keys(signals.keys)[0], signals.rate - signals.baseline
    positive, negative = (docs >= 0) & (lift > 0) & (signals.extra_dwell >= -1e-9), (docs >= 0) & (lift < 0)
    positives, negatives = (np.bincount(clusters, side)[clusters] for side in (positive, negative))
    labelled = np.flatnonzero((positive | negative) & (positives > 0) & (negatives > 0))
    votes = np.where(positive, 1 / positives.clip(1), -1 / negatives.clip(1))
    parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    totals = np.zeros(contents.terms.max(initial=0) + 1)
    # Whole clusters, a few thousand documents at a time, so that memory stays small.
    for chunk in np.split(
        labelled, np.unique(clusters[labelled].searchsorted(clusters[labelled][::5000]))[1:]
    ):
        at, terms = contents.expand(docs[chunk])
        rows = chunk[at]
        strength = np.empty(len(rows))
        _sum_votes(clusters[rows], terms, votes[rows], totals, strength)
        strong = np.flatnonzero(strength * np.sign(votes[chunk])[at] >= _SEPARATION - 1e-9)
        keys = pair_keys(clusters[rows[strong]], terms[strong])
        distinct, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        moved = strong[_best(distinct, strength[strong[firsts]], index)[groups]]
        parts.append((rows[moved], terms[moved], strength[moved]))
    rows, terms, strength = map(np.concatenate, zip(*parts, strict=True))
    return rows, terms, strength


@kernel
def _sum_votes(clusters: Ints, terms: Ints, votes: Floats, totals: Floats, sums: Floats) -> None:
    """For each row, the votes of its cluster's rows with its term. `totals`, by term, is left zeroed."""
    begin = 0
    for end in range(1, len(terms) + 1):
        totals[terms[end - 1]] += votes[end - 1]
        if end == len(terms) or clusters[end] != clusters[begin]:
            for row in range(begin, end):
                sums[row] = totals[terms[row]]
            for term in terms[begin:end]:
                totals[term] = 0.0
            begin = end


def _best(keys: Ints, separation: Floats, index: Index) -> Flags:
    """Of terms that separate equally well, the rarer says more."""
    clusters, terms = split_keys(keys)
    sides = 2 * clusters + (separation > 0)
    order = np.lexsort((index.df[terms], -np.abs(separation).round(9), sides))
    chosen = np.empty(len(keys), np.bool_)
    chosen[order] = np.arange(len(order)) - sides[order].searchsorted(sides[order]) < _TERMS
    return chosen


def _among(keys: Array, ordered: Array) -> Flags:
    return ordered.searchsorted(keys, "right") > ordered.searchsorted(keys)
