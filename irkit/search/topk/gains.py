"""A leaf's list as top-k search reads it: four bytes a posting, cut into windows of documents.

A posting holds the document's place in its window and a code for its gain. Few counts and lengths are
common, so a short palette holds the exact gains, and the formula runs once for each entry of it.
"""

from typing import NamedTuple

import numpy as np

from irkit.jit import bits_of, float_of, kernel, signed, unsigned
from irkit.scoring.compiled import impact
from irkit.scoring.formulas import DIRICHLET, Formula
from irkit.storage.arrays import Array, Floats, Ints, UInts

WINDOW = 1 << 14
_CODES = 1 << 16
_UNKNOWN = _CODES - 1
_MEMO_COUNTS, _MEMO_LENGTHS = 16, 512


class Gains(NamedTuple):
    """Many lists. In the last three arrays each has an entry for every window of its shard, and one more."""

    postings: UInts  # place << 16 | code
    palette: Floats
    firsts: UInts  # where the window's postings start
    palettes: UInts  # where the palette that its codes refer to starts
    extremes: Array  # its highest gain; in the extra entry, the list's lowest. Both count zero, for no match.

    @staticmethod
    def empty(postings: int, palette: int, entries: int) -> "Gains":
        by_entry = np.empty(entries, np.uint32), np.empty(entries, np.uint32), np.empty(entries, np.float32)
        return Gains(np.empty(postings, np.uint32), np.empty(palette), *by_entry)


class Lengths(NamedTuple):
    exact: UInts
    capped: Array  # half the size, so that more of it stays in the processor's cache

    @staticmethod
    def of(exact: UInts) -> "Lengths":
        capped = np.empty(len(exact), np.uint16)
        return Lengths(exact, np.minimum(exact, 0xFFFF, out=capped, casting="unsafe"))


class _Rest(NamedTuple):
    """What is left of one list. Until they are encoded, its postings hold their keys in the memo."""

    docs: UInts
    counts: Floats
    postings: UInts


class Counted(NamedTuple):
    """Lists to be scored: number `i` owns the rows from `starts[i]`, and row `i` of the formulas."""

    starts: Ints
    docs: UInts
    counts: Floats
    formulas: Floats


def encode(lists: Counted, lengths: Lengths, first_doc: int, windows: int) -> Gains:
    size = len(lists.docs)
    out = Gains.empty(size, size, len(lists.formulas) * (windows + 1))
    memo = np.empty(_MEMO_COUNTS * _MEMO_LENGTHS + 1, np.uint16)
    return out._replace(palette=out.palette[: _encode(lists, lengths, first_doc, windows, memo, out)])


@kernel
def _encode(lists: Counted, lengths: Lengths, first_doc: int, windows: int, memo: Array, out: Gains) -> int:
    size = 0
    for number in range(len(lists.formulas)):
        row = lists.formulas[number]
        formula = Formula(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7])
        first, stop = lists.starts[number], lists.starts[number + 1]
        docs, counts, postings = lists.docs[:stop], lists.counts[:stop], out.postings[:stop]
        _write_keys(formula, _Rest(docs[first:], counts[first:], postings[first:]), lengths.capped)
        opening, base, entry = size, size - _CODES, number * (windows + 1)
        for window in range(windows):
            if size - base + WINDOW >= _CODES:  # the codes could run out in this window
                base = size
                _forget(memo)
            origin = first_doc + window * WINDOW
            rest = _Rest(docs[first:], counts[first:], postings[first:])
            done, used, best = _encode_window(
                formula, rest, lengths.exact, origin, memo, out.palette[base:], size - base
            )
            out.firsts[entry], out.palettes[entry], out.extremes[entry] = first, base, best
            first, size, entry = first + done, base + used, entry + 1
        out.firsts[entry], out.extremes[entry] = first, _lowest(out.palette[opening:size])
    return size


@kernel
def _write_keys(formula: Formula, rest: _Rest, lengths: Array) -> None:
    """Each posting's place in the memo, or zero. Short loops let the processor overlap its cache misses."""
    docs, counts, keys = rest
    for index in range(len(keys)):  # the length cancels out of Dirichlet's gain
        keys[index] = 0 if formula.shape == DIRICHLET else lengths[docs[index]]
    for index in range(len(keys)):
        count = np.int32(counts[index] if (counts[index] > 0) & (counts[index] < _MEMO_COUNTS) else 0.0)
        common = (count == counts[index]) & (keys[index] < _MEMO_LENGTHS)
        keys[index] = np.int32(count * _MEMO_LENGTHS + 1) + np.int32(keys[index]) if common else np.int32(0)


@kernel
def _encode_window(
    formula: Formula, rest: _Rest, lengths: UInts, origin: int, memo: Array, palette: Floats, used: int
) -> tuple[int, int, float]:
    """Turn keys into postings. Returns how many, the palette's new size and the highest gain."""
    docs, counts, postings = rest
    index, best = unsigned(0), 0
    while index < unsigned(len(docs)) and docs[index] - origin < WINDOW:
        key = postings[index]
        code = unsigned(memo[key])
        if code == _UNKNOWN:
            code, used = unsigned(used), used + 1
            length = 0 if formula.shape == DIRICHLET else signed(lengths[docs[index]])
            palette[code] = impact(formula, counts[index], float(length))
            memo[key] = signed(code) if key else _UNKNOWN
        postings[index] = (docs[index] - origin) << 16 | signed(code)
        best = max(best, bits_of(palette[code]))
        index += unsigned(1)
    return signed(index), used, float_of(best)


@kernel
def _forget(memo: Array) -> None:
    for key in range(len(memo)):
        memo[key] = _UNKNOWN


@kernel
def _lowest(values: Floats) -> float:
    lowest = 0.0
    for value in values:
        lowest = min(lowest, value)
    return lowest
