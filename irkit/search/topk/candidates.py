"""The first pass of top-k search: finding, by their estimates, the documents that can be among the best."""

from typing import NamedTuple

from irkit.jit import kernel, lowest_bit, prefetch, signed, unsigned
from irkit.search.topk.estimates import HIGHEST_SUM, MOST_LEAVES, Estimate, addend, addends, within_reach
from irkit.search.topk.lists import WINDOW, Lists, padded, rows_in
from irkit.search.topk.selection import sort_descending
from irkit.simd import LANES, at_least, count_bits, load, maximum, minimum, store
from irkit.storage.arrays import Array, Bytes, Floats, Ints, UInts

_FEW_CANDIDATES = 24  # in a window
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
    least = (reached - estimate.origin) * estimate.unit - estimate.margin
    threshold = signed(min(least, HIGHEST_SUM)) if least > 1 else signed(1)
    count = _order_windows(lists, leaves, estimate.length_multiplier, out.window_bounds, out.windows)
    size, narrowed, found = signed(0), depth, depth  # in all, after the last narrowing, in the last window
    for visit in range(count):
        if out.window_bounds[visit] < threshold:
            break
        window, upcoming = out.windows[visit], out.windows[min(visit + 1, count - 1)]
        first = window * WINDOW
        sums = out.window_sums[: padded(min(WINDOW, documents - first))]
        _add_leaves(lists, leaves, window, upcoming, sums)
        if estimate.length_multiplier:
            _add_where_matched(length_levels[first:], estimate.length_multiplier, sums)
        if size < depth:
            threshold = max(threshold, within_reach(estimate, _surely_reached(sums, depth, out.sums[size:])))
        if found > _FEW_CANDIDATES:
            found = _collect_many(sums, first, threshold, out.groups, out.docs[size:], out.sums[size:])
        else:
            found = _collect_few(sums, first, threshold, out.docs[size:], out.sums[size:])
        size += found
        if size > narrowed + narrowed // 2:
            threshold, size = _narrow(out.docs, out.sums, size, depth, threshold, estimate)
            narrowed = max(size, depth)
    return _narrow(out.docs, out.sums, size, depth, threshold, estimate)[1] if size > narrowed else size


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
def _surely_reached(sums: Array, depth: int, spare: Array) -> int:
    """Find a sum that `depth` of the window's documents reach, from the maxima of groups of them."""
    maxima = spare[: min(padded(4 * depth), len(sums))]
    for group in range(0, len(maxima), LANES):
        lanes = load(sums, group)
        for first in range(group + len(maxima), len(sums), len(maxima)):
            lanes = maximum(lanes, load(sums, first))
        store(maxima, group, lanes)
    return _kth_highest(maxima, depth, 0)


@kernel
def _kth_highest(sums: Array, k: int, least: int) -> int:
    """Bisect for the k-th highest of whole vectors of sums, nearly. The result is `least`, or k reach it."""
    low, high = least, HIGHEST_SUM + 1
    while high - low > 16:
        middle, reaching = (low + high) >> 1, 0
        for first in range(0, len(sums), LANES):
            reaching += count_bits(at_least(load(sums, first), middle))
        low, high = (middle, high) if reaching >= k else (low, middle)
    return low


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


@kernel
def _narrow(
    docs: UInts, sums: Array, size: int, depth: int, threshold: int, estimate: Estimate
) -> tuple[int, int]:
    """Raise the threshold, and drop the candidates below it. Returns it, and how many are left."""
    store(sums, size, 0)
    threshold = max(threshold, within_reach(estimate, _kth_highest(sums[: padded(size)], depth, threshold)))
    kept = unsigned(0)
    for index in range(size):
        total = sums[index]
        docs[kept], sums[kept] = docs[index], total
        kept += unsigned(total >= threshold)
    return threshold, signed(kept)
