"""A quicker way to fill `Gains`, for the BM25 family on short documents.

There all terms share one function of count and length. A table of it is the palette of every list, and a
posting's code is just its count and length, side by side.
"""

import numpy as np

from irkit.jit import bits_of, float_of, kernel
from irkit.scoring.compiled import impact
from irkit.scoring.formulas import Formula
from irkit.search.matching.lists import advance
from irkit.search.topk.gains import WINDOW, Counted, Gains
from irkit.storage.arrays import Array, Floats, UInts

COUNTS, LENGTHS = 64, 1024


def table_of(formula: Formula) -> Floats:
    table = np.empty(COUNTS * LENGTHS)
    _tabulate(formula, table)
    return table


def encode_by_table(lists: Counted, lengths: Array, first_doc: int, windows: int, table: Floats) -> Gains:
    """The counts must be whole and below `COUNTS`, and the lengths below `LENGTHS`."""
    out = Gains.empty(len(lists.docs), 0, len(lists.formulas) * (windows + 1))
    _write_postings(lists.docs, lists.counts, lengths, first_doc, out.postings)
    _write_entries(lists, first_doc, windows, table, out)
    return out


@kernel
def _tabulate(formula: Formula, table: Floats) -> None:
    for code in range(len(table)):
        table[code] = impact(formula, float(code // LENGTHS), float(code % LENGTHS))


@kernel
def _write_postings(docs: UInts, counts: Floats, lengths: Array, first_doc: int, postings: UInts) -> None:
    for index in range(len(docs)):
        postings[index] = lengths[docs[index]]
    for index in range(len(docs)):  # vectorises
        place = (docs[index] - first_doc) & (WINDOW - 1)
        postings[index] |= place << 16 | np.int32(counts[index]) * LENGTHS


@kernel
def _write_entries(lists: Counted, first_doc: int, windows: int, table: Floats, out: Gains) -> None:
    entry = 0
    for number in range(len(lists.formulas)):
        first, docs = lists.starts[number], lists.docs[: lists.starts[number + 1]]
        for window in range(windows + 1):
            end = advance(docs, first, first_doc + (window + 1) * WINDOW)
            out.firsts[entry], out.palettes[entry] = first, 0
            out.extremes[entry] = _highest(out.postings[first:end], table)
            first, entry = end, entry + 1


@kernel
def _highest(postings: UInts, table: Floats) -> float:
    best = 0
    for index in range(len(postings)):
        best = max(best, bits_of(table[postings[index] & 0xFFFF]))
    return float_of(best)
