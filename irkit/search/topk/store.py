"""Scored lists, kept between queries in bounded memory.

Scoring a list when it is first used leaves a model's parameters free until search time, and a batch still
pays for each frequent term only once.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from irkit.index.shard import Shard
from irkit.scoring.scorer import Scorer
from irkit.search.matching.lists import runs_within
from irkit.search.matching.matcher import Matcher
from irkit.search.sharded import ShardedMatcher
from irkit.search.topk.batches import Key
from irkit.search.topk.impacts import Rows, encode
from irkit.search.topk.lists import HEADER, Lists, lay_out, write_lists
from irkit.search.topk.sources import Source, Sources
from irkit.storage.arrays import Bytes, Ints

_MEMORY, _LEAST_MEMORY = 400_000_000, 500_000
_POSTING_BYTES = 6  # about what a stored posting takes
_POSTINGS_AT_ONCE = 250_000  # decoded lists of this size stay in the processor's cache
_WORKING_BYTES = 32 * _POSTINGS_AT_ONCE


class TooManyLeavesError(Exception):
    """The leaves' lists would crowd the store, and the caller has offered to ask for fewer at a time."""


class _FullError(Exception):
    pass


class _Directory:
    """Which lists an arena has of one shard under one model."""

    def __init__(self) -> None:
        self.numbers: dict[Key, int] = {}
        self.claimed: set[Key] = set()  # some thread is scoring these just now


class _Arena:
    """Memory that is only ever added to, so a thread can go on reading an arena that has been replaced."""

    def __init__(self, memory: Bytes) -> None:
        self.lists = Lists.of(memory)
        self.directories: defaultdict[tuple[Matcher, Scorer], _Directory] = defaultdict(_Directory)
        self.used = self.users = 0


class ListStore:
    """Safe to share between threads, which divide the scoring between them."""

    def __init__(self, sharded: ShardedMatcher) -> None:
        self._sources, self._shards = Sources(sharded), len(sharded.matchers)
        statistics = sharded.index.statistics
        whole_index = _POSTING_BYTES * statistics.postings + HEADER.itemsize * self._shards * statistics.terms
        self._size = min(_MEMORY, 4 * whole_index + _LEAST_MEMORY) // HEADER.itemsize * HEADER.itemsize
        self._arena = _Arena(np.empty(self._size, np.uint8))
        self._lengths = sharded.index.lengths
        if statistics.longest < 1 << 16:  # more of them then stay in the processor's cache
            self._lengths = self._lengths.astype(np.uint16)
        _keep_working_memory()
        self._lock = threading.Lock()
        self._scored = threading.Condition(self._lock)

    @contextmanager
    def loaded(
        self, matcher: Matcher, scorer: Scorer, keys: Sequence[Key], divisible: bool
    ) -> Iterator[tuple[Lists, Ints]]:
        """Give memory that holds these leaves' lists in the matcher's shard, and each list's number there."""
        size = self._size
        while True:
            with self._lock:
                arena = self._arena
                arena.users += 1
                directory = arena.directories[matcher, scorer]
                if arena.users == 1:  # only Ctrl-C can have left a claim, and nobody must wait for that
                    directory.claimed.clear()
            try:
                while None in (numbers := list(map(directory.numbers.get, keys))):
                    missing = [key for key, number in zip(keys, numbers, strict=True) if number is None]
                    self._fill(arena, directory, matcher, scorer, missing, divisible)
            except _FullError:
                self._replace(arena, size)
                size *= 2
            else:
                yield arena.lists, np.array(numbers, np.int64)
                return
            finally:
                with self._lock:
                    arena.users -= 1

    def _replace(self, full: _Arena, size: int) -> None:
        """Start an empty arena. Touching fresh memory is slow, so the old is reused if nobody reads it."""
        with self._lock:
            if self._arena is full:
                reusable = full.users == 1 and size == len(full.lists.bytes)
                self._arena = _Arena(full.lists.bytes if reusable else np.empty(size, np.uint8))

    def _fill(
        self,
        arena: _Arena,
        directory: _Directory,
        matcher: Matcher,
        scorer: Scorer,
        keys: list[Key],
        divisible: bool,
    ) -> None:
        """Store the lists, in groups, but for those that another thread takes."""
        for source in self._sources.of(matcher, scorer, keys):
            postings = int(source.leaves.df.sum())
            if divisible and _POSTING_BYTES * postings > self._shards * self._size // 2:
                raise TooManyLeavesError
            for group in _groups(source.leaves.df, postings):
                rows, own = self._claim(directory, source.keys, group)
                try:
                    if own:
                        numbers = self._add(arena, matcher.shard, scorer, source, rows)
                        directory.numbers.update(zip(own, numbers, strict=True))
                finally:
                    with self._scored:
                        directory.claimed.difference_update(own)
                        self._scored.notify_all()
        if directory.claimed:
            with self._scored:
                self._scored.wait_for(lambda: directory.claimed.isdisjoint(keys))

    def _claim(self, directory: _Directory, keys: Sequence[Key], group: slice) -> tuple[Rows, Sequence[Key]]:
        """Reserve for this thread the rows of the group that nobody has scored, or is scoring."""
        rows: Rows = group
        with self._lock:
            numbers, claimed, own = directory.numbers, directory.claimed, keys[group]
            if not (numbers.keys().isdisjoint(own) and claimed.isdisjoint(own)):
                rows = group.start + np.flatnonzero(
                    [key not in numbers and key not in claimed for key in own]
                )
                own = [keys[row] for row in rows.tolist()]
            claimed.update(own)
        return rows, own

    def _add(self, arena: _Arena, shard: Shard, scorer: Scorer, source: Source, rows: Rows) -> range:
        """Score and store some of the source's lists. Returns their numbers."""
        documents = shard.end - shard.first
        headers, coded = encode(
            scorer, source.leaves.take(rows), source.read(rows), self._lengths, shard.first, documents
        )
        size = lay_out(headers, coded.starts, len(coded.palette), documents, 0)
        with self._lock:
            start = arena.used
            if start + size > len(arena.lists.bytes):
                raise _FullError
            arena.used += size
        write_lists(coded, shard.first, documents, headers, arena.lists, start)
        return range(start // HEADER.itemsize, start // HEADER.itemsize + len(headers))


def _keep_working_memory() -> None:
    """Free one large, untouched block, after which glibc's malloc keeps twice as much freed memory.

    Otherwise it gives each group's working arrays back to the system, and page faults double the time of
    filling. See M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(_WORKING_BYTES, np.uint8)


def _groups(df: Ints, postings: int) -> list[slice]:
    return [slice(0, len(df))] if postings <= _POSTINGS_AT_ONCE else runs_within(df, _POSTINGS_AT_ONCE)
