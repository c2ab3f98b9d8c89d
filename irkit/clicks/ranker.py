"""Searching with learnt weights."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from xxhash import xxh3_64_intdigest

from irkit.clicks.debiased.scorer import QueryScorer
from irkit.clicks.debiased.weights import QueryWeights
from irkit.clicks.learning import Weights
from irkit.clicks.merging import SCALE_DEPTH, Merger, Moves, Scale
from irkit.clicks.names import query_key
from irkit.clicks.protocols import Ranking, StaticRanker
from irkit.clicks.sirchmunk.scorer import TermScorer
from irkit.index.reader import Index
from irkit.storage.arrays import Floats

# The spread of the noise on a result with no evidence, in units of the query's scale. Users who stop at the
# first good result never see the rest, so a few pages must be bold enough to put an untried one on top.
_MILD, _BOLD, _BOLD_SHARE = 0.4, 2.0, 0.1
_LEAST_DOUBT = 0.2  # so that rankings keep varying, which is what tells position from relevance
_COUNTERS = 1 << 16


class Scorer(Protocol):
    """A learner's half of a search. Its candidates are its own type, with their `docs`."""

    def base(self, base: StaticRanker) -> StaticRanker: ...

    def static_depth(self, depth: int) -> int:
        """How many static results are usually enough for a ranking this deep."""

    def candidates(self, queries: Sequence[Sequence[str]]) -> Sequence[Any]:
        """For each query's terms, the documents that may move; None if there are none."""

    def moves(
        self, found: Any, query: str, base: StaticRanker, static: Ranking, scale: Scale, depth: int, /
    ) -> Moves: ...

    def evidence(self, terms: Sequence[str], doc: int, static: float, scale: Scale) -> list[str]: ...


class Learnt(NamedTuple):
    """`static + learnt` is the document's score."""

    static: float
    learnt: float
    lines: list[str]


class _Ranked(NamedTuple):
    final: Ranking
    static: Ranking
    moves: Moves | None


class LearntRanker:
    """One version of the weights, bound to one index. Safe to share between threads."""

    def __init__(
        self, weights: Weights | None, index: Index, *, version: int = 0, explore: bool = False
    ) -> None:
        self.version, self._index = version, index
        self._scorer: Scorer | None = None
        if weights is not None:
            self._scorer = (
                QueryScorer(weights, index)
                if isinstance(weights, QueryWeights)
                else TermScorer(weights, index)
            )
        self._merger = Merger(index)
        self._requests = [0] * _COUNTERS if explore else None
        self._lock = threading.Lock()

    def rank(self, queries: Sequence[str], base: StaticRanker, depth: int) -> list[Ranking]:
        if self._requests is None:
            return [ranking for ranking, _, _ in self._ranked(queries, base, depth)]
        rankings = []
        for query, ((docs, scores), noise) in zip(
            queries, self.with_noise(queries, base, depth), strict=True
        ):
            scores = scores + noise * draw_noise(self._generator(base.terms(query)), 1, len(docs))[0]
            order = np.lexsort((self._index.id_ranks[docs], scores))[::-1][:depth]
            rankings.append(Ranking(docs[order], scores[order]))
        return rankings

    def with_noise(
        self, queries: Sequence[str], base: StaticRanker, depth: int
    ) -> list[tuple[Ranking, Floats]]:
        """Rankings to explore in, deeper than `depth`, and the spread of the noise to add to each score."""
        found = []
        for ranking, static, moves in self._ranked(queries, base, max(depth + 20, SCALE_DEPTH)):
            doubts = np.ones(len(ranking.docs))
            if moves is not None:
                known, _ = self._merger.locate(Ranking(moves.docs, moves.doubts), ranking.docs)
                doubts = np.where(np.isinf(known), 1, known.clip(_LEAST_DOUBT))
            found.append((ranking, Scale.of(static.scores).unit * doubts))
        return found

    def explain(self, query: str, base: StaticRanker, doc: int) -> Learnt:
        docs = np.array([doc], np.int64)
        before = float(base.score(query, docs)[0])
        if self._scorer is None or before == -np.inf:
            return Learnt(before, 0.0, ["no weights apply"])
        terms, base = base.terms(query), self._scorer.base(base)
        after, static = float(base.score(query, docs)[0]), _typed(base.rank([query], SCALE_DEPTH)[0])
        scale, (found,) = Scale.of(static.scores), self._scorer.candidates([terms])
        if found is not None and doc in found.docs:
            moves = self._scorer.moves(found, query, base, Ranking(docs, np.array([after])), scale, 1)
            after = float(moves.scores[moves.docs == doc][0])
        lines = self._scorer.evidence(terms, doc, before, scale)
        return Learnt(before, after - before, lines)

    def _ranked(self, queries: Sequence[str], base: StaticRanker, depth: int) -> list[_Ranked]:
        if (scorer := self._scorer) is None:
            return [_Ranked(ranking, ranking, None) for ranking in map(_typed, base.rank(queries, depth))]
        base, candidates = scorer.base(base), scorer.candidates([base.terms(query) for query in queries])

        def moved(number: int, static: Ranking) -> _Ranked:
            moves = scorer.moves(
                candidates[number], queries[number], base, static, Scale.of(static.scores), depth
            )
            return _Ranked(self._merger.merge(static, moves, depth), static, moves)

        def searched(numbers: list[int], static_depth: int) -> Iterator[tuple[int, Ranking]]:
            rankings = base.rank([queries[number] for number in numbers], static_depth) if numbers else ()
            return zip(numbers, map(_typed, rankings), strict=True)

        plain = [number for number, found in enumerate(candidates) if found is None]
        results = {number: _Ranked(static, static, None) for number, static in searched(plain, depth)}
        usual_depth = scorer.static_depth(depth)
        for number, static in searched([n for n in range(len(queries)) if n not in results], usual_depth):
            results[number] = result = moved(number, static)
            if len(static.docs) == usual_depth and result.final.scores[-1] <= static.scores[-1]:
                # So many sank that a document below those fetched may belong in the ranking.
                ((_, deeper),) = searched([number], max(usual_depth, depth + len(candidates[number].docs)))
                results[number] = moved(number, deeper)
        return [results[number] for number in range(len(queries))]

    def _generator(self, terms: list[str]) -> np.random.Generator:
        """Seeded by the version, the query and how often it has been asked, so a run can be repeated."""
        assert self._requests is not None
        key = xxh3_64_intdigest(query_key(terms).encode())
        with self._lock:
            self._requests[key % _COUNTERS] += 1
            return np.random.default_rng([self.version, key, self._requests[key % _COUNTERS]])


def draw_noise(random: np.random.Generator, pages: int, results: int) -> Floats:
    spreads = np.where(random.random((pages, 1)) < _BOLD_SHARE, _BOLD, _MILD)
    return spreads * random.standard_normal((pages, results))


def _typed(ranking: tuple[Any, Floats]) -> Ranking:
    return Ranking(ranking[0].astype(np.int64, copy=False), ranking[1])
