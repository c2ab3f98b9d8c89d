"""The first pass of top-k search: finding, by their estimates, the documents that can be among the best."""

from typing import NamedTuple

from irkit.jit import kernel, lowest_bit, prefetch, signed, unsigned
from irkit.search.topk.estimates import MOST_LEAVES, Estimate, addend, addends, within_reach
from irkit.search.topk.lists import WINDOW, Lists, padded, rows_in
from irkit.search.topk.selection import sort_descending
from irkit.search.topk.thresholds import first_threshold, narrow, reached_in_window
from irkit.simd import LANES, at_least, load, minimum, store
from irkit.storage.arrays import Array, Bytes, Floats, Ints, UInts

_FEW_CANDIDATES, _MANY_CANDIDATES = 24, 500  # in a window
_PREFETCHED, _CACHE_LINE = 256, 64  # bytes


class Candidates(NamedTuple):
    """Those of one window are next to each other."""

    docs: UInts  # numbered within the shard
    sums: Array
    window_sums: Array  # by place in the window; zero between windows
    groups: Ints  # working space for `_collect_many`
    window_bounds: Floats  # the windows' highest possible sums, and their numbers, in the order of visiting
    windows: Ints


@kernel
def find_candidates(
    lists: Lists,
    leaves: Array,
    estimate: Estimate,
    length_levels: Bytes,
    documents: int,
    depth: int,
    reached: float,
    out: Candidates,
) -> int:
    """Find the documents that may be in the top `depth` and score `reached` or more. Returns how many."""
    threshold = first_threshold(lists, leaves, estimate, len(out.windows), depth, reached)
    length_multiplier = estimate.length_multiplier
    count = _order_windows(lists, leaves, length_multiplier, out.window_bounds, out.windows)
    size, narrowed, found = signed(0), depth, depth  # in all, after the last narrowing, in the last window
    defer_above = length_multiplier
    for visit in range(count):
        if out.window_bounds[visit] < threshold:
            break
        window, upcoming = out.windows[visit], out.windows[min(visit + 1, count - 1)]
        first, docs, kept_sums = window * WINDOW, out.docs[size:], out.sums[size:]
        sums = out.window_sums[: padded(min(WINDOW, documents - first))]
        _add_leaves(lists, leaves, window, upcoming, sums)
        # Once the threshold is high, the length term is added only to the sums that it could lift to it.
        deferred = length_multiplier if visit and threshold > defer_above else 0
        if length_multiplier > deferred:
            _add_where_matched(length_levels[first:], length_multiplier, sums)
        if visit == 0:
            threshold = max(threshold, within_reach(estimate, reached_in_window(sums, depth, kept_sums)))
        if found > _FEW_CANDIDATES:
            found = _collect_many(sums, first, threshold - deferred, out.groups, docs, kept_sums)
        else:
            found = _collect_few(sums, first, threshold - deferred, docs, kept_sums)
        size += (
            _add_to_collected(length_levels, deferred, threshold, docs[:found], kept_sums)
            if deferred
            else found
        )
        if deferred and found > _MANY_CANDIDATES:
            defer_above = threshold + threshold // 16
        if size > narrowed + narrowed // 2:
            threshold, size = narrow(out.docs, out.sums, size, depth, threshold, estimate)
            narrowed = max(size, depth)
    return narrow(out.docs, out.sums, size, depth, threshold, estimate)[1] if size > narrowed else size


@kernel
def _order_windows(lists: Lists, leaves: Array, length_multiplier: int, bounds: Floats, windows: Ints) -> int:
    """List the windows where something matches, the most promising first. Returns how many."""
    for window in range(len(windows)):
        windows[window] = 0
    for leaf in leaves:
        peaks, multiplier = lists.bytes[lists.headers[leaf.list].peaks :], leaf.multiplier
        for window in range(len(windows)):
            windows[window] += addend(peaks[window], multiplier)
    count = 0
    for window in range(len(windows)):
        if windows[window]:
            bounds[count], windows[count] = windows[window] + length_multiplier, window
            count += 1
    sort_descending(bounds[:count], windows[:count])
    return count


@kernel
def _add_leaves(lists: Lists, leaves: Array, window: int, upcoming: int, sums: Array) -> None:
    for number in range(len(leaves)):
        header, multiplier = lists.headers[leaves[number].list], leaves[number].multiplier
        first, end = rows_in(lists.words, header, window)
        if header.is_dense:
            if first < end:
                _add_dense(lists.bytes[header.levels + window * WINDOW :], multiplier, sums)
        else:
            ahead = lists.words[header.firsts + upcoming]  # the processor cannot guess which window is next
            for offset in range(0, _PREFETCHED, _CACHE_LINE):
                prefetch(lists.bytes, 2 * (header.places + ahead) + offset)
                prefetch(lists.bytes, header.levels + ahead + offset // 2)
            places = lists.shorts[header.places + first : header.places + end]
            _add_sparse(places, lists.bytes[header.levels + first :], multiplier, sums)
        if number % MOST_LEAVES == MOST_LEAVES - 1 and len(leaves) > MOST_LEAVES:
            _keep_only_matches(sums)


@kernel
def _keep_only_matches(sums: Array) -> None:
    """Reduce the sums to zero or one. They then only count matches, and must not overflow."""
    for first in range(0, len(sums), LANES):
        store(sums, first, minimum(load(sums, first), 1))


@kernel
def _add_sparse(places: Array, levels: Bytes, multiplier: int, sums: Array) -> None:
    for index in range(len(places)):
        sums[places[index]] += addend(levels[index], multiplier)


@kernel
def _add_dense(levels: Bytes, multiplier: int, sums: Array) -> None:
    for first in range(0, len(sums), LANES):
        store(sums, first, load(sums, first) + addends(levels, first, multiplier))


@kernel
def _add_where_matched(levels: Bytes, multiplier: int, sums: Array) -> None:
    for first in range(0, len(sums), LANES):
        lanes = load(sums, first)
        store(sums, first, lanes + addends(levels, first, multiplier) * minimum(lanes, 1))


@kernel
def _add_to_collected(levels: Bytes, multiplier: int, threshold: int, docs: UInts, sums: Array) -> int:
    """Add a dense list to some candidates, and keep those that then reach the threshold. Returns how many."""
    kept = unsigned(0)
    for index in range(len(docs)):
        doc = docs[index]
        total = sums[index] + addend(levels[doc], multiplier)
        docs[kept], sums[kept] = doc, total
        kept += unsigned(total >= threshold)
    return signed(kept)


@kernel
def _collect_few(sums: Array, first_doc: int, threshold: int, docs: UInts, kept_sums: Array) -> int:
    """List the window's documents whose sums reach the threshold, and clear the sums. Returns how many."""
    found = unsigned(0)
    for first in range(0, len(sums), LANES):
        reaching = at_least(load(sums, first), threshold)
        while reaching:
            place = unsigned(first + lowest_bit(reaching))
            docs[found], kept_sums[found] = first_doc + signed(place), sums[place]
            found += unsigned(1)
            reaching &= reaching - 1
        store(sums, first, 0)
    return signed(found)


@kernel
def _collect_many(
    sums: Array, first_doc: int, threshold: int, groups: Ints, docs: UInts, kept_sums: Array
) -> int:
    """Do as `_collect_few` without branching: each round takes a document from every group with any."""
    found = count = unsigned(0)
    for first in range(0, len(sums), LANES):
        reaching = at_least(load(sums, first), threshold)
        groups[count] = first << LANES | reaching
        count += unsigned(reaching != 0)
    while count:
        left = unsigned(0)
        for index in range(count):
            group = groups[index]
            place = unsigned((group >> LANES) + lowest_bit(group))
            docs[found + index], kept_sums[found + index] = first_doc + signed(place), sums[place]
            groups[left] = group = group & (group - 1)
            left += unsigned(group & ((1 << LANES) - 1) != 0)
        found, count = found + count, left
    for place in range(len(sums)):
        sums[place] = 0
    return signed(found)
