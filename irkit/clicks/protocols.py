"""What learning needs from the engine. Any system that fits can be learnt over."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from irkit.pipeline.query import Query
from irkit.storage.arrays import Array, Floats, Ints


class Ranking(NamedTuple):
    """Best first: score descending, ties by id descending."""

    docs: Array
    scores: Floats


def typed_text(query: str | Query) -> str | None:
    """What the user typed; None for a structured query, or one given as weighted words."""
    if isinstance(query, str):
        return query
    return None if query.structured or query.given_weights is not None else query.text


class StaticRanker(Protocol):
    """A system without learnt weights."""

    @property
    def filters(self) -> bool:
        """Whether a query can forbid documents, so that `score` must vet any that rise from outside."""

    def terms(self, query: str) -> list[str]:
        """The query's analysed words."""

    def rank(self, queries: Sequence[str], depth: int) -> Sequence[tuple[Array, Floats]]:
        """Each query's best documents and their scores."""

    def score(self, query: str, docs: Ints) -> Floats:
        """The scores of any documents, given in ascending order; -inf for one that the query forbids."""
