"""Running batches of weighted sums through the top-k kernels, a shard at a time."""

import math
from itertools import pairwise

import numpy as np

from irkit.scoring.formulas import Formula
from irkit.scoring.scorer import Scorer
from irkit.search.hits import Hits
from irkit.search.matching.matcher import Matcher
from irkit.search.sharded import ShardedMatcher
from irkit.search.topk.batches import Batch
from irkit.search.topk.lists import Lists
from irkit.search.topk.store import ListStore, TooManyLeavesError
from irkit.search.topk.sums import (
    NO_LENGTH_TERM,
    Rankings,
    ShardLists,
    Sums,
    Workspace,
    length_term_of,
    rank_sums,
    score_sum,
)
from irkit.storage.arrays import Floats, Ints, UInts

_USUAL_SIZE = 2000  # of a depth, and of a query


class Workspaces:
    """Keeps working memory between calls, as touching fresh memory is slow. Safe to share between threads."""

    def __init__(self, sharded: ShardedMatcher, tie_ranks: UInts) -> None:
        self._documents = max(matcher.shard.end - matcher.shard.first for matcher in sharded.matchers)
        self._tie_ranks = tie_ranks
        self._idle: list[Workspace] = []

    def take(self, size: int) -> Workspace:
        """Return a workspace for depths and queries up to this size."""
        try:
            if len((work := self._idle.pop()).leaves) >= size:
                return work
        except IndexError:
            pass
        return Workspace.sized(self._documents, max(size, _USUAL_SIZE), self._tie_ranks)

    def put_back(self, work: Workspace) -> None:
        self._idle.append(work)


class SumRanker:
    """Ranks weighted sums of leaves under one model."""

    def __init__(
        self,
        sharded: ShardedMatcher,
        store: ListStore,
        workspaces: Workspaces,
        scorer: Scorer,
        shared: Formula,
    ) -> None:
        """`shared` is the formula of a leaf whose collection probability is one."""
        self._matchers, self._index = sharded.matchers, sharded.index
        self._store, self._workspaces, self._scorer = store, workspaces, scorer
        self._length = NO_LENGTH_TERM
        if scorer.is_language_model:
            self._length = length_term_of(shared, self._index.lengths, self._index.statistics.longest)

    def rank(self, batch: Batch, depth: int) -> list[Hits]:
        try:
            docs, scores, sizes = self._rank(batch, min(depth, self._index.size))
        except TooManyLeavesError:
            half = batch.size // 2
            return self.rank(batch.part(0, half), depth) + self.rank(batch.part(half, batch.size), depth)
        full = docs.shape[1]
        rows = zip(docs, scores, sizes.tolist(), strict=True)
        return [Hits(row, own) if size == full else Hits(row[:size], own[:size]) for row, own, size in rows]

    def score(self, batch: Batch, docs: UInts) -> Floats:
        """Score ascending documents for a batch's one query, to the last bit as `rank` does."""
        scores, work = np.empty(len(docs)), self._workspaces.take(len(batch.keys))
        for matcher in self._matchers:
            own = slice(*docs.searchsorted([matcher.shard.first, matcher.shard.end]))
            if own.start < own.stop:
                with self._store.loaded(matcher, self._scorer, batch.keys, divisible=False) as (
                    lists,
                    numbers,
                ):
                    shard, constants = self._inputs(matcher, lists, numbers, batch.sums)
                    within = docs[own] - np.uint32(matcher.shard.first)
                    score_sum(shard, batch.sums, constants, self._length, work, within, scores[own])
        self._workspaces.put_back(work)
        return scores

    def _rank(self, batch: Batch, depth: int) -> Rankings:
        shape = batch.size, depth
        out = Rankings(np.empty(shape, np.uint32), np.empty(shape), np.zeros(batch.size, np.int64))
        work = self._workspaces.take(max(depth, len(batch.keys)))
        for matcher in self._matchers if depth and batch.keys else ():
            with self._store.loaded(matcher, self._scorer, batch.keys, batch.size > 1) as (lists, numbers):
                shard, constants = self._inputs(matcher, lists, numbers, batch.sums)
                rank_sums(shard, batch.sums, constants, self._length, work, out)
        self._workspaces.put_back(work)
        return out

    def _inputs(self, matcher: Matcher, lists: Lists, numbers: Ints, sums: Sums) -> tuple[ShardLists, Floats]:
        """Gather the shard's arrays, and each query's constant and weight of the length term."""
        first, end = matcher.shard.first, matcher.shard.end
        constants = np.zeros((len(sums.starts) - 1, 2))
        if self._scorer.is_language_model:
            logs = (lists.headers["log_probability"][numbers][sums.leaves] * sums.weights).tolist()
            weights, spans = sums.weights.tolist(), pairwise(sums.starts.tolist())
            constants[:] = [(math.fsum(logs[a:b]), math.fsum(weights[a:b])) for a, b in spans]
        return ShardLists(lists, numbers, first, self._index.lengths[first:end]), constants
