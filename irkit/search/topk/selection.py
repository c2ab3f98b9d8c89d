"""Choosing and sorting the best k of some scores, in the order of `hits.ranking_order`."""

from typing import NamedTuple

import numpy as np

from irkit.jit import kernel, signed, unsigned
from irkit.storage.arrays import Floats, Ints, UInts

_INSERTION_RUN = 24


class Top(NamedTuple):
    docs: UInts
    scores: Floats
    tie_ranks: UInts  # by document: the higher wins a tie. Empty to use the documents' numbers.
    values: Floats  # the rest is working space
    spare: Floats
    keys: Ints
    buckets: UInts

    @staticmethod
    def with_room(size: int, tie_ranks: UInts) -> "Top":
        floats, numbers = np.empty((3, size)), np.empty((2, size), np.uint32)
        return Top(
            numbers[0], floats[0], tie_ranks, floats[1], floats[2], np.empty(size, np.int64), numbers[1]
        )


@kernel
def kth_largest(values: Floats, spare: Floats, k: int) -> float:
    """Counting from 1. Overwrites both arrays. Each partition is free of branches."""
    while True:
        first, middle, last = values[0], values[len(values) >> 1], values[len(values) - 1]
        pivot = max(min(first, middle), min(max(first, middle), last))
        above = below = unsigned(0)
        for index in range(len(values)):
            values[above] = spare[below] = value = values[index]
            above += unsigned(value > pivot)
            below += unsigned(value < pivot)
        not_below = len(values) - signed(below)
        if k <= signed(above):
            values = values[: signed(above)]
        elif k > not_below:
            values, spare, k = spare[: signed(below)], values, k - not_below
        else:
            return pivot


@kernel
def _tie_rank(top: Top, doc: int) -> int:
    return signed(top.tie_ranks[doc] if len(top.tie_ranks) else doc)


@kernel
def _cut(top: Top, size: int, depth: int) -> float:
    """Leave the best `depth` of the first `size` entries at the front. Returns their lowest score."""
    for index in range(size):
        top.values[index] = top.scores[index]
    threshold = kth_largest(top.values[:size], top.spare, depth)
    kept = ties = unsigned(0)
    for index in range(size):
        doc, score = top.docs[index], top.scores[index]
        top.docs[kept], top.scores[kept], top.keys[ties] = doc, score, doc
        kept += unsigned(score > threshold)
        ties += unsigned(score == threshold)
    _fill_with_ties(top, signed(kept), depth, top.keys[: signed(ties)], threshold)
    return threshold


@kernel
def _fill_with_ties(top: Top, size: int, depth: int, tied: Ints, score: float) -> None:
    for index in range(len(tied)):
        top.values[index] = _tie_rank(top, tied[index])
    lowest = kth_largest(top.values[: len(tied)], top.spare, depth - size)
    for doc in tied:
        if _tie_rank(top, doc) >= lowest:
            top.docs[size], top.scores[size] = doc, score
            size += 1


@kernel
def select_best(top: Top, size: int, docs: UInts, scores: Floats) -> int:
    """Fill the outputs with the best of the first `size` entries, best first. Returns how many they are."""
    if size > 2 * len(docs):
        _cut(top, size, len(docs))
        size = len(docs)
    for index in range(size):
        top.keys[index] = _tie_rank(top, signed(top.docs[index])) << 32 | top.docs[index]
    sorted_scores, keys = top.values[:size], top.keys[size : 2 * size]
    _spread(top.scores[:size], top.keys[:size], top.buckets[: 2 * size + 1], sorted_scores, keys)
    begin = 0
    for end in top.buckets[: 2 * size]:  # crowded buckets are rare, so one insertion pass does the rest
        if end - begin > _INSERTION_RUN:
            _heap_sort(sorted_scores[begin:end], keys[begin:end])
        begin = signed(end)
    _insertion_sort(sorted_scores, keys)
    for index in range(min(size, len(docs))):
        docs[index], scores[index] = keys[index] & 0xFFFFFFFF, sorted_scores[index]
    return min(size, len(docs))


@kernel
def sort_descending(scores: Floats, keys: Ints) -> None:
    """Sort both arrays by score, and then by key, highest first."""
    if len(scores) > _INSERTION_RUN:
        _heap_sort(scores, keys)
    else:
        _insertion_sort(scores, keys)


@kernel
def _spread(scores: Floats, keys: Ints, buckets: UInts, out_scores: Floats, out_keys: Ints) -> None:
    """A counting sort by coarse score, highest first. Leaves in `buckets` where each one ends."""
    high, low = -np.inf, np.inf
    for score in scores:
        high, low = max(high, score), min(low, score)
    scale = (len(buckets) - 2) / (high - low) if 1e-290 < high - low < 1e290 else 0.0
    for bucket in range(len(buckets)):
        buckets[bucket] = 0
    for score in scores:
        buckets[_bucket(high - score, scale) + 1] += 1
    for bucket in range(1, len(buckets)):
        buckets[bucket] += buckets[bucket - 1]
    for index in range(len(scores)):
        own = _bucket(high - scores[index], scale)
        out_scores[buckets[own]], out_keys[buckets[own]] = scores[index], keys[index]
        buckets[own] += 1


@kernel
def _bucket(distance: float, scale: float) -> int:
    return signed(distance * scale if scale else 0.0)


@kernel
def _beats(score: float, key: int, other_score: float, other_key: int) -> bool:
    return (score > other_score) | ((score == other_score) & (key > other_key))


@kernel
def _insertion_sort(scores: Floats, keys: Ints) -> None:
    for index in range(1, len(scores)):
        score, key, place = scores[index], keys[index], index
        while place > 0 and _beats(score, key, scores[place - 1], keys[place - 1]):
            scores[place], keys[place] = scores[place - 1], keys[place - 1]
            place -= 1
        scores[place], keys[place] = score, key


@kernel
def _heap_sort(scores: Floats, keys: Ints) -> None:
    for root in range(len(scores) // 2 - 1, -1, -1):
        _sift_down(scores, keys, root, len(scores))
    for size in range(len(scores) - 1, 0, -1):
        scores[0], scores[size] = scores[size], scores[0]
        keys[0], keys[size] = keys[size], keys[0]
        _sift_down(scores, keys, 0, size)


@kernel
def _sift_down(scores: Floats, keys: Ints, root: int, size: int) -> None:
    """The worst entry rises to the root."""
    score, key = scores[root], keys[root]
    while 2 * root + 1 < size:
        child = 2 * root + 1
        sibling = min(child + 1, size - 1)
        child += _beats(scores[child], keys[child], scores[sibling], keys[sibling])
        if not _beats(score, key, scores[child], keys[child]):
            break
        scores[root], keys[root], root = scores[child], keys[child], child
    scores[root], keys[root] = score, key
