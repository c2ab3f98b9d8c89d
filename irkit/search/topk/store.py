"""Scored lists, kept between queries in bounded memory.

Scoring a list when it is first used leaves a model's parameters free until search time, and a batch still
pays for each frequent term only once. Under BM25's defaults, the most frequent terms come ready-made from the
index.
"""

import mmap
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from irkit.index.lists.counted import POSTINGS_AT_ONCE, Documents, short_lengths, write_counted
from irkit.index.lists.layout import HEADER, NO_ROOM, Lists, Placement
from irkit.index.lists.stored import NOT_STORED
from irkit.scoring.scorer import Scorer
from irkit.search.matching.matcher import Matcher
from irkit.search.sharded import ShardedMatcher
from irkit.search.topk.batches import Key
from irkit.search.topk.impacts import DESCRIBE
from irkit.search.topk.palettes import write_with_palettes
from irkit.search.topk.sources import Source, Sources
from irkit.search.topk.terms import FullError, TermLoader
from irkit.storage.arrays import Ints, runs_within
from irkit.storage.pages import HUGE_PAGE, prefer_huge_pages

_MEMORY, _LEAST_MEMORY = 400_000_000, 500_000
_POSTING_BYTES = 6  # about what a stored posting takes
_WORKING_BYTES = 32 * POSTINGS_AT_ONCE
_HUGE_PAGES_FROM = 50_000  # postings of a single query. With fewer, clearing a huge page would stall it.


class TooManyLeavesError(Exception):
    """The leaves' lists would crowd the store, and the caller has offered to ask for fewer at a time."""


class _Directory:
    """The lists that an arena holds for one shard under one model."""

    def __init__(self) -> None:
        self.numbers: dict[Key, int] = {}
        self.claimed: set[Key] = set()  # some thread has begun to score these
        self.terms: TermLoader | None = None  # under BM25. It keeps its own record of the lists it adds.


class _Arena:
    """Memory that is only ever added to, so a thread can go on reading an arena that has been replaced."""

    def __init__(self, size: int) -> None:
        self._memory = mmap.mmap(-1, size + -size % HUGE_PAGE, access=mmap.ACCESS_COPY)  # which aligns it
        self.lists = Lists.of(np.frombuffer(self._memory, np.uint8, size))
        self.directories: defaultdict[tuple[Matcher, Scorer], _Directory] = defaultdict(_Directory)
        self._has_huge_pages = False

    def prefer_huge_pages(self) -> None:
        if not self._has_huge_pages:
            self._has_huge_pages = True
            prefer_huge_pages(self._memory)


class ListStore:
    """Safe to share between threads, which divide the scoring between them."""

    def __init__(self, sharded: ShardedMatcher) -> None:
        index, statistics = sharded.index, sharded.index.statistics
        self._sources, self._shards = Sources(sharded), len(sharded.matchers)
        whole_index = _POSTING_BYTES * statistics.postings + HEADER.itemsize * self._shards * statistics.terms
        self._size = min(_MEMORY, 4 * whole_index + _LEAST_MEMORY) // HEADER.itemsize * HEADER.itemsize
        self._arena = _Arena(self._size)
        self._average_length, lengths = index.average_length, (index.lengths, short_lengths(index.lengths))
        self._stored = dict(zip(sharded.matchers, index.stored_lists, strict=True))
        self._documents = {
            matcher: Documents(Placement(shard.first, shard.end - shard.first), *lengths)
            for matcher, shard in zip(sharded.matchers, index.shards, strict=True)
        }
        _keep_working_memory()

    def load(
        self, matcher: Matcher, scorer: Scorer, keys: Sequence[Key], divisible: bool
    ) -> tuple[Lists, Ints]:
        """Return memory that holds these leaves' lists in the matcher's shard, and each list's number."""
        size = self._size
        while True:
            arena = self._arena
            if divisible:  # a batch of queries
                arena.prefer_huge_pages()
            try:
                if not scorer.is_plain_bm25:
                    return arena.lists, self._numbers(arena, matcher, scorer, keys, divisible)
                numbers, is_complete = self._terms(arena, matcher, scorer).load(keys)
                if not is_complete:
                    rows = (numbers == NOT_STORED).nonzero()[0]
                    others = [keys[row] for row in rows.tolist()]
                    numbers[rows] = self._numbers(arena, matcher, scorer, others, divisible)
                return arena.lists, numbers
            except FullError:
                if self._arena is arena:
                    self._arena = _Arena(size)
                size *= 2

    def _terms(self, arena: _Arena, matcher: Matcher, scorer: Scorer) -> TermLoader:
        directory = arena.directories[matcher, scorer]
        if directory.terms is None:
            stored, documents = self._stored[matcher], self._documents[matcher]
            directory.terms = TermLoader(arena.lists, scorer, matcher.shard, stored, documents)
        return directory.terms

    def _numbers(
        self, arena: _Arena, matcher: Matcher, scorer: Scorer, keys: Sequence[Key], divisible: bool
    ) -> Ints:
        """Return the numbers of any leaves' lists, first storing those that are missing."""
        known, shares = arena.directories[matcher, scorer].numbers, True
        while missing := [key for key in keys if key not in known]:
            self._fill(arena, matcher, scorer, missing, divisible, shares)
            shares = False  # doing the rest of another thread's share is as quick as waiting for it
        return np.fromiter(map(known.__getitem__, keys), np.int64, len(keys))

    def _fill(
        self, arena: _Arena, matcher: Matcher, scorer: Scorer, keys: list[Key], divisible: bool, shares: bool
    ) -> None:
        """Store the lists, in groups. With `shares`, leave out those that another thread has begun on."""
        directory = arena.directories[matcher, scorer]
        for source in self._sources.of(matcher, scorer, keys):
            postings = sum(source.leaves.df.tolist())
            if divisible and _POSTING_BYTES * postings > self._shards * self._size // 2:
                raise TooManyLeavesError
            if postings > _HUGE_PAGES_FROM:
                arena.prefer_huge_pages()
            groups = [source]
            if postings > POSTINGS_AT_ONCE:
                groups = [source.take(rows) for rows in runs_within(source.leaves.df, POSTINGS_AT_ONCE)]
            for group in groups:
                taken = directory.claimed if shares else directory.numbers.keys()
                if not taken.isdisjoint(group.keys):
                    group = group.take(np.flatnonzero([key not in taken for key in group.keys]))
                if group.keys:
                    directory.claimed.update(group.keys)
                    numbers = self._write(arena.lists, self._documents[matcher], scorer, group)
                    self._enter(arena, directory, group, numbers)

    def _write(self, lists: Lists, documents: Documents, scorer: Scorer, source: Source) -> Ints:
        """Decode, score and store the source's lists. Returns their numbers."""
        postings, numbers = source.read(source.names), None
        if scorer.saturates_counts:
            numbers = write_counted(lists, documents, scorer.saturation, postings)
        if numbers is None:
            numbers = write_with_palettes(lists, documents, scorer, source.leaves, postings)
        return numbers

    def _enter(self, arena: _Arena, directory: _Directory, source: Source, numbers: Ints) -> None:
        """Complete the headers of new lists, and enter them in the directory."""
        if NO_ROOM in (listed := numbers.tolist()):
            raise FullError
        DESCRIBE.call(arena.lists.headers, numbers, source.leaves, self._average_length)
        directory.numbers.update(zip(source.keys, listed, strict=True))


def _keep_working_memory() -> None:
    """Free one large, untouched block, after which glibc's malloc keeps twice as much freed memory.

    Otherwise it gives each group's working arrays back to the system, and page faults double the time of
    filling. See M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(_WORKING_BYTES, np.uint8)
