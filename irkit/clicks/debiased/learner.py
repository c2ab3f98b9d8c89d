"""From impressions and clicks to the evidence about each (query, document) pair."""

import numpy as np
from msgspec import Struct, field

from irkit.clicks.debiased.behaviour import Behaviour, Cells, fit_behaviour, slots_of
from irkit.clicks.debiased.information import is_informative
from irkit.clicks.debiased.weights import QueryWeights
from irkit.clicks.forgetting import Unwanted
from irkit.clicks.names import Names, compacted
from irkit.clicks.observations import Observations, summed
from irkit.clicks.seeds import Seed
from irkit.clicks.settings import FeedbackSettings
from irkit.index.reader import Index
from irkit.storage.arrays import Array, Floats, Ints, offsets_of

# A cell's key is its query, its document and its slot, in that order of bits.
_DOC_SHIFT, _QUERY_SHIFT = 7, 35
_SLOT_MASK, _DOC_MASK = (1 << _DOC_SHIFT) - 1, (1 << _QUERY_SHIFT - _DOC_SHIFT) - 1

_RECENT_HALF_LIFE = 1.5
_FORGOTTEN = 0.02  # of one impression
_SURE = 10.0  # the most log-odds that a pair can have
_FAVOURITE, _CHANGED = 3.0, 4.0  # log-odds
_FAVOURITE_APPEAL = 0.7
_BAIT_EXCESS, _PRIOR_CLICKS = (0.1, 0.35), 3.0
_SEED_LOG_ODDS, _SEED_PRECISION = 4.0, 3.0


class Debiased(Struct, tag="debiased"):
    """Each cell's fading impressions, satisfied clicks and bounces, then the same for the last days."""

    day: int = 0
    keys: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    counts: Array = field(default_factory=lambda: np.empty((6, 0), np.float32))
    pending: list[tuple[int, Ints, Array]] = field(default_factory=list)
    moments: Floats = field(default_factory=lambda: np.zeros(2))  # of all impressions' weights: sum, squares
    behaviour: Behaviour | None = None
    informative: bool = True

    def observe(self, seen: Observations, names: Names, index: Index, settings: FeedbackSettings) -> None:
        keys = _pair_keys(seen.queries, seen.docs) | slots_of(seen.ranks, seen.contexts)
        # A burst's impressions go with its clicks: alone they would sink a result that may be good.
        distinct, shown = np.unique(keys[~seen.suspect], return_counts=True)
        cells, bounces = distinct.searchsorted(keys[seen.clicks.rows]), seen.clicks.bounces
        clicks = (np.bincount(cells[kind], minlength=len(distinct)) for kind in (~bounces, bounces))
        self.pending.append((seen.day, distinct, np.array([shown, *clicks], np.float32)))
        if sum(len(keys) for _, keys, _ in self.pending) > max(2_000_000, len(self.keys)):
            self._merge(settings.debiased.half_life)

    def publish(
        self, seeds: list[Seed], names: Names, index: Index, settings: FeedbackSettings
    ) -> QueryWeights:
        self._merge(settings.debiased.half_life)
        queries = names.keep_queries(self.keys >> _QUERY_SHIFT).astype(np.int64)
        self.keys = queries << _QUERY_SHIFT | self.keys & (1 << _QUERY_SHIFT) - 1
        firsts = np.diff(self.keys >> _DOC_SHIFT, prepend=-1) > 0
        pairs = self.keys[firsts] & ~_SLOT_MASK
        cells = Cells(firsts.cumsum() - 1, self.keys & _SLOT_MASK, *self.counts[:2])
        steadiness = self.moments[1] / max(self.moments[0], 1e-9)
        self.informative = is_informative(cells.sample(), len(names.keys), steadiness)
        self.behaviour = behaviour = fit_behaviour(
            _without_bait(cells, self.counts[2]).sample(), settings.debiased.eta
        )
        change = _change_evidence(behaviour, cells, Cells(*cells[:2], *self.counts[3:5]))
        changed = (np.bincount(pairs >> _QUERY_SHIFT, change) > _CHANGED)[queries]
        self.counts[:3, changed] = self.counts[3:, changed]  # their users want something else now
        cells = _without_bait(cells, self.counts[2])
        log_odds = behaviour.log_odds(cells).clip(-_SURE, _SURE)
        columns = np.array([log_odds, *behaviour.levels(cells), *map(cells.total, self.counts[:2])])
        if not self.informative:
            pairs, columns = pairs[:0], columns[:, :0]
        if seeds:
            pairs, columns = _with_seeds(pairs, columns, seeds, names, index)
        return _weights(pairs, columns, names)

    def forget(self, unwanted: Unwanted, names: Names) -> bool:
        """The counts are sums over all days, and stand as evidence of the last."""
        gone = unwanted.queries(names.texts)[self.keys >> _QUERY_SHIFT]
        gone |= unwanted.docs(names.docs)[self.keys >> _DOC_SHIFT & _DOC_MASK] | unwanted.days([self.day])
        self.keys, self.counts = self.keys[~gone], self.counts[:, ~gone]
        return bool(gone.any())

    def _merge(self, half_life: float) -> None:
        today = max([self.day, *(day for day, _, _ in self.pending)])
        half_lives = np.repeat([half_life, min(half_life, _RECENT_HALF_LIFE)], 3)
        parts = [(self.day, self.keys, self.counts), *self.pending]
        keys = np.concatenate([keys for _, keys, _ in parts])
        order = np.argsort(keys, kind="stable")  # the parts are sorted, so this only merges them
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        counts = np.empty((6, len(starts)), np.float32)
        for row, days in enumerate(half_lives.tolist()):
            faded = [part[row % len(part)] * 0.5 ** ((today - day) / days) for day, _, part in parts]
            counts[row] = np.add.reduceat(np.concatenate(faded)[order], starts)
        fades = [0.5 ** (np.array([1, 2]) * (today - day) / half_life) for day, _, _ in parts]
        totals = [self.moments, *(float(part[0].sum()) for _, _, part in self.pending)]
        self.moments = np.sum([fade * total for fade, total in zip(fades, totals, strict=True)], axis=0)
        kept = counts[0] >= _FORGOTTEN
        self.day, self.keys, self.counts, self.pending = today, keys[order[starts[kept]]], counts[:, kept], []


def _pair_keys(queries: Array, docs: Array) -> Ints:
    return queries.astype(np.int64) << _QUERY_SHIFT | docs.astype(np.int64) << _DOC_SHIFT


def _without_bait(cells: Cells, bounces: Array) -> Cells:
    """A result that most users leave at once is bait, so its few longer clicks are doubted too."""
    quick, satisfied = cells.total(bounces), cells.total(cells.clicks)
    usual = (quick.sum() + 1) / (quick.sum() + satisfied.sum() + 10)
    excess = (quick - usual * (quick + satisfied)) / (quick + satisfied + _PRIOR_CLICKS) / (1 - usual)
    return cells._replace(clicks=cells.clicks * np.interp(excess, _BAIT_EXCESS, (1, 0))[cells.pairs])


def _change_evidence(behaviour: Behaviour, cells: Cells, recent: Cells) -> Floats:
    """For each pair that used to be relevant, the log-odds from the last few days that it no longer is."""
    earlier = cells._replace(shown=cells.shown - recent.shown, clicks=cells.clicks - recent.clicks)
    excess, precision = behaviour.levels(earlier)
    # A result that has only lately caught on has a low rate overall, and must not vouch for the old intent.
    favourites = (behaviour.log_odds(earlier) > _FAVOURITE) & (excess > (_FAVOURITE_APPEAL - 1) * precision)
    return np.where(favourites, -behaviour.log_odds(recent), 0)


def _with_seeds(
    pairs: Ints, columns: Floats, seeds: list[Seed], names: Names, index: Index
) -> tuple[Ints, Floats]:
    queries = names.number_queries([seed.query for seed in seeds], index.analyzer)
    keys = _pair_keys(queries, names.number_docs([seed.doc for seed in seeds]))
    logs = np.log([seed.weight for seed in seeds])
    evidence = np.outer([_SEED_LOG_ODDS, _SEED_PRECISION, 0, 0, 0], logs)
    return summed(np.concatenate([pairs, keys]), *np.hstack([columns, evidence]))


def _weights(pairs: Ints, columns: Floats, names: Names) -> QueryWeights:
    keys, queries = compacted(names.keys, pairs >> _QUERY_SHIFT)
    texts, _ = compacted(names.texts, pairs >> _QUERY_SHIFT)
    ids, docs = compacted(names.docs, pairs >> _DOC_SHIFT & _DOC_MASK)
    offsets = offsets_of(np.bincount(queries, minlength=len(keys)))
    return QueryWeights(Names(names.analyzer, texts, keys, ids), offsets, docs, *columns.astype(np.float32))
