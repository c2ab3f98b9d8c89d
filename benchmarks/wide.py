"""Many paths through irkit, each on a small and a large input, to show which is out of line."""

import logging
import os
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

import ir_datasets

import irkit
from benchmarks.cases import GRIDS, INPUTS, QUERIES, Queries
from benchmarks.measure import announce, number, table
from benchmarks.worker import Topics, read_topics, timed, write_topics
from benchmarks.workspace import Workspace, cleared, command_line
from irkit.datasets.collection import Collection, CollectionSettings
from irkit.executor import Threads
from irkit.index.build import build_index
from irkit.index.priors import add_prior
from irkit.index.settings import IndexSettings

WARM_UP, SMALL, LARGE = 10_000, 20_000, 200_000  # passages
QUERY_SECONDS = 0.5  # batches grow until they have taken this long
WARM_UP_QUERIES = 80
OUTLIER = 3  # times the median of the group


class Size:
    """The leading passages of the corpus. The fielded input, which most searches use, has its own count."""

    def __init__(self, work: Workspace, passages: int, searched: int, clock: str, queries: Path) -> None:
        self.work, self.passages, self.searched, self.clock = work, passages, searched, clock
        self.queries = queries
        self.built: dict[str, Path] = {}

    def indexing(self, name: str) -> float:
        count = self.searched if name == "fielded" else self.passages
        part, (file, settings, fields) = self.work.leading(count), INPUTS[name]
        path = part.variant(file)
        collection = CollectionSettings(documents=str(path), fields=fields)
        if name == "ir_datasets":
            collection = CollectionSettings(dataset=f"first-{count}")
            ir_datasets.registry.register(collection.dataset, ir_datasets.create_dataset(docs_tsv=str(path)))
        self.built[name] = cleared(part.index(f"wide-{name}"))
        build = partial(build_index, executor=Threads(1))
        settings = IndexSettings(**{"store_text": False} | settings)
        _, seconds = timed(build, Collection(collection).documents(), self.built[name], settings)
        if name == "fielded":
            add_prior(self.built[name], "quality", {str(doc): -1.0 - doc % 7 for doc in range(count)})
        return 1e6 * seconds[self.clock] / count

    def index(self, name: str) -> Path:
        if name not in self.built:
            self.indexing(name)
        return self.built[name]

    def searching(self, case: Queries) -> float:
        system = irkit.System(**case.system)
        index = irkit.Index(self.index(case.input))
        searcher = irkit.Searcher(index, system, threads=1, structured=bool(case.template))
        topics, spent, count = iter(self.topics(case).items()), 0.0, 0
        while batch := dict(islice(topics, max(10, count))):
            spent += timed(searcher.search_batch, batch, 1000)[1][self.clock]
            count += len(batch)
            if (count >= WARM_UP_QUERIES) if self.passages == WARM_UP else (spent >= QUERY_SECONDS):
                break
        return 1e3 * spent / count

    def topics(self, case: Queries) -> Topics:
        if not case.template:
            return {
                topic: case.spell(text) for topic, text in read_topics(self.queries / "question.tsv").items()
            }
        words = {topic: text.split() for topic, text in read_topics(self.queries / "short.tsv").items()}
        # Wildcards are cut from the second word, and a short prefix would pass their limit.
        return {
            t: case.template.format(q=" ".join(w), a=w[0], b=w[1]) for t, w in words.items() if len(w[1]) > 5
        }

    def one_at_a_time(self, depth: int) -> float:
        searcher = irkit.Searcher(irkit.Index(self.index("fielded")), irkit.System(model="bm25"), threads=1)
        texts = read_topics(self.queries / "question.tsv", 500).values()
        return 1e3 * sum(timed(searcher.search, text, depth)[1][self.clock] for text in texts) / len(texts)

    def opening(self) -> float:
        return 1e3 * timed(irkit.Index, self.index("fielded"))[1][self.clock]

    def first_query(self) -> float:
        def answer(path: Path) -> None:
            irkit.Searcher(irkit.Index(path), irkit.System(model="bm25"), threads=1).search("name server", 10)

        return 1e3 * timed(answer, self.index("fielded"))[1][self.clock]

    def tuning(self, grids: dict[str, object]) -> float:
        part = self.work.leading(self.passages)
        topics = write_topics(part.folder / "tuning.tsv", read_topics(self.queries / "question.tsv", 100))
        collection = {"documents": part.folder / "variants/plain.jsonl", "topics": topics}
        collection["qrels"] = self.queries / "question.qrels"
        usage = part.irkit("tune", self.index("jsonl").name, collection=collection, tune={"grids": grids})
        return getattr(usage, self.clock)


Case = Callable[[Size], float]

GROUPS: dict[str, tuple[str, dict[str, Case]]] = {
    "indexing": ("µs a passage", {name: partial(Size.indexing, name=name) for name in INPUTS}),
    **{
        group: ("ms a query", {name: partial(Size.searching, case=case) for name, case in cases.items()})
        for group, cases in QUERIES.items()
    },
    "single": ("ms a query", {f"single-{k}": partial(Size.one_at_a_time, depth=k) for k in (10, 1000)}),
    "opening": ("ms", {"open": Size.opening, "open-and-search": Size.first_query}),
    "tuning": ("s a command", {name: partial(Size.tuning, grids=grids) for name, grids in GRIDS.items()}),
}


def group_table(title: str, costs: dict[str, list[float]]) -> str:
    """Slowest first, so that what needs work is on top."""
    usual = [median(column) for column in zip(*costs.values(), strict=True)]
    rows = []
    for name, (small, large) in sorted(costs.items(), key=lambda item: -item[1][1]):
        excess = max(small / usual[0], large / usual[1])
        rows.append(
            [name, small, large, large / small, f"**{number(excess)}x**" if excess >= OUTLIER else ""]
        )
    return table([title, "Small", "Large", "Large / small", "Over the median"], rows)


def main() -> None:
    names = [name for group, (_, cases) in GROUPS.items() for name in (group, *cases)]
    parser = command_line(__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"groups or cases: {' '.join(names)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"no such group or case: {', '.join(sorted(unknown))}")
    work = Workspace.open(options)
    announce(f"query seed {work.seed}")
    with work.corpus.open("rb") as lines:
        whole = sum(1 for _ in lines)
    warm_up = Size(work, WARM_UP, WARM_UP, options.clock, work.queries(warm_up=True))
    counts = [(SMALL, SMALL), (min(LARGE, whole), whole)]
    sizes = [Size(work, *count, options.clock, work.queries()) for count in counts]
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    logging.disable(logging.WARNING)  # some queries match nothing in a small input

    costs: dict[str, dict[str, list[float]]] = {}
    for group, (unit, cases) in GROUPS.items():
        for name, case in cases.items():
            if not options.names or {group, name} & set(options.names):
                case(warm_up)
                figures = costs.setdefault(f"{group}, {unit}", {})[name] = [case(size) for size in sizes]
                announce(f"{name}: {' and '.join(map(number, figures))} {unit}")
    scope = f"Small: {SMALL:,} passages. Large: {sizes[1].passages:,}; for the fielded input, {whole:,}."
    work.report("wide", options.clock, [scope, *(group_table(*item) for item in costs.items())], costs)


if __name__ == "__main__":
    main()
