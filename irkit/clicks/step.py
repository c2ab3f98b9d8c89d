"""Learnt weights as a step of a chain, over the static ranking of the steps before it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from irkit.clicks.protocols import StaticRanker
from irkit.clicks.ranker import LearntRanker
from irkit.clicks.store import WeightStore
from irkit.formats.marks import SIMULATED
from irkit.pipeline.query import Batch, Query, make_query
from irkit.pipeline.searcher import Searcher
from irkit.pipeline.steps import Ranking, Step
from irkit.scoring.explanation import Explanation
from irkit.search.hits import Hits
from irkit.stages.sirchmunk.step import SirchmunkRanking
from irkit.storage.arrays import Array, Floats, Ints


class LearntRanking(Ranking):
    def __init__(self, source: Step, path: Path, version: int, explore: bool) -> None:
        super().__init__(source)
        with WeightStore(path) as store:
            weights, self.mark = store.weights(version), SIMULATED if store.is_simulated else ""
        self._ranker = LearntRanker(weights, self.engine.index, version=version, explore=explore)
        self.is_sequential = explore  # exploration counts how often each query has been asked

    def search(self, batch: Batch, depth: int) -> list[Hits]:
        base, queries = self._static(batch)
        rankings = self._ranker.rank(queries, base, depth)
        return [Hits(docs.astype(np.uint32), scores) for docs, scores in rankings]

    def score(self, batch: Batch, row: int, docs: Array) -> Floats:
        base, queries = self._static(batch)
        parts = [self._ranker.explain(queries[row], base, doc) for doc in docs.tolist()]
        return np.array([part.static + part.learnt for part in parts])

    def explain(self, batch: Batch, row: int, doc: int) -> Explanation:
        (base, queries), static = self._static(batch), self.source.explain(batch, row, doc)
        if static.score is None:
            return static
        learnt, version = self._ranker.explain(queries[row], base, doc), f"version {self._ranker.version}"
        part = Explanation("learnt from clicks", learnt.learnt, version, notes=tuple(learnt.lines))
        return Explanation("static + learnt", learnt.static + learnt.learnt, children=(static, part))

    def _static(self, batch: Batch) -> tuple[StaticRanker, list[Any]]:
        """The ranker to learn over, and the batch's queries as it takes them."""
        queries = self.source.queries(batch)  # feedback runs now, once, and not for each part of the batch
        if isinstance(self.source, SirchmunkRanking):
            return self.source.model, queries
        return _Static(self.source, batch), batch.given


def static_ranker(searcher: Searcher) -> StaticRanker:
    """A searcher's whole chain as a ranker of texts, to learn over."""
    step = searcher.last_step
    return step.model if isinstance(step, SirchmunkRanking) else _Static(step, Batch([]))


class _Static:
    """A query is its text, or one of the batch's own, whose earlier work is then reused."""

    def __init__(self, step: Step, batch: Batch) -> None:
        self._step, self._batch = step, batch
        self._rows = {query: row for row, query in enumerate(batch.given)}
        self.filters = any(each.restricts for each in step.walk()) or any(
            query.structured or query.conditions for query in batch.given
        )

    def terms(self, query: str | Query) -> list[str]:
        return self._step.engine.index.analyzer.terms(query) if isinstance(query, str) else query.terms

    def rank(self, queries: Sequence[str | Query], depth: int) -> list[tuple[Array, Floats]]:
        return [hits[:2] for hits in self._step.rank(self._batch_of(queries), depth)]

    def score(self, query: str | Query, docs: Ints) -> Floats:
        return self._step.score(self._batch_of([query]), 0, docs)

    def _batch_of(self, queries: Sequence[Any]) -> Batch:
        if queries and isinstance(queries[0], Query):
            return self._batch.take([self._rows[query] for query in queries])
        return Batch([make_query(self._step.engine.index, "", text) for text in queries])
