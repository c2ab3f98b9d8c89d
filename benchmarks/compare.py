"""irkit beside bm25s, tantivy, PISA, impact-index and Anserini, in one run. Prints Markdown."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import grid
from benchmarks.corpora import CORPORA
from benchmarks.jobs import BATCHES, DEPTHS, JOBS, Session
from benchmarks.measure import announce, table
from benchmarks.queries import KINDS
from benchmarks.targets import TARGETS, label, verdicts
from benchmarks.timing import Cell
from benchmarks.worker import Record, load, save
from benchmarks.workspace import HOSTS, REQUIREMENTS, Workspace, command_line

SYSTEMS = ["irkit", *REQUIREMENTS, *HOSTS]


class Step(NamedTuple):
    job: str
    corpus: str
    system: str
    cells: list[Cell]


def parse_options(words: list[str] | None = None) -> Namespace:
    parser = command_line(__doc__)
    choices = {"jobs": JOBS, "corpora": CORPORA, "systems": SYSTEMS, "sets": KINDS}
    for option, names in choices.items():
        parser.add_argument(f"--{option}", nargs="+", choices=names, default=list(names), help="default: all")
    parser.add_argument("--batches", nargs="+", type=int, choices=BATCHES, help="default: all")
    parser.add_argument("--depths", nargs="+", type=int, choices=DEPTHS, help="default: all")
    parser.add_argument(
        "--cap", type=float, default=0.5, help="seconds for one timing of a peer (default: 0.5)"
    )
    parser.add_argument("--details", action="store_true", help="also print every system's figures")
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument(
        "--against", type=Path, metavar="FILE", help="time irkit alone, beside these peers' results"
    )
    earlier.add_argument("--report", type=Path, nargs="+", metavar="FILE", help="print these runs' medians")
    return parser.parse_args(words)


def plan(options: Namespace) -> Iterator[Step]:
    """What the options choose, in running order."""

    def chosen(cell: Cell) -> bool:
        sized = cell.batch in (options.batches or [cell.batch]) and cell.depth in (options.depths or DEPTHS)
        return sized and cell.set in options.sets

    systems = ["irkit"] if options.against else options.systems
    for name in options.jobs:
        job = JOBS[name]
        cells = list(filter(chosen, job.cells))
        if cells or not job.cells:
            corpora = [corpus for corpus in job.corpora if corpus in options.corpora]
            yield from (Step(name, c, s, cells) for c in corpora for s in job.systems if s in systems)


def details(records: list[Record], clock: str) -> str:
    """Every timing of a batch, with the sanity check."""
    rows = [
        [
            *(r[key] for key in ("job", "corpus", *Cell._fields)),
            label(r),
            "a probe" if r.get("probe") else r["queries"],
            r["queries"] / r[clock],
            r.get("rr", ""),
        ]
        for r in records
        if "queries" in r
    ]
    return table(
        ["Job", "Corpus", "Set", "Batch", "Depth", "System", "Timed", "q/s", "RR@10"],
        sorted(rows, key=lambda row: row[:5]),
    )


def report(records: list[Record], with_details: bool) -> str:
    clock = records[0]["clock"]
    parts = [record["conditions"] for record in records if "conditions" in record]
    parts += [f"**Failed: {r['job']}, {r['corpus']}, {r['system']}.**" for r in records if "error" in r]
    if any(record.get("saved") for record in records):
        parts.append("**The peers' figures are from an earlier run.**")
    parts += [*grid.tables(records, clock), verdicts(TARGETS, records, clock)]
    if with_details:
        parts.append(details(records, clock))
    return "\n\n".join(filter(None, parts))


def measure(options: Namespace) -> list[Record]:
    earlier = load(options.against) if options.against else []
    if earlier:
        options.seed = earlier[0]["seed"]
    work = Workspace.open(options)
    session = Session(work.results_file("compare", ".jsonl"), options.clock, options.cap)
    announce(f"query seed {work.seed}; raw figures go to {session.results}")
    save(session.results, {"seed": work.seed, "clock": options.clock})
    for record in earlier:
        if record.get("system", "irkit") != "irkit" and record["job"] in options.jobs:
            save(session.results, record | {"saved": True})
    for step in plan(options):
        session.run(work, *step)
    save(session.results, {"conditions": work.conditions(options.clock)})
    return session.records()


def earlier_runs(files: list[Path]) -> list[Record]:
    """The files' records, each with the seed of its run."""
    return [record | {"seed": run[0]["seed"]} for run in map(load, files) for record in run]


def main() -> None:
    options = parse_options()
    records = earlier_runs(options.report) if options.report else measure(options)
    print(report(records, options.details))
    if any("error" in record for record in records):
        sys.exit(1)


if __name__ == "__main__":
    main()
