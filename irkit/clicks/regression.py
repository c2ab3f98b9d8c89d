"""The regression alarm: leading results of chosen queries must not fall far."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from irkit.clicks.learning import Weights
from irkit.clicks.protocols import StaticRanker
from irkit.clicks.ranker import LearntRanker
from irkit.clicks.store import WeightStore
from irkit.index.reader import Index

RECORDED = 10
LEADING = 3
FAR = 5  # places: from first to sixth, second to seventh, third to eighth

Doc = TypeVar("Doc")


def falls(before: Sequence[Doc], after: Sequence[Doc]) -> Iterator[int]:
    """The former ranks, from 1, of the leading results that fell far."""
    return (rank for rank, doc in enumerate(before[:LEADING], 1) if doc not in after[: rank + FAR - 1])


@dataclass(frozen=True)
class RegressionSet:
    queries: list[str]
    base: StaticRanker
    index: Index

    def results(self, weights: Weights | None) -> dict[str, list[str]]:
        rankings = LearntRanker(weights, self.index).rank(self.queries, self.base, RECORDED)
        return {
            query: self.index.ids(docs).to_list()
            for query, (docs, _) in zip(self.queries, rankings, strict=True)
        }

    def alarms(self, store: WeightStore, weights: Weights) -> list[str]:
        """Compare new weights with the accepted results. A query that has none gets the live version's."""
        accepted = store.accepted
        if any(query not in accepted for query in self.queries):
            store.accept(accepted := self.results(store.weights(store.live)) | accepted)
        messages = []
        for query, after in self.results(weights).items():
            # A document that has left the collection was not sunk by learning.
            numbers = self.index.find_documents(accepted[query])
            before = [doc for doc, number in zip(accepted[query], numbers, strict=True) if number >= 0]
            for rank in falls(before, after):
                doc = before[rank - 1]
                place = f"rank {after.index(doc) + 1}" if doc in after else f"below rank {RECORDED}"
                messages.append(f"{query!r}: {doc} fell from rank {rank} to {place}")
        return messages
