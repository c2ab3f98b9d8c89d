"""Moving a few documents within a static ranking, without sorting it again."""

import math
import threading
from typing import NamedTuple

import numpy as np

from irkit.clicks.protocols import Ranking
from irkit.index.reader import Index
from irkit.jit import kernel, unsigned
from irkit.storage.arrays import Array, Flags, Floats, Ints

SCALE_DEPTH = 50
_HALVING_RANK = 9  # the chance of relevance at rank r is taken to fall as 1 / (r + this - 1)


class Scale(NamedTuple):
    """What a query's static scores mean: each `unit` below `top` divides the chance of relevance by e.

    Only differences count, so scores of any size and sign will do. Below `floor` the chance is level.
    """

    top: float
    floor: float
    unit: float

    @staticmethod
    def of(scores: Floats) -> "Scale":
        count = min(len(scores), SCALE_DEPTH)
        top, floor = (float(scores[0]), float(scores[count - 1])) if count else (0.0, 0.0)
        if top - floor <= 1e-9 * abs(top):
            return Scale(top, floor, 1.0)
        return Scale(top, floor, (top - floor) / math.log1p((count - 1) / _HALVING_RANK))


class Moves(NamedTuple):
    docs: Ints
    scores: Floats  # final; -inf for a document that stays out
    doubts: Floats  # each one's chance of being irrelevant; 1 where the learner has no idea
    stays: Flags  # by row of the static ranking: is not among `docs`
    boldness: float = 0.0  # how much it pays to explore at the top of this query's page, from 0 to 1


class Merger(threading.local):
    def __init__(self, index: Index) -> None:
        self._id_ranks = index.id_ranks
        self._rows = np.zeros(index.size, np.int32)

    def locate(self, static: Ranking, docs: Ints) -> tuple[Floats, Flags]:
        """The documents' scores (-inf outside the ranking), and which of its rows are other documents."""
        scores, stays = np.empty(len(docs)), np.empty(len(static.docs), np.bool_)
        _locate(static.docs, static.scores, docs, self._rows, scores, stays)
        return scores, stays

    def total(self, spans: Ints, docs: Array, values: Floats, most: int) -> tuple[Ints, Floats]:
        """The distinct documents in some (begin, end) spans of `most` rows in all, and each one's sum."""
        distinct, sums = np.empty(most, np.int64), np.empty(most)
        size = _total(spans, docs, values, self._rows, distinct, sums)
        return distinct[:size], sums[:size]

    def merge(self, static: Ranking, moves: Moves, depth: int) -> Ranking:
        order = np.arange(len(moves.docs))
        size = min(depth, len(static.docs) + len(order))
        docs, scores = np.empty(size, np.int64), np.empty(size)
        size = _merge(*static, moves.stays, moves.docs, moves.scores, order, self._id_ranks, docs, scores)
        return Ranking(docs[:size], scores[:size])


@kernel
def _total(spans: Ints, docs: Array, values: Floats, rows: Array, distinct: Ints, sums: Floats) -> int:
    size = 0
    for span in range(len(spans)):
        for at in range(unsigned(spans[span, 0]), unsigned(spans[span, 1])):
            doc = docs[at]
            if rows[doc]:
                sums[rows[doc] - 1] += values[at]
            else:
                distinct[size], sums[size], rows[doc] = doc, values[at], size + 1
                size += 1
    for doc in distinct[:size]:
        rows[unsigned(doc)] = 0
    return size


@kernel
def _locate(ranked: Ints, static: Floats, docs: Ints, rows: Array, scores: Floats, stays: Flags) -> None:
    seen = 0
    for row in range(len(docs)):
        rows[docs[row]], scores[row] = row + 1, -np.inf
    for rank in range(len(ranked)):
        row = rows[unsigned(ranked[rank])] if seen < len(docs) else 0
        stays[rank] = row == 0
        if row:
            scores[row - 1] = static[rank]
            seen += 1
    for doc in docs:
        rows[doc] = 0


@kernel
def _sort(order: Ints, docs: Ints, scores: Floats, id_ranks: Array) -> None:
    """Shell sort, worst first. Unlike `np.lexsort` it looks up ids only for ties."""
    gap = len(order)
    while gap > 1:
        gap = gap // 3 | 1
        for end in range(gap, len(order)):
            row, at = order[end], end
            while at >= gap:
                other = order[at - gap]
                if scores[other] < scores[row] or (
                    scores[other] == scores[row] and id_ranks[docs[other]] < id_ranks[docs[row]]
                ):
                    break
                order[at], at = other, at - gap
            order[at] = row


@kernel
def _merge(
    ranked: Ints,
    static: Floats,
    stays: Flags,
    docs: Ints,
    scores: Floats,
    order: Ints,
    id_ranks: Array,
    merged_docs: Ints,
    merged_scores: Floats,
) -> int:
    """`order` numbers the moved documents."""
    _sort(order, docs, scores, id_ranks)
    rank, left = 0, len(order)
    for size in range(len(merged_docs)):
        while rank < len(ranked) and not stays[rank]:
            rank += 1
        score = scores[order[left - 1]] if left else -np.inf
        if rank == len(ranked):
            if score == -np.inf:
                return size
            moved = True
        elif left and score == static[rank]:
            moved = id_ranks[docs[order[left - 1]]] > id_ranks[ranked[rank]]
        else:
            moved = score > static[rank]
        if moved:
            left -= 1
            merged_docs[size], merged_scores[size] = docs[order[left]], score
        else:
            merged_docs[size], merged_scores[size] = ranked[rank], static[rank]
            rank += 1
    return len(merged_docs)
