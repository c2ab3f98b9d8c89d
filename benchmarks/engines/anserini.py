"""Anserini's own search program, run file included, in a virtual machine that stays warm."""

import os
import sys
from pathlib import Path
from typing import Any

from benchmarks.worker import Search, Topics, write_topics

WARMS_SLOWLY = True
JVM_OPTIONS = ["--add-modules=jdk.incubator.vector", "-XX:+UseParallelGC"]
INDEXER, SEARCHER = "io.anserini.index.IndexCollection", "io.anserini.search.SearchCollection"
MODELS = {"bm25": ["-bm25"], "rm3": ["-bm25", "-rm3"]}


def java(home: Path) -> list[Any]:
    return [home / "jdk/bin/java", *JVM_OPTIONS, "-cp", home / "anserini.jar"]


def index_arguments(documents: Path, index: Path, *, forward: bool) -> list[Any]:
    contents = ["-optimize", "-storePositions", "-storeDocvectors"] * forward
    return ["-collection", "JsonCollection", "-input", documents, "-index", index, "-threads", 1, *contents]


def search_arguments(index: str | Path, topics: Path, run: Path, job: str, depth: int = 1000) -> list[str]:
    files = ["-index", index, "-topics", topics, "-topicReader", "TsvInt", "-output", run]
    return [str(word) for word in [*files, "-threads", 1, "-hits", depth, *MODELS[job]]]


def java_class(name: str) -> Any:
    import jnius_config

    if not jnius_config.vm_running:
        home = Path(sys.prefix).parent
        os.environ["JAVA_HOME"] = str(home / "jdk/lib/jvm")
        jnius_config.set_options(*JVM_OPTIONS)
        jnius_config.set_classpath(str(home / "anserini.jar"))
    from jnius import autoclass

    return autoclass(name)


def searchers(index: str, job: str) -> dict[str, Search]:
    program, run = java_class(SEARCHER), Path(index).with_suffix(".run")

    def search(topics: Topics, depth: int) -> Any:
        program.main(search_arguments(index, write_topics(run.with_suffix(".tsv"), topics), run, job, depth))
        return topics, run

    return {"": search}


def top_ids(results: Any) -> list[list[str]]:
    topics, run = results
    rankings: dict[str, list[str]] = {topic: [] for topic in topics}
    for topic, _, name, *_ in map(str.split, run.read_text(encoding="utf-8").splitlines()):
        rankings[topic].append(name)
    return [ids[:10] for ids in rankings.values()]
