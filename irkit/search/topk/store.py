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
from irkit.search.topk.impacts import encode
from irkit.search.topk.lists import HEADER, Lists, lay_out, write_lists
from irkit.search.topk.sources import Source, Sources
from irkit.storage.arrays import Bytes, Ints

_MEMORY = 3 << 27
_POSTING_BYTES = 6  # about what a stored posting takes
_POSTINGS_AT_ONCE = 250_000  # decoded lists of this size stay in the processor's cache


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
        whole_index = (
            _POSTING_BYTES * statistics.postings // HEADER.itemsize + self._shards * statistics.terms
        )
        self._size = min(_MEMORY, 4 * HEADER.itemsize * (whole_index + 1000))
        self._arena = _Arena(np.empty(self._size, np.uint8))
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
            try:
                numbers = directory.numbers
                while missing := [key for key in keys if key not in numbers]:
                    self._fill(arena, directory, matcher, scorer, missing, divisible)
            except _FullError:
                self._replace(arena, size)
                size *= 2
            else:
                yield arena.lists, np.array([numbers[key] for key in keys], np.int64)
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
            if divisible and _POSTING_BYTES * source.leaves.df.sum() > self._shards * self._size // 2:
                raise TooManyLeavesError
            for group in runs_within(source.leaves.df, _POSTINGS_AT_ONCE):
                with self._claim(directory, source.keys, group) as rows:
                    if rows:
                        numbers = self._add(arena, matcher.shard, scorer, source, np.array(rows))
                        directory.numbers.update(
                            zip([source.keys[row] for row in rows], numbers, strict=True)
                        )
        with self._scored:
            self._scored.wait_for(lambda: directory.claimed.isdisjoint(keys))

    @contextmanager
    def _claim(self, directory: _Directory, keys: Sequence[Key], group: slice) -> Iterator[list[int]]:
        """Reserve for this thread the rows of the group that nobody has scored, or is scoring."""
        with self._lock:
            numbers, claimed = directory.numbers, directory.claimed
            free = {
                key: row
                for row, key in enumerate(keys[group], group.start)
                if key not in numbers and key not in claimed
            }
            claimed.update(free)
        try:
            yield list(free.values())
        finally:
            with self._scored:
                claimed.difference_update(free)
                self._scored.notify_all()

    def _add(self, arena: _Arena, shard: Shard, scorer: Scorer, source: Source, rows: Ints) -> range:
        """Score and store some of the source's lists. Returns their numbers."""
        documents = shard.end - shard.first
        headers, coded = encode(scorer, source.leaves.take(rows), source.read(rows), shard.first, documents)
        size = lay_out(headers, coded.starts, len(coded.palette), documents, 0)
        with self._lock:
            start = arena.used
            if start + size > len(arena.lists.bytes):
                raise _FullError
            arena.used += size
        write_lists(coded, shard.first, documents, headers, arena.lists, start)
        return range(start // HEADER.itemsize, start // HEADER.itemsize + len(rows))
