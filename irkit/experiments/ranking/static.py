"""A system without its learnt weights, in the shape that learning from clicks expects."""

from collections.abc import Sequence

from irkit.experiments.ranking.pipeline import Pipeline, Request
from irkit.experiments.ranking.requests import Requests
from irkit.stages.expansion.trees import terms_of
from irkit.storage.arrays import Array, Floats, Ints


class StaticSystem:
    """A query is its text, or a request already made from it."""

    def __init__(self, pipeline: Pipeline, requests: Requests, structured: bool) -> None:
        self._pipeline, self._requests, self._structured = pipeline, requests, structured
        self.filters = requests.restricts

    def terms(self, query: str | Request) -> list[str]:
        if not self._structured:
            return self._pipeline.engine.index.analyzer.terms(query if isinstance(query, str) else query.text)
        tree = self._request(query).tree
        return terms_of(tree) if tree else []

    def rank(self, queries: Sequence[str | Request], depth: int) -> list[tuple[Array, Floats]]:
        return [hits[:2] for hits in self._pipeline.rank(list(map(self._request, queries)), depth)]

    def score(self, query: str | Request, docs: Ints) -> Floats:
        return self._pipeline.score(self._request(query), docs)

    def _request(self, query: str | Request) -> Request:
        return self._requests.make("", query) if isinstance(query, str) else query
