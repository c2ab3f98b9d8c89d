"""The daily update of (term, document) weights."""

import numpy as np
from msgspec import Struct, field

from irkit.clicks.names import Names, compacted, numbered, positions
from irkit.clicks.observations import Observations, summed
from irkit.clicks.seeds import HIGHEST, LOWEST, Seed
from irkit.clicks.settings import FeedbackSettings, SirchmunkSettings
from irkit.clicks.sirchmunk.labels import Contents, separating_terms
from irkit.clicks.sirchmunk.weights import TermWeights
from irkit.clicks.sirchmunk.window import WINDOW_DAYS, Day, Signals, Window, pair_keys, split_keys
from irkit.index.reader import Index
from irkit.storage.arrays import Array, Flags, Floats, Ints

WEEKLY_RATIO = 0.1
_CONFIDENT = 100  # impressions
_KEPT_DAILY = 0.9  # of a weight's distance from 1, while it decays


class Pairs(Struct):
    keys: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    weights: Floats = field(default_factory=lambda: np.empty(0))
    smoothed: Floats = field(default_factory=lambda: np.empty(0))
    bounded: Flags = field(default_factory=lambda: np.empty(0, np.bool_))  # at a bound when last it moved

    def updated(self, keys: Ints, deltas: Floats, settings: SirchmunkSettings) -> "Pairs":
        """After one day on which these pairs had evidence."""
        pairs = self.including(keys)
        rows = pairs.keys.searchsorted(keys)
        docs = split_keys(pairs.keys)[1]
        if settings.damp_winners:
            room = 1 - pairs.total_gains(docs)[rows] / settings.max_gain
            deltas = np.where(deltas > 0, deltas * room.clip(0), deltas)
        moved = pairs.weights[rows]
        pairs.decay(1)
        pairs.smoothed[rows] = settings.smoothing * deltas + (1 - settings.smoothing) * pairs.smoothed[rows]
        pairs.weights[rows] = (moved * (1 + pairs.smoothed[rows])).clip(LOWEST, HIGHEST)
        pairs.bounded[rows] = np.isin(pairs.weights[rows], (LOWEST, HIGHEST))
        totals = pairs.total_gains(docs)
        over = (totals > settings.max_gain) & (pairs.weights > 1)
        pairs.weights[over] = 1 + (pairs.weights[over] - 1) * settings.max_gain / totals[over]
        return pairs

    def decay(self, days: int) -> None:
        self.weights[self.bounded] = 1 + (self.weights[self.bounded] - 1) * _KEPT_DAILY**days

    def total_gains(self, docs: Ints) -> Array:
        return np.bincount(docs, (self.weights - 1).clip(0))[docs]

    def including(self, keys: Ints) -> "Pairs":
        """A copy that has these pairs too, new ones with the weight 1."""
        merged = np.union1d(self.keys, keys)
        pairs = Pairs(merged, np.ones(len(merged)), np.zeros(len(merged)), np.zeros(len(merged), np.bool_))
        rows = merged.searchsorted(self.keys)
        pairs.weights[rows], pairs.smoothed[rows], pairs.bounded[rows] = (
            self.weights,
            self.smoothed,
            self.bounded,
        )
        return pairs


class Sirchmunk(Struct, tag="sirchmunk"):
    """`settled` holds the weights before today's update, which is made anew while today's log still grows."""

    first_day: int | None = None
    today: int = 0
    vocabulary: list[str] = field(default_factory=list)
    window: Window = field(default_factory=Window)
    settled: Pairs = field(default_factory=Pairs)
    published: Pairs | None = None  # after today's update, if no page has come since

    def observe(self, seen: Observations, names: Names, index: Index, settings: FeedbackSettings) -> None:
        if self.first_day is None:
            self.first_day = self.today = seen.day
        for day in range(self.today, min(seen.day, self.today + WINDOW_DAYS)):
            self.settled = self.published or self._update(day, names, index, settings.sirchmunk)[0]
            self.published = None
        self.settled.decay(max(0, seen.day - self.today - WINDOW_DAYS))
        self.today, self.published = max(self.today, seen.day), None
        self.window.days.append(Day.of(seen))
        self.window.drop_before(self.today - WINDOW_DAYS + 1)

    def publish(
        self, seeds: list[Seed], names: Names, index: Index, settings: FeedbackSettings
    ) -> TermWeights:
        self.window.compact(names)
        pairs, signals = self._update(self.today, names, index, settings.sirchmunk)
        self.published = None if self.first_day is None else pairs
        if seeds:
            pairs = self._seeded(pairs, seeds, names, index)
        kept = pairs.weights != 1
        keys = pairs.keys[kept]
        evidence = np.zeros((3, len(keys)), np.float32)
        _, rows, sources = np.intersect1d(keys, signals.keys, assume_unique=True, return_indices=True)
        evidence[:, rows] = np.array([signals.impressions, signals.rate, signals.baseline])[:, sources]
        vocabulary, terms = compacted(self.vocabulary, split_keys(keys)[0])
        ids, docs = compacted(names.docs, split_keys(keys)[1])
        weeks = 0 if self.first_day is None else (self.today - self.first_day) // 7
        ratio = min(WEEKLY_RATIO * (weeks + 1), settings.sirchmunk.max_ratio)
        return TermWeights(names.analyzer, ratio, vocabulary, ids, terms, docs, pairs.weights[kept], evidence)

    def _update(
        self, day: int, names: Names, index: Index, settings: SirchmunkSettings
    ) -> tuple[Pairs, Signals]:
        signals = self.window.signals(day, names, self.vocabulary)
        terms, docs = split_keys(signals.keys)
        ids, among_ids = compacted(names.docs, docs)
        indexed_docs = index.find_documents(ids)[among_ids]
        contents = Contents.of(indexed_docs, index)
        matched = contents.has(index.find_terms(self.vocabulary)[terms], indexed_docs)
        confidence = np.minimum(1, signals.impressions / _CONFIDENT)
        deltas = (signals.rate - signals.baseline) * confidence * settings.step
        keys, changes = signals.keys[matched], deltas[matched]
        if settings.labels:
            rows, found, separation = separating_terms(signals, indexed_docs, contents, index)
            distinct, found = np.unique(found, return_inverse=True)
            found = numbered(self.vocabulary, index.terms(distinct), positions(self.vocabulary))[found]
            labelled, (total, count) = summed(
                pair_keys(found, docs[rows]), deltas[rows] * np.abs(separation), np.ones(len(rows))
            )
            indirect = ~np.isin(labelled, keys)  # a pair's own clicks outrank what a label suggests
            keys = np.concatenate([keys, labelled[indirect]])
            changes = np.concatenate([changes, (total / count)[indirect]])
        return self.settled.updated(keys, changes, settings), signals

    def _seeded(self, pairs: Pairs, seeds: list[Seed], names: Names, index: Index) -> Pairs:
        rows = [(term, seed) for seed in seeds for term in sorted(set(index.analyzer.terms(seed.query)))]
        terms = numbered(self.vocabulary, (term for term, _ in rows), positions(self.vocabulary))
        keys = pair_keys(terms, names.number_docs([seed.doc for _, seed in rows]))
        keys, (total, count) = summed(keys, np.array([seed.weight for _, seed in rows]), np.ones(len(rows)))
        pairs = pairs.including(keys)
        at = pairs.keys.searchsorted(keys)
        pairs.weights[at] = (pairs.weights[at] * total / count).clip(LOWEST, HIGHEST)
        return pairs
