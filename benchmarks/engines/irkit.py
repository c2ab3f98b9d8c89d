"""irkit through its public API. Its indexes are built by the command: see Workspace.build."""

import logging
import tempfile
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

from numba.core.event import install_recorder

import irkit
from benchmarks.worker import Record, Search, Topics, read_topics, timed

logging.getLogger("irkit").setLevel(logging.ERROR)  # some queries match nothing in a small corpus

BM25, DIRICHLET = {"model": "bm25"}, {"model": "dirichlet", "mu": 1000}
SDM, FIELDS = {"dependence": "sequential"}, {"field_weights": {"title": 2, "body": 1}}
COMBINE, PASSAGES = "#combine({})", "#combine[passage20:10]({})"


def _batches(index: str, keys: dict[str, Any], template: str | None = None, threads: int = 1) -> Search:
    system = irkit.System(**keys)

    def search(topics: Topics, depth: int) -> Any:
        if template:
            topics = {topic: template.format(text) for topic, text in topics.items()}
        # Opened anew for each batch, so a timing pays for every checksum and for filling every cache.
        searcher = irkit.Searcher(irkit.Index(index), system, threads=threads, structured=bool(template))
        return searcher.search_batch(topics, depth)

    return search


def _singly(index: str) -> Search:
    searcher = irkit.Searcher(irkit.Index(index), irkit.System(**BM25), threads=1)
    return lambda topics, depth: [searcher.search(text, depth) for text in topics.values()]


def searchers(index: str, job: str) -> dict[str, Search]:
    if job == "single":
        return {"": _singly(index)}
    # A process loads the kernels that analyse batches only after much text. Loading is start-up, not search.
    _batches(index, BM25)(dict.fromkeys(map(str, range(400)), "warm up " * 100), 1)
    if job == "plug-in":
        import_module("benchmarks.plugin")
    variants: dict[str, tuple[Any, ...]] = {
        "bm25": {"": (BM25,)},
        "dirichlet": {"": (DIRICHLET,)},
        "sdm": {"": (BM25 | SDM,)},
        "rm3": {"": (BM25 | {"expansion": irkit.Expansion()},)},
        "threads": {"one thread": (BM25,), "two threads": (BM25, None, 2)},
        "fields": {"BM25": (BM25,), "BM25F": (BM25 | FIELDS,), "mixture": (DIRICHLET | FIELDS,)},
        "passages": {"#combine": (DIRICHLET, COMBINE), "passages": (DIRICHLET, PASSAGES)},
        "plug-in": {"built-in": (BM25,), "plug-in": ({"model": "plain_bm25"},)},
    }[job]
    return {name: _batches(index, *arguments) for name, arguments in variants.items()}


def timed_batch(search: Search, topics: Topics, depth: int) -> tuple[Any, dict[str, float]]:
    """Times a batch, and does so again if it had to compile a kernel that the warm-up did not need."""
    with install_recorder("numba:compile") as compilations:
        timing = timed(search, topics, depth)
    return timed(search, topics, depth) if compilations.buffer else timing


def top_ids(run: Any) -> list[list[str]]:
    return [[run.docs.get(row) for row in range(start, end)[:10]] for start, end in pairwise(run.offsets)]


def opening(index: str) -> dict[str, float]:
    """Seconds to open an index in a new process, imports aside."""
    opened, seconds = timed(irkit.Index, index)
    return seconds | {"passages": opened.size, "terms": len(opened.df)}


def search_sets(index: str, files: list[str]) -> None:
    """Runs BM25 on each file of topics through one searcher, for the sake of the memory that it takes."""
    searcher = irkit.Searcher(irkit.Index(index), irkit.System(**BM25), threads=1)
    for file in files:
        searcher.search_batch(read_topics(file), 1000)


def indexing(corpora: dict[str, str]) -> list[Record]:
    """Seconds to index each corpus, start-up aside: the better of two builds."""

    def build(corpus: str) -> None:
        irkit.build_index(corpus, Path(tempfile.mkdtemp(dir=scratch), "index"), store_text=False, threads=1)

    with tempfile.TemporaryDirectory() as scratch:
        timings = {name: [timed(build, corpus)[1] for _ in range(2)] for name, corpus in corpora.items()}
    return [{"variant": name} | min(pair, key=lambda t: t["wall"]) for name, pair in timings.items()]


def repeated_terms(index: str, words: list[str]) -> list[Record]:
    """Seconds for one query that has each of the words twice, and for one that has each 1,000 times."""
    models = {"BM25": (BM25,), "SDM": (BM25 | SDM,), "passages": (DIRICHLET, PASSAGES)}

    def timings() -> Iterator[Record]:
        for model, arguments in models.items():
            search = _batches(index, *arguments)
            search({"1": " ".join(words)}, 1000)
            for variant, times in {"twice": 2, "1,000 times": 1000}.items():
                yield {"model": model, "variant": variant} | timed(
                    search, {"1": " ".join(words * times)}, 1000
                )[1]

    return list(timings())
