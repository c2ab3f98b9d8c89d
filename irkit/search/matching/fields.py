"""BM25F's count: the weighted sum of a match's counts in each field, normalised by the field's length."""

import numpy as np

from irkit.jit import kernel, unsigned
from irkit.query.tree import Match
from irkit.scoring.scorer import Scorer
from irkit.search.matching import extents as operations
from irkit.search.matching.lists import Counts, find
from irkit.search.matching.matcher import Matcher
from irkit.storage.arrays import Floats, Ints


def pooled_counts(matcher: Matcher, scorer: Scorer, match: Match) -> Counts:
    statistics, b = matcher.index.statistics, scorer.b
    extents = matcher.extents(match)
    totals = np.zeros(len(extents.docs))
    rest = operations.count(extents).counts if scorer.weighs_rest else None

    def add(rows: Ints, counts: Floats, lengths: Floats, weight: float, total_length: int) -> None:
        _add(rows, counts, lengths, weight, b, max(total_length, 1) / statistics.documents, totals)

    for name, weight in scorer.field_weights.items():
        if weight or rest is not None:
            docs, counts = operations.count_within(extents, matcher.field(name).extents)
            rows = find(extents.docs, docs)
            add(rows, counts, matcher.field_lengths(name, docs), weight, statistics.field_lengths[name])
            if rest is not None:
                rest[rows] -= counts
    if rest is not None:  # named fields that nest take their words away twice
        lengths = matcher.index.lengths[extents.docs].astype(np.float64)
        for name in scorer.field_weights:
            lengths -= np.minimum(lengths, matcher.field_lengths(name, extents.docs))
        named = sum(statistics.field_lengths[name] for name in scorer.field_weights)
        add(np.arange(len(rest)), np.maximum(rest, 0), lengths, 1.0, statistics.length - named)
    kept = (totals != 0).nonzero()[0]
    return Counts(extents.docs.take(kept), totals.take(kept))


@kernel
def _add(
    rows: Ints, counts: Floats, lengths: Floats, weight: float, b: float, average: float, totals: Floats
) -> None:
    for index in range(len(rows)):
        normaliser = 1 - b + b * max(lengths[index], 1) / average
        totals[unsigned(rows[index])] += weight * counts[index] / normaliser
