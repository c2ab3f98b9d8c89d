"""Exact top k for a weighted sum of leaves: a leaf at a time over windows of documents, with MaxScore.

Windows are visited from the most promising down, so the threshold rises early and the rest can be skipped.
Every document's gains are added in the order of the leaves, whether pruning skips others or not, so its
score is the same to the last bit at any depth and in any shard.
"""

from typing import NamedTuple

import numpy as np

from irkit.jit import bits_of, kernel, lowest_bit, prefetch, signed, unsigned
from irkit.scoring.compiled import document_score
from irkit.scoring.formulas import Formula
from irkit.search.matching.lists import lower_bound
from irkit.search.topk.gains import WINDOW, Gains
from irkit.search.topk.selection import (
    ROOM,
    Top,
    count_scores,
    cut,
    drop_below,
    heap_sort,
    kth_largest,
    start_tally,
    write_sorted,
)
from irkit.storage.arrays import Array, Floats, Ints, UInts

UNTOUCHED = -0.0  # adding any gain, even zero, changes its bits
_SKIPPED_SHARE = 0.4  # skipping every leaf that MaxScore allows leaves too many candidates to look up
_SEARCH_COST = 24  # postings that can be read in the time of one binary search
_CROWDED = WINDOW // 8
_FEW_RESULTS = 2  # after a window with more, looking candidates up would cost more than skipping saves
_PREFETCHED, _CACHE_LINE = 128, 16  # postings


class Sums(NamedTuple):
    """Queries: number `q` owns the leaves from `starts[q]`, strongest first."""

    starts: Ints
    lists: Ints
    weights: Floats
    constants: Floats  # by query, as are the weights of the length term
    length_weights: Floats


class LengthTerm(NamedTuple):
    """The part of a language model's score that depends on a document's length alone. It never rises."""

    formula: Formula
    lengths: UInts
    table: Floats  # its values for the first lengths
    longest: int


class Workspace(NamedTuple):
    totals: Floats  # by place in the window; UNTOUCHED between windows
    rows: Array  # by place in the window: where a leaf has it. Never cleared: see `_gain_at`.
    places: UInts  # the candidates, and their partial sums
    partial: Floats
    remaining: Floats  # by leaf: the most that it and all after it can add in the window
    bounds: Floats  # the windows' best possible sums, and their numbers, in the order of visiting
    windows: Ints

    @staticmethod
    def sized(leaves: int, windows: int) -> "Workspace":
        by_place = np.full(WINDOW, UNTOUCHED), np.zeros(WINDOW, np.uint16)
        candidates = np.empty(WINDOW + 1, np.uint32), np.empty(WINDOW + 1)
        return Workspace(
            *by_place, *candidates, np.empty(leaves + 1), np.empty(windows), np.empty(windows, np.int64)
        )


class Rankings(NamedTuple):
    """A row for each query, and how much of it is filled."""

    docs: UInts
    scores: Floats
    sizes: Ints


class _Query(NamedTuple):
    lists: Ints
    weights: Floats
    constant: float
    length_weight: float


@kernel
def rank_sums(
    gains: Gains, first_doc: int, sums: Sums, length: LengthTerm, work: Workspace, top: Top, out: Rankings
) -> None:
    """Improve the rankings, which may hold other shards' results, with this shard's documents."""
    for number in range(len(out.sizes)):
        leaves = slice(sums.starts[number], sums.starts[number + 1])
        query = _Query(
            sums.lists[leaves], sums.weights[leaves], sums.constants[number], sums.length_weights[number]
        )
        size = out.sizes[number]
        for index in range(size):
            top.docs[index], top.scores[index] = out.docs[number, index], out.scores[number, index]
        out.sizes[number] = size = _collect(
            gains, first_doc, query, length, work, top, size, out.docs.shape[1]
        )
        write_sorted(top, out.docs[number, :size], out.scores[number, :size])


@kernel
def score_sum(gains: Gains, first_doc: int, sums: Sums, length: LengthTerm, docs: UInts, out: Floats) -> None:
    """The first query's scores for any documents of the shard."""
    query = _Query(sums.lists, sums.weights, sums.constants[0], sums.length_weights[0])
    for index in range(len(docs)):
        window, place = divmod(docs[index] - first_doc, WINDOW)
        total = 0.0
        for leaf in range(len(query.lists)):
            rows, entries = _rows(gains, query, leaf, window)
            if rows.start < rows.stop:
                row = lower_bound(gains.postings[rows], place << 16)
                gained = _gain_at(gains.postings[rows], gains.palette[entries], row, place)
                total += query.weights[leaf] * gained
        out[index] = _finish(total, query, length, signed(docs[index]))


@kernel
def _finish(total: float, query: _Query, length: LengthTerm, doc: int) -> float:
    if query.length_weight == 0:
        return total + query.constant
    return total + query.length_weight * _length_term(length, signed(length.lengths[doc])) + query.constant


@kernel
def _length_term(length: LengthTerm, value: int) -> float:
    return (
        length.table[value]
        if value < len(length.table)
        else document_score(length.formula, 0.0, float(value))
    )


@kernel
def _collect(
    gains: Gains,
    first_doc: int,
    query: _Query,
    length: LengthTerm,
    work: Workspace,
    top: Top,
    size: int,
    depth: int,
) -> int:
    """`top` starts with `size` sorted results. Returns how many it ends with, in no order."""
    spread = _order_windows(gains, query, work)
    shortest = query.length_weight * length.table[0] + query.constant
    longest = query.length_weight * _length_term(length, length.longest) + query.constant
    slack = 1e-6 * spread + 1e-9 * (abs(shortest) + abs(longest))  # far more than any rounding error
    tally = start_tally(top, min(shortest, longest), max(shortest, longest) + work.bounds[0])
    tally = count_scores(top, tally, top.scores[:size], depth)
    threshold = top.scores[size - 1] if size == depth else -np.inf
    threshold = max(
        threshold, _surely_reached(gains, query, work, top, depth) + min(shortest, longest) - slack
    )
    before = size
    for visit in range(len(work.windows)):
        needed = threshold - max(shortest, longest) - slack
        if work.bounds[visit] < needed:
            break
        _prefetch_window(gains, query, work.windows[min(visit + 1, len(work.windows) - 1)])
        skippable = _SKIPPED_SHARE * needed if 0 <= size - before <= _FEW_RESULTS else 0.0
        base, before = first_doc + work.windows[visit] * WINDOW, size
        for candidate in range(_score_window(gains, query, work, work.windows[visit], needed, skippable)):
            top.docs[size] = doc = base + work.places[candidate]
            top.scores[size] = _finish(work.partial[candidate], query, length, doc)
            size += top.scores[size] >= threshold
        tally = count_scores(top, tally, top.scores[before:size], depth)
        threshold = max(threshold, tally.floor - slack)
        if size >= ROOM * depth:
            threshold, size = cut(top, size, depth), depth
    size = drop_below(top, size, threshold)
    if size > depth:
        cut(top, size, depth)
    return min(size, depth)


@kernel
def _order_windows(gains: Gains, query: _Query, work: Workspace) -> float:
    """Returns a bound on the size of any partial sum."""
    count, lowest = len(work.windows), 0.0
    for window in range(count):
        work.bounds[window], work.windows[window] = 0.0, window
    for leaf in range(len(query.lists)):
        extremes, weight = gains.extremes[query.lists[leaf] :], query.weights[leaf]
        worst = weight * extremes[count]
        for window in range(count):
            work.bounds[window] += max(weight * extremes[window], worst)
        lowest += abs(worst)
    heap_sort(work.bounds, work.windows)
    return work.bounds[0] + lowest


@kernel
def _surely_reached(gains: Gains, query: _Query, work: Workspace, top: Top, depth: int) -> float:
    """A sum that `depth` documents reach by one leaf alone: each window has one with its highest gain."""
    bests = top.values[: len(work.windows)]
    if depth > len(bests):
        return -np.inf
    for window in range(len(bests)):
        bests[window] = 0.0
    for leaf in range(len(query.lists)):
        extremes, weight = gains.extremes[query.lists[leaf] :], query.weights[leaf]
        if weight < 0 or extremes[len(work.windows)] < 0:
            return -np.inf
        for window in range(len(bests)):
            bests[window] = max(bests[window], weight * extremes[window])
    return kth_largest(bests, top.spare, depth)


@kernel
def _prefetch_window(gains: Gains, query: _Query, window: int) -> None:
    """The processor cannot guess which window is next, but follows a list once it has started."""
    for leaf in range(len(query.lists)):
        rows = _rows(gains, query, leaf, window)[0]
        for row in range(rows.start, min(rows.stop, rows.start + _PREFETCHED), _CACHE_LINE):
            prefetch(gains.postings, row)


@kernel
def _rows(gains: Gains, query: _Query, leaf: int, window: int) -> tuple[slice, slice]:
    """Where the leaf's postings in the window are, and their palette."""
    entry = query.lists[leaf] + window
    return slice(gains.firsts[entry], gains.firsts[entry + 1]), slice(gains.palettes[entry], None)


@kernel
def _score_window(
    gains: Gains, query: _Query, work: Workspace, window: int, needed: float, skippable: float
) -> int:
    """Leaves in `work` the documents of the window whose sum may reach `needed`. Returns how many."""
    leading = _count_leading(gains, query, work, window, skippable)
    count = _find_candidates(gains, query, work, window, leading, needed - work.remaining[leading])
    for leaf in range(leading, len(query.lists)):
        rows, entries = _rows(gains, query, leaf, window)
        if count and rows.start < rows.stop:
            weight, bar = query.weights[leaf], needed - work.remaining[leaf + 1]
            count = _add_to_candidates(gains.postings[rows], gains.palette[entries], weight, bar, work, count)
    return count


@kernel
def _count_leading(gains: Gains, query: _Query, work: Workspace, window: int, skippable: float) -> int:
    """How many leaves to read in full. The rest together add less than `skippable` to a document."""
    leading = len(query.lists)
    work.remaining[leading] = 0.0
    for leaf in range(len(query.lists) - 1, -1, -1):
        extremes, weight = gains.extremes[query.lists[leaf] :], query.weights[leaf]
        most = max(weight * extremes[window], weight * extremes[len(work.windows)])
        work.remaining[leaf] = work.remaining[leaf + 1] + most
        leading -= leaf > 0 and work.remaining[leaf] < skippable
    return leading


@kernel
def _find_candidates(
    gains: Gains, query: _Query, work: Workspace, window: int, leading: int, bar: float
) -> int:
    """The documents whose sum over the leading leaves is at the bar."""
    added = count = signed(0)
    for leaf in range(leading):
        rows, entries = _rows(gains, query, leaf, window)
        _accumulate(gains.postings[rows], gains.palette[entries], query.weights[leaf], work.totals)
        added += rows.stop - rows.start
    if bar > 0 and added > _CROWDED:
        return _gather_by_scan(work, bar)
    for leaf in range(leading):
        count = _gather_listed(gains.postings[_rows(gains, query, leaf, window)[0]], work, bar, count)
    return count


@kernel
def _accumulate(postings: UInts, palette: Floats, weight: float, totals: Floats) -> None:
    for index in range(len(postings)):
        totals[postings[index] >> 16] += weight * palette[postings[index] & 0xFFFF] + 0.0


@kernel
def _gather_listed(postings: UInts, work: Workspace, bar: float, count: int) -> int:
    """Make candidates of these postings' places whose total is at the bar, and clear the totals."""
    found = unsigned(count)
    for index in range(len(postings)):
        place = postings[index] >> 16
        total, work.totals[place] = work.totals[place], UNTOUCHED
        if total >= bar and bits_of(total) != bits_of(UNTOUCHED):
            work.places[found], work.partial[found] = place, total
            found += unsigned(1)
    return signed(found)


@kernel
def _gather_by_scan(work: Workspace, bar: float) -> int:
    """The same for a crowded window and a bar above zero, reading all of it in a loop that vectorises."""
    found, totals = unsigned(0), work.totals
    for group in range(WINDOW // 64):
        passed = 0
        for bit in range(64):
            passed |= signed(totals[64 * group + bit] >= bar) << bit
        while passed:
            place = unsigned(64 * group + lowest_bit(passed))
            work.places[found], work.partial[found] = place, totals[place]
            found += unsigned(1)
            passed &= passed - 1
        for bit in range(64):
            totals[64 * group + bit] = UNTOUCHED
    return signed(found)


@kernel
def _gain_at(postings: UInts, palette: Floats, row: int, place: int) -> float:
    """The gain in this row, or zero if the row is not the place's."""
    posting = postings[min(unsigned(row), unsigned(len(postings) - 1))]
    return palette[posting & 0xFFFF] * (posting >> 16 == place)


@kernel
def _add_to_candidates(
    postings: UInts, palette: Floats, weight: float, bar: float, work: Workspace, count: int
) -> int:
    """Add a leaf's gains to the candidates alone, and keep those at the bar. Returns how many."""
    if count * _SEARCH_COST < len(postings):
        for candidate in range(count):
            work.rows[work.places[candidate]] = lower_bound(postings, signed(work.places[candidate]) << 16)
    else:
        for row in range(len(postings)):
            work.rows[postings[row] >> 16] = row
    kept = unsigned(0)
    for candidate in range(count):
        place = work.places[candidate]
        total = work.partial[candidate] + weight * _gain_at(
            postings, palette, signed(work.rows[place]), signed(place)
        )
        work.places[kept], work.partial[kept] = place, total
        kept += unsigned(total >= bar)
    return signed(kept)
