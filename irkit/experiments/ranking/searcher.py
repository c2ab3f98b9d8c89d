"""Searching an index with one system: the entry point of the commands and of the Python API."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from irkit.config.sections import MAX_DEPTH
from irkit.config.system import System
from irkit.errors import ConfigError, QueryError
from irkit.executor import Executor, Threads
from irkit.experiments.ranking.pipeline import Pipeline, Request
from irkit.experiments.ranking.requests import Requests
from irkit.experiments.ranking.static import StaticSystem
from irkit.formats.runs import Run
from irkit.index.reader import Index
from irkit.query.tree import Belief
from irkit.search.engine import Engine
from irkit.search.explanation import Explanation
from irkit.search.hits import Hits
from irkit.settings.python import checked
from irkit.stages.expansion.expander import Expanded
from irkit.storage.arrays import UInts, offsets_of

_RESULTS_PER_TASK = 100_000
_PLAIN_PER_TASK, _HEAVY_PER_TASK = 128, 64
_LARGEST_SCALE = 8

Summary = TypeVar("Summary")

log = logging.getLogger(__name__)


class Result(NamedTuple):
    id: str
    score: float
    number: int  # for `Index.document`
    extent: tuple[int, int] | None = None  # the best passage or field, in positions, if the query has a scope


class Batch(NamedTuple):
    """Some consecutive topics' results."""

    run: Run
    queries: list[Belief | None]  # as finally ranked; None for a topic with no words
    expansions: list[Expanded | None]
    extents: tuple[UInts, UInts] | None  # for each row of the run, if any query has a scope


def _check_depth(depth: int) -> None:
    if not isinstance(depth, int | np.integer) or not 1 <= depth <= MAX_DEPTH:
        raise ConfigError(f"The depth must be a whole number from 1 to {MAX_DEPTH:,}, not {depth!r}.")


class Searcher:
    """Safe to share between threads. Searchers made over one `Engine` share its caches."""

    def __init__(
        self,
        index: Index | Engine | Path | str,
        system: System = System(),  # noqa: B008 (immutable)
        *,
        threads: int | None = None,
        executor: Executor | None = None,
        structured: bool = False,
        first_pass: Run | None = None,
        weights_version: int | None = None,
    ) -> None:
        """`structured` reads queries as the query language. `first_pass` gives feedback its documents.

        Learnt weights stay at `weights_version`, by default the one that is live now.
        """
        index = Index(index) if isinstance(index, Path | str) else index
        self.engine = index if isinstance(index, Engine) else Engine(index)
        self.index, self.system = self.engine.index, checked(system, System, "System").resolved()
        # Exploration counts how often each query has been asked, so it needs them in order and in one place.
        self._executor = Threads(1) if self.system.explore else executor or Threads(threads)
        self._structured, self._first_pass = structured, first_pass
        self._pipeline = Pipeline(self.engine, self.system)
        self._requests = Requests(self._pipeline, structured, first_pass)
        self.static: Any = StaticSystem(self._pipeline, self._requests, structured)
        self._by_text = self.system.model == "sirchmunk"
        if self._by_text:
            self.static = self._sirchmunk(structured)
        self._learnt = None
        if self.system.weights:
            from irkit.clicks.ranker import LearntRanker
            from irkit.clicks.store import WeightStore

            with WeightStore(self.system.weights) as store:
                version = store.live if weights_version is None else weights_version
                weights = store.weights(version)
            self._learnt = LearntRanker(weights, self.index, version=version, explore=self.system.explore)
        plain = not (
            structured or self.system.expansion or self.system.dependence or self.system.field_weights
        )
        self._task_size = _PLAIN_PER_TASK if plain else _HEAVY_PER_TASK

    @property
    def weights_version(self) -> int | None:
        """The version of the learnt weights that this searcher ranks with."""
        return self._learnt.version if self._learnt else None

    def __reduce__(self) -> tuple[Any, ...]:
        """The recipe from which a cluster's worker makes the same searcher."""
        version = self.weights_version
        options = {"structured": self._structured, "first_pass": self._first_pass, "weights_version": version}
        return partial(Searcher, threads=1, **options), (self.engine, self.system)  # type: ignore[arg-type]

    def search(self, query: str, depth: int = 10, *, topic: str = "") -> list[Result]:
        """The best documents for one query. `topic` is its id in a run or qrels that the system reads."""
        _check_depth(depth)
        (hits,) = self._rank([self._request(topic, query)], depth)
        ids, size = self.index.ids(hits.docs).to_list(), len(hits.docs)
        scoped = hits.begins is not None and hits.ends is not None
        extents = zip(hits.begins.tolist(), hits.ends.tolist(), strict=True) if scoped else [None] * size  # type: ignore[union-attr]
        return list(map(Result, ids, hits.scores.tolist(), hits.docs.tolist(), extents))

    def search_batch(self, topics: Mapping[str, str], depth: int = 1000) -> Run:
        """The best documents for each of `{topic id: query}`, on all of the searcher's threads."""
        return Run.concatenate(list(self.summaries(topics, depth, attrgetter("run"))))

    def stream(self, topics: Mapping[str, str], depth: int = 1000) -> Iterator[Batch]:
        """Results in the order of the topics, holding only a few batches at a time."""
        return self.summaries(topics, depth, lambda batch: batch)

    def summaries(
        self, topics: Mapping[str, str], depth: int, summarise: Callable[[Batch], Summary]
    ) -> Iterator[Summary]:
        """As `stream`, but each batch is summarised by the thread or worker that made it, and stays there."""
        _check_depth(depth)
        if not hasattr(topics, "items"):
            raise ConfigError("Give topics as {topic id: query}, such as dict(enumerate(queries)).")
        items, tasks = list(topics.items()), self._executor.tasks
        share = -(-len(items) // (4 * tasks)) if tasks > 1 else len(items)
        # With several shards each batch decodes their lists anew, so it should be larger.
        scale = min(len(self.index.shards), _LARGEST_SCALE)
        size = max(1, min(scale * min(self._task_size, _RESULTS_PER_TASK // depth), share))
        batches = (items[first : first + size] for first in range(0, len(items), size))
        unexpanded: dict[str, list[str]] = {}
        task = partial(self._summary, summarise, depth)
        for summary, obstacles in self._executor.map(task, batches, needs=self.system.files_read()):
            for topic, obstacle in obstacles:
                unexpanded.setdefault(obstacle, []).append(topic)
            yield summary
        for obstacle, names in unexpanded.items():
            log.warning("%d topics (such as %s) were not expanded: %s.", len(names), names[0], obstacle)

    def check(self, topics: Mapping[str, str]) -> None:
        """Raise the error that running these topics would, before any time is spent on them."""
        self._requests.check(topics)

    def expand(self, query: str, *, topic: str = "") -> dict[str, float]:
        """The feedback terms for a query, heaviest first, with weights that sum to one."""
        if not self.system.expansion:
            raise ConfigError("This system has no expansion. Give it one: System(expansion=Expansion()).")
        request = self._request(topic, query)
        self._pipeline.expand([request])
        terms = request.expanded.terms if request.expanded else {}
        total = sum(terms.values())
        return {term: weight / total for term, weight in terms.items()}

    def explain(self, query: str, doc_id: str, *, topic: str = "") -> Explanation:
        """The root's score is the document's score in a run."""
        doc = self.index.number_of(str(doc_id))
        request = self._request(topic, query)
        if request.tree is None:
            raise QueryError("The query has no words to search for, once stop words are removed.")
        if self._by_text:
            score = float(self.static.score(query, np.array([doc]))[0])
            static = Explanation("sirchmunk", score, notes=tuple(self.static.explain(query, doc)))
        else:
            static = self._pipeline.explain(request, doc)
        if not self._learnt:
            return static
        asked: Any = query if self._by_text else request
        learnt = self._learnt.explain(asked, self.static, doc)
        part = Explanation(
            "learnt from clicks", learnt.learnt, f"version {self._learnt.version}", notes=tuple(learnt.lines)
        )
        return Explanation("static + learnt", learnt.static + learnt.learnt, children=(static, part))

    def _sirchmunk(self, structured: bool) -> Any:
        from irkit.clicks.sirchmunk.model import SirchmunkModel

        system = self.system
        if structured or system.expansion or system.dependence or self._requests.restricts:
            raise ConfigError(
                "The model sirchmunk takes plain topics, with no expansion, dependence or rescoring."
            )
        return SirchmunkModel(self.engine, system.field_weights or {}, system.half_life, system.signals or {})

    def _request(self, topic: object, query: str) -> Request:
        if not isinstance(query, str):
            subject = "A query" if topic == "" else f"Topic {topic}"
            raise QueryError(f"{subject} must be text, not {query!r:.80}.")
        return self._requests.make(str(topic), query)

    def _rank(self, requests: list[Request], depth: int) -> list[Hits]:
        if not (self._learnt or self._by_text):
            return self._pipeline.rank(requests, depth)
        queries: Any = [request.text for request in requests] if self._by_text else requests
        rankings = (
            self._learnt.rank(queries, self.static, depth)
            if self._learnt
            else self.static.rank(queries, depth)
        )
        return [Hits(docs, scores) for docs, scores in rankings]

    def _summary(
        self, summarise: Callable[[Batch], Summary], depth: int, topics: Sequence[tuple[str, str]]
    ) -> tuple[Summary, list[tuple[str, str]]]:
        """With the topics that have results but could not be expanded, and why."""
        batch = self._batch(topics, depth)
        outcomes = zip(batch.run.topics, batch.expansions, np.diff(batch.run.offsets), strict=True)
        return summarise(batch), [
            (topic, expanded.obstacle)
            for topic, expanded, found in outcomes
            if found and expanded and expanded.obstacle
        ]

    def _batch(self, topics: Sequence[tuple[str, str]], depth: int) -> Batch:
        requests = [self._request(topic, text) for topic, text in topics]
        rankings = self._rank(requests, depth)
        run = Run(
            [request.topic for request in requests],
            offsets_of([len(hits.docs) for hits in rankings]),
            self.index.ids(np.concatenate([hits.docs for hits in rankings])),
            np.concatenate([hits.scores for hits in rankings]),
        )
        extents = None
        if any(hits.begins is not None for hits in rankings):
            begins, ends = zip(*map(self.engine.extents_of, rankings), strict=True)
            extents = np.concatenate(begins), np.concatenate(ends)
        queries, expansions = [each.final for each in requests], [each.expanded for each in requests]
        return Batch(run, queries, expansions, extents)
