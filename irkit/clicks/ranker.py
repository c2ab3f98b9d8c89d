"""Searching with learnt weights."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from msgspec import structs

from irkit.clicks.debiased.scorer import QueryScorer
from irkit.clicks.debiased.weights import QueryWeights
from irkit.clicks.exploration import EXPLORED, Options
from irkit.clicks.learning import Weights
from irkit.clicks.merging import SCALE_DEPTH, Merger, Moves, Scale
from irkit.clicks.protocols import Ranking, StaticRanker
from irkit.clicks.sirchmunk.scorer import TermScorer
from irkit.index.reader import Index
from irkit.search.engine import Engine
from irkit.stages.features import Features
from irkit.storage.arrays import Floats, Ints


class Scorer(Protocol):
    """A learner's half of a search. What it finds for a query is of its own type."""

    def base(self, base: StaticRanker) -> StaticRanker: ...

    def static_depth(self, depth: int) -> int:
        """How many static results are usually enough for a ranking this deep."""

    def candidates(self, queries: Sequence[str], base: StaticRanker) -> Sequence[Any]:
        """What it knows about each query; None if no document can move."""

    def moves(self, found: Any, query: str, base: StaticRanker, static: Ranking, depth: int, /) -> Moves: ...

    def evidence(self, found: Any, terms: Sequence[str], doc: int, static: Ranking, /) -> list[str]: ...


class _Ranked(NamedTuple):
    final: Ranking
    static: Ranking
    moves: Moves | None

    def may_miss_some(self, depth: int) -> bool:
        """Whether so many sank that a document below the static results may belong in the ranking."""
        if self.moves is None or np.count_nonzero(self.moves.stays) >= depth:
            return False
        return bool(self.final.scores[-1] <= self.static.scores[-1])


class LearntRanker:
    """One version of the weights, bound to one index. Safe to share between threads."""

    def __init__(
        self,
        weights: Weights | None,
        index: Index,
        *,
        strength: float = 1.0,
        features: Features | None = None,
    ) -> None:
        """Every change to a score is multiplied by `strength`. `features` brings an engine's caches."""
        self._scorer: Scorer | None = None
        if isinstance(weights, QueryWeights) and strength:
            self._scorer = QueryScorer(weights, features or Features(Engine(index)), strength)
        elif weights is not None and not isinstance(weights, QueryWeights) and strength:
            self._scorer = TermScorer(structs.replace(weights, ratio=strength * weights.ratio), index)
        self._merger = Merger(index)

    def rank(self, queries: Sequence[str], base: StaticRanker, depth: int) -> list[Ranking]:
        return [ranking for ranking, _, _ in self._ranked(queries, base, depth)]

    def to_explore(
        self, queries: Sequence[str], base: StaticRanker, depth: int
    ) -> list[tuple[Ints, Options]]:
        """Rankings that are deep enough to explore in: their documents, and how their scores may vary."""
        found = []
        for (docs, scores), static, moves in self._ranked(queries, base, max(depth + EXPLORED, SCALE_DEPTH)):
            doubts, boldness = np.ones(len(docs)), moves.boldness if moves else 0.0
            if moves is not None:
                known, _ = self._merger.locate(Ranking(moves.docs, moves.doubts), docs)
                doubts = np.where(np.isinf(known), 1, known)
            first_stays = np.array_equal(docs[:1], static.docs[:1])
            found.append(
                (docs, Options.of(scores, doubts, Scale.of(static.scores).unit, boldness, first_stays))
            )
        return found

    def score(self, query: str, base: StaticRanker, docs: Ints) -> Floats:
        """The scores of distinct documents in ascending order, as a ranking of any depth has them."""
        if (scorer := self._scorer) is None:
            return base.score(query, docs)
        base = scorer.base(base)
        scores, (found,) = base.score(query, docs), scorer.candidates([query], base)
        if found is None:
            return scores
        top = _typed(base.rank([query], SCALE_DEPTH)[0])
        below = np.flatnonzero(~np.isin(docs, top.docs) & (scores > -np.inf))
        below = below[np.argsort(-scores[below])] if len(top.docs) == SCALE_DEPTH else below[:0]
        static = Ranking(np.append(top.docs, docs[below]), np.append(top.scores, scores[below]))
        moves = scorer.moves(found, query, base, static, len(static.docs) + 1)
        moved, _ = self._merger.locate(Ranking(moves.docs, moves.scores), docs)
        return np.where(np.isinf(moved), scores, moved)

    def evidence(self, query: str, base: StaticRanker, doc: int) -> list[str]:
        """Why the document moves, in lines for `explain`."""
        if (scorer := self._scorer) is None:
            return ["no weights apply"]
        base = scorer.base(base)
        (found,), static = scorer.candidates([query], base), _typed(base.rank([query], SCALE_DEPTH)[0])
        return scorer.evidence(found, base.terms(query), doc, static)

    def _ranked(self, queries: Sequence[str], base: StaticRanker, depth: int) -> list[_Ranked]:
        if (scorer := self._scorer) is None:
            return [_Ranked(ranking, ranking, None) for ranking in map(_typed, base.rank(queries, depth))]
        base = scorer.base(base)
        candidates = scorer.candidates(queries, base)

        def moved(number: int, static: Ranking) -> _Ranked:
            moves = scorer.moves(candidates[number], queries[number], base, static, depth)
            return _Ranked(self._merger.merge(static, moves, depth), static, moves)

        def searched(numbers: list[int], static_depth: int) -> Iterator[tuple[int, Ranking]]:
            rankings = base.rank([queries[number] for number in numbers], static_depth) if numbers else ()
            return zip(numbers, map(_typed, rankings), strict=True)

        plain = [number for number, found in enumerate(candidates) if found is None]
        results = {number: _Ranked(static, static, None) for number, static in searched(plain, depth)}
        usual_depth = scorer.static_depth(depth)
        for number, static in searched([n for n in range(len(queries)) if n not in results], usual_depth):
            results[number], fetched = moved(number, static), usual_depth
            while len(static.docs) == fetched and results[number].may_miss_some(depth):
                ((_, static),) = searched([number], fetched := 2 * fetched)
                results[number] = moved(number, static)
        return [results[number] for number in range(len(queries))]


def _typed(ranking: tuple[Any, Floats]) -> Ranking:
    return Ranking(ranking[0].astype(np.int64, copy=False), ranking[1])
