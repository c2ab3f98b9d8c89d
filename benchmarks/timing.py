"""Timing one engine's searches of one corpus. Standard library only, as it runs in peers' environments."""

import math
import statistics
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpora import CORPORA
from benchmarks.worker import Record, Search, Topics, load, read_topics, save, timed

CHECKED_TOPICS = 200
PROBE_SECONDS = 0.05
# The fewest queries in a capped timing. The grid's cells even out their noise; other figures stand alone.
LEAST_IN_GRID, LEAST_OF_SET = 20, {"short": 400, "question": 400, "long": 80}
FAR_BEHIND = 2.5  # times the best peer's cost, by a probe
BRIEF_SECONDS = 0.1  # a shorter timing is the median of three


class Cell(NamedTuple):
    set: str
    batch: int  # 1 stands for single queries, each timed alone
    depth: int


def reciprocal_rank(topics: Topics, rankings: list[list[str]], qrels: Path) -> float:
    sources = {row[0]: row[2] for row in map(str.split, qrels.read_text(encoding="utf-8").splitlines())}
    checked = list(zip(topics, rankings, strict=True))[:CHECKED_TOPICS]
    return sum(1 / (ids.index(sources[t]) + 1) for t, ids in checked if sources[t] in ids) / len(checked)


def leading(topics: Topics, count: int) -> Topics:
    return dict(islice(topics.items(), count))


@dataclass
class Timer:
    stamp: Record  # the job, corpus and system, with which every record starts
    queries: str
    warm_up: str
    results: str
    clock: str
    cap: float  # seconds for one timing of a peer

    def __post_init__(self) -> None:
        self.adapter = import_module(f"benchmarks.engines.{self.stamp['system']}")
        self.is_peer = self.stamp["system"] != "irkit"

    def time_set(self, searchers: dict[str, Search], kind: str, cells: list[Cell]) -> None:
        """Saves a record for each variant in each cell. The cells are all of this query set."""
        topics = self._read(self.queries, kind, max(cell.batch if cell.batch > 1 else 1000 for cell in cells))
        texts = set(topics.values())
        others = {t: text for t, text in self._read(self.warm_up, kind, 400).items() if text not in texts}
        # Among irkit's own variants, the first would otherwise pay alone for the process's fresh memory.
        repeat_below = math.inf if len(searchers) > 1 and not self.is_peer else BRIEF_SECONDS
        for depth in dict.fromkeys(cell.depth for cell in cells):
            batches = [cell.batch for cell in cells if cell.depth == depth]
            for variant, search in searchers.items():
                probe = self._probe(search, others, kind, depth)
                far_behind = self.is_peer and probe > FAR_BEHIND * self._best_peer(kind, depth)
                timings: dict[int, Record] = {}  # by size: a peer's two batches may be capped alike
                for batch in batches:
                    if batch == 1:
                        figures = self._time_singly(search, leading(topics, 1000), others, depth)
                    elif far_behind:
                        figures = {"queries": 1, "wall": probe, "cpu": probe, "probe": True}
                    else:
                        size = min(batch, self._capped(kind, probe)) if self.is_peer else batch
                        if size not in timings:
                            timings[size] = self._time_batch(
                                search, leading(topics, size), kind, depth, repeat_below
                            )
                        figures = timings[size]
                    cell = Cell(kind, batch, depth)._asdict()
                    save(self.results, self.stamp | {"variant": variant} | cell | figures)

    def _read(self, folder: str, kind: str, count: int) -> Topics:
        rewrite = (self.is_peer and CORPORA[self.stamp["corpus"]].for_peers) or str
        return {t: rewrite(text) for t, text in read_topics(Path(folder, f"{kind}.tsv"), count).items()}

    def _capped(self, kind: str, probe: float) -> int:
        return max(
            LEAST_IN_GRID if self.stamp["job"] == "grid" else LEAST_OF_SET[kind], int(self.cap / probe)
        )

    def _probe(self, search: Search, others: Topics, kind: str, depth: int) -> float:
        """Warms up on growing batches of other queries, and returns the seconds a query of the last."""
        search(leading(others, 1), depth)  # this one may compile
        size, spent = 8 if self.is_peer else 100, 0.0  # irkit loads a kernel only when a batch needs it
        if getattr(self.adapter, "WARMS_SLOWLY", False):
            size = LEAST_OF_SET[kind]
        while True:
            batch = leading(others, size)
            seconds = timed(search, batch, depth)[1][self.clock]
            size, spent = 2 * size, spent + seconds
            if spent >= PROBE_SECONDS:
                return seconds / len(batch)

    def _best_peer(self, kind: str, depth: int) -> float:
        """The least seconds a query that a peer has so far taken on this set, at this depth."""
        same = {"job": self.stamp["job"], "corpus": self.stamp["corpus"], "set": kind, "depth": depth}
        rivals = [r for r in load(self.results) if same.items() <= r.items() and r["system"] != "irkit"]
        return min((r[self.clock] / r["queries"] for r in rivals), default=math.inf)

    def _time_batch(
        self, search: Search, topics: Topics, kind: str, depth: int, repeat_below: float
    ) -> Record:
        results, seconds = getattr(self.adapter, "timed_batch", timed)(search, topics, depth)
        rank = reciprocal_rank(topics, self.adapter.top_ids(results), Path(self.queries, f"{kind}.qrels"))
        del results
        if seconds[self.clock] < repeat_below:
            repeats = [seconds, *(timed(search, topics, depth)[1] for _ in range(2))]
            seconds = sorted(repeats, key=lambda timing: timing[self.clock])[1]
        return {"queries": len(topics), "rr": rank, **seconds}

    def _time_singly(self, search: Search, topics: Topics, others: Topics, depth: int) -> Record:
        for topic, text in leading(others, 200).items():
            search({topic: text}, depth)
        timings = [timed(search, {topic: text}, depth)[1] for topic, text in topics.items()]
        percentiles = statistics.quantiles([1e3 * timing[self.clock] for timing in timings], n=100)
        totals = {clock: sum(timing[clock] for timing in timings) for clock in ("wall", "cpu")}
        return {"queries": len(topics), "median": percentiles[49], "p99": percentiles[98], **totals}


def time_queries(index: str, model: str, cells: list[list], **settings: object) -> None:
    """Times every variant of an engine in every cell. `settings` are the fields of a `Timer`."""
    timer, wanted = Timer(**settings), [Cell(*cell) for cell in cells]
    searchers = timer.adapter.searchers(index, model)
    for kind in dict.fromkeys(cell.set for cell in wanted):
        timer.time_set(searchers, kind, [cell for cell in wanted if cell.set == kind])
