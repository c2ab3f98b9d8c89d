"""The targets, and the table that holds measured figures against them."""

from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from benchmarks.corpora import CORPORA
from benchmarks.measure import number, table
from benchmarks.worker import Record
from benchmarks.workspace import SETS

UNITS = {"rss": "MB", "heap": "MB", "size": "MB", "median": "ms", "p99": "ms"}


class Target(NamedTuple):
    title: str
    ours: Record  # what irkit's record has
    speed: float | None = None  # at least this many times the rival's
    cost: float | None = None  # at most this many times the rival's
    limit: float | None = None  # at most this figure
    figure: str = "time"
    rival: Record | None = None  # how its record differs from irkit's; by default, it is the best peer's


def _by_set(
    title: str, job: str, speeds: tuple[float, ...], rival: Record | None = None, **where
) -> list[Target]:
    where = {"job": job, "corpus": "passages", "depth": 1000} | where
    return [
        Target(f"{title}, {kind}", where | {"set": kind, "batch": batch}, speed, rival=rival)
        for (kind, batch), speed in zip(SETS.items(), speeds, strict=True)
    ]


def _against_variant(title: str, ours: Record, rival: str, cost: float | None) -> Target:
    return Target(title, ours, cost=cost, rival={"variant": rival})


def _on_both(title: str, job: str, speed: float) -> list[Target]:
    on_articles = _by_set(f"{title}, articles", job, (3, 3, 3), corpus="articles")
    return _by_set(f"{title}, passages", job, (speed,) * 3) + on_articles


TARGETS = [
    *_by_set("BM25, passages, depth 1000", "grid", (3.5, 3.5, 2)),
    *_by_set("BM25, passages, depth 10", "grid", (2, 3, 2), depth=10),
    *_on_both("Dirichlet", "dirichlet", 5),
    *_on_both("SDM", "sdm", 7),
    *_on_both("BM25 + RM3", "rm3", 10),
    *_by_set("`irkit search` less start-up", "command-rate", (1.7,) * 3),
    *_by_set("BM25 on two threads", "threads", (1.75,) * 3, {"variant": "one thread"}, variant="two threads"),
    *_by_set("BM25 as a plug-in", "plug-in", (0.7,) * 3, {"variant": "built-in"}, variant="plug-in"),
    *(
        Target(f"Single queries, {corpus}, {figure}", {"job": "single", "corpus": corpus}, 1, figure=figure)
        for corpus in CORPORA
        for figure in ("median", "p99")
    ),
    _against_variant("BM25F", {"job": "fields", "variant": "BM25F"}, "BM25", 3),
    _against_variant("Field mixture", {"job": "fields", "variant": "mixture"}, "BM25", 3),
    _against_variant("Passages", {"job": "passages", "variant": "passages"}, "#combine", 8),
    *(
        _against_variant(
            f"Three terms 1,000 times, {model}",
            {"job": "repeats", "model": model, "variant": "1,000 times"},
            "twice",
            None,
        )
        for model in ("BM25", "SDM", "passages")
    ),
    _against_variant("Indexing Chinese", {"job": "chinese-indexing", "variant": "Chinese"}, "English", 2.5),
    Target("BM25, resident memory less mapped files", {"job": "memory"}, limit=250, figure="heap"),
    Target("Index size", {"job": "size"}, limit=319, figure="size", rival={"system": "anserini"}),
    Target("`irkit search`, whole process", {"job": "command"}, 10),
    Target("Indexing", {"job": "index"}, 3),
    Target("Indexing, peak resident memory", {"job": "index"}, limit=1000, figure="rss"),
    Target(
        "Indexing with stored text", {"job": "index-with-text"}, rival={"job": "index", "system": "tantivy"}
    ),
    Target("Index size with stored text", {"job": "index-with-text"}, figure="size"),
    Target(
        "Indexing on two threads", {"job": "index-two-threads"}, 1.7, figure="wall", rival={"job": "index"}
    ),
    Target("`evaluate`, 2 million lines", {"job": "evaluate"}, 2),
    Target("Index and search Vaswani", {"job": "vaswani"}, 3, rival={"system": "anserini"}),
    Target("Index and search Vaswani", {"job": "vaswani"}, rival={"system": "pisa"}),
    Target("`irkit --help`", {"job": "help"}, limit=0.15),
    Target("A config error", {"job": "config-error"}, limit=0.4),
    Target("Compiling for the demo, once", {"job": "compile"}, limit=40),
]


def cost(record: Record, figure: str) -> float:
    return record[figure] if figure in UNITS else record[figure] / record.get("queries", 1)


def label(record: Record) -> str:
    return " ".join(
        filter(None, [record["system"], record.get("variant"), record.get("saved") and "(saved)"])
    )


def pair(target: Target, records: list[Record], figure: str) -> tuple[Record | None, Record | None]:
    """irkit's record and its rival's, where they were measured, from the run with the median ratio.

    Records with different seeds are of different runs. Of two middle runs, the worse for irkit is taken.
    """
    runs: dict[int | None, list[Record]] = {}
    for record in records:
        runs.setdefault(record.get("seed"), []).append(record)
    pairs = [_pair_in_run(target, run, figure) for run in runs.values()]
    ratios = [
        (cost(ours, figure) / cost(rival, figure), ours, rival) for ours, rival in pairs if ours and rival
    ]
    alone = [(cost(ours, figure), ours, rival) for ours, rival in pairs if ours]
    ranked = sorted(alone if target.limit else ratios or alone, key=itemgetter(0))
    return ranked[len(ranked) // 2][1:] if ranked else (None, None)


def _pair_in_run(target: Target, records: list[Record], figure: str) -> tuple[Record | None, Record | None]:
    def having(values: Record) -> list[Record]:
        return [record for record in records if values.items() <= record.items() and figure in record]

    ours = target.ours | {"system": "irkit"}
    peers = [record for record in having(target.ours) if record["system"] != "irkit"]
    rivals = having(ours | target.rival) if target.rival else peers
    return next(reversed(having(ours)), None), min(rivals, key=lambda r: cost(r, figure), default=None)


def verdicts(targets: list[Target], records: list[Record], clock: str) -> str:
    """A line for each target that irkit was measured for. What misses its target is bold."""
    lines = [line for target in targets for line in _line(target, records, clock)]
    return table(["Job", "irkit", "Beside", "Its figure", "Ratio", "Target"], lines) if lines else ""


def _line(target: Target, records: list[Record], clock: str) -> Iterator[list[str]]:
    figure = clock if target.figure == "time" else target.figure
    ours, rival = pair(target, records, figure)
    if not ours:
        return

    def shown(record: Record) -> str:
        if "queries" in record and figure not in UNITS:
            return f"{number(1 / cost(record, figure))} q/s"
        return f"{number(cost(record, figure))} {UNITS.get(figure, 's')}"

    mine, ratio, goal = shown(ours), "", ""
    if target.limit:
        goal = f"{number(target.limit)} {UNITS.get(figure, 's')}"
        mine = bold_if(ours[figure] > target.limit or not ours.get("announced once", True), mine)
    elif rival and "variant" in (target.rival or {}) and not target.speed:
        times = cost(ours, figure) / cost(rival, figure)
        ratio = bold_if(times > (target.cost or times), f"{times:.2f} times the cost")
    elif rival:
        times = cost(rival, figure) / cost(ours, figure)
        ratio = bold_if(times < (target.speed or times), f"{times:.2f}")
    goal = goal or str(target.speed or target.cost or "")
    yield [target.title, mine, label(rival) if rival else "", shown(rival) if rival else "", ratio, goal]


def bold_if(missed: bool, text: str) -> str:
    return f"**{text}**" if missed else text
