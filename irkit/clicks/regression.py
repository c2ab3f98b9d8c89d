"""The regression alarm: learning must not sink the leading results of chosen queries."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from irkit.clicks.check.comparison import Comparison
from irkit.clicks.learning import Weights
from irkit.clicks.protocols import StaticRanker
from irkit.clicks.ranker import LearntRanker
from irkit.clicks.store import WeightStore, query_id
from irkit.index.reader import Index

RECORDED = 10
LEADING = 3
FAR = 5  # places: from first to sixth, second to seventh, third to eighth

Doc = TypeVar("Doc")


def falls(before: Sequence[Doc], after: Sequence[Doc]) -> Iterator[int]:
    """The former ranks, from 1, of the leading results that fell far."""
    return (rank for rank, doc in enumerate(before[:LEADING], 1) if doc not in after[: rank + FAR - 1])


class Alarm(NamedTuple):
    topic: str
    query: str
    fall: str

    def text(self, *, quoted: bool = False) -> str:
        """Only a query that enough sessions have asked may be quoted."""
        return f"topic {self.topic}{f' ({self.query!r})' if quoted else ''}: {self.fall}"


@dataclass(frozen=True)
class RegressionSet:
    topics: Mapping[str, str]
    base: StaticRanker
    index: Index

    @property
    def queries(self) -> list[str]:
        return list(dict.fromkeys(self.topics.values()))

    def results(self, weights: Weights | None) -> dict[str, list[str]]:
        rankings = LearntRanker(weights, self.index).rank(self.queries, self.base, RECORDED)
        return {
            query: self.index.ids(docs).to_list()
            for query, (docs, _) in zip(self.queries, rankings, strict=True)
        }

    def record(self, store: WeightStore, weights: Weights | None) -> None:
        store.accept({query_id(query): docs for query, docs in self.results(weights).items()})

    def alarms(self, store: WeightStore, weights: Weights, comparison: Comparison | None) -> list[Alarm]:
        """The falls that these weights cause on today's index, unless held-out clicks bear them out."""
        static, live, new = map(self.results, (None, store.weights(store.live), weights))
        clear, accepted, alarms = self._clear_matches(), store.accepted, []
        for topic, query in self.topics.items():
            recorded = accepted.setdefault(query_id(query), live[query])
            fallen = _sunk(recorded, static[query], live[query], new[query])
            if fallen and clear.get(query) not in fallen and comparison and _is_right(comparison, query):
                accepted[query_id(query)] = new[query]
                continue
            for doc, rank in fallen.items():
                place = f"rank {new[query].index(doc) + 1}" if doc in new[query] else f"below rank {RECORDED}"
                alarms.append(Alarm(topic, query, f"{doc} fell from rank {rank} to {place}"))
        store.accept(accepted)
        return alarms

    def _clear_matches(self) -> dict[str, str]:
        """The first results that lead the second by more than the second leads the tenth."""
        rankings = zip(self.queries, self.base.rank(self.queries, RECORDED), strict=True)
        return {
            query: self.index.ids(docs[:1]).get(0)
            for query, (docs, scores) in rankings
            if len(docs) > FAR and scores[0] - scores[1] > scores[1] - scores[-1]
        }


def _sunk(recorded: list[str], static: list[str], live: list[str], new: list[str]) -> dict[str, int]:
    """The leading results that learning sank, with their former ranks.

    They fell far in this update, or little by little since they were recorded. In the second case they must
    also be well below their static place, or it was a change to the index that sank them.
    """

    def place(doc: str, ranking: list[str]) -> int:
        return ranking.index(doc) if doc in ranking else RECORDED

    gradual = {recorded[rank - 1]: rank for rank in falls(recorded, new)}
    return {
        doc: rank
        for doc, rank in gradual.items()
        if place(doc, new) > place(doc, live) and place(doc, new) >= place(doc, static) + FAR
    } | {live[rank - 1]: rank for rank in falls(live, new)}


def _is_right(comparison: Comparison, query: str) -> bool:
    """Good learning demotes bad results too. In a better version, a query must clearly lose."""
    # Clicks that turn the static ranking upside down are more likely faked or mislogged than right.
    if (own := comparison.watched.get(query)) is None or not comparison.static_holds:
        return False
    if comparison.check.verdict == "better":
        return own.change + own.margin / 2 > 0
    return own.pages > 0 and own.change > 0
