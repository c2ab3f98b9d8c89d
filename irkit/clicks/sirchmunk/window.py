"""Each day's signals, and the last few days' sum for each (term, document) against its baseline."""

from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from irkit.clicks.forgetting import Unwanted
from irkit.clicks.names import Names, numbered, positions
from irkit.clicks.observations import QUICK_SECONDS, Observations, summed
from irkit.storage.arrays import Array, Floats, Ints, concatenated_ranges, offsets_of

THRESHOLD = 20
_LONGEST_QUERY = 4  # longer ones share its bucket
_POPULARITY = (10, 100, 1000)  # pages in the window


def pair_keys(firsts: Array, docs: Array) -> Ints:
    return firsts.astype(np.int64) << 32 | docs


def split_keys(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> 32, keys & 0xFFFFFFFF


class Signals(NamedTuple):
    """The (term, document) pairs with enough impressions under queries that have the term."""

    keys: Ints
    impressions: Floats
    rate: Floats
    baseline: Floats
    extra_dwell: Floats  # mean dwell less that of all clicks; 0 where there is none


class Day(Struct):
    """For each (query, document): impressions, those at rank 1, positives, timed clicks and their seconds."""

    number: int
    keys: Ints
    totals: Array

    @staticmethod
    def of(seen: Observations) -> "Day":
        keys, groups = np.unique(pair_keys(seen.queries, seen.docs), return_inverse=True)
        clicks = seen.clicks
        positive = (clicks.dwell > QUICK_SECONDS) | ~clicks.returned
        columns = (positive, ~np.isnan(clicks.dwell), np.nan_to_num(clicks.dwell))
        totals = [np.bincount(rows, minlength=len(keys)) for rows in (groups, groups[seen.ranks == 0])]
        totals += [np.bincount(groups[clicks.rows], column, len(keys)) for column in columns]
        return Day(seen.day, keys, np.array(totals, np.float32))


class Window(Struct):
    days: list[Day] = field(default_factory=list)

    def forget(self, unwanted: Unwanted, names: Names) -> bool:
        """Whether anything went for another reason than its age."""
        numbers = [day.number for day in self.days]
        found = bool(unwanted.named_days(numbers).any())
        self.days = list(compress(self.days, ~unwanted.days(numbers)))
        queries, docs = unwanted.queries(names.texts), unwanted.docs(names.docs)
        for day in self.days if queries.any() or docs.any() else ():
            day_queries, day_docs = split_keys(day.keys)
            gone = queries[day_queries] | docs[day_docs]
            day.keys, day.totals = day.keys[~gone], day.totals[:, ~gone]
            found |= bool(gone.any())
        return found

    def compact(self, names: Names) -> None:
        queries = names.keep_queries(
            np.concatenate([np.empty(0, np.int64), *(day.keys >> 32 for day in self.days)])
        )
        for day, end in zip(self.days, np.cumsum([len(day.keys) for day in self.days]), strict=True):
            day.keys = pair_keys(queries[end - len(day.keys) : end], split_keys(day.keys)[1])

    def signals(self, today: int, names: Names, vocabulary: list[str], length: int) -> Signals:
        days = [day for day in self.days if 0 <= today - day.number < length and len(day.keys)]
        if not days:
            return Signals(np.empty(0, np.int64), *np.empty((4, 0)))
        totals = np.hstack([day.totals for day in days])
        recency = np.concatenate([np.full(len(day.keys), 1 - (today - day.number) / length) for day in days])
        keys, (count, pages, shown, positive, timed, dwell) = summed(
            np.concatenate([day.keys for day in days]), *totals[:2], *(totals[[0, 2, 3, 4]] * recency)
        )
        queries, docs = split_keys(keys)
        used, queries = np.unique(queries, return_inverse=True)
        term_lists = [names.keys[query].split() for query in used.tolist()]
        offsets = offsets_of(list(map(len, term_lists)))
        terms = numbered(vocabulary, chain.from_iterable(term_lists), positions(vocabulary))

        lengths = np.diff(offsets)
        popularity = np.digitize(np.bincount(queries, pages), _POPULARITY)
        buckets = (lengths.clip(max=_LONGEST_QUERY) * (len(_POPULARITY) + 1) + popularity)[queries]
        expected = shown * np.bincount(buckets, positive)[buckets] / np.bincount(buckets, shown)[buckets]
        extra_dwell = dwell - timed * dwell.sum() / max(timed.sum(), 1e-9)

        rows = np.repeat(np.arange(len(keys)), lengths[queries])
        by_term = pair_keys(terms[concatenated_ranges(offsets[queries], offsets[queries + 1])], docs[rows])
        keys, sums = summed(
            by_term, *(column[rows] for column in (count, shown, positive, expected, extra_dwell, timed))
        )
        enough = sums[0] >= THRESHOLD
        count, shown, positive, expected, extra_dwell, timed = sums[:, enough]
        return Signals(
            keys[enough], count, positive / shown, expected / shown, extra_dwell / timed.clip(1e-9)
        )
