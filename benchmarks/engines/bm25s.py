"""bm25s with its Numba backend. Its index holds ready-made scores."""

from typing import Any

import bm25s
import Stemmer
from bm25s.numba import retrieve_utils

from benchmarks.worker import Search, Topics, read_corpus

ANALYSIS = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}


def build(corpus: str, index: str) -> None:
    model = bm25s.BM25(k1=0.9, b=0.4, backend="numba")
    model.index(bm25s.tokenize([text for _, text in read_corpus(corpus)], **ANALYSIS), show_progress=False)
    model.save(index)


def searchers(index: str, job: str) -> dict[str, Search]:
    retrieve_utils._retrieve_internal_jitted_serial.enable_caching()  # or every process compiles for seconds
    model = bm25s.BM25.load(index)

    def search(topics: Topics, depth: int) -> Any:
        tokens = bm25s.tokenize(list(topics.values()), return_ids=False, **ANALYSIS)
        return model.retrieve(tokens, k=depth, n_threads=1, show_progress=False)

    return {"": search}


def top_ids(results: Any) -> list[list[str]]:
    return results.documents[:, :10].astype(str).tolist()  # a passage's id is its line number
