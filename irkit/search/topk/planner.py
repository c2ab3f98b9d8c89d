"""Planning: trees that are a weighted sum of leaves go to the top-k kernel."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irkit.jit import kernel
from irkit.query.tree import Belief, Leaf, Match, Operator
from irkit.scoring.compiled import document_score, impact
from irkit.scoring.formulas import Background, Formula, is_saturation
from irkit.scoring.scorer import Scorer
from irkit.search.hits import Hits
from irkit.search.sharded import ShardedMatcher
from irkit.search.topk.gains import WINDOW
from irkit.search.topk.maxscore import LengthTerm, Rankings, Sums, Workspace, rank_sums, score_sum
from irkit.search.topk.selection import ROOM, Top
from irkit.search.topk.store import GainStore, Scored, window_count
from irkit.storage.arrays import Floats, UInts, offsets_of

WeightedLeaves = dict[Match, float]

_REMEMBERED_LEAVES = 100_000
_TABLED_LENGTHS = 1 << 16


class _Plan(NamedTuple):
    leaves: list[Scored]  # strongest first, by statistics of the whole collection
    weights: list[float]
    constant: float
    length_weight: float


def flatten(tree: Belief) -> WeightedLeaves | None:
    leaves: WeightedLeaves = {}
    return leaves if _flatten(tree, 1.0, leaves) else None


def _flatten(tree: Belief, weight: float, leaves: WeightedLeaves) -> bool:
    if isinstance(tree, Leaf):
        leaves[tree.match] = total = leaves.get(tree.match, 0.0) + weight
        return not tree.context and abs(total) < 1e100
    if not isinstance(tree, Operator) or tree.scope or tree.kind not in ("add", "combine", "weight", "wand"):
        return False
    mass = 1.0 if tree.kind == "add" else math.fsum(map(abs, tree.weights))
    for child, share in zip(tree.children, tree.weights, strict=True):
        if not (mass and _flatten(child, weight * share / mass, leaves)):
            return False
    return True


class SumRanker:
    def __init__(
        self, sharded: ShardedMatcher, store: GainStore, scorer: Scorer, absent_leaf: Formula
    ) -> None:
        self._sharded, self._store, self._scorer = sharded, store, scorer
        self._leaves: dict[Match, Scored] = {}
        statistics = sharded.index.statistics
        self._average_length = statistics.length / statistics.documents
        table = np.empty(min(statistics.longest + 1, _TABLED_LENGTHS))
        _tabulate(absent_leaf, table)
        self._length = LengthTerm(absent_leaf, sharded.index.lengths, table, statistics.longest)

    def rank(self, queries: Sequence[WeightedLeaves], depth: int, tie_ranks: UInts) -> list[Hits]:
        return self._rank(self._plans(queries), min(depth, self._sharded.index.size), tie_ranks)

    def score(self, query: WeightedLeaves, docs: UInts) -> Floats:
        """To the last bit what `rank` gives. The documents ascend."""
        (plan,) = self._plans([query])
        scores = np.empty(len(docs))
        for matcher in self._sharded.matchers:
            own = slice(*docs.searchsorted([matcher.shard.first, matcher.shard.end]))
            if own.start < own.stop:
                with self._store.loaded(matcher, self._scorer, plan.leaves) as (gains, lists):
                    sums = _sums([plan], lists)
                    score_sum(gains, matcher.shard.first, sums, self._length, docs[own], scores[own])
        return scores

    def _plans(self, queries: Sequence[WeightedLeaves]) -> list[_Plan]:
        if len(self._leaves) > _REMEMBERED_LEAVES:
            self._leaves = {}
        known = self._leaves
        if new := list({match: None for query in queries for match in query if match not in known}):
            for match, background in zip(new, self._sharded.backgrounds(new), strict=True):
                known[match] = self._scored(match, background)
        return [self._plan([(known[match], weight) for match, weight in query.items()]) for query in queries]

    def _scored(self, match: Match, background: Background) -> Scored:
        formula, scale = self._scorer.formula(match, (), background), 1.0
        strength = abs(impact(formula, 2.0, self._average_length))
        constant = math.log(formula.collection_probability) if self._scorer.is_language_model else 0.0
        if is_saturation(formula):
            formula, scale = Formula(formula.shape, 1.0, *formula[2:]), formula.idf
        return Scored(match, formula, background.documents_matched, scale, strength, constant)

    def _plan(self, leaves: list[tuple[Scored, float]]) -> _Plan:
        constant = length_weight = 0.0
        if self._scorer.is_language_model:
            constant = math.fsum([leaf.constant * weight for leaf, weight in leaves])
            length_weight = math.fsum([weight for _, weight in leaves])
        leaves = sorted(
            [pair for pair in leaves if pair[0].size], key=lambda pair: -pair[0].strength * abs(pair[1])
        )
        weights = [leaf.scale * weight for leaf, weight in leaves]
        return _Plan([leaf for leaf, _ in leaves], weights, constant, length_weight)

    def _rank(self, plans: list[_Plan], depth: int, tie_ranks: UInts) -> list[Hits]:
        leaves = list({leaf.match: leaf for plan in plans for leaf in plan.leaves}.values())
        postings = sum([leaf.size for leaf in leaves])
        if len(plans) > 1 and postings // len(self._sharded.matchers) > self._store.capacity // 2:
            half = len(plans) // 2
            return self._rank(plans[:half], depth, tie_ranks) + self._rank(plans[half:], depth, tie_ranks)
        top = Top.with_room(ROOM * depth + WINDOW + 1, tie_ranks)
        most = max([len(plan.leaves) for plan in plans])
        shape = len(plans), depth
        out = Rankings(np.empty(shape, np.uint32), np.empty(shape), np.zeros(len(plans), np.int64))
        for matcher in self._sharded.matchers:
            work = Workspace.sized(most, window_count(matcher.shard))
            with self._store.loaded(matcher, self._scorer, leaves) as (gains, lists):
                rank_sums(gains, matcher.shard.first, _sums(plans, lists), self._length, work, top, out)
        return [
            Hits(out.docs[row, :size], out.scores[row, :size]) for row, size in enumerate(out.sizes.tolist())
        ]


def _sums(plans: list[_Plan], lists: dict[Match, int]) -> Sums:
    return Sums(
        offsets_of([len(plan.leaves) for plan in plans]),
        np.array([lists[leaf.match] for plan in plans for leaf in plan.leaves], np.int64),
        np.array([weight for plan in plans for weight in plan.weights], np.float64),
        np.array([plan.constant for plan in plans]),
        np.array([plan.length_weight for plan in plans]),
    )


@kernel
def _tabulate(formula: Formula, table: Floats) -> None:
    for length in range(len(table)):
        table[length] = document_score(formula, 0.0, float(length))
