"""Finding the logged queries that are most like a given one, by idf-weighted cosine."""

import math
import threading
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from irkit.clicks.names import numbered
from irkit.index.reader import Index
from irkit.jit import kernel, unsigned
from irkit.storage.arrays import Array, Floats, Ints, offsets_of

NEIGHBOURS = 10
NEAR = 0.35  # the least cosine of a neighbour


class Logged(NamedTuple):
    """An inverted index of queries. A term's mass is its idf, and a query's the sum of its terms'."""

    term_offsets: Ints  # term t is in the queries postings[term_offsets[t]:term_offsets[t + 1]]
    postings: Array
    query_offsets: Ints  # query q has the terms terms[query_offsets[q]:query_offsets[q + 1]]
    terms: Array
    term_masses: Floats
    masses: Floats


class Workspace(NamedTuple):
    """One thread's working arrays. Kernels leave `bits` and `shared` zeroed."""

    bits: Ints  # by term
    shared: Floats  # by query
    touched: Array
    neighbours: Ints
    similarities: Floats


class QueryIndex:
    def __init__(self, queries: Sequence[Sequence[str]], index: Index) -> None:
        """`queries` are lists of distinct terms."""
        self._index, self._local = index, threading.local()
        self._numbers: dict[str, int] = {}
        vocabulary: list[str] = []
        terms = numbered(vocabulary, chain.from_iterable(queries), self._numbers)
        offsets = offsets_of(list(map(len, queries)))
        owners = np.repeat(np.arange(len(queries), dtype=np.uint32), np.diff(offsets))
        masses = self._idf(vocabulary)
        self._logged = Logged(
            term_offsets=offsets_of(np.bincount(terms, minlength=len(vocabulary))),
            postings=owners[np.argsort(terms, kind="stable")],
            query_offsets=offsets,
            terms=terms.astype(np.uint32),
            term_masses=masses,
            masses=np.bincount(owners, masses[terms], len(queries)).astype(np.float64),
        )

    def masses(self, terms: list[str]) -> Floats:
        """Each term's idf. Those of the logged terms are at hand."""
        numbers = np.array([self._numbers.get(term, -1) for term in terms], np.int64)
        return self._logged.term_masses[numbers] if (numbers >= 0).all() else self._idf(terms)

    def _idf(self, terms: list[str]) -> Floats:
        numbers, df = self._index.find_terms(terms), np.zeros(len(terms))
        df[numbers >= 0] = self._index.df[numbers[numbers >= 0]]
        return np.log((self._index.size + 1) / (df + 0.5))

    def nearest(self, terms: Sequence[str], masses: Floats) -> list[tuple[int, float]]:
        """The neighbours of a query with these distinct terms, and their cosines, nearest first."""
        weighted = zip(terms, masses.tolist(), strict=True)
        known = sorted((-mass, self._numbers[term]) for term, mass in weighted if term in self._numbers)
        if not known:
            return []
        work, numbers = self._workspace(), np.array([number for _, number in known], np.int64)
        count = _find_neighbours(self._logged, numbers, float(masses.sum()), work)
        return list(zip(work.neighbours[:count].tolist(), work.similarities[:count].tolist(), strict=True))

    def _workspace(self) -> Workspace:
        if not hasattr(self._local, "work"):
            queries = len(self._logged.masses)
            self._local.work = Workspace(
                bits=np.zeros(len(self._logged.term_masses), np.int64),
                shared=np.zeros(queries),
                touched=np.empty(queries + 1, np.uint32),
                neighbours=np.empty(NEIGHBOURS, np.int64),
                similarities=np.empty(NEIGHBOURS),
            )
        return self._local.work


@kernel
def _find_neighbours(logged: Logged, terms: Ints, mass: float, work: Workspace) -> int:
    """The nearest queries by cosine. `terms` come heaviest first; `mass` also counts unlogged terms."""
    left = 0.0
    for term in terms:
        left += logged.term_masses[term]
        work.bits[term] = 1
    touched = 0
    for term in terms:
        # A query that shares only the lighter terms cannot be near enough, and those have the long lists.
        if left < NEAR**2 * mass:
            break
        for query in logged.postings[logged.term_offsets[term] : logged.term_offsets[term + 1]]:
            work.touched[unsigned(touched)] = query
            touched += work.shared[query] == 0
            work.shared[query] += logged.term_masses[term]
        left -= logged.term_masses[term]
        work.bits[term] = 0
    count, bar = 0, NEAR
    for query in work.touched[:touched]:
        shared, work.shared[query] = work.shared[query], 0.0
        if (shared + left) ** 2 > bar * bar * mass * logged.masses[query]:
            for term in logged.terms[logged.query_offsets[query] : logged.query_offsets[query + 1]]:
                shared += work.bits[term] * logged.term_masses[term]
            similarity = shared / math.sqrt(mass * logged.masses[query])
            if similarity > bar:
                count = _insert(work, count, query, similarity)
                bar = work.similarities[count - 1] if count == NEIGHBOURS else bar
    for term in terms:
        work.bits[term] = 0
    return count


@kernel
def _insert(work: Workspace, count: int, query: int, similarity: float) -> int:
    at = min(count, NEIGHBOURS - 1)
    while at and work.similarities[at - 1] < similarity:
        work.neighbours[at], work.similarities[at] = work.neighbours[at - 1], work.similarities[at - 1]
        at -= 1
    work.neighbours[at], work.similarities[at] = query, similarity
    return min(count + 1, NEIGHBOURS)
