"""One simulated month: a site shows results, users click, and each night the learner reads the day's log."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from irkit.clicks.learning import LEARNERS, Knowledge, Weights
from irkit.clicks.protocols import Ranking, StaticRanker
from irkit.clicks.ranker import LearntRanker, draw_noise
from irkit.clicks.regression import falls
from irkit.clicks.settings import FeedbackSettings, LearnerName
from irkit.clicks.simulation.settings import SimulationSettings, User
from irkit.clicks.simulation.traffic import Traffic, Visits, daily_pages
from irkit.clicks.simulation.world import CUTOFF, GROUPS, Queries, Truth, make_queries, padded
from irkit.clicks.sirchmunk.model import SirchmunkModel
from irkit.formats.clicks.pages import Pages
from irkit.formats.qrels import Qrels
from irkit.index.reader import Index
from irkit.storage.arrays import Array, Floats, Ints

REORDERED = 200  # the best possible reordering is of this many static results
_CHANGED_SHARE, _CHANGED_DEPTH = 0.3, 50
_CURVE_POINTS = 30

Quality = dict[str, float | None]
"""Mean nDCG@10 of each of GROUPS, of the topics whose intent changed, and of the pages that people saw."""


class Outcome(Struct):
    days: list[int]  # 0 is before any learning
    curve: list[Quality]
    static: Quality
    best: Quality
    counts: dict[str, int]
    alarms: int  # logged queries that the regression alarm would name at the end


@dataclass(frozen=True)
class Setting:
    """What all the trials of one simulation share. Every topic has a relevant document."""

    index: Index
    base: StaticRanker
    topics: dict[str, str]
    qrels: Qrels
    simulation: SimulationSettings
    feedback: FeedbackSettings

    def cast(self, user: User, seed: int) -> tuple[Queries, Truth, Traffic]:
        """A seed gives every learner and user the same queries."""
        texts, random = list(self.topics.values()), np.random.default_rng([seed, 0])
        queries = make_queries(texts, self.index.analyzer, self.simulation, random)
        traffic = Traffic(queries, user, self.simulation.page_size, np.random.default_rng([seed, 1]))
        return queries, Truth.of(self.qrels, list(self.topics), self.index), traffic


class Remembered:
    """A static ranker that searches for each query once, as its answers never change."""

    def __init__(self, base: StaticRanker) -> None:
        self._base, self.filters, self.score = base, base.filters, base.score
        self._terms: dict[str, list[str]] = {}
        self._rankings: dict[str, tuple[int, Array, Floats]] = {}

    def terms(self, query: str) -> list[str]:
        return self._terms.get(query) or self._terms.setdefault(query, self._base.terms(query))

    def rank(self, queries: Sequence[str], depth: int) -> list[Ranking]:
        if missing := [query for query in queries if self._rankings.get(query, (0,))[0] < depth]:
            deeper = max(2 * depth, 1000)
            for query, (docs, scores) in zip(missing, self._base.rank(missing, deeper), strict=True):
                self._rankings[query] = deeper, docs, scores
        return [
            Ranking(docs[:depth], scores[:depth])
            for _, docs, scores in map(self._rankings.__getitem__, queries)
        ]


class Trial:
    def __init__(self, setting: Setting, learner: LearnerName, user: User, seed: int) -> None:
        self._setting, self._user, self._index = setting, user, setting.index
        self._queries, self._truth, self._traffic = setting.cast(user, seed)
        # Apart, or a learner that explores would meet another change of intent than one that does not.
        self._noise, self._intents = np.random.default_rng([seed, 2]), np.random.default_rng([seed, 4])
        self._explores = setting.simulation.explore and learner == "debiased"
        # The sirchmunk model is recognised by its type, so it cannot be wrapped for its own learner.
        own_model = learner == "sirchmunk" and isinstance(setting.base, SirchmunkModel)
        self._base: StaticRanker = setting.base if own_model else Remembered(setting.base)
        self._static = padded(
            [docs for docs, _ in self._base.rank(self._queries.texts, REORDERED)], REORDERED
        )
        self._changed = np.zeros(len(self._queries.texts), np.bool_)
        self.knowledge = Knowledge(LEARNERS[learner]())
        self.weights: Weights | None = None
        self.ranker = LearntRanker(None, self._index)

    def run(self, record: Callable[[Pages], None] | None = None) -> Outcome:
        settings, counts = self._setting.simulation, Counter[str]()
        days, curve, shown = [0], [self._quality(self._static, None)], []
        final = self._static[:, :CUTOFF]
        for day, count in enumerate(daily_pages(settings), 1):
            if day == self._user.intent_change:
                self._change_intent()
            visits = self._traffic.day(count, self._display(), self._truth)
            pages = self._traffic.log(visits, day - 1, lambda docs: self._index.ids(docs).to_list())
            if record:
                record(pages)
            counts.update(self.knowledge.observe(pages, self._index, self._setting.feedback))
            self.weights = self.knowledge.publish(self._index, self._setting.feedback)
            self.ranker = LearntRanker(self.weights, self._index, version=day)
            shown.append(self._shown_quality(visits))
            if (settings.days - day) % -(-settings.days // _CURVE_POINTS) == 0:
                final = padded(
                    [docs for docs, _ in self.ranker.rank(self._queries.texts, self._base, CUTOFF)], CUTOFF
                )
                days.append(day)
                curve.append(self._quality(final, _mean(np.concatenate(shown))))
                shown = []
        logged = len(self._queries.popularity)
        tops = zip(self._static[:logged, :CUTOFF].tolist(), final[:logged].tolist(), strict=True)
        alarms = sum(any(falls([doc for doc in before if doc >= 0], after)) for before, after in tops)
        return Outcome(days, curve, self._bound(best=False), self._bound(best=True), dict(counts), alarms)

    def _display(self) -> Callable[[Ints], Array]:
        width = 2 * self._setting.simulation.page_size
        texts = self._queries.texts[: len(self._queries.popularity)]
        if not self._explores:
            return padded([docs for docs, _ in self.ranker.rank(texts, self._base, width)], width).__getitem__
        found = self.ranker.with_noise(texts, self._base, width)
        pool = max(width, *(len(noise) for _, noise in found))
        docs = padded([ranking.docs for ranking, _ in found], pool)
        scores = padded([ranking.scores for ranking, _ in found], pool, -np.inf)
        noises = padded([noise for _, noise in found], pool, 0.0)

        def explored(queries: Ints) -> Array:
            noisy = scores[queries] + noises[queries] * draw_noise(self._noise, len(queries), pool)
            return docs[queries[:, None], np.argsort(-noisy, axis=1)[:, :width]]

        return explored

    def _change_intent(self) -> None:
        topics, firsts = np.unique(self._queries.topics[: len(self._queries.popularity)], return_index=True)
        chosen = self._intents.permutation(len(topics))[: max(1, round(_CHANGED_SHARE * len(topics)))]
        self._truth = self._truth.changed(
            topics[chosen], self._static[firsts[chosen], :_CHANGED_DEPTH], self._intents
        )
        self._changed = np.isin(self._queries.topics, topics[chosen]) & (self._queries.groups == 0)

    def _shown_quality(self, visits: Visits) -> Floats:
        topics = self._queries.topics[visits.queries[visits.human]]
        return self._truth.ndcg(topics, self._truth.of_results(topics, visits.docs[visits.human, :CUTOFF]))

    def _bound(self, *, best: bool) -> Quality:
        docs = self._static
        if best:
            grades = self._truth.of_results(self._queries.topics, docs)
            docs = np.take_along_axis(docs, np.argsort(-grades, axis=1), axis=1)
        return self._quality(docs, None)

    def _quality(self, docs: Array, shown: float | None) -> Quality:
        """Without a figure for the pages shown, that of showing `docs` to everybody."""
        topics, popularity = self._queries.topics, self._queries.popularity
        values = self._truth.ndcg(topics, self._truth.of_results(topics, docs[:, :CUTOFF]))
        quality = {
            group: _mean(values[self._queries.groups == number]) for number, group in enumerate(GROUPS)
        }
        quality["changed"] = _mean(values[self._changed])
        quality["shown"] = float(values[: len(popularity)] @ popularity) if shown is None else shown
        return quality


def _mean(values: Floats) -> float | None:
    return float(values.mean()) if len(values) else None
