"""The first pass of top-k search: finding the few documents that can be among the best.

A document's levels, weighted, are added into a 16-bit sum. That sum is its score in some unit, give or take a
known margin, so any document of the top k is within the margin of the k-th highest sum.
"""

from typing import NamedTuple

import numpy as np

from irkit.jit import kernel, kernel_part, lowest_bit, prefetch, signed, unsigned
from irkit.search.topk.lists import LEVELS, WINDOW, Lists, padded, rows_in
from irkit.search.topk.selection import sort_descending
from irkit.simd import LANES, at_least, count_bits, load, maximum, minimum, store, widened
from irkit.storage.arrays import Array, Bytes, Floats, Ints, UInts

LEAF = np.dtype([("list", np.int64), ("weight", np.float64), ("multiplier", np.int64)], align=True)

_HIGHEST_SUM = (1 << 16) - 1
_MOST_LEAVES = 1 << 13  # with more, rounding alone would fill a sum
_FEW_CANDIDATES = 24  # in a window
_SHARE = 64  # rounding seldom adds more than one part in this many to what a leaf adds
_ROUNDING = 1e-9  # of a score's largest part: far more than any error in adding it up
_PREFETCHED, _CACHE_LINE = 256, 64  # bytes


class LengthLevels(NamedTuple):
    """A language model's length term, as a dense list that counts only where some leaf matches."""

    levels: Bytes  # by document of the shard
    lowest: float
    spread: float  # from the lowest to the highest


class Estimate(NamedTuple):
    """How a query's sums relate to its scores."""

    unit: float  # what a score of one adds to a sum
    origin: float  # the score of a sum of zero
    length_multiplier: int
    margin: int  # a document can beat another whose sum is no more than this above its own
    residue: int  # nor more than this, and a share of that sum


class Candidates(NamedTuple):
    """Those of one window are next to each other."""

    docs: UInts  # numbered within the shard
    sums: Array
    window_sums: Array  # by place in the window; zero between windows
    groups: Ints  # working space for `_collect_many`
    window_bounds: Floats  # the windows' highest possible sums, and their numbers, in the order of visiting
    windows: Ints


@kernel
def estimate_for(
    headers: Array, leaves: Array, length: LengthLevels, length_weight: float, constant: float
) -> Estimate:
    """Choose the unit, so that no sum overflows, and give each leaf its multiplier."""
    reach, doubt = max(length_weight, 0.0) * length.spread, max(-length_weight, 0.0) * length.spread
    for leaf in leaves:  # levels stand for positive parts of a score. Any other part widens the margin.
        header = headers[leaf.list]
        reach += max(leaf.weight, 0.0) * header.upper_bound
        doubt += max(-leaf.weight, 0.0) * header.upper_bound - abs(leaf.weight) * header.lower_bound
        leaf.multiplier = 1
    doubt += _ROUNDING * (reach + doubt + abs(constant) + abs(length_weight) * (1 + abs(length.lowest)))
    if len(leaves) > _MOST_LEAVES or not (reach > 1e-280 and reach + doubt < 1e280):
        return Estimate(0.0, 0.0, 0, _HIGHEST_SUM, _HIGHEST_SUM)  # every match is a candidate
    unit = (0.99 * _HIGHEST_SUM - 2 * len(leaves) - 2) / reach
    length_multiplier = _multiplier(unit * length_weight * length.spread) if length_weight else 0
    margin = residue = unit * doubt + _excess(length_multiplier)
    for leaf in leaves:
        header = headers[leaf.list]
        leaf.multiplier = _multiplier(unit * leaf.weight * header.upper_bound)
        margin += _excess(leaf.multiplier)
        residue += max(_excess(leaf.multiplier) - _addend(header.lowest_level, leaf.multiplier) / _SHARE, 0.0)
    origin = constant + length_weight * length.lowest
    return Estimate(
        unit,
        origin,
        length_multiplier,
        signed(min(margin, _HIGHEST_SUM)) + 1,
        signed(min(residue, _HIGHEST_SUM)) + 2,
    )


@kernel
def _multiplier(most: float) -> int:
    return signed(max(most, 0.0) * 256 / LEVELS) + 1


@kernel
def _excess(multiplier: int) -> float:
    """The most that rounding up a level, a multiplier and their product adds to a sum."""
    return multiplier / 255 + 2


@kernel
def _within_reach(estimate: Estimate, total: int) -> int:
    """The lowest sum of a document that could beat one with this sum."""
    return total - min(estimate.margin, estimate.residue + total // _SHARE)


@kernel
def _addend(level: int, multiplier: int) -> int:
    """What a level adds to a sum. It is rounded up, so that a sum also says whether anything matched."""
    return signed(level) * multiplier + 255 >> 8


@kernel_part
def _addends(levels: Bytes, first: int, multiplier: int) -> Array:
    """`_addend` for a vector of levels, with the multiplier split so that 16 bits are enough."""
    lanes = widened(load(levels, first))
    return lanes * (multiplier >> 8) + (lanes * (multiplier & 255) + 255 >> 8)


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
    threshold = signed(min(least, _HIGHEST_SUM)) if least > 1 else signed(1)
    count = _order_windows(lists, leaves, estimate.length_multiplier, out.window_bounds, out.windows)
    size, narrowed, found = signed(0), depth, depth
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
            threshold = max(threshold, _within_reach(estimate, _surely_reached(sums, depth, out.sums[size:])))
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
            windows[window] += _addend(peaks[window], multiplier)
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
        if number % _MOST_LEAVES == _MOST_LEAVES - 1 and len(leaves) > _MOST_LEAVES:
            _keep_only_matches(sums)


@kernel
def _keep_only_matches(sums: Array) -> None:
    """Reduce the sums to zero or one. They then only count matches, and must not overflow."""
    for first in range(0, len(sums), LANES):
        store(sums, first, minimum(load(sums, first), 1))


@kernel
def _add_sparse(places: Array, levels: Bytes, multiplier: int, sums: Array) -> None:
    for index in range(len(places)):
        sums[places[index]] += _addend(levels[index], multiplier)


@kernel
def _add_dense(levels: Bytes, multiplier: int, sums: Array) -> None:
    for first in range(0, len(sums), LANES):
        store(sums, first, load(sums, first) + _addends(levels, first, multiplier))


@kernel
def _add_where_matched(levels: Bytes, multiplier: int, sums: Array) -> None:
    for first in range(0, len(sums), LANES):
        lanes = load(sums, first)
        store(sums, first, lanes + _addends(levels, first, multiplier) * minimum(lanes, 1))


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
    low, high = least, _HIGHEST_SUM + 1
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
            groups[left] = group = group & group - 1
            left += unsigned(group & (1 << LANES) - 1 != 0)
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
    threshold = max(threshold, _within_reach(estimate, _kth_highest(sums[: padded(size)], depth, threshold)))
    kept = unsigned(0)
    for index in range(size):
        total = sums[index]
        docs[kept], sums[kept] = docs[index], total
        kept += unsigned(total >= threshold)
    return threshold, signed(kept)
