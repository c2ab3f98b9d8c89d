"""The ranking function: a result's log-odds of being relevant, before any click on it is counted."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from irkit.clicks.merging import Scale
from irkit.storage.arrays import Floats, Ints

_STEEPNESS = 2.0  # log-odds in each unit of a query's scale, where no function says otherwise
_FLAT = 1e-9


class Prior(NamedTuple):
    """For some documents: the log-odds that the static scores stand for, and those after the function."""

    static: Floats
    learnt: Floats
    scores: Floats  # static; estimated for a document that is not among the top results
    unit: float  # of score, for each of log-odds


def static_prior(top_scores: Floats, rows: Ints, size: int) -> Prior:
    """Read log-odds off the static scores alone. The top results are `rows` of the `size` documents."""
    scale = Scale.of(top_scores)
    scores = np.full(size, scale.floor)
    scores[rows] = top_scores
    log_odds = _STEEPNESS * (scores - scale.top) / scale.unit
    return Prior(log_odds, log_odds, scores, scale.unit / _STEEPNESS)


class RankingFunction(Struct):
    """`intercept + weights · (features - 1)`, where 1 is the query's best score under a feature."""

    names: list[str]  # BM25 is the first
    intercept: float
    weights: Floats
    trust: float  # its share beside the static ranking, which grows with the log

    def prior(self, top_scores: Floats, rows: Ints, features: Floats) -> Prior:
        """Blend the function with any system's scores. The top results are `rows` of the features.

        The scores are put on the scale of BM25. Whatever the features cannot explain of them, such as a boost
        by date or a dense model's part, is kept in full: the function replaces only the rest.
        """
        bm25, slope = features[rows, 0], float(self.weights.sum())
        mean, spread, usual = top_scores.mean(), top_scores.std(), bm25.mean()
        size = max(abs(top_scores[0]), _FLAT)
        stretch = spread / bm25.std() if spread > _FLAT * size and bm25.std() > _FLAT else size
        scaled = usual + (top_scores - mean) / stretch
        levels = np.minimum(features[:, 0], scaled[-1])
        levels[rows] = scaled
        function = self.intercept + (features - 1) @ self.weights
        if np.abs(scaled - bm25).max() > _FLAT:
            centred = features[rows] - features[rows].mean(axis=0)
            explained = centred @ np.linalg.lstsq(centred, scaled - usual, rcond=1e-6)[0]
            function[rows] += slope * (scaled - usual - explained)
        static, scores = self.intercept + slope * (levels - 1), mean + (levels - usual) * stretch
        scores[rows] = top_scores
        return Prior(static, static + self.trust * (function - static), scores, stretch / slope)
