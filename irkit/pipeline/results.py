"""Results as the user's own functions see them, and as runs."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from irkit.formats.runs import Run
from irkit.index.reader import Index
from irkit.search.hits import NO_HITS, Hits
from irkit.storage.arrays import Array, Floats, offsets_of


class Results:
    """One query's results, best first. The arrays are copies, so a function may change them."""

    def __init__(self, index: Index, hits: Hits, likelihoods: bool) -> None:
        self._index, self._docs = index, hits.docs
        self.numbers = hits.docs.astype(np.int64)  # for `index.lengths` and `index.document`
        self.scores = hits.scores.copy()
        self.likelihoods = likelihoods  # whether the scores are log-probabilities

    @cached_property
    def ids(self) -> list[str]:
        return self._index.ids(self._docs).to_list()

    def __len__(self) -> int:
        return len(self._docs)

    def __repr__(self) -> str:
        return f"<Results: {len(self):,}, starting with {', '.join(self.ids[:3]) or 'none'}>"


def run_of(index: Index, topics: list[str], rankings: Sequence[Hits], tag: str = "") -> Run:
    parts = rankings or [NO_HITS]
    return Run(
        topics,
        offsets_of([len(hits.docs) for hits in rankings]),
        index.ids(np.concatenate([hits.docs for hits in parts])),
        np.concatenate([hits.scores for hits in parts]),
        tag,
    )


def scores_in(hits: Hits, docs: Array) -> Floats:
    """Each document's score among the results, or minus infinity."""
    if not len(hits.docs):
        return np.full(len(docs), -np.inf)
    order = hits.docs.argsort()
    rows = order.take(hits.docs.searchsorted(docs, sorter=order), mode="clip")
    return np.where(hits.docs[rows] == docs, hits.scores[rows], -np.inf)
