"""Published weights, bound to an index: which logged queries and documents they can still speak for."""

from typing import NamedTuple

import numpy as np

from irkit.clicks.debiased.neighbours import QueryIndex
from irkit.clicks.debiased.sharing import Rows, Terms, could_be_trusted
from irkit.clicks.debiased.sketches import rewritten, sketches_of
from irkit.clicks.debiased.weights import QueryWeights
from irkit.clicks.debiased.wording import are_opposed, directed_terms, unmarked
from irkit.clicks.names import analyzer_stamp
from irkit.index.reader import Index
from irkit.storage.arrays import Ints, concatenated_ranges, offsets_of

_LEAST_KNOWN = 0.25  # of the documents, or the index is taken for another site's
_SEVERAL_CLICKS, _MANY_PAGES = 1.5, 10.0
_SURELY_SEVERAL = 25.0  # pages; one session counts for one a day
_NO_ROWS = Rows(np.empty(0, np.int64), np.empty((0, 3)), np.empty(0), np.empty(0, np.int64))


class Neighbour(NamedTuple):
    query: int
    similarity: float
    is_same: bool  # the same terms in the same order
    asked: int  # the mask of the query's terms that it has


class BoundWeights:
    """Query `i` owns the rows `offsets[i]:offsets[i + 1]`. Missing and rewritten documents have none."""

    def __init__(self, weights: QueryWeights, index: Index) -> None:
        self.weights, self._index = weights, index
        reanalysed = weights.names.analyzer != analyzer_stamp(index.analyzer)
        numbers = index.find_documents(weights.names.docs)
        if weights.sketches is not None and weights.fingerprint != index.fingerprint:
            numbers[rewritten(weights.sketches, sketches_of(index, numbers), reanalysed)] = -1
            if np.count_nonzero(numbers >= 0) < _LEAST_KNOWN * np.count_nonzero(weights.sketches[:, 0]):
                numbers[:] = -1
        self.function = weights.function if (numbers >= 0).any() else None
        known = numbers[weights.docs] >= 0
        self.rows, self.offsets = np.flatnonzero(known), offsets_of(known)[weights.offsets]
        self.docs: Ints = numbers[weights.docs[known]]
        self.evidence = np.column_stack([weights.log_odds, weights.excess, weights.precision])[known]
        self._directed = [terms.split() for terms in weights.directed]
        if reanalysed or not weights.directed:
            self._directed = [directed_terms(text, index.analyzer) for text in weights.names.texts]
        self._queries = QueryIndex([list(dict.fromkeys(unmarked(terms))) for terms in self._directed], index)

    def terms(self, directed: list[str]) -> Terms:
        texts = list(dict.fromkeys(unmarked(directed)))
        return Terms(texts, self._queries.masses(texts))

    def neighbours(self, directed: list[str], terms: Terms) -> list[Neighbour]:
        """The logged queries that may speak for this one, nearest first."""
        found, words = [], unmarked(directed)
        for query, similarity in self._queries.nearest(terms.texts, terms.masses):
            logged = self._directed[query]
            if self.offsets[query] < self.offsets[query + 1] and not are_opposed(directed, logged):
                found.append(Neighbour(query, similarity, unmarked(logged) == words, terms.mask(logged)))
        if not found:
            return found
        (cover,) = terms.shares(np.bitwise_or.reduce([each.asked for each in found], keepdims=True))
        return found if could_be_trusted(found[0].similarity, cover) else []

    def rows_of(self, neighbours: list[Neighbour]) -> Rows:
        if not neighbours:
            return _NO_ROWS
        queries, similarities, _, asked = map(np.array, zip(*neighbours, strict=True))
        begins, ends = self.offsets[queries], self.offsets[queries + 1]
        rows, sizes = concatenated_ranges(begins, ends), ends - begins
        return Rows(self.docs[rows], self.evidence[rows], similarities.repeat(sizes), asked.repeat(sizes))

    def is_settled(self, query: int) -> bool:
        """Whether the query's evidence may overturn a clear best match, as seeds and crowds can."""
        weights = self.weights
        rows = slice(*weights.offsets[query : query + 2])
        if weights.seeded[query] or weights.is_doubtful:
            return bool(weights.seeded[query])
        pages = weights.shown[rows].max()
        is_ample = weights.clicks[rows].sum() >= _SEVERAL_CLICKS or pages >= _MANY_PAGES
        return bool((weights.common[query] and is_ample) or pages >= _SURELY_SEVERAL)
