"""PISA through pyterrier-pisa, with exact scores. No one of its algorithms is fastest on every set."""

from functools import partial
from typing import Any

import numpy as np
import pandas
import pyterrier
from pyterrier_pisa import PisaIndex, _pisathon

from benchmarks.worker import Search, Topics, read_corpus, read_topics

ALGORITHMS = ["block_max_maxscore", "maxscore", "block_max_wand"]


def _open(index: str) -> PisaIndex:
    return PisaIndex(index, text_field="text", stemmer="porter2", stops="lucene", threads=1)


def _search(retriever: Any, topics: Topics, depth: int) -> Any:
    """The call beneath `retriever.transform`, to spare PISA the cost of building a DataFrame."""
    columns = {"qidxs": np.int32, "docnos": object, "ranks": np.int32, "scores": np.float32}
    results = {f"result_{name}": np.empty(len(topics) * depth, kind) for name, kind in columns.items()}
    query = (retriever._ctxt, retriever.query_algorithm.value, list(enumerate(topics.values())))
    size = _pisathon.retrieve(*query, k=depth, threads=1, query_weighted=0, pretokenised=False, **results)
    return len(topics), results["result_qidxs"][:size], results["result_docnos"][:size]


def build(corpus: str, index: str) -> None:
    _open(index).index({"docno": name, "text": text} for name, text in read_corpus(corpus))
    _open(index).bm25()  # the first use of a scorer compresses the index for it


def searchers(index: str, job: str) -> dict[str, Search]:
    retriever = partial(_open(index).qld, mu=1000.0) if job == "dirichlet" else _open(index).bm25
    return {name: partial(_search, retriever(query_algorithm=name)) for name in ALGORITHMS}


def top_ids(results: Any) -> list[list[str]]:
    count, topics, ids = results
    return [part[:10].tolist() for part in np.split(ids, np.searchsorted(topics, range(1, count)))]


def index_and_search(corpus: str, index: str, topics: str, run: str) -> None:
    build(corpus, index)
    frame = pandas.DataFrame(read_topics(topics).items(), columns=["qid", "query"])
    pyterrier.io.write_results(_open(index).bm25().transform(frame), run)
