"""A leaf's list as top-k search reads it, cut into windows of documents.

Each posting has a one-byte level, which bounds its impact, and a code of one or two bytes, which gives the
impact exactly: under BM25 it is the count, and otherwise an index into the list's palette of impacts. A
sparse list also has each posting's place in its window. A dense one instead has a level for every document,
zero where the leaf is absent, so that it can be added with vector instructions.
"""

from typing import Any, NamedTuple

import numpy as np

from irkit.jit import kernel, signed, unsigned
from irkit.simd import LANES, at_least, count_bits, load
from irkit.storage.arrays import Array, Bytes, Floats, Ints, UInts
from irkit.storage.bisection import advance

WINDOW = 1 << 14
LEVELS = 254  # an impact that is the list's upper bound has this level, plus one
_DENSE = 7  # a list is dense if it has one in this many documents
_DENSE_IF_SMALL = 14  # the same for a shard of one window, where a dense list takes little memory

_FACTS = (
    "scale",  # a factor of the impacts that goes into the leaf's weight instead, such as the idf
    "typical_impact",  # in the whole collection. It fixes the order in which leaves are added.
    "log_probability",  # in the collection, under a language model
    "prior_count",  # of the formula, for codes that are counts
    "per_length",
    "upper_bound",  # of the impacts. Both bounds allow for zero, the impact of no match.
    "lower_bound",
)
_OFFSETS = (
    "firsts",  # in words, by window: the row of its first posting
    "palettes",  # in words, by window: where in the floats its palette starts. Zero if codes are counts.
    "peaks",  # in bytes, by window: its highest level
    "levels",  # in bytes
    "places",  # in shorts. A dense list has, for every 32 documents, the postings before them in the window.
    "codes",  # in bytes
)
_SMALL = ("is_dense", "code_bytes", "lowest_level")
HEADER = np.dtype(
    {
        "names": [*_FACTS, *_OFFSETS, *_SMALL],
        "formats": [np.float64] * len(_FACTS) + [np.int64] * len(_OFFSETS) + [np.uint8] * len(_SMALL),
        "itemsize": 128,
    },
    align=True,
)


class Lists(NamedTuple):
    """Five views of one block of memory. A list's number is its place among the headers."""

    headers: Array
    floats: Floats
    words: UInts
    shorts: Array
    bytes: Bytes

    @staticmethod
    def of(memory: Bytes) -> "Lists":
        return Lists._make(memory.view(kind) for kind in (HEADER, np.float64, np.uint32, np.uint16, np.uint8))


class Coded(NamedTuple):
    """Lists that are ready to be stored: number `i` owns the rows from `starts[i]`."""

    starts: Ints
    docs: UInts
    codes: UInts
    levels: Bytes
    palette: Floats
    palettes: Ints  # by list and window: where in the palette its codes count from. Empty if they are counts.


@kernel
def window_count(documents: int) -> int:
    return (documents + WINDOW - 1) // WINDOW


@kernel
def padded(size: int) -> int:
    """Round up to a whole number of vectors."""
    return (size + LANES - 1) & -LANES


@kernel
def rows_in(words: UInts, header: Any, window: int) -> tuple[int, int]:
    """Where a list's postings in a window begin and end."""
    return signed(words[unsigned(header.firsts + window)]), signed(
        words[unsigned(header.firsts + window + 1)]
    )


@kernel
def lay_out(headers: Array, starts: Ints, palette_size: int, documents: int, start: int) -> int:
    """Give the lists their places in memory, after their headers and palette. Returns where they end."""
    end, windows = start + len(headers) * headers.itemsize + 8 * palette_size, window_count(documents)
    for number in range(len(headers)):
        header, size = headers[number], starts[number + 1] - starts[number]
        header.is_dense = size * (_DENSE if windows > 1 else _DENSE_IF_SMALL) >= documents
        header.firsts, end = end // 4, end + 4 * (windows + 1)
        header.palettes, end = (end // 4, end + 4 * windows) if palette_size else (0, end)
        header.peaks, end = end, end + windows
        if header.is_dense:
            header.levels, end = padded(end), padded(end) + padded(documents)
        else:
            header.levels, end = end, end + size
        header.places = (end + 1) // 2
        header.codes = 2 * (header.places + (padded(documents) // LANES if header.is_dense else size))
        end = (header.codes + header.code_bytes * size + 3) & -4
    return (end + 2 * LANES + headers.itemsize) & -headers.itemsize  # a vector may be read past the end


@kernel
def write_lists(
    coded: Coded, first_doc: int, documents: int, headers: Array, lists: Lists, start: int
) -> None:
    """Write the lists from byte `start` on."""
    lay_out(headers, coded.starts, len(coded.palette), documents, start)
    palette_start, windows = (start + len(headers) * headers.itemsize) // 8, window_count(documents)
    _copy(coded.palette, lists.floats[palette_start:])
    for number in range(len(headers)):
        header = headers[number]
        rows = slice(coded.starts[number], coded.starts[number + 1])
        docs, levels = coded.docs[rows], coded.levels[rows]
        header.lowest_level = _lowest(levels)
        lists.headers[start // headers.itemsize + number] = header
        if header.code_bytes == 1:
            _copy(coded.codes[rows], lists.bytes[header.codes :])
        else:
            _copy(coded.codes[rows], lists.shorts[header.codes // 2 :])
        _write_windows(
            docs, levels, first_doc, lists.words[header.firsts :], lists.bytes[header.peaks :][:windows]
        )
        if header.is_dense:
            row = lists.bytes[header.levels :][: padded(documents)]
            _write_dense(docs, levels, first_doc, row, lists.shorts[header.places :])
        else:
            _copy(levels, lists.bytes[header.levels :])
            _write_places(docs, first_doc, lists.shorts[header.places :])
        for window in range(windows if header.palettes else 0):
            lists.words[header.palettes + window] = palette_start + coded.palettes[number * windows + window]


@kernel
def _copy(values: Array, out: Array) -> None:
    for index in range(len(values)):
        out[index] = values[index]


@kernel
def _write_windows(docs: UInts, levels: Bytes, first_doc: int, firsts: UInts, peaks: Bytes) -> None:
    first = signed(0)
    for window in range(len(peaks)):
        limit = first_doc + (window + 1) * WINDOW
        firsts[window], peaks[window] = first, 0
        if first < len(docs) and docs[first] < limit:
            end = advance(docs, first, limit)
            peaks[window], first = highest(levels[first:end]), end
    firsts[len(peaks)] = first


@kernel
def highest(values: Array) -> Any:
    """The highest of at least one value."""
    peak = values[0]
    for index in range(len(values)):
        peak = max(peak, values[index])
    return peak


@kernel
def _lowest(levels: Bytes) -> int:
    lowest = np.uint8(255)
    for index in range(len(levels)):
        lowest = min(lowest, levels[index])
    return signed(lowest)


@kernel
def _write_places(docs: UInts, first_doc: int, places: Array) -> None:
    for index in range(len(docs)):
        places[index] = (docs[index] - first_doc) & (WINDOW - 1)


@kernel
def _write_dense(docs: UInts, levels: Bytes, first_doc: int, row: Bytes, ranks: Array) -> None:
    for index in range(len(row)):
        row[index] = 0
    for index in range(len(docs)):
        row[unsigned(docs[index] - first_doc)] = levels[index]
    before = 0
    for group in range(len(row) // LANES):
        ranks[group] = before = before if group % (WINDOW // LANES) else 0
        before += count_bits(at_least(load(row, group * LANES), 1))
