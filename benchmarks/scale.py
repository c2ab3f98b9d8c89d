"""Time, memory and size on the corpus and on ten times the corpus, and Dask workers against threads."""

from dataclasses import replace
from typing import Any

from benchmarks.jobs import Session
from benchmarks.measure import announce, number, table
from benchmarks.processes import index
from benchmarks.timing import Cell
from benchmarks.worker import Record
from benchmarks.workspace import Workspace, command_line

LEADING = {"short": 1000, "question": 1000, "long": 100}
UNCAPPED = 3600.0  # seconds, so that tantivy runs the same queries as irkit


def measure_size(work: Workspace, source: Workspace, clock: str) -> Record:
    session = Session(work.results_file("scale", ".jsonl"), clock, UNCAPPED)
    figures: Record = {"index": next(index(work, "irkit"))}
    announce(f"searching {work.corpus}")
    figures["open"] = work.call("irkit", "engines.irkit:opening", index=work.index("irkit"))[0]
    figures["search"] = work.irkit("search", collection={"topics": source.topics("question")}).figures()
    for system in ("tantivy", "irkit"):
        cells = [Cell(kind, size, 1000) for kind, size in LEADING.items()]
        session.time_queries(work, "grid", system, cells, source=source)
        figures[system] = [record for record in session.records() if record["system"] == system]
    return figures


def size_table(small: Record, large: Record, clock: str) -> str:
    rows: list[list[Any]] = []
    for title, part, figure, target in [
        ("Passages", "open", "passages", ""),
        ("Terms", "open", "terms", ""),
        ("Indexing, s", "index", clock, "at most 12 times as long"),
        ("Indexing, peak heap MB", "index", "heap", "at most 1000"),
        ("Index size, MB", "index", "size", ""),
        ("Opening, s", "open", clock, "under 1"),
        ("`irkit search`, question set, s", "search", clock, ""),
        ("`irkit search`, peak heap MB", "search", "heap", "at most 1000"),
    ]:
        before, after = float(small[part][figure]), float(large[part][figure])
        rows.append([title, before, after, after / before, target])
    for position, name in enumerate(LEADING):
        ours, theirs = (
            [size[engine][position]["queries"] / size[engine][position][clock] for size in (small, large)]
            for engine in ("irkit", "tantivy")
        )
        rows += [
            [f"BM25, depth 1000, {name}, q/s", *ours, ours[1] / ours[0], ""],
            ["the same by tantivy", *theirs, theirs[1] / theirs[0], ""],
            ["irkit over tantivy", ours[0] / theirs[0], ours[1] / theirs[1], "", "at least 2"],
        ]
    return table(["One thread", "1x", "10x", "10x / 1x", "Target"], rows)


def measure_cluster(work: Workspace) -> dict[str, list[float]]:
    """Wall seconds of whole commands on two threads and on two workers, the cluster's start-up included."""
    topics = {"collection": {"topics": work.queries() / "question.tsv"}}
    sdm = {"systems": {"sdm": {"model": "bm25", "dependence": "sequential"}}}
    commands = {
        "build-index": ("build-index", {}),
        "search, BM25": ("search", topics),
        "search, SDM": ("search", topics | sdm),
        "rm3, BM25": ("rm3", topics),
    }
    seconds: dict[str, list[float]] = {title: [] for title in commands}
    for parallel in ({"threads": 2}, {"cluster": {"workers": 2}}):
        for title, (command, sections) in commands.items():
            announce(f"{title} with {parallel}")
            seconds[title].append(work.irkit(command, "irkit-parallel", **sections, **parallel).wall)
    return seconds


def cluster_table(seconds: dict[str, list[float]]) -> str:
    total = [sum(column) for column in zip(*seconds.values(), strict=True)]
    rows = [
        [title, threads, workers, f"{number(100 * (workers / threads - 1))}%"]
        for title, (threads, workers) in (seconds | {"all four": total}).items()
    ]
    return table(["Command, at 1x", "Two threads, s", "Two workers, s", "Overhead (target: under 30%)"], rows)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--only", choices=["size", "cluster"], help="measure one of the two tables")
    options = parser.parse_args()
    work = Workspace.open(options)
    announce(f"query seed {work.seed}")
    tables, records = [], {}
    if options.only != "cluster":
        tenfold = replace(work, folder=work.folder / "tenfold")
        work.made(tenfold.corpus, "tenfold:write", corpus=work.corpus)
        records["sizes"] = [measure_size(size, work, options.clock) for size in (work, tenfold)]
        tables.append(size_table(*records["sizes"], options.clock))
    if options.only != "size":
        records["cluster"] = measure_cluster(work)
        tables.append(cluster_table(records["cluster"]))
    work.report("scale", options.clock, tables, records)


if __name__ == "__main__":
    main()
