"""Pooling the evidence of a query and its neighbours about each document.

A neighbour's clicks are about what it asked for. So its skips do not count against a document that answers
what only this query asks, and its favourite is not lent if it lacks that and another result has it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irkit.clicks.debiased.weights import PRIOR_PRECISION
from irkit.query.tree import Term
from irkit.search.engine import Engine
from irkit.storage.arrays import Array, Flags, Floats, Ints

MASK_TERMS = 62  # a set of query terms is a bit mask, so later terms are not told apart

_UNRELATED, _RELATED, _MOST_TRUST = 0.5, 0.9, 0.95
_COVER_SHARE = 0.75
_LIKED = 1.0  # log-odds
_MOST_BORROWED = 6.0
_LEAST_DEGREE = 0.2


class Terms(NamedTuple):
    """A query's distinct terms."""

    texts: list[str]
    masses: Floats

    def mask(self, terms: Sequence[str]) -> int:
        return sum(1 << place for place, term in enumerate(self.texts[:MASK_TERMS]) if term in terms)

    @property
    def numeric(self) -> int:
        """The mask of the terms with a digit, as models and sizes have."""
        return self.mask([term for term in self.texts if any(map(str.isdigit, term))])

    def shares(self, masks: Ints) -> Floats:
        """The share of the query's mass in each mask."""
        masses = self.masses[:MASK_TERMS]
        return (masks[:, None] >> np.arange(len(masses)) & 1) @ masses / masses.sum()

    def held_by(self, engine: Engine, docs: Ints) -> Ints:
        """For each document, the mask of the terms that it has."""
        masks, sought = np.zeros(len(docs), np.int64), docs.astype(np.uint32)
        for place, term in enumerate(self.texts[:MASK_TERMS]):
            if len(listed := engine.postings(Term(term)).docs):
                masks[listed.take(listed.searchsorted(sought), mode="clip") == sought] |= 1 << place
        return masks


class Rows(NamedTuple):
    """The evidence of some logged queries, with a row for each of their documents."""

    docs: Ints  # the index's numbers, or after `among` positions in the pool
    evidence: Array  # log-odds, excess, precision
    similarities: Floats
    asked: Ints  # the mask of the query's terms that the logged one has

    def among(self, pool: Ints) -> "Rows":
        return Rows(pool.searchsorted(self.docs), *self[1:])

    def where(self, kept: Flags) -> "Rows":
        return Rows._make(column[kept] for column in self)

    def totals(self, size: int, shares: Floats | float = 1.0) -> Floats:
        return np.array(
            [np.bincount(self.docs, shares * column, size) for column in self.evidence.T], np.float64
        )


class Borrowed(NamedTuple):
    evidence: Floats  # log-odds, excess and precision, with a column for each document of the pool
    trust: Floats  # the chance that the queries which lent it want the same as this one


def nothing_borrowed(size: int) -> Borrowed:
    return Borrowed(np.zeros((3, size)), np.zeros(size))


def could_be_trusted(similarity: float, cover: float) -> bool:
    """Whether a neighbour might lend, if all the neighbours together cover this share of the query."""
    return max(similarity, similarity ** (1 - _COVER_SHARE) * cover**_COVER_SHARE) > _UNRELATED


def may_lend(rows: Rows) -> Flags:
    """Which rows could be trusted at all."""
    return (rows.similarities > _UNRELATED) | (rows.evidence[:, 0] > _LIKED)


def borrow(rows: Rows, terms: Terms, held: Ints, leaders: Ints) -> Borrowed:
    """Pool the neighbours' rows. `held` is each document's mask of terms, and `leaders` the top results'."""
    size = len(held)
    unasked, best_held = held[rows.docs] & ~rows.asked, np.bitwise_or.reduce(leaders)
    is_answer = ((unasked != 0) & (best_held & ~held[rows.docs] == 0)) | (unasked & terms.numeric != 0)
    rows = rows.where((rows.evidence[:, 0] > 0) | ~is_answer)
    nearest, covered, liked = np.zeros(size), np.zeros(size, np.int64), rows.evidence[:, 0] > _LIKED
    np.maximum.at(nearest, rows.docs, rows.similarities)
    np.bitwise_or.at(covered, rows.docs[liked], rows.asked[liked])
    evidence = rows.totals(size, (rows.similarities / nearest[rows.docs]) ** 4)
    # Two wordings of one need may share few terms, but all its wordings together cover the next.
    cover = terms.shares(covered)
    favoured = evidence[0] > 0
    similarity = np.where(favoured, nearest ** (1 - _COVER_SHARE) * cover**_COVER_SHARE, nearest)
    trust = _MOST_TRUST * ((similarity - _UNRELATED) / (_RELATED - _UNRELATED)).clip(0, 1) ** 2
    trust[favoured & _is_other_variant(terms, held, covered, leaders)] = 0
    return Borrowed(evidence, trust)


def _is_other_variant(terms: Terms, held: Ints, covered: Ints, leaders: Ints) -> Flags:
    """Whether each document lacks a term that none of its lenders asked for, and that matters.

    A term matters if it has a digit, or if a top result has it besides those that the lenders did ask for.
    """
    lacking, shared = ~(held | covered), covered & np.bitwise_or.reduce(leaders)
    outdone = (leaders & lacking[:, None] != 0) & (shared[:, None] & ~leaders == 0)
    return (lacking & terms.numeric != 0) | outdone.any(axis=1)


def after_borrowing(prior: Floats, borrowed: Borrowed) -> Floats:
    """The log-odds of relevance. Borrowed evidence counts only as far as it is trusted, however strong."""
    lent, trust = borrowed.evidence[0].clip(-_MOST_BORROWED, _MOST_BORROWED), borrowed.trust
    ratio, odds = np.exp(lent), np.exp(prior.clip(-30, 30))
    share = trust * (1 + odds) / (1 + odds * ratio)
    return prior + np.log((1 - trust + share * ratio) / (1 - trust + share))


def degrees(own: Floats, borrowed: Borrowed) -> Floats:
    """How relevant each document is if it is relevant at all, where 1 is usual."""
    expected = borrowed.trust * borrowed.evidence[1] / (borrowed.evidence[2] + PRIOR_PRECISION)
    return (1 + (own[1] + PRIOR_PRECISION * expected) / (own[2] + PRIOR_PRECISION)).clip(_LEAST_DEGREE)
