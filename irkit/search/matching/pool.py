"""Many lists of extents in one set of arrays, so that a kernel can intersect any of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irkit.jit import kernel, lowest_bit, signed, unsigned
from irkit.search.matching.lists import NO_FLOATS, NO_NUMBERS, Extents, find_rows, search_table
from irkit.storage.arrays import Array, Ints, UInts, offsets_of

# What is recorded of a list: its first row in `docs` and `starts`, how many documents it has, the row of
# `begins` that its starts count from, and the first word of its bitmap, or -1.
FIRST, SIZE, BASE, BITMAP = range(4)


class Pool(NamedTuple):
    """A list is followed by a spare row in `docs`, to match its last entry in `starts`."""

    extents: Extents
    lists: Ints
    bitmaps: Array = np.zeros(0, np.uint64)  # bit `d` is set if the list has document `first_doc + d`
    ranks: UInts = NO_NUMBERS  # how many of the list's documents come before each word of its bitmap
    first_doc: int = 0

    @staticmethod
    def of(lists: Sequence[Extents]) -> "Pool":
        has_ends = any(len(each.ends) for each in lists)
        has_weights = any(len(each.weights) for each in lists)
        extents = Extents(
            np.concatenate([part for each in lists for part in (each.docs, each.starts[:1])]),
            np.concatenate([each.starts for each in lists]),
            np.concatenate([each.begins for each in lists]),
            np.concatenate([each.all_ends() for each in lists]) if has_ends else NO_NUMBERS,
            np.concatenate([each.all_weights() for each in lists]) if has_weights else NO_FLOATS,
        )
        sizes = np.array([len(each.docs) for each in lists])
        bases = offsets_of([len(each.begins) for each in lists])
        records = offsets_of(sizes + 1)[:-1], sizes, bases[:-1], np.full(len(lists), -1)
        return Pool(extents, np.column_stack(records))

    def list(self, number: int) -> Extents:
        """For a pool of terms, whose extents have neither ends nor weights."""
        first, size, base, _ = self.lists[number].tolist()
        docs, starts, begins = self.extents[:3]
        starts = starts[first : first + size + 1]
        return Extents(docs[first : first + size], starts, begins[base : base + int(starts[-1])])


class Shared(NamedTuple):
    """The documents that several lists share.

    In `docs[i]`, list `k` has the extents from `firsts[k, i]` up to `stops[k, i]`, counted from its base.
    """

    docs: UInts
    firsts: UInts
    stops: UInts
    kept: UInts  # the rest is working space
    found: Ints
    table: Array

    @staticmethod
    def with_room(lists: int, documents: int) -> "Shared":
        docs, kept = np.empty(documents, np.uint32), np.empty(documents, np.uint32)
        firsts, stops = np.empty((2, lists, documents), np.uint32)
        return Shared(docs, firsts, stops, kept, np.empty(documents, np.int64), search_table())


def rows_in(pool: Pool, members: Ints, docs: UInts) -> Ints:
    """For each of some lists, the row of each of these ascending documents, or -1."""
    rows = np.empty((len(members), len(docs)), np.int64)
    _find_in_each(pool, members, docs, search_table(), rows)
    return rows


@kernel
def _find_in_each(pool: Pool, members: Ints, docs: UInts, table: Array, rows: Ints) -> None:
    for member in range(len(members)):
        record, own = pool.lists[members[member]], rows[member]
        if record[BITMAP] < 0:
            find_rows(pool.extents.docs[record[FIRST] : record[FIRST] + record[SIZE]], docs, own, table)
            continue
        bitmap, ranks, one = pool.bitmaps[record[BITMAP] :], pool.ranks[record[BITMAP] :], unsigned(1)
        for index in range(len(docs)):
            place = unsigned(docs[index] - pool.first_doc)
            word, bit = place >> unsigned(6), one << (place & unsigned(63))
            own[index] = (ranks[word] + _count_bits(bitmap[word] & (bit - one)) + 1) * (
                bitmap[word] & bit != 0
            ) - 1


@kernel
def intersect(pool: Pool, members: Ints, out: Shared) -> int:
    """Narrow the shortest of two or more lists by each of the others. Returns how many documents remain."""
    lists, docs, rows, kept = pool.lists, out.docs, out.firsts, out.kept
    shortest = 0
    for member in range(len(members)):
        if lists[members[member], SIZE] < lists[members[shortest], SIZE]:
            shortest = member
    record = lists[members[shortest]]
    wanted, narrowed = pool.extents.docs[record[FIRST] : record[FIRST] + record[SIZE]], False
    for member in range(len(members)):
        if member == shortest:
            continue
        record = lists[members[member]]
        bitmap = record[BITMAP]
        if bitmap >= 0:
            size = _probe(
                pool.bitmaps[bitmap:], pool.ranks[bitmap:], pool.first_doc, wanted, kept, rows[member]
            )
        else:
            own = pool.extents.docs[record[FIRST] : record[FIRST] + record[SIZE]]
            find_rows(own, wanted, out.found, out.table)
            size = _keep_found(out.found[: len(wanted)], kept, rows[member])
        for earlier in range(member):
            if earlier != shortest:
                _gather(rows[earlier], kept[:size], rows[earlier])
        if narrowed:
            _gather(rows[shortest], kept[:size], rows[shortest])
        else:
            for index in range(size):
                rows[shortest, index] = kept[index]
        _gather(wanted, kept[:size], docs)
        wanted, narrowed = docs[:size], True
    for member in range(len(members)):
        record = lists[members[member]]
        starts, begins = pool.extents.starts[record[FIRST] :], pool.extents.begins[record[BASE] :]
        own = rows[member, : len(wanted)]
        _gather(starts[1:], own, out.stops[member])
        _gather(starts, own, own)
        _gather(begins, own, kept)  # only to fetch them, while no branch keeps the misses from overlapping
    return len(wanted)


@kernel
def fill_bitmap(docs: UInts, first_doc: int, bitmap: Array, ranks: UInts) -> None:
    """The bitmap starts as zeros."""
    bits, last = unsigned(0), unsigned(0)
    for index in range(len(docs)):  # the word stays in a register: reading it back would stall
        place = unsigned(docs[index] - first_doc)
        word = place >> unsigned(6)
        bits = bits * unsigned(word == last) | unsigned(1) << (place & unsigned(63))
        bitmap[word], last = bits, word
    rank = 0
    for index in range(len(bitmap)):
        ranks[index] = rank
        rank += _count_bits(bitmap[index])


@kernel
def _probe(bitmap: Array, ranks: UInts, first_doc: int, wanted: UInts, kept: UInts, rows: UInts) -> int:
    """Tests 64 documents before it branches on any, since no predictor can guess which the list has."""
    size, one = unsigned(0), unsigned(1)
    for first in range(0, len(wanted), 64):
        block, hits = wanted[first : first + 64], unsigned(0)
        for index in range(len(block)):
            place = unsigned(block[index] - first_doc)
            hits |= (bitmap[place >> unsigned(6)] >> (place & unsigned(63)) & one) << unsigned(index)
        while hits:
            index = signed(lowest_bit(hits))
            place = unsigned(block[unsigned(index)] - first_doc)
            word, below = place >> unsigned(6), (one << (place & unsigned(63))) - one
            kept[size], rows[size] = first + index, ranks[word] + _count_bits(bitmap[word] & below)
            hits, size = hits & (hits - one), size + one
    return signed(size)


@kernel
def _keep_found(found: Ints, kept: UInts, rows: UInts) -> int:
    size = unsigned(0)
    for index in range(len(found)):
        if found[index] >= 0:
            kept[size], rows[size] = index, found[index]
            size += unsigned(1)
    return signed(size)


@kernel
def _gather(values: UInts, rows: UInts, out: UInts) -> None:
    for index in range(len(rows)):
        out[index] = values[rows[index]]


@kernel
def _count_bits(word: int) -> int:
    """The usual sideways addition, which the compiler replaces by one instruction."""
    word -= (word >> unsigned(1)) & unsigned(0x5555555555555555)
    word = (word & unsigned(0x3333333333333333)) + ((word >> unsigned(2)) & unsigned(0x3333333333333333))
    word = (word + (word >> unsigned(4))) & unsigned(0x0F0F0F0F0F0F0F0F)
    return signed(word * unsigned(0x0101010101010101) >> unsigned(56))
