"""Anserini's jar, index and SDM queries with Lucene's plain top-k collector, which is much faster."""

from typing import Any

from benchmarks.engines.anserini import java_class
from benchmarks.worker import Search, Topics

WARMS_SLOWLY = True


def searchers(index: str, job: str) -> dict[str, Search]:
    folder = java_class("org.apache.lucene.store.FSDirectory").open(
        java_class("java.io.File")(index).toPath()
    )
    reader = java_class("org.apache.lucene.index.DirectoryReader").open(folder)
    searcher = java_class("org.apache.lucene.search.IndexSearcher")(reader.getContext())
    searcher.setSimilarity(java_class("org.apache.lucene.search.similarities.BM25Similarity")(0.9, 0.4))
    analyzer = java_class("io.anserini.analysis.DefaultEnglishAnalyzer").newDefaultInstance()
    query = java_class("io.anserini.search.query.SdmQueryGenerator")().buildQuery

    def search(topics: Topics, depth: int) -> Any:
        return reader, [searcher.search(query("contents", analyzer, text), depth) for text in topics.values()]

    return {"": search}


def top_ids(results: Any) -> list[list[str]]:
    reader, rankings = results
    stored = reader.storedFields()
    return [[stored.document(hit.doc).get("id") for hit in found.scoreDocs[:10]] for found in rankings]
