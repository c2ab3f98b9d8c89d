"""Scoring leaves' postings into the levels and codes of `lists.py`."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from irkit.jit import bits_of, kernel, signed, unsigned
from irkit.scoring.compiled import impact
from irkit.scoring.formulas import (
    ARRAY_MODEL,
    DIRICHLET,
    SATURATION,
    Formula,
    is_log_probability,
    is_saturation,
)
from irkit.scoring.scorer import Scorer
from irkit.search.topk.lists import HEADER, LEVELS, WINDOW, Coded, highest, window_count
from irkit.storage.arrays import Array, Bytes, Floats, Ints, UInts
from irkit.storage.bisection import advance

Rows: TypeAlias = slice | Ints

_CODES = 1 << 16
_MEMO_BITS = 14
_SMALL_COUNTS, _SHORT_LENGTHS = 16, 1024
_MEMO_SIZE = (1 << _MEMO_BITS) + _SMALL_COUNTS * _SHORT_LENGTHS
_MIX = 0x2545F4914F6CDD1D
_STRETCH = 1 << 16  # documents
_LEAST_BOUND = 1e-290  # dividing by less could overflow
_NO_PALETTE = np.zeros(0), np.zeros(0, np.int64)


class Leaves(NamedTuple):
    """Some leaves' statistics in the whole collection, and their formulas, one in each row."""

    df: Ints
    cf: Floats
    formulas: Floats

    def take(self, rows: Rows) -> "Leaves":
        return Leaves(self.df[rows], self.cf[rows], self.formulas[rows])


class Counted(NamedTuple):
    """Their postings in one shard: leaf `i` owns the rows from `starts[i]`."""

    starts: Ints
    docs: UInts
    counts: Array


class _Pairs(NamedTuple):
    """The pairs of a count and a length that each leaf has: leaf `i` owns the rows from `starts[i]`."""

    starts: Ints
    counts: Floats
    lengths: Floats


def encode(
    scorer: Scorer, leaves: Leaves, counted: Counted, document_lengths: Array, first_doc: int, documents: int
) -> tuple[Array, Coded]:
    """Score the postings. Returns the lists' headers, not yet laid out, and their contents."""
    (starts, docs, counts), index, shape = counted, scorer.index, leaves.formulas[0, 0]
    headers, levels = np.empty(len(leaves.df), HEADER), np.empty(len(docs), np.uint8)
    _describe(leaves.formulas, leaves.df, index.statistics.length / index.size, headers)
    by_length = not (shape == DIRICHLET or (shape == SATURATION and scorer.pools_fields))  # or it cancels out
    lengths = np.empty(len(docs), np.uint32)
    if by_length:
        _gather_lengths(starts, docs, document_lengths, starts[:-1].copy(), lengths)
    whole = _whole(counts) if shape == SATURATION and by_length else None
    if whole is not None and _level_counts(starts, whole, lengths, headers, levels):
        return headers, Coded(starts, docs, whole, levels, *_NO_PALETTE)

    pairs = _Pairs(np.zeros(len(starts), np.int64), *np.empty((2, len(docs))))
    palettes = np.empty(len(headers) * window_count(documents), np.int64)
    coded = Coded(starts, docs, lengths, levels, pairs.counts, palettes)
    _number_pairs(counts, by_length, first_doc, np.full(_MEMO_SIZE, -1, np.int32), pairs, coded)
    coded = coded._replace(palette=_impacts(scorer, leaves, pairs))
    _level_palettes(coded, pairs.starts, first_doc, np.empty(len(coded.palette), np.uint8), headers)
    return headers, coded


def _whole(counts: Array) -> UInts | None:
    """The counts as whole numbers, if they are that, and above zero."""
    if counts.dtype == np.uint32:
        return counts
    whole = counts.clip(1, _CODES).astype(np.uint32)
    return whole if (whole == counts).all() else None


def _impacts(scorer: Scorer, leaves: Leaves, pairs: _Pairs) -> Floats:
    impacts = np.empty(pairs.starts[-1])
    if leaves.formulas[0, 0] != ARRAY_MODEL:
        _score_pairs(leaves.formulas, pairs, impacts)
        return impacts
    starts = pairs.starts.tolist()
    for df, cf, first, end in zip(leaves.df.tolist(), leaves.cf.tolist(), starts, starts[1:], strict=False):
        leaf = scorer.background(cf, df)
        impacts[first:end] = scorer.array_scores(leaf, pairs.counts[first:end], pairs.lengths[first:end])
    return impacts


@kernel
def _formula(row: Floats, idf: float) -> Formula:
    return Formula(row[0], idf, row[2], row[3], row[4], row[5], row[6], row[7])


@kernel
def _describe(formulas: Floats, df: Ints, average_length: float, headers: Array) -> None:
    for number in range(len(headers)):
        header, formula = headers[number], _formula(formulas[number], formulas[number, 1])
        header.scale = formula.idf if is_saturation(formula) else 1.0
        if formula.shape == ARRAY_MODEL:  # which may be asked only about texts that exist
            header.typical_impact = 1 / (df[number] + 1)
        else:
            header.typical_impact = abs(impact(formula, 2.0, average_length))
        header.log_probability = (
            math.log(formula.collection_probability) if is_log_probability(formula) else 0.0
        )
        header.prior_count, header.per_length = formula.prior_count, formula.per_length
        header.upper_bound, header.lower_bound = _LEAST_BOUND, 0.0
        header.code_bytes = 1


@kernel
def _gather_lengths(starts: Ints, docs: UInts, lengths: Array, cursors: Ints, out: UInts) -> None:
    """Look up each posting's length, for all lists in one stretch of documents while that is in the cache."""
    limit = done = signed(0)
    while done < len(docs):
        limit += _STRETCH
        for number in range(len(cursors)):
            first, end = cursors[number], starts[number + 1]
            if first < end and docs[first] < limit:
                cursors[number] = end = advance(docs[:end], first, limit)
                _take(lengths, docs[first:end], out[first:end])
                done += end - first


@kernel
def _take(values: Array, rows: UInts, out: Array) -> None:
    for index in range(len(rows)):
        out[index] = values[rows[index]]


@kernel
def _level_counts(starts: Ints, counts: UInts, lengths: UInts, headers: Array, levels: Bytes) -> bool:
    """Give BM25's postings their levels. Returns whether all the counts are small enough to be codes."""
    for number in range(len(headers)):
        header, rows = headers[number], slice(starts[number], starts[number + 1])
        if rows.start < rows.stop:
            most = highest(counts[rows])
            if most >= _CODES:
                return False
            header.upper_bound, header.code_bytes = most / (most + header.prior_count), _code_bytes(most)
            _saturate(counts[rows], lengths[rows], header, levels[rows])
    return True


@kernel
def _code_bytes(highest_code: int) -> int:
    return 1 if highest_code < 256 else 2


@kernel
def _saturate(counts: UInts, lengths: UInts, header: Any, levels: Bytes) -> None:
    """Estimate BM25's impacts in single precision, which vectorises, and round them safely up."""
    prior_count, per_length = np.float32(header.prior_count), np.float32(header.per_length)
    factor = np.float32(LEVELS / header.upper_bound)
    for index in range(len(counts)):
        count, length = np.float32(np.int32(counts[index])), np.float32(np.int32(lengths[index]))
        levels[index] = np.int32(
            factor * count / (count + prior_count + per_length * length) + np.float32(1.001)
        )


@kernel
def _number_pairs(
    counts: Array, by_length: bool, first_doc: int, memo: Array, pairs: _Pairs, out: Coded
) -> None:
    """List the distinct pairs, and code each posting by its pair. The codes start out as the lengths."""
    size, windows = signed(0), len(out.palettes) // (len(out.starts) - 1)
    for number in range(len(out.starts) - 1):
        rows, bases = (
            slice(out.starts[number], out.starts[number + 1]),
            out.palettes[number * windows :][:windows],
        )
        docs, own, codes = out.docs[rows], counts[rows], out.codes[rows]
        listed = 0 if by_length else _number_counts(own, codes, pairs.counts[size:], pairs.lengths[size:])
        base, first, size = size, len(docs) if listed else 0, size + listed
        for window in range(windows):
            bases[window] = base = size if size - base + WINDOW > _CODES else base  # or codes could run out
            if first < len(docs):
                end = advance(docs, first, first_doc + (window + 1) * WINDOW)
                size, first = _number_window(own[first:end], codes[first:end], memo, pairs, base, size), end
        pairs.starts[number + 1] = size


@kernel
def _number_counts(counts: Array, codes: UInts, listed_counts: Floats, listed_lengths: Floats) -> int:
    """For a formula that ignores the length, list every count from one up, if they are whole and few.

    Returns how many, or else zero, and then leaves each code as a length of zero.
    """
    most, odd = np.uint32(0), False
    for index in range(len(counts)):
        codes[index] = code = np.uint32(np.int32(min(max(counts[index], 1), WINDOW)) - 1)
        most, odd = max(most, code), odd | (code + 1 != counts[index])
    if odd or most >= len(counts):
        codes[:] = 0
        return 0
    for row in range(most + 1):
        listed_counts[row], listed_lengths[row] = row + 1, 0.0
    return signed(most) + 1


@kernel
def _number_window(counts: Array, codes: UInts, memo: Array, pairs: _Pairs, base: int, size: int) -> int:
    """Replace lengths by codes. The memo remembers the rows of recent pairs. Returns how many there are."""
    for index in range(len(codes)):
        count, length = counts[index], codes[index]
        whole = signed(min(max(count, 0), _SMALL_COUNTS))
        if (whole == count) & (whole < _SMALL_COUNTS) & (length < _SHORT_LENGTHS):  # it has a slot of its own
            key = unsigned((1 << _MEMO_BITS) + whole * _SHORT_LENGTHS + length)
            row = signed(memo[key])
            is_new = row < base
        else:
            key = unsigned((bits_of(np.float64(count)) + length) * _MIX) >> unsigned(64 - _MEMO_BITS)
            row = signed(memo[key])
            is_new = row < base or (pairs.counts[row] != count) | (pairs.lengths[row] != length)
        if is_new:
            pairs.counts[size], pairs.lengths[size] = count, length
            memo[key], row, size = size, size, size + 1
        codes[index] = row - base
    return size


@kernel
def _score_pairs(formulas: Floats, pairs: _Pairs, impacts: Floats) -> None:
    for number in range(len(formulas)):
        formula = _formula(formulas[number], 1.0)  # an idf is the list's scale
        for row in range(pairs.starts[number], pairs.starts[number + 1]):
            impacts[row] = impact(formula, pairs.counts[row], pairs.lengths[row])


@kernel
def _level_palettes(
    coded: Coded, palette_starts: Ints, first_doc: int, by_row: Bytes, headers: Array
) -> None:
    """Give the lists their bounds and the postings their levels, from the real impacts."""
    windows = len(coded.palettes) // len(headers)
    for number in range(len(headers)):
        header = headers[number]
        for value in coded.palette[palette_starts[number] : palette_starts[number + 1]]:
            header.upper_bound = max(header.upper_bound, value if np.isfinite(value) else np.inf)
            header.lower_bound = min(header.lower_bound, value)
        header.code_bytes = _code_bytes(palette_starts[number + 1] - palette_starts[number] - 1)
        for row in range(palette_starts[number], palette_starts[number + 1]):
            by_row[row] = level_of(LEVELS / header.upper_bound * coded.palette[row])
        first, docs = coded.starts[number], coded.docs[: coded.starts[number + 1]]
        bases = coded.palettes[number * windows :][:windows]
        for window in range(windows):
            if window == windows - 1 or bases[window + 1] != bases[window]:
                end = advance(docs, first, first_doc + (window + 1) * WINDOW)
                _take(by_row[bases[window] :], coded.codes[first:end], coded.levels[first:end])
                first = end


@kernel
def level_of(share: float) -> int:
    """Round a number up to a level. What is negative, or no number, has the lowest."""
    return signed(share if share > 0 else 0.0) + 1
