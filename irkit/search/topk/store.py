"""Scored lists, kept between queries in bounded memory.

Scoring when a list is first used leaves a model's parameters free until search time, and a batch still pays
for each frequent term only once.
"""

import threading
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

import numpy as np

from irkit.index.shard import Shard
from irkit.query.tree import Match, Term
from irkit.scoring.formulas import Formula, is_saturation
from irkit.scoring.scorer import Scorer
from irkit.search.matching.matcher import Matcher
from irkit.search.sharded import ShardedMatcher
from irkit.search.topk.gains import WINDOW, Counted, Gains, Lengths, encode
from irkit.search.topk.tabulated import COUNTS, LENGTHS, encode_by_table, table_of
from irkit.storage.arrays import Floats, Ints, UInts, offsets_of

_POSTINGS = 64_000_000  # with their palettes and window entries, under 400 MB
_TABLED_POSTINGS = 1_000_000  # in a smaller index, making the table takes longer than it saves
_POSTINGS_AT_ONCE = 400_000  # decoded lists of this size stay in the processor's cache


class Scored(NamedTuple):
    """A leaf with its formula."""

    match: Match
    formula: Formula
    size: int  # documents matched in the whole collection
    scale: float  # a factor of its gains that is left out of the formula, to go into its weight
    strength: float
    constant: float


def window_count(shard: Shard) -> int:
    return -(-(shard.end - shard.first) // WINDOW)


def _sizes_of(gains: Gains) -> list[int]:
    return [len(gains.postings), len(gains.palette), len(gains.firsts)]


class _Full(Exception):
    pass


class _Arena:
    """Only ever added to, so a thread can go on reading one that has been replaced."""

    def __init__(self, gains: Gains) -> None:
        self.gains = gains
        self.lists: defaultdict[tuple[Matcher, Scorer], dict[Match, int]] = defaultdict(dict)
        self._tables: dict[Scorer, int] = {}
        self._sizes, self._used = _sizes_of(gains), (0, 0, 0)
        self._lock = threading.Lock()
        self.users = 0

    def add(self, added: Gains, table: int | None = None) -> tuple[int, int]:
        """Returns where the palette and the entries went. `table` is a palette that is here already."""
        with self._lock:
            postings, palette, entries = self._used
            ends = postings + len(added.postings), palette + len(added.palette), entries + len(added.firsts)
            if any(end > size for end, size in zip(ends, self._sizes, strict=True)):
                raise _Full
            self._used = ends
        self.gains.postings[postings : ends[0]] = added.postings
        self.gains.palette[palette : ends[1]] = added.palette
        np.add(added.firsts, postings, out=self.gains.firsts[entries : ends[2]])
        start = palette if table is None else table
        np.add(added.palettes, start, out=self.gains.palettes[entries : ends[2]])
        self.gains.extremes[entries : ends[2]] = added.extremes
        return palette, entries

    def table(self, scorer: Scorer, formula: Formula) -> int:
        """Where in the palette the scorer's table starts."""
        if scorer not in self._tables:
            self._tables[scorer] = self.add(Gains.empty(0, 0, 0)._replace(palette=table_of(formula)))[0]
        return self._tables[scorer]


class GainStore:
    def __init__(self, sharded: ShardedMatcher) -> None:
        self._sharded = sharded
        self._lengths = Lengths.of(sharded.index.lengths)
        self.capacity = min(_POSTINGS, 4 * sharded.index.statistics.postings)
        self._sizes = self.capacity, min(_POSTINGS // 8, self.capacity), min(_POSTINGS // 16, self.capacity)
        self._arena = _Arena(Gains.empty(*self._sizes))
        self._lock = threading.Lock()

    @contextmanager
    def loaded(
        self, matcher: Matcher, scorer: Scorer, leaves: Sequence[Scored]
    ) -> Iterator[tuple[Gains, dict[Match, int]]]:
        """Arrays that hold these leaves' lists in the matcher's shard, and each list's first entry there."""
        sizes = list(self._sizes)
        while True:
            with self._lock:
                arena = self._arena
                arena.users += 1
            try:
                self._fill(arena, matcher, scorer, leaves)
            except _Full:
                self._replace(arena, sizes)
                sizes = self._room_for(matcher.shard, leaves)
            else:
                yield arena.gains, arena.lists[matcher, scorer]
                return
            finally:
                with self._lock:
                    arena.users -= 1

    def _replace(self, full: _Arena, sizes: list[int]) -> None:
        """Touching fresh memory costs more than filling it, so the old is reused if nobody else reads it."""
        with self._lock:
            if self._arena is full:
                reusable = full.users == 1 and sizes == _sizes_of(full.gains)
                self._arena = _Arena(full.gains if reusable else Gains.empty(*sizes))

    def _room_for(self, shard: Shard, leaves: Sequence[Scored]) -> list[int]:
        """For leaves that have overflowed an empty arena: room for them at worst, and for others' too."""
        postings = sum(min(leaf.size, shard.end - shard.first) for leaf in leaves)
        needed = postings, postings + COUNTS * LENGTHS, len(leaves) * (window_count(shard) + 1)
        return [max(usual, 2 * size) for usual, size in zip(self._sizes, needed, strict=True)]

    def _fill(self, arena: _Arena, matcher: Matcher, scorer: Scorer, leaves: Sequence[Scored]) -> None:
        lists, windows = arena.lists[matcher, scorer], window_count(matcher.shard)
        for group, postings in self._postings(matcher, scorer, leaves, lists):
            counted = Counted(*postings, np.array([leaf.formula for leaf in group], np.float64))
            if self._fits_table(scorer, group, counted):
                start = arena.table(scorer, group[0].formula)
                table = arena.gains.palette[start:]
                added = encode_by_table(counted, self._lengths.capped, matcher.shard.first, windows, table)
                _, first = arena.add(added, start)
            else:
                _, first = arena.add(encode(counted, self._lengths, matcher.shard.first, windows))
            lists.update({leaf.match: first + row * (windows + 1) for row, leaf in enumerate(group)})

    def _fits_table(self, scorer: Scorer, group: list[Scored], counted: Counted) -> bool:
        statistics = self._sharded.index.statistics
        return (
            is_saturation(group[0].formula)
            and isinstance(group[0].match, Term)
            and not scorer.pools_fields
            and statistics.longest < LENGTHS
            and statistics.postings > _TABLED_POSTINGS
            and counted.counts.max(initial=0) < COUNTS
        )

    def _postings(
        self, matcher: Matcher, scorer: Scorer, leaves: Sequence[Scored], filled: Container[Match]
    ) -> Iterator[tuple[list[Scored], tuple[Ints, UInts, Floats]]]:
        """Terms are read straight from the segments, many at a time. Other leaves are computed."""
        stored = [leaf for leaf in leaves if isinstance(leaf.match, Term) and not scorer.pools_fields]
        computed = [leaf for leaf in leaves if not isinstance(leaf.match, Term) or scorer.pools_fields]
        for group in _groups(stored, filled):
            terms = matcher.index.find_terms([cast(Term, leaf.match).text for leaf in group])
            yield group, matcher.shard.postings(terms)
        for group in _groups(computed, filled):
            lists = [self._sharded.scored_counts(matcher, scorer, leaf.match, ()) for leaf in group]
            docs, counts = map(np.concatenate, zip(*lists, strict=True))
            yield group, (offsets_of([len(listed.docs) for listed in lists]), docs, counts)


def _groups(leaves: list[Scored], filled: Container[Match]) -> Iterator[list[Scored]]:
    """The leaves still to fill. Each group is chosen at the last moment, as other threads fill some too."""
    group, size = [], 0
    for leaf in leaves:
        if leaf.match not in filled:
            group.append(leaf)
            size += leaf.size
        if size >= _POSTINGS_AT_ONCE:
            yield group
            group, size = [], 0
    if group:
        yield group
