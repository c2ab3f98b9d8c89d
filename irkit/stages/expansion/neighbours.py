"""Smoothing the top scores over similar documents, which tend to be relevant together."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from irkit.jit import kernel
from irkit.search.engine import Engine
from irkit.search.explanation import Explanation
from irkit.search.hits import Hits
from irkit.stages.expansion.settings import Neighbours
from irkit.stages.expansion.similarity import Profiles, cosines_of
from irkit.storage.arrays import Floats

_OWN_AFFINITY = 0.01  # a document that resembles no other keeps its score
_DOWNWARD = 0.5  # worse neighbours count for less: the one right answer often has only those
_NEIGHBOURS_SHOWN = 8


class Smoother:
    """Scores stay within the pool's range, so the pool stays ahead of the rest at any depth."""

    def __init__(self, engine: Engine, settings: Neighbours) -> None:
        self._engine, self.settings = engine, settings
        self._profiles = Profiles(engine.index)

    def smooth(self, rankings: Sequence[Hits]) -> list[Hits]:
        """The rankings must have been searched for to the depth of the pool at least."""
        pools = list(map(self._pool, rankings))
        profiles = iter(self._profiles.of([doc for pool in pools for doc in pool.docs.tolist()]))
        return [
            self._smooth(hits, pool, list(islice(profiles, len(pool.docs))))
            for hits, pool in zip(rankings, pools, strict=True)
        ]

    def _smooth(self, hits: Hits, pool: Hits, profiles: list[bytes]) -> Hits:
        size = len(pool.docs)
        if size < 2:
            return hits
        scores, _ = self._smoothed(pool, cosines_of(profiles))
        pool = self._engine.best([pool._replace(scores=scores)], size)
        return Hits._make(
            None if top is None or column is None else np.concatenate([top, column[size:]])
            for top, column in zip(pool, hits, strict=True)
        )

    def explain(self, hits: Hits, doc: int, own: Explanation) -> Explanation:
        pool = self._pool(hits)
        if doc not in pool.docs or len(pool.docs) < 2:
            return own
        row, cosines = pool.docs.tolist().index(doc), cosines_of(self._profiles.of(pool.docs.tolist()))
        scores, masses = self._smoothed(pool, cosines)
        near = cosines[row] + cosines[:, row]
        shares = self.settings.weight * np.array(list(map(_affinity, near))) / masses[row]
        shares[row:] *= _DOWNWARD
        others = (-shares).argsort(kind="stable")[: np.count_nonzero(shares)]
        shown, rest = others[:_NEIGHBOURS_SHOWN], others[_NEIGHBOURS_SHOWN:]
        parts = [own._replace(weight=1 - shares.sum())]
        for other, name in zip(shown, self._engine.index.ids(pool.docs[shown]).to_list(), strict=True):
            details = f"cosine {near[other]:.3f}"
            parts.append(Explanation(f"neighbour {name}", pool.scores[other], details, shares[other]))
        if len(rest):
            mean = float(np.average(pool.scores[rest], weights=shares[rest]))
            parts.append(Explanation(f"{len(rest)} more neighbours", mean, weight=shares[rest].sum()))
        return Explanation(f"smoothed over the top {len(scores)}", float(scores[row]), children=tuple(parts))

    def _pool(self, hits: Hits) -> Hits:
        return hits.take(slice(np.count_nonzero(hits.scores[: self.settings.docs] > -np.inf)))

    def _smoothed(self, pool: Hits, cosines: Floats) -> tuple[Floats, Floats]:
        """The new scores, and each document's sum of affinities."""
        pulls, masses = np.zeros(len(cosines)), np.full(len(cosines), _OWN_AFFINITY)
        _add_pulls(cosines, pool.scores, pulls, masses)
        # A score that fell to the last could tie with documents beyond the pool, unseen by a shallow search.
        floors = np.minimum(pool.scores, np.nextafter(pool.scores[-1], np.inf))
        return np.maximum(pool.scores + self.settings.weight * pulls / masses, floors), masses


@kernel
def _affinity(cosine: float) -> float:
    """The cube leaves little say to any but the nearest, with no need to sort them."""
    return cosine * cosine * cosine


@kernel
def _add_pulls(cosines: Floats, scores: Floats, pulls: Floats, masses: Floats) -> None:
    for doc in range(len(scores)):
        upward = mass = 0.0
        for better in range(doc):
            affinity = _affinity(cosines[doc, better])
            pull = affinity * (scores[better] - scores[doc])
            upward += pull
            mass += affinity
            pulls[better] -= _DOWNWARD * pull
            masses[better] += affinity
        pulls[doc] += upward
        masses[doc] += mass
