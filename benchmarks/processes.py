"""The jobs that measure a whole process. Each yields records of raw figures."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.corpora import CHINESE_PASSAGES
from benchmarks.engines import anserini
from benchmarks.measure import Usage, announce, measure, median_of, megabytes
from benchmarks.timing import Cell
from benchmarks.worker import Record, read_topics, write_topics
from benchmarks.workspace import IRKIT, SETS, Workspace, cleared


def index(work: Workspace, system: str) -> Iterator[Record]:
    usage = work.build(system)
    yield usage.figures() | {"size": megabytes(work.index(system))}


def size(work: Workspace, system: str) -> Iterator[Record]:
    yield {"size": megabytes(work.indexed(system))}


def index_with_text(work: Workspace, system: str) -> Iterator[Record]:
    usage = work.irkit("build-index", "irkit-text", index_settings={"store_text": True})
    yield usage.figures() | {"size": megabytes(work.index("irkit-text"))}


def index_on_two_threads(work: Workspace, system: str) -> Iterator[Record]:
    yield work.irkit("build-index", "irkit-two-threads", threads=2).figures()


def chinese_indexing(work: Workspace, system: str) -> Iterator[Record]:
    corpora = {"English": work.leading(CHINESE_PASSAGES).corpus, "Chinese": work.reshaped("chinese").corpus}
    yield from work.call(system, "engines.irkit:indexing", corpora=corpora)[0]


def memory(work: Workspace, system: str) -> Iterator[Record]:
    arguments = {"index": work.indexed(system), "files": [work.topics(kind) for kind in SETS]}
    usages = (work.call(system, "engines.irkit:search_sets", **arguments)[1] for _ in range(2))
    yield min(usages).figures()  # the first may have compiled


def repeated_terms(work: Workspace, system: str) -> Iterator[Record]:
    arguments = {"index": work.indexed(system), "words": ["server", "message", "data"]}
    yield from work.call(system, "engines.irkit:repeated_terms", **arguments)[0]


def command(work: Workspace, system: str) -> Iterator[Record]:
    work.indexed(system)
    topics = work.topics("question")
    if system == "anserini":
        yield _anserini_search(work, topics).figures()
    else:
        yield median_of(3, lambda: work.irkit("search", collection={"topics": topics})).figures()


def command_rate(work: Workspace, system: str) -> Iterator[Record]:
    """Start-up is the same command on one topic. A difference magnifies noise, so take the best runs."""

    def fastest(topics: Path) -> Usage:
        return min(work.irkit("search", collection={"topics": topics}) for _ in range(3))

    work.indexed(system)
    one_topic = read_topics(work.queries(warm_up=True) / "short.tsv", 1)
    start = fastest(write_topics(work.folder / "one-topic.tsv", one_topic))
    for name, count in SETS.items():
        whole = fastest(work.topics(name))
        seconds = {"wall": whole.wall - start.wall, "cpu": whole.cpu - start.cpu}
        if min(seconds.values()) > 0:
            yield Cell(name, count, 1000)._asdict() | {"queries": count, **seconds}
        else:
            announce(f"no rate for the {name} set: it takes less time than start-up varies by")


def evaluate(work: Workspace, system: str) -> Iterator[Record]:
    run = work.made(work.root / "judged/large.run", "inputs:judged_run")
    qrels = run.with_name("qrels")
    if system == "irkit":
        words = [IRKIT, "evaluate", "--qrels", qrels, run, "-m", "map", "-m", "ndcg_cut_10"]
    else:
        words = [work.home(system) / "env/bin/ir_measures", qrels, run, "AP nDCG@10"]
    yield median_of(3, lambda: measure(words, pin=True)).figures()


def vaswani(work: Workspace, system: str) -> Iterator[Record]:
    small = replace(work, folder=work.root / "vaswani")
    work.made(small.corpus, "inputs:vaswani")
    topics = small.folder / "topics.tsv"

    def attempt() -> Usage:
        if system == "irkit":
            return small.irkit("run", collection={"topics": topics})
        index = cleared(small.index(system))
        if system == "pisa":
            files = {
                "corpus": small.corpus,
                "index": index,
                "topics": topics,
                "run": small.folder / "pisa.run",
            }
            return small.call(system, "engines.pisa:index_and_search", pin=False, **files)[1]
        arguments = anserini.index_arguments(small.anserini_documents(), index, forward=False)
        built = measure([*anserini.java(small.home(system)), anserini.INDEXER, *arguments])
        searched = _anserini_search(small, topics)
        return built._replace(wall=built.wall + searched.wall, cpu=built.cpu + searched.cpu)

    yield median_of(3, attempt).figures()


def help_text(work: Workspace, system: str) -> Iterator[Record]:
    yield median_of(5, lambda: measure([IRKIT, "--help"])).figures()


def config_error(work: Workspace, system: str) -> Iterator[Record]:
    config = work.folder / "misspelt.yaml"
    config.write_text("collection: {dataset: vaswani}\nsystems: {bm25: {modle: bm25}}\n", encoding="utf-8")
    yield median_of(5, lambda: measure([IRKIT, "search", config], status=1)).figures()


def compiling(work: Workspace, system: str) -> Iterator[Record]:
    """The whole demo with an empty kernel cache, less the same with the cache that this left."""
    with tempfile.TemporaryDirectory() as scratch:

        def demo(folder: Path) -> Usage:
            measure([IRKIT, "init", folder])
            return measure([IRKIT, "run", *folder.glob("*.yaml")], NUMBA_CACHE_DIR=f"{scratch}/kernels")

        cold, warm = demo(Path(scratch, "cold")), demo(Path(scratch, "warm"))
    announced_once = "Compiling" in cold.log and "Compiling" not in warm.log
    yield {"wall": cold.wall - warm.wall, "cpu": cold.cpu - warm.cpu, "announced once": announced_once}


def _anserini_search(work: Workspace, topics: Path) -> Usage:
    arguments = anserini.search_arguments(
        work.index("anserini"), topics, work.folder / "anserini.run", "bm25"
    )
    return measure([*anserini.java(work.home("anserini")), anserini.SEARCHER, *arguments])
