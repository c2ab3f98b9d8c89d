"""Applying per-query evidence to a search."""

import threading
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec import structs

from irkit.clicks.debiased import sharing
from irkit.clicks.debiased.sharing import Logged, Workspace
from irkit.clicks.debiased.weights import QueryWeights
from irkit.clicks.merging import SCALE_DEPTH, Merger, Moves, Scale
from irkit.clicks.names import numbered
from irkit.clicks.protocols import Ranking, StaticRanker
from irkit.index.reader import Index
from irkit.storage.arrays import Floats, Ints, offsets_of


class Pool(NamedTuple):
    """The documents that there is evidence about for one query."""

    docs: Ints
    evidence: Floats


class QueryScorer:
    def __init__(self, weights: QueryWeights, index: Index) -> None:
        self._weights, self._index = weights, index
        names = structs.replace(weights.names)
        names.reanalyze(index.analyzer)
        self._numbers: dict[str, int] = {}
        self._docs = index.find_documents(names.docs)[weights.docs]
        self._logged = self._bind([key.split() for key in names.keys])
        self._masses = self._logged.term_masses.tolist()
        self._merger = Merger(index)
        self._local = threading.local()

    def base(self, base: StaticRanker) -> StaticRanker:
        return base

    def static_depth(self, depth: int) -> int:
        return max(depth + depth // 16 + 16, SCALE_DEPTH)

    def candidates(self, queries: Sequence[Sequence[str]]) -> list[Pool | None]:
        work, pools = self._workspace(), []
        for terms, mass in self._described(queries):
            size = sharing.pool_evidence(self._logged, terms, mass, work) if len(terms) else 0
            pools.append(Pool(work.docs[:size].copy(), work.pool[:size].copy()) if size else None)
        return pools

    def moves(
        self, pool: Pool, query: str, base: StaticRanker, static: Ranking, scale: Scale, depth: int
    ) -> Moves:
        scores, stays = self._merger.locate(static, pool.docs)
        outside = np.flatnonzero(np.isinf(scores)) if base.filters else ()
        doubts = np.empty(len(scores))
        sharing.rescore(pool.evidence, scores, *scale, doubts)
        if len(outside):
            rows = np.array(outside)[np.argsort(pool.docs[outside])]
            scores[rows[np.isinf(base.score(query, pool.docs[rows]))]] = -np.inf
        return Moves(pool.docs, scores, doubts, stays)

    def evidence(self, terms: Sequence[str], doc: int, static: float, scale: Scale) -> list[str]:
        (pool,) = self.candidates([terms])
        if pool is None or doc not in pool.docs:
            return ["no evidence about this document from this query or a similar one"]
        pooled = pool.evidence[pool.docs == doc][0]
        prior = sharing.FIRST_PRIOR * np.exp((max(static, scale.floor) - scale.top) / scale.unit)
        chance, appeal = sharing.posterior(pooled, prior)
        lines = [
            f"chance of relevance {prior:.3f} from the static score, {chance:.3f} after clicks; "
            f"appeal {appeal:.2f} times a relevant result's usual",
            f"change {scale.unit:.4f} x ln({chance:.3g} x {appeal:.2f} / {prior:.3f})",
        ]
        if static < scale.floor and chance * appeal > prior:
            lines[-1] += (
                f", counted from the static score at rank {SCALE_DEPTH} or the last, {scale.floor:.4f}"
            )
        weights = self._weights
        for query, similarity in self.neighbours(terms):
            begin, end = weights.offsets[query : query + 2]
            lent = f"similarity {similarity:.2f}, trusted {pooled[sharing.TRUST]:.0%}"
            lines += [
                f"{weights.names.texts[query]!r} ({'this query' if sharing.is_same(similarity) else lent}): "
                f"{weights.clicks[row]:.1f} clicks in {weights.shown[row]:.1f} impressions"
                f"{'' if weights.shown[row] else ' (a seed)'}, log-odds {weights.log_odds[row]:+.2f}"
                for row in begin + np.flatnonzero(self._docs[begin:end] == doc)
            ]
        return lines

    def neighbours(self, terms: Sequence[str]) -> list[tuple[int, float]]:
        work = self._workspace()
        count = sharing.find_neighbours(self._logged, *self._described([terms])[0], work)
        return list(zip(work.neighbours[:count].tolist(), work.similarities[:count].tolist(), strict=True))

    def _bind(self, queries: list[list[str]]) -> Logged:
        vocabulary: list[str] = []
        terms = numbered(vocabulary, chain.from_iterable(queries), self._numbers)
        offsets = offsets_of(list(map(len, queries)))
        owners = np.repeat(np.arange(len(queries), dtype=np.uint32), np.diff(offsets))
        masses, weights, known = self._idf(vocabulary), self._weights, self._docs >= 0
        return Logged(
            term_offsets=offsets_of(np.bincount(terms, minlength=len(vocabulary))),
            postings=owners[np.argsort(terms, kind="stable")],
            query_offsets=offsets,
            terms=terms.astype(np.uint32),
            term_masses=masses,
            masses=np.bincount(owners, masses[terms], len(queries)).astype(np.float64),
            row_offsets=offsets_of(known)[weights.offsets],
            docs=self._docs[known],
            evidence=np.column_stack([weights.log_odds, weights.excess, weights.precision])[known],
        )

    def _idf(self, terms: list[str]) -> Floats:
        numbers = self._index.find_terms(terms)
        df = np.zeros(len(terms))
        df[numbers >= 0] = self._index.df[numbers[numbers >= 0]]
        return np.log((self._index.size + 1) / (df + 0.5))

    def _described(self, queries: Sequence[Sequence[str]]) -> list[tuple[Ints, float]]:
        """Each query's logged terms, heaviest first, and the mass of all its terms."""
        numbers, masses = self._numbers, self._masses
        others = [term for terms in queries for term in terms if term not in numbers]
        unlogged = dict(zip(others, self._idf(others).tolist(), strict=True)) if others else {}
        described = []
        for terms in map(dict.fromkeys, queries):
            logged = sorted(
                (numbers[term] for term in terms if term in numbers), key=lambda n: (-masses[n], n)
            )
            mass = sum(masses[number] for number in logged) + sum(unlogged.get(term, 0.0) for term in terms)
            described.append((np.array(logged, np.int64), mass))
        return described

    def _workspace(self) -> Workspace:
        if not hasattr(self._local, "work"):
            logged = self._logged
            queries, rows = (
                len(logged.masses),
                int(np.sort(np.diff(logged.row_offsets))[-sharing.NEIGHBOURS :].sum()),
            )
            self._local.work = Workspace(
                bits=np.zeros(len(logged.term_masses), np.int64),
                shared=np.zeros(queries),
                touched=np.empty(queries + 1, np.uint32),
                neighbours=np.empty(sharing.NEIGHBOURS, np.int64),
                similarities=np.empty(sharing.NEIGHBOURS),
                rows=np.zeros(self._index.size, np.int32),
                docs=np.empty(rows, np.int64),
                pool=np.empty((rows, sharing.POOL_COLUMNS)),
                covered=np.empty(rows, np.int64),
            )
        return self._local.work
