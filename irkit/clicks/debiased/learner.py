"""From days of impressions and clicks to a ranking function, and evidence about each query's results."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from irkit.clicks.debiased import evidence
from irkit.clicks.debiased.behaviour import Behaviour
from irkit.clicks.debiased.evidence import Cells, Day, added, docs_of, pair_keys, queries_of, with_queries
from irkit.clicks.debiased.function import RankingFunction
from irkit.clicks.debiased.intent import intent_starts
from irkit.clicks.debiased.sketches import WIDTH, rewritten, sketches_of
from irkit.clicks.debiased.training import train
from irkit.clicks.debiased.weights import QueryWeights
from irkit.clicks.debiased.wording import directed_terms, unmarked
from irkit.clicks.forgetting import Unwanted
from irkit.clicks.names import Names, compacted, query_key
from irkit.clicks.observations import CONTEXTS, Observations, summed
from irkit.clicks.seeds import Seed
from irkit.clicks.settings import FeedbackSettings
from irkit.index.reader import Index
from irkit.stages.features import Features
from irkit.storage.arrays import Array, Flags, Floats, Ints, offsets_of

_FORGOTTEN = 0.02  # of one impression
_BAIT_EXCESS, _PRIOR_CLICKS = (0.1, 0.35), 3.0
_SEED_LOG_ODDS, _SEED_PRECISION = 4.0, 3.0
_FORMAT_1_CONTEXTS = np.array([0, 1, 1, 2])  # it also told a result between clicks from one after them


class _Queries(NamedTuple):
    """The wordings, grouped by their directed terms."""

    groups: Ints  # by wording
    directed: list[str]
    texts: list[str]  # each group's most frequent wording
    common: Flags


class Debiased(Struct, tag="debiased", omit_defaults=True):
    """The counts of each day, by wording. Nothing else is needed to learn the next version."""

    days: list[Day] = field(default_factory=list)  # in order
    sketches: Array = field(default_factory=lambda: np.empty((0, WIDTH), np.uint8))  # by document
    fingerprint: str = ""  # of the index that the sketches were last checked against
    analyzer: str = ""  # that made them
    model: Behaviour | None = None
    function: RankingFunction | None = None
    informative: bool = True
    # Format 1 held one faded sum, which is read as the counts of its last day.
    day: int = 0
    keys: Ints | None = None
    counts: Array | None = None

    def __post_init__(self) -> None:
        if self.keys is not None and self.counts is not None:
            bands, contexts = np.divmod(self.keys & evidence.SLOT_MASK, len(_FORMAT_1_CONTEXTS))
            keys = self.keys & ~evidence.SLOT_MASK | bands * CONTEXTS + _FORMAT_1_CONTEXTS[contexts]
            counts = np.zeros((evidence.ROWS, len(keys)), np.float32)
            counts[: evidence.BOUNCES + 1] = self.counts[:3]
            self.days = [Day(self.day, *added([Day(self.day, keys, counts)], [1.0]))] if len(keys) else []
            self.day, self.keys, self.counts = 0, None, None

    def observe(self, seen: Observations, names: Names, index: Index, settings: FeedbackSettings) -> None:
        self._follow_documents(names, index)
        new, days = Day.of(seen), {day.day: day for day in self.days}
        days[new.day] = Day(new.day, *added([days[new.day], new], [1.0, 1.0])) if new.day in days else new
        self.days = [days[day] for day in sorted(days)]

    def forget(self, unwanted: Unwanted, names: Names) -> bool:
        """Remove the evidence about these queries, documents and days, and the names left unused."""
        queries, docs, before = unwanted.queries(names.texts), unwanted.docs(names.docs), self._cells
        gone = unwanted.days([day.day for day in self.days])
        self.days = [day for day, is_gone in zip(self.days, gone, strict=True) if not is_gone]
        if queries.any() or docs.any():
            self._drop(lambda keys: queries[queries_of(keys)] | docs[docs_of(keys)])
        if removed := bool(self._cells < before or queries.any() or docs.any()):
            self._drop_unused_names(names)
        return removed

    def publish(
        self,
        seeds: list[Seed],
        names: Names,
        features: Features,
        settings: FeedbackSettings,
        common: Callable[[Sequence[str]], Flags],
    ) -> QueryWeights:
        """`common` says which wordings enough sessions asked."""
        index, today = features.index, self.days[-1].day if self.days else 0
        fading = {day.day: 0.5 ** ((today - day.day) / settings.debiased.half_life) for day in self.days}
        self.days = [
            day.where(day.counts[evidence.SHOWN] * fading[day.day] >= _FORGOTTEN) for day in self.days
        ]
        self._follow_documents(names, index)
        self._drop_unused_names(names)
        seed_queries = names.number_wordings([seed.query for seed in seeds], index.analyzer)
        seed_docs = names.number_docs([seed.doc for seed in seeds])
        self._follow_documents(names, index)
        queries = self._queries(names, index, common)
        pairs, columns = self._evidence(queries, fading, index.find_documents(names.docs), features, settings)
        seeded = np.isin(np.arange(len(queries.texts)), queries.groups[seed_queries])
        if seeds:
            lent = np.outer(
                [_SEED_LOG_ODDS, _SEED_PRECISION, 0, 0, 0], np.log([seed.weight for seed in seeds])
            )
            keys = np.concatenate([pairs, pair_keys(queries.groups[seed_queries], seed_docs)])
            pairs, columns = summed(keys, *np.hstack([columns, lent]))
        return self._weights(pairs, columns, queries, seeded, names, index)

    @property
    def _cells(self) -> int:
        return sum(len(day.keys) for day in self.days)

    def _drop(self, is_gone: Callable[[Ints], Flags]) -> None:
        self.days = [day.where(~is_gone(day.keys)) for day in self.days]

    def _follow_documents(self, names: Names, index: Index) -> None:
        """Sketch the documents that are new, and drop the evidence about those that have been rewritten."""
        known = len(self.sketches)
        if self.fingerprint != index.fingerprint:
            now = sketches_of(index, index.find_documents(names.docs[:known]))
            changed = rewritten(self.sketches, now, self.analyzer != names.analyzer)
            self._drop(lambda keys: np.append(changed, False).take(docs_of(keys), mode="clip"))
            stale = changed | (self.sketches[:, 0] == 0) | (self.analyzer != names.analyzer)
            self.sketches = np.where((stale & (now[:, 0] > 0))[:, None], now, self.sketches)
            self.fingerprint, self.analyzer = index.fingerprint, names.analyzer
        if known < len(names.docs):
            self.sketches = np.vstack(
                [self.sketches, sketches_of(index, index.find_documents(names.docs[known:]))]
            )

    def _drop_unused_names(self, names: Names) -> None:
        self.days = [day for day in self.days if len(day.keys)]
        queries, docs = np.zeros(len(names.texts), np.bool_), np.zeros(len(names.docs), np.bool_)
        for day in self.days:
            queries[queries_of(day.keys)] = docs[docs_of(day.keys)] = True
        if not queries.all():
            names.keep_queries(np.flatnonzero(queries))
            numbers = queries.cumsum() - 1
            self.days = [
                Day(day.day, with_queries(day.keys, numbers[queries_of(day.keys)]), day.counts)
                for day in self.days
            ]
        # Documents keep their numbers, which the filters' history shares.
        names.docs = [
            name if is_used else "" for name, is_used in zip(names.docs, docs.tolist(), strict=True)
        ]
        self.sketches[~docs[: len(self.sketches)]] = 0

    def _queries(self, names: Names, index: Index, common: Callable[[Sequence[str]], Flags]) -> _Queries:
        """Groups are numbered in the order of their terms, so the order of the log does not matter."""
        keys = [" ".join(directed_terms(text, index.analyzer)) for text in names.texts]
        numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
        groups, is_common = np.array([numbers[key] for key in keys], np.int64), common(names.texts)
        shown = np.zeros(len(keys))
        for day in self.days:
            shown += np.bincount(queries_of(day.keys), day.counts[evidence.SHOWN], len(keys))
        order = np.lexsort((-shown, ~is_common, groups))
        leading = order[np.diff(groups[order], prepend=-1) > 0]
        return _Queries(groups, list(numbers), [names.texts[row] for row in leading], is_common[leading])

    def _evidence(
        self,
        queries: _Queries,
        fading: dict[int, float],
        docs: Ints,
        features: Features,
        settings: FeedbackSettings,
    ) -> tuple[Ints, Floats]:
        """Fit the model. Returns the pairs, and for each the columns of `QueryWeights` from `log_odds` on."""
        fades = [fading[day.day] for day in self.days]
        cells = _without_bait(Cells.of(*added(self.days, fades, queries.groups)))
        totals = np.array([day.counts[evidence.SHOWN].sum() for day in self.days]) * fades
        steadiness = float(totals @ fades / max(totals.sum(), 1e-9))
        self.model, self.function, self.informative = train(
            cells, queries.texts, docs, features, settings.debiased.eta, steadiness
        )
        if not self.informative:
            return np.empty(0, np.int64), np.empty((5, 0))
        if (starts := intent_starts(self.days, queries.groups, cells, self.model)[queries.groups]).any():
            current = [day.where(starts[queries_of(day.keys)] <= day.day) for day in self.days]
            cells = _without_bait(Cells.of(*added(current, fades, queries.groups)))
        counts = map(cells.total, (cells.shown, cells.clicks))
        return cells.keys, np.array([self.model.log_odds(cells), *self.model.degrees(cells), *counts])

    def _weights(
        self, pairs: Ints, columns: Floats, queries: _Queries, seeded: Flags, names: Names, index: Index
    ) -> QueryWeights:
        used, used_docs = np.unique(queries_of(pairs)), np.unique(docs_of(pairs))
        texts, owners = compacted(queries.texts, queries_of(pairs))
        ids, docs = compacted(names.docs, docs_of(pairs))
        directed = [queries.directed[query] for query in used]
        log_odds, excess, precision, shown, clicks = columns.astype(np.float32)
        return QueryWeights(
            Names(names.analyzer, texts, [query_key(unmarked(terms.split())) for terms in directed], ids),
            offsets_of(np.bincount(owners, minlength=len(texts))),
            docs,
            log_odds,
            excess,
            precision,
            shown,
            clicks,
            common=queries.common[used],
            seeded=seeded[used],
            directed=directed,
            function=self.function,
            boldness=self.model.boldness if self.model else 0.0,
            is_doubtful=bool(self.function and self.model and self.model.is_doubtful),
            sketches=self.sketches[used_docs],
            fingerprint=index.fingerprint,
        )


def _without_bait(cells: Cells) -> Cells:
    """A result that most users leave at once is bait, so its few longer clicks are doubted too."""
    quick, satisfied = cells.total(cells.counts[evidence.BOUNCES]), cells.total(cells.clicks)
    usual = (quick.sum() + 1) / (quick.sum() + satisfied.sum() + 10)
    excess = (quick - usual * (quick + satisfied)) / (quick + satisfied + _PRIOR_CLICKS) / (1 - usual)
    cells.counts[evidence.CLICKS :] *= np.interp(excess, _BAIT_EXCESS, (1, 0))[cells.pairs]
    return cells
