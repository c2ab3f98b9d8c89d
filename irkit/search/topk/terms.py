"""Finds the lists of a BM25 query's terms, in one call of a kernel.

A query with a new term would otherwise spend longer in Python than it takes to rank a small collection. The
kernel takes the lists that the index holds ready, decodes short ones, and remembers both. It leaves the other
lists to the store.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irkit.index.arguments import packed_texts
from irkit.index.bm25 import Saturation
from irkit.index.lists.counted import LENGTHS_AT_ONCE, Documents, highest, write_list
from irkit.index.lists.layout import CODES, NO_ROOM, Lists, columns_of, new_header
from irkit.index.lists.stored import NONE_STORED, NOT_STORED, UNVERIFIED, Stored, StoredLists, copy_header
from irkit.index.ordering import numbers_in_sorted
from irkit.index.shard import Shard
from irkit.index.snapshot import lexicon_of
from irkit.index.streams import SPAN, locate_term, read_term, request_term
from irkit.jit import inlined, kernel, signed
from irkit.jit.atomics import load_acquire, store_release
from irkit.jit.entry import Entry
from irkit.scoring.formulas import SATURATION, Formula, bm25_idf
from irkit.scoring.scorer import Scorer
from irkit.search.topk.batches import Key
from irkit.search.topk.impacts import describe
from irkit.storage.arrays import Array, Ints, UInts, read_only
from irkit.storage.strings import Strings

_SHORT = 1 << 15  # postings. Threads share out the decoding of longer lists.
_MOST_REMEMBERED = 1 << 18
_NUMBER_BITS = 31
_NOT_A_TERM = -2  # in place of a term's number, which is -1 for a term that no document has
_FEW, _AS_GIVEN = 32, np.empty(0, np.int64)
_NO_DF = read_only(np.empty(0, np.int64))
_RESERVE = Entry(new_header)


class FullError(Exception):
    """The memory for lists has run out."""


class _Shard(NamedTuple):
    """What the kernel needs of one shard and of the model."""

    lists: Lists
    remembered: Ints  # a term's number and that of its list, in a slot that other terms may take over
    df: Ints  # empty for an only shard, whose lists give it, so that the array need not be verified
    stored: Stored
    segments: Array
    documents: Documents
    saturation: Saturation
    average_length: float
    allowance: int  # the most postings that one call may decode


class _Decoded(NamedTuple):
    """Working space for one short list."""

    spans: Ints
    docs: UInts
    counts: UInts
    lengths: UInts


class TermLoader:
    """Loads terms of one shard under one setting of BM25. It is safe to share between threads."""

    def __init__(
        self, lists: Lists, scorer: Scorer, shard: Shard, stored: StoredLists | None, documents: Documents
    ) -> None:
        size = 8 * min(scorer.index.statistics.terms + 1, _MOST_REMEMBERED)
        if (first := _RESERVE.call(lists, size)) == NO_ROOM:
            raise FullError
        self._lexicon, self._stream = lexicon_of(scorer.index), shard.stream
        self._stored = stored if stored and stored.saturation == scorer.saturation else None
        self._shard = _Shard(
            lists,
            lists.headers[first:].view(np.uint8)[:size].view(np.int64),
            scorer.index.df if len(scorer.index.shards) > 1 else _NO_DF,
            self._stored.arrays if self._stored else NONE_STORED,
            self._stream.segments,
            documents,
            scorer.saturation,
            scorer.index.average_length,
            0 if shard.is_edited else lists.headers.nbytes // 50,  # about an eighth of the memory
        )
        self._idle: list[_Decoded] = []

    def load(self, keys: Sequence[Key]) -> tuple[Ints, bool]:
        """Return the number of each leaf's list, or `NOT_STORED`, and whether all the leaves have a list."""
        try:
            decoded = self._idle.pop()
        except IndexError:
            spans = np.empty((len(self._stream.segments), len(SPAN)), np.int64)
            docs, counts = np.empty((2, _SHORT), np.uint32)
            decoded = _Decoded(spans, docs, counts, np.empty(LENGTHS_AT_ONCE, np.uint32))
        terms, numbers = self._term_numbers(keys), np.zeros(len(keys), np.int64)
        order = terms.argsort() if len(keys) > _FEW else _AS_GIVEN  # that of the files is the quickest
        while (lowest := _LOAD.call(self._shard, terms, order, decoded, numbers)) == UNVERIFIED:
            self._stream.verify_wanted()
            if self._stored:
                self._stored.verify_wanted()
        self._idle.append(decoded)
        if lowest < 0 and NO_ROOM in numbers:
            raise FullError
        return numbers, lowest >= 0

    def _term_numbers(self, keys: Sequence[Key]) -> Ints:
        try:
            return numbers_in_sorted(self._lexicon, Strings.of(keys))  # type: ignore[arg-type]
        except (TypeError, UnicodeEncodeError):
            rows = [row for row, key in enumerate(keys) if isinstance(key, str)]
            texts = packed_texts([key for key in keys if isinstance(key, str)], "term")
            terms = np.full(len(keys), _NOT_A_TERM, np.int64)
            terms[rows] = numbers_in_sorted(self._lexicon, texts)
            return terms


@kernel
def _load(shard: _Shard, terms: Ints, order: Ints, decoded: _Decoded, numbers: Ints) -> int:
    """Fill in the numbers that are zero or `UNVERIFIED`, and return the lowest of all.

    The blocks of a list that is `UNVERIFIED` are marked as wanted.
    """
    lowest, allowance = signed(0), shard.allowance
    for turn in range(len(terms)):
        index = order[turn] if len(order) else turn
        term = terms[index]
        if term == _NOT_A_TERM:
            numbers[index] = NOT_STORED
        elif numbers[index] == 0 or numbers[index] == UNVERIFIED:
            slot = (term + 1) % len(shard.remembered)
            entry = load_acquire(shard.remembered, slot)
            if entry and entry >> _NUMBER_BITS == term:
                numbers[index] = entry - (term << _NUMBER_BITS)
            else:
                numbers[index], size = _add_list(shard, term, allowance, decoded)
                allowance -= size
                if numbers[index] >= 0:
                    store_release(shard.remembered, slot, (term << _NUMBER_BITS) + numbers[index])
        lowest = min(lowest, numbers[index])
    return lowest


_LOAD = Entry(_load)


@inlined
def _add_list(shard: _Shard, term: int, allowance: int, decoded: _Decoded) -> tuple[int, int]:
    """Add a term's list. Returns its number, and how many postings were to be decoded for it."""
    number, size = copy_header(shard.stored, term, shard.lists), signed(0)
    if number == NOT_STORED and allowance > 0:
        size = locate_term(shard.segments, term, decoded.spans)
        if size > len(decoded.docs):
            return number, signed(0)
        number = _decode(shard, size, decoded)
    if number >= 0:
        header = shard.lists.headers[number]
        df = shard.df[term] if 0 <= term < len(shard.df) else signed(columns_of(header).firsts[-1])
        idf, (prior_count, per_length) = bm25_idf(len(shard.documents.lengths), df), shard.saturation
        formula = Formula(SATURATION, idf, 0.0, prior_count, per_length, 0.0, 0.0, 0.0)
        describe(header, formula, df, shard.average_length)
    return number, size


@inlined
def _decode(shard: _Shard, size: int, decoded: _Decoded) -> int:
    """Write the list of the term whose spans have been located, and return its number."""
    if not request_term(shard.segments, decoded.spans):
        return signed(UNVERIFIED)
    docs, counts = decoded.docs[:size], decoded.counts[:size]
    read_term(shard.segments, decoded.spans, docs, counts)
    most = highest(counts)
    if most >= CODES:
        return signed(NOT_STORED)
    return write_list(shard.lists, shard.documents, shard.saturation, docs, counts, most, decoded.lengths)
