"""Which terms may be added to a query. Each tool has its own filters."""

from collections.abc import Collection, Iterator

import numpy as np

from irkit.analysis.stopwords import full_english_stopwords
from irkit.index.reader import Index
from irkit.stages.expansion.sample import Sample
from irkit.storage.arrays import Flags, Ints

_COMMON_SHARE = 0.1
_SMALL_COLLECTION = 100
_WITH_COMMON_TERMS = ("indri-rm3", "tfidf-rm3", "bo1", "kl")
_ALPHANUMERIC = np.array([chr(byte).isalnum() and byte < 128 for byte in range(256)])


def english_stop_terms(index: Index) -> Ints:
    numbers = index.find_terms(index.analyzer.terms(" ".join(full_english_stopwords())))
    return numbers[numbers >= 0]


class Candidates:
    def __init__(self, index: Index, method: str, stopwords: Collection[str]) -> None:
        self._index, self._method = index, method
        self._textbook = method not in ("indri-rm3", "anserini-rm3", "rocchio")
        stopped = english_stop_terms(index) if self._textbook else index.find_terms(list(stopwords))
        self._stopped = np.unique(np.append(stopped, -1))

    def filter(self, sample: Sample) -> tuple[Sample, str | None]:
        """The rows that pass, and if none does, the reason."""
        if len(sample.terms) == 0:
            return sample, "there is no feedback document with any words"
        kept = np.ones(len(sample.terms), np.bool_)
        for name, passes in self._tests(sample.terms):
            kept &= passes
            if not kept.any():
                return sample.where(kept), f"the filter on {name} removed every remaining term"
        return sample.where(kept), None

    def _tests(self, terms: Ints) -> Iterator[tuple[str, Flags]]:
        index, method = self._index, self._method
        yield "stop words", self._stopped.take(self._stopped.searchsorted(terms), mode="clip") != terms
        if method not in _WITH_COMMON_TERMS and index.size > _SMALL_COLLECTION:
            documents = index.size - (0 if self._textbook else index.statistics.empty_documents)
            yield "terms in over a tenth of the documents", index.df[terms] / documents <= _COMMON_SHARE
        if self._textbook:
            return
        data, offsets = index.packed_terms(terms)
        if method != "indri-rm3":
            characters = np.add.reduceat(data & 0xC0 != 0x80, offsets[:-1], dtype=np.int64)
            yield "length (2 to 20 characters)", (characters >= 2) & (characters <= 20)
        if method != "rocchio":
            yield "characters (a-z and 0-9)", np.logical_and.reduceat(_ALPHANUMERIC[data], offsets[:-1])
