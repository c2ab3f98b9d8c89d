"""From a topic's id and text to a request for the pipeline."""

import logging
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from irkit.errors import ConfigError, QueryError
from irkit.experiments.ranking.pipeline import Pipeline, Request
from irkit.formats.ids import unpadded
from irkit.formats.qrels import read_qrels
from irkit.formats.runs import Run, read_run
from irkit.index.reader import Index
from irkit.query.binding import BindingRules, read_query
from irkit.query.limits import MAX_TERMS
from irkit.query.tree import Belief
from irkit.search.checks import check_query
from irkit.search.hits import NO_HITS, Hits

log = logging.getLogger(__name__)


T = TypeVar("T")


class _ByTopic(dict[str, T]):
    """What a file gives for each topic. Failing an exact match, `051` is `51`, as in evaluation."""

    def __init__(self, given: Mapping[str, T]) -> None:
        super().__init__(given)
        self._unpadded = {unpadded(topic): value for topic, value in given.items()}

    def find(self, topic: str) -> T | None:
        return self.get(topic, self._unpadded.get(unpadded(topic)))


class Requests:
    def __init__(self, pipeline: Pipeline, structured: bool, first_pass: Run | None) -> None:
        self._pipeline, self._system, self._index = pipeline, pipeline.system, pipeline.engine.index
        index, expansion = self._index, self._system.expansion
        self._schema = (
            BindingRules(index.analyzer, index.fields, tuple(index.manifest.priors)) if structured else None
        )
        self._rescored = self._first_pass = self._grades = None
        if self._system.rescore:
            self._rescored = _read_rankings(index, self._system.rescore)
        if expansion and expansion.judgments:
            self._grades = _ByTopic(read_qrels(expansion.judgments))
        elif expansion and first_pass:
            self._first_pass = _rankings(index, first_pass, "the first pass")
        elif expansion and expansion.first_pass:
            self._first_pass = _read_rankings(index, expansion.first_pass)

    @property
    def restricts(self) -> bool:
        """Whether a request can forbid documents."""
        return bool(self._schema or self._rescored or self._grades or self._system.remove_self)

    def check(self, topics: Mapping[str, str]) -> None:
        for given, what in ((self._rescored, "run"), (self._first_pass, "run"), (self._grades, "judgments")):
            if given is not None and topics and all(given.find(topic) is None for topic in topics):
                raise ConfigError(
                    f"The given {what} and the topics have no topic in common: the first has ids such as "
                    f"{', '.join(list(given)[:3])}, the second {', '.join(list(topics)[:3])}."
                )
        engine = self._pipeline.engine
        for topic, text in topics.items():
            # A plain topic can only fail by being too long.
            if (self._schema or len(text) > MAX_TERMS // 20) and (tree := self._tree(topic, text)):
                try:
                    check_query(tree, self._index, engine.scorer(self._pipeline.model))
                except QueryError as error:
                    raise _in_topic(topic, error) from None

    def make(self, topic: str, text: str) -> Request:
        request = Request(topic, self._tree(topic, text), text)
        if self._schema and request.tree:
            request.tree = self._pipeline.resolve(request.tree)
        if self._rescored is not None:
            request.among = (self._rescored.find(topic) or NO_HITS).docs
        if self._first_pass is not None:
            request.first_pass = self._first_pass.find(topic) or NO_HITS
        if self._grades is not None:
            grades = self._grades.find(topic) or {}
            docs = self._index.find_documents(list(grades)).tolist()
            request.grades = {
                doc: grade for doc, grade in zip(docs, grades.values(), strict=True) if doc >= 0
            }
            request.excluded += request.grades
        if self._system.remove_self:
            request.excluded += (doc for doc in self._index.find_documents([topic]).tolist() if doc >= 0)
        return request

    def _tree(self, topic: str, text: str) -> Belief | None:
        try:
            if self._schema:
                return read_query(text, self._schema) if text.strip() else None
            return self._pipeline.plain(text)
        except QueryError as error:
            raise _in_topic(topic, error) from None


def _in_topic(topic: str, error: QueryError) -> QueryError:
    return QueryError(f"Topic {topic}: {error}") if topic else error


def _read_rankings(index: Index, path: str) -> _ByTopic[Hits]:
    if not (run := read_run(path)).topics:
        raise ConfigError(f"There are no results in {path}. Is it the right file?")
    return _rankings(index, run, path)


def _rankings(index: Index, run: Run, name: str) -> _ByTopic[Hits]:
    docs = index.find_documents(run.docs)
    if len(unknown := np.flatnonzero(docs < 0)):
        example = f"such as '{run.docs.get(int(unknown[0]))}'"
        if len(unknown) == len(docs):
            raise ConfigError(f"The index has none of the documents of {name}, {example}.")
        log.warning(
            "Leaving out %d results of %s that are not in the index, %s.", len(unknown), name, example
        )
    rankings = {}
    for topic, first, end in zip(run.topics, run.offsets, run.offsets[1:], strict=False):
        rows = first + np.flatnonzero(docs[first:end] >= 0)
        rankings[topic] = Hits(docs[rows].astype(np.uint32), run.scores[rows])
    return _ByTopic(rankings)
