"""The second pass of top-k search: the candidates' exact scores.

A document's impacts are always added in the order of the leaves, so its score is the same to the last bit at
any depth and in any shard.
"""

from typing import Any, NamedTuple

import numpy as np

from irkit.jit import kernel, lowest_bit, signed, unsigned
from irkit.scoring.compiled import saturation
from irkit.scoring.formulas import SATURATION, Formula
from irkit.search.topk.lists import WINDOW, Lists, rows_in
from irkit.simd import LANES, at_least, count_bits, load
from irkit.storage.arrays import Array, Bytes, Floats, UInts

_SEARCH_COST = 8  # postings that can be read in the time of one binary search


class Scratch(NamedTuple):
    """Working space for one window."""

    candidate_at: Array  # by place: the candidate's number plus one. Zero between windows.
    matched: Array  # the candidates that a leaf has, and their rows in its list
    rows: Array


@kernel
def add_impacts(
    lists: Lists, leaves: Array, lengths: Floats, docs: UInts, scratch: Scratch, totals: Floats
) -> None:
    """Sum the leaves' weighted impacts for some of the shard's documents, which come window by window."""
    first = 0
    while first < len(docs):
        end = first + 1
        while end < len(docs) and docs[end] // WINDOW == docs[first] // WINDOW:
            end += 1
        _add_in_window(lists, leaves, lengths[first:end], docs[first:end], scratch, totals[first:end])
        first = end


@kernel
def _add_in_window(
    lists: Lists, leaves: Array, lengths: Floats, docs: UInts, scratch: Scratch, totals: Floats
) -> None:
    window, (candidate_at, matched, rows) = signed(docs[0]) // WINDOW, scratch
    for index in range(len(docs)):
        totals[index] = 0.0
        candidate_at[docs[index] & (WINDOW - 1)] = index + 1
    for leaf in leaves:
        header = lists.headers[leaf.list]
        first, end = rows_in(lists.words, header, window)
        if first == end or leaf.weight == 0:
            continue
        if header.is_dense:
            count = _find_in_dense(
                lists.bytes[header.levels :], lists.shorts[header.places :], docs, matched, rows
            )
        else:
            places = lists.shorts[header.places + first : header.places + end]
            if len(docs) * _SEARCH_COST < len(places):
                count = _find_by_search(
                    lists.shorts[header.places + first :], len(places), docs, matched, rows
                )
            else:
                count = _find_by_scan(places, candidate_at, matched, rows)
        if header.code_bytes == 1:
            _replace_rows(lists.bytes[header.codes + first :], rows[:count])
        else:
            _replace_rows(lists.shorts[header.codes // 2 + first :], rows[:count])
        if header.palettes:
            palette = lists.floats[lists.words[header.palettes + window] :]
            _add_from_palette(palette, leaf.weight, matched[:count], rows, totals)
        else:
            _add_saturated(header, leaf.weight, matched[:count], rows, lengths, totals)
    for doc in docs:
        candidate_at[doc & (WINDOW - 1)] = 0


@kernel
def _replace_rows(codes: Array, rows: Array) -> None:
    """Replace rows by their codes, in a loop of its own so that the processor overlaps the cache misses."""
    for index in range(len(rows)):
        rows[index] = codes[rows[index]]


@kernel
def _add_from_palette(palette: Floats, weight: float, matched: Array, codes: Array, totals: Floats) -> None:
    for index in range(len(matched)):
        totals[matched[index]] += weight * palette[codes[index]]


@kernel
def _add_saturated(
    header: Any, weight: float, matched: Array, counts: Array, lengths: Floats, totals: Floats
) -> None:
    formula = Formula(SATURATION, 1.0, 0.0, header.prior_count, header.per_length, 0.0, 0.0, 0.0)
    for index in range(len(matched)):
        candidate = matched[index]
        totals[candidate] += weight * saturation(formula, np.float64(counts[index]), lengths[candidate])


@kernel
def _find_in_dense(levels: Bytes, ranks: Array, docs: UInts, matched: Array, rows: Array) -> int:
    count = unsigned(0)
    for index in range(len(docs)):
        group, lane = docs[index] // LANES, docs[index] % LANES
        present = at_least(load(levels, group * LANES), 1)
        matched[count], rows[count] = index, ranks[group] + count_bits(present & ((1 << lane) - 1))
        count += unsigned(present >> lane & 1)
    return signed(count)


@kernel
def _find_by_search(places: Array, size: int, docs: UInts, matched: Array, rows: Array) -> int:
    """Bisect the first `size` places for all the documents in step, until one vector holds what is left."""
    for index in range(len(docs)):
        rows[index] = 0
    while size > LANES:
        half = size >> 1
        for index in range(len(docs)):
            rows[index] += half * (places[unsigned(rows[index] + half)] <= docs[index] & (WINDOW - 1))
        size -= half
    count = unsigned(0)
    for index in range(len(docs)):
        lanes, place = load(places, rows[index]), docs[index] & (WINDOW - 1)
        equal = at_least(lanes, place) & ~at_least(lanes, place + 1) & ((1 << size) - 1)
        matched[count], rows[count] = index, rows[index] + lowest_bit(equal | 1 << LANES)
        count += unsigned(equal != 0)
    return signed(count)


@kernel
def _find_by_scan(places: Array, candidate_at: Array, matched: Array, rows: Array) -> int:
    count = unsigned(0)
    for row in range(len(places)):
        rows[count] = row
        count += unsigned(candidate_at[places[row]] != 0)
    for index in range(count):
        matched[index] = candidate_at[places[rows[index]]] - 1
    return signed(count)
