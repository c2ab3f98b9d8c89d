"""What the comparison measures, on which corpora and systems, and the session that keeps its records."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from benchmarks import processes
from benchmarks.corpora import CORPORA
from benchmarks.measure import announce
from benchmarks.queries import KINDS
from benchmarks.timing import Cell
from benchmarks.worker import Record, load, save
from benchmarks.workspace import SETS, Workspace

BATCHES, DEPTHS = (200, 2000), (10, 100, 1000)
GRID = [Cell(*cell) for cell in product(KINDS, BATCHES, DEPTHS)]
STANDARD = [Cell(kind, size, 1000) for kind, size in SETS.items()]


class Job(NamedTuple):
    """Timed searches in `cells`, or else a `process`. With both, the process is irkit's part."""

    systems: Sequence[str] = ("irkit",)  # the peer most often fastest leads, so that probes rule out others
    corpora: Sequence[str] = ("passages",)
    cells: Sequence[Cell] = ()
    process: Callable[[Workspace, str], Iterator[Record]] | None = None
    index: str = "irkit"  # which of irkit's is searched
    pin: bool = True


_BOTH = ("passages", "articles")

# By the names that --jobs takes, in the order in which they run.
JOBS = {
    "grid": Job(("irkit", "bm25s", "pisa", "tantivy", "impact_index"), list(CORPORA), GRID),
    "dirichlet": Job(("irkit", "pisa"), _BOTH, STANDARD),
    "sdm": Job(("irkit", "lucene", "impact_index"), _BOTH, STANDARD),
    "rm3": Job(("irkit", "anserini"), _BOTH, STANDARD),
    "single": Job(("irkit", "bm25s", "tantivy"), list(CORPORA), [Cell("question", 1, 10)]),
    "threads": Job(cells=STANDARD, pin=False),
    "fields": Job(cells=[Cell("question", 1000, 1000)], index="fielded"),
    "passages": Job(cells=[Cell("short", 1000, 1000)]),
    "plug-in": Job(cells=STANDARD),
    "repeats": Job(corpora=("long-documents",), process=processes.repeated_terms),
    "memory": Job(process=processes.memory),
    "size": Job(("irkit", "anserini", "tantivy"), process=processes.size),
    "chinese-indexing": Job(process=processes.chinese_indexing),
    "command-rate": Job(
        ("irkit", "bm25s", "pisa", "tantivy"), cells=STANDARD, process=processes.command_rate
    ),
    "command": Job(("irkit", "anserini"), process=processes.command),
    "index": Job(("irkit", "tantivy"), process=processes.index),
    "index-with-text": Job(process=processes.index_with_text),
    "index-two-threads": Job(process=processes.index_on_two_threads),
    "evaluate": Job(("irkit", "ir_measures"), process=processes.evaluate),
    "vaswani": Job(("irkit", "anserini", "pisa"), process=processes.vaswani),
    "help": Job(process=processes.help_text),
    "config-error": Job(process=processes.config_error),
    "compile": Job(process=processes.compiling),
}
_RUN_BM25 = ("grid", "command-rate")
_JAVA = ("anserini", "lucene")


class Session(NamedTuple):
    results: Path  # JSON lines, one for each figure as it is measured
    clock: str
    cap: float  # seconds for one timing of a peer

    def records(self) -> list[Record]:
        return load(self.results)

    def run(self, work: Workspace, name: str, corpus: str, system: str, cells: Sequence[Cell]) -> None:
        """Does one system's part of a job on one corpus. A failure is recorded, and stops nothing else."""
        announce(f"{name}, {corpus}: {system}")
        job, stamp = JOBS[name], {"job": name, "corpus": corpus, "system": system}
        try:
            work = work.reshaped(corpus)
            if job.process and (system == "irkit" or not job.cells):
                for record in job.process(work, system):
                    save(self.results, stamp | record)
            else:
                self.time_queries(work, name, system, cells)
        except Exception as error:
            announce(f"failed: {error}")
            save(self.results, stamp | {"error": str(error)})

    def time_queries(
        self, work: Workspace, name: str, system: str, cells: Sequence[Cell], source: Workspace | None = None
    ) -> None:
        """Times searches in a new process. The queries are those of `source`, by default the same corpus."""
        job, source = JOBS[name], source or work
        index = work.indexed(job.index if system == "irkit" else system)
        _read_into_page_cache(index)
        self.results.touch()
        work.call(
            system,
            "timing:time_queries",
            pin=job.pin and system not in _JAVA,  # Java's compiler and collector get the other core
            index=index,
            model="bm25" if name in _RUN_BM25 else name,
            cells=cells,
            stamp={"job": name, "corpus": work.name, "system": system},
            queries=source.queries(),
            warm_up=source.queries(warm_up=True),
            **self._asdict(),
        )


def _read_into_page_cache(index: Path) -> None:
    for path in filter(Path.is_file, index.rglob("*")):
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
